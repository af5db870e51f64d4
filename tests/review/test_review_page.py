"""The review's page: its text, and its behaviour in headless Chromium."""

import contextlib
import dataclasses
import html
import json
import re

import pytest
from browsing import DESKTOP, NARROW, PHONE, chromium, is_in_view, photograph, tab
from playing import play

from onecard_agents.review import review
from onecard_agents.review._page import shown_numbers
from onecard_env import Game, OneCardRules, Record, UnoRules, make_agent

NAMES = ["</script><img src=x onerror='ran=1'>", '$data & "Zoë" ' + "W" * 60, "Mr -red 5"]


def judged(game, names=("Ann", "Ben", "Cy"), **keywords):
    keywords = {"deals": 200, "agent": "heuristic", "opponents": None, "workers": 1} | keywords
    return review(Record.from_game(game, names), **keywords)


def data_of(page):
    return json.loads(html.unescape(re.search(r"data-review='(.*?)'>", page)[1]))


@pytest.fixture(scope="module")
def reviewed():
    """Seat 0 bluffs, seat 1 challenges, and then draws with the winning card in hand."""
    hands = [["+4", "green 1", "blue 2"], ["red 7"], ["yellow 3", "yellow 4"]]
    game = Game.from_position(UnoRules.official(players=3), hands, "green 5", seed=0)
    play(game, "+4 red", "challenge", "draw")
    return review(Record.from_game(game, NAMES), seat=1, deals=1000, agent="heuristic")


def test_the_page_names_no_address_and_keeps_names_as_text(reviewed):
    page = reviewed.to_html()
    assert not re.search(r"https?:|url\(|@import|<img", page)
    assert data_of(page)["names"] == NAMES
    assert html.unescape(re.search(r'srcdoc="(.*)"', reviewed._repr_html_(), re.DOTALL)[1]) == page


def test_a_gap_that_rounds_to_nothing_names_no_better_move(reviewed):
    tiny = dataclasses.replace(reviewed.mistakes[-1], given_up=0.0004, is_mistake=False)
    [verdict] = data_of(dataclasses.replace(reviewed, moves=(tiny,)).to_html())["moves"]
    assert verdict["words"].startswith("As good as red 7")
    assert verdict["best"] == "the same"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a review's page from a file."""
    with contextlib.ExitStack() as stack:

        def open_page(result, size=DESKTOP):
            (path := tmp_path / "review.html").write_text(result.to_html(), "utf-8")
            page = stack.enter_context(tab(browser, size))
            page.goto(path.as_uri())
            return page

        yield open_page


def labels(page, selector):
    return page.locator(selector).evaluate_all("(all) => all.map((one) => one.ariaLabel)")


def words(page):
    return " ".join(page.inner_text(".verdict").split())


def every_step(page):
    """All that is in the page's main part at each step, less the data behind it."""
    return page.evaluate("""() => Array.from({length: steps.length}, (_, step) => {
        show(step);
        return document.querySelector("main").innerHTML;
    })""")


@pytest.mark.slow
def test_keys_marks_and_names(opened, reviewed):
    page = opened(reviewed, NARROW)
    assert words(page).startswith(f"Move 1 of 3: {NAMES[0]} plays wild draw four")
    assert (labels(page, ".hand .card"), labels(page, ".seat .card")) == (["red 7"], [])
    page.keyboard.press("h")
    assert labels(page, ".seat .card") == ["red 7", "yellow 3", "yellow 4"]
    for key in ("h", "End", "m", "m"):
        page.keyboard.press(key)
    assert "Mistake: red 7 was better" in words(page)
    assert labels(page, ".hand .card") == ["red 7, better"]
    assert "Shown by a challenge" in page.locator(".seat").first.inner_text()
    assert labels(page, ".seat .card") == ["green 1", "blue 2"]
    photograph(page, "review-challenge")
    page.keyboard.press("ArrowLeft")
    assert "shows the hand to" in words(page)
    page.click(".graph .mistake >> nth=-1")
    assert page.input_value(".slider") == "2"
    assert page.locator(".seat .name b").all_text_contents() == NAMES
    assert not page.evaluate("'ran' in window")


@pytest.mark.slow
def test_it_works_in_a_notebooks_frame(browser, reviewed):
    with tab(browser, DESKTOP) as page:
        page.set_content(reviewed._repr_html_())
        frame = page.frame_locator("iframe")
        frame.get_by_label("Next move").click()
        assert frame.locator(".verdict h2").inner_text().startswith("Move 2 of 3")


@pytest.mark.slow
def test_a_chosen_seat_sees_nothing_that_it_did_not_know(opened):
    """Two games differ in what Ben and Cy hold and draw. In one, Ben keeps a card that fits."""

    def game_with(ben, cy, drawn, *moves):
        hands = [["red 1", "red 2", "blue 9"], ben, cy]
        game = Game.from_position(UnoRules(players=3), hands, "red 5", stock=[drawn], seed=0)
        return judged(play(game, "red 1", "draw", *moves, "red 8", "red 2"))

    one = game_with(["blue 3", "blue 4"], ["red 8", "wild"], "red 6", "keep")
    other = game_with(["green 3", "yellow 4"], ["red 8", "green 9"], "green 6")
    # Ann's playouts are seeded by the number of her move, so their noise is made equal.
    own = (move for move in one.moves if move.seat == 0)
    moves = [
        move if move.seat else dataclasses.replace(next(own), move=move.move)
        for move in other.moves
    ]
    pages = [opened(one), opened(dataclasses.replace(other, moves=tuple(moves)))]
    assert labels(pages[0], ".hand .card, .seat .card") == []
    assert every_step(pages[0]) == every_step(pages[1])
    for page in pages:
        page.select_option(".viewer", label="Ann")
    assert every_step(pages[0]) == every_step(pages[1])
    assert 'Move 2 of 4: <bdi class="">Ben</bdi> draws 1 card<' in every_step(pages[0])[1]
    assert set(pages[0].locator("tbody td:nth-child(2)").all_text_contents()) == {"Ann"}

    pages[0].select_option(".viewer", label="Ben")
    pages[0].locator(".slider").fill("2")
    assert "Ben keeps the card" in words(pages[0])
    assert labels(pages[0], ".hand .card") == ["red 6, drawn", "blue 3", "blue 4"]


@pytest.mark.slow
def test_an_unfinished_record_does_not_name_anothers_drawn_card(opened):
    seen = []
    for card in ("red 6", "green 6"):
        hands = [["blue 9"], ["blue 3"], ["blue 4"]]
        game = Game.from_position(UnoRules(players=3), hands, "red 5", stock=[card], seed=0)
        seen.append(every_step(opened(judged(play(game, "draw"), seat=2))))
    assert seen[0] == seen[1]


@pytest.mark.slow
def test_skips_attacks_and_a_rounds_end_are_told_as_in_the_terminal(opened):
    hands = [["spade Jack", "spade 4"], ["club 5", "spade 7"], ["spade Queen", "club 7"]]
    rules = OneCardRules(players=3, rounds=2)
    game = Game.from_position(rules, hands, "spade 2", pending_draw=2, seed=0)
    play(game, "spade Jack", "spade Queen", "spade 7", "spade 4")
    page, told = opened(judged(game, seat=0)), []
    for _ in range(4):
        told.append(words(page))
        page.keyboard.press("ArrowRight")
    assert "Ben is skipped. Cy faces an attack of 2 cards." in told[0]
    assert "Play now goes clockwise. Ben faces an attack of 2 cards." in told[1]
    assert "The attack is cancelled." in told[2]
    assert "Round 1 is over: Ann has no cards left. Ann: penalty 0, total 0. Ben: pen" in told[3]
    assert "is dealt" not in told[3]


@pytest.fixture(scope="module")
def table_of_ten():
    game, agent = Game(UnoRules.official(players=10, initial_cards=5), 3), make_agent("random", 0)
    for _ in range(45):
        game.step(agent.act(game.view()))
    return judged(game, [f"Player {seat + 1}" for seat in range(10)], deals=800)


@pytest.mark.slow
@pytest.mark.parametrize("size", [DESKTOP, PHONE, NARROW])
def test_a_table_of_ten(opened, table_of_ten, size):
    page = opened(table_of_ten, size)
    page.select_option(".viewer", label="Player 3")
    for target in ("tbody tr >> nth=-1", ".graph", "[data-go=next]"):
        page.click(target)
        assert is_in_view(page, ".verdict")
        assert is_in_view(page, ".felt")
    photograph(page, "review-ten-seat")

    page.check(".reveal")
    strokes = page.locator(".graph polyline").evaluate_all(
        "(all) => all.map((line) => line.getAttribute('stroke'))"
    )
    assert len(set(strokes)) == 10
    assert page.evaluate("find('.choices').scrollWidth <= find('.choices').clientWidth")
    page.locator(".choices").scroll_into_view_if_needed()
    photograph(page, "review-ten-list")
    page.click("tbody tr >> nth=-1")
    photograph(page, "review-ten-all")
    assert all(is_in_view(page, part) for part in (".verdict", ".pile", ".hand"))


@pytest.mark.slow
def test_totals_the_worst_mistake_the_filter_and_coming_back(opened, table_of_ten):
    page = opened(table_of_ten)
    page.check(".reveal")
    worst = max(table_of_ten.mistakes, key=lambda move: move.given_up)
    numbers = [None, *shown_numbers(table_of_ten.record)]
    assert f"The largest mistake is move {numbers[worst.move]}:" in page.inner_text(".worst")
    own = [choice for choice in table_of_ten.choices if choice.seat == worst.seat]
    assert f"Player {worst.seat + 1}: {len(own)} choice" in page.inner_text(".totals")
    page.select_option(".filter", str(worst.seat))
    assert page.locator("tbody tr").count() == len(own)
    page.locator("tbody tr").first.focus()
    page.keyboard.press("Enter")
    assert words(page).startswith(f"Move {numbers[own[0].move]} of")

    page.click(".worst")
    page.wait_for_url(re.compile(f"#move={worst.move}&seat=&hands=1"))
    before = words(page), page.inner_html(".felt"), str(worst.move - 1)
    page.reload()
    assert (words(page), page.inner_html(".felt"), page.input_value(".slider")) == before
    page.goto("about:blank")
    page.go_back()
    assert (words(page), page.inner_html(".felt"), page.input_value(".slider")) == before


@pytest.mark.slow
def test_the_frame_of_a_yellow_card_has_a_dark_edge(opened):
    hands = [["yellow 1", "blue 9"], ["blue 3"], ["blue 4"]]
    game = Game.from_position(UnoRules(players=3), hands, "yellow 5", seed=0)
    card = opened(judged(play(game, "yellow 1"), seat=0)).get_by_label("yellow 1, played")
    assert card.evaluate("(card) => getComputedStyle(card).boxShadow").startswith("rgb(28, 28, 36)")


@pytest.mark.slow
def test_a_long_text_and_a_huge_hand_stay_readable_while_stepping(opened):
    many = [f"{colour} {number}" for colour in ("blue", "yellow", "green") for number in range(10)]
    hands = [["+4", *many], ["red 7", *many[1:10]], ["red 3"]]
    game = Game.from_position(UnoRules.official(players=3), hands, "green 5", seed=0)
    page = opened(judged(play(game, "+4 red", "challenge", "red 7"), seat=1), PHONE)
    assert page.locator(".viewer option").all_text_contents() == ["Choose your seat", "Ben"]
    page.tap("[data-go=next]")
    assert words(page).endswith("Ann draws 4 cards.")
    assert is_in_view(page, ".verdict .told")
    photograph(page, "review-long-text")
    page.check(".reveal")
    page.keyboard.press("Home")
    page.evaluate("find('.seats').scrollIntoView(false)")
    scrolled = page.evaluate("scrollY")
    assert page.locator(".game").bounding_box()["y"] < -20  # the hand of 31 pushes them down
    page.keyboard.press("End")
    assert page.evaluate("scrollY") == scrolled
    assert all(is_in_view(page, part) for part in (".verdict", ".seats"))
