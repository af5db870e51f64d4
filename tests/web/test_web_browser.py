"""Playing in headless Chromium: whole games, and what a player sees on a phone."""

import re
from urllib.parse import urlsplit

import pytest
from browsing import DESKTOP, NARROW, PHONE, is_in_view, photograph, tab
from serving import in_background
from visiting import ON_TURN, THE_END, card, give_name, move, play_out, press, sit_at

from benchmarks.web import server
from onecard_agents.review.command import main as review_command
from onecard_env import Game, OneCardRules, Record, UnoRules, action_name

pytestmark = pytest.mark.slow

OFFICIAL = UnoRules.official()
NUMBERS = [f"{colour} {number}" for colour in ("blue", "yellow", "green") for number in range(10)]


def saved(folder):
    [path] = (folder / "onecard-games").glob("*.json")
    return Record.load(path)


def words(page, selector):
    return " ".join(page.inner_text(selector).split())


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with in_background(tmp_path_factory.mktemp("served")) as address_and_lobby:
        yield address_and_lobby


@pytest.fixture(scope="module")
def phone(browser, served):
    with tab(browser, PHONE, served[0]) as page:
        yield page


@pytest.mark.parametrize(
    ("flags", "size"),
    [("--seed 3 -c 3 --bots heuristic", DESKTOP), ("--official -n 2 --seed 4", PHONE)],
)
def test_a_newcomer_plays_a_whole_game(browser, tmp_path, flags, size):
    name = "uno" if "official" in flags else "onecard"

    def look(page):
        photograph(page, f"table-{name}-turn-{page.evaluate('state.turn'):02}")
        assert all(is_in_view(page, part) for part in ("#news", ".pile", "#moves"))

    with in_background(tmp_path, flags) as (address, _), tab(browser, size, address) as page:
        page.goto(address)
        page.wait_for_selector(ON_TURN)
        press(page, "text=Hint")
        page.wait_for_selector("#advice:has-text('Hint: ')")
        start = saved(tmp_path).game_after()
        fitting = {action_name(action, name) for action in start.legal_actions() if action < 52}
        raised = page.locator(".hand .raised:not(.wild)").all()
        assert {each.get_attribute("data-name") for each in raised} == fitting
        assert all(is_in_view(page, part) for part in ("#log", ".pile", ".hand", "#moves"))
        photograph(page, f"table-{name}")
        press(page, "#show-rules")
        assert ("may be challenged" in page.inner_text("#rules")) == (name == "uno")
        assert ("must also fit the top card" in page.inner_text("#rules")) == (name == "onecard")
        photograph(page, f"table-{name}-rules")
        press(page, "text=Close")

        play_out(page, after_move=look)
        with page.expect_download() as download:
            press(page, "text=Save the record")
        record = Record.load(download.value.path())
        assert record == saved(tmp_path)
        assert (record.hints[0], record.agents[0]) == (1, None)
        assert f"{record.names[record.game_after().winners[0]]} WINS!" in page.inner_text("#log")


def test_the_outcome_of_a_challenge_stays_in_view_until_the_next_move(phone, served):
    hands = [["red 1", "red 2"], ["red 3", "red 4"], ["red 5", "red 6"], ["green 1", "red 7"]]
    attack = {"colour": "red", "pending_draw": 4, "colour_before": "blue"}
    game = Game.from_position(OFFICIAL, hands, "wild draw four", seed=0, **attack)
    sit_at(phone, *served, game, ["Ann", "Bot 1", "Bot 2", "Mr -red 5"])
    assert words(phone, "#moves") == "Draw 4 cards Challenge Hint"
    dimming = "(card) => getComputedStyle(card).filter"
    assert phone.locator(card("red 1")).evaluate(dimming).startswith("brightness")
    photograph(phone, "phone-attacked")
    move(phone, "#moves >> text=Challenge")
    phone.wait_for_selector(ON_TURN)
    assert re.match(
        "Ann challenges, but it was no bluff. Mr -red 5 shows the hand to Ann: red 7, green 1. "
        "Ann draws 6 cards: ",
        words(phone, "#news"),
    )
    assert phone.locator("#news .chip").count() == 8
    assert all(is_in_view(phone, part) for part in ("#news", ".seats", ".hand", "#moves"))
    photograph(phone, "phone-challenged")
    move(phone, card("red 1"))
    assert "challenges" not in words(phone, "#news")


def test_a_bluff_is_marked_and_a_keep_is_told(phone, served):
    hands = [["+4", "red 1"], *[["blue 8", "blue 9"]] * 2, ["blue 7", "blue 6"]]
    sit_at(phone, *served, Game.from_position(OFFICIAL, hands, "red 5", stock=["red 9"], seed=0))
    assert phone.get_attribute(card("wild draw four"), "aria-label") == "wild draw four, bluff"
    press(phone, card("wild draw four"))
    assert "It is a bluff, since you hold a red card" in words(phone, "#advice")
    photograph(phone, "phone-bluff")
    move(phone, "text=Cancel", "text=Draw 1 card")
    move(phone, "#moves >> text=Keep")
    assert words(phone, "#news").startswith("Ann draws 1 card: red 9. Ann keeps the card.")


def test_the_end_of_a_round_waits_for_the_player(phone, served):
    hands = [["spade 4"], ["club 5"], ["club 6", "club 8"], ["club 9"]]
    sit_at(phone, *served, Game.from_position(OneCardRules(rounds=2), hands, "spade 5", seed=0))
    move(phone, card("spade 4"))
    phone.wait_for_function("() => state.moves.length")
    assert "Round 1 is over: Ann has no cards left" in words(phone, "#round-end")
    assert "Bot 2: penalty -2, total -2" in words(phone, "#round-end")
    assert is_in_view(phone, "#round-end")
    assert not phone.is_visible(".hand")
    photograph(phone, "phone-round-end")
    press(phone, "text=Go on to the next round")
    phone.wait_for_selector(ON_TURN)
    assert "Round 1 is over" in words(phone, "#news")
    photograph(phone, "phone-next-round")


@pytest.mark.parametrize("size", [13, 31, 58])
def test_a_hint_and_a_refusal_are_in_view_beside_a_big_hand(phone, served, size):
    second_copies = [name for name in NUMBERS if name[-1] != "0"]
    hands = [[*(NUMBERS + second_copies)[: size - 1], "wild"], ["red 1"], ["red 2"], ["red 3"]]
    sit_at(phone, *served, Game.from_position(UnoRules(), hands, "red skip", seed=0))
    press(phone, "text=Hint")
    phone.wait_for_selector("#advice:has-text('Hint: wild')")
    assert phone.get_attribute(".hinted", "aria-label") == "wild, hint"
    assert all(is_in_view(phone, part) for part in ("#advice", ".hinted", ".pile", "#moves"))
    hand, buttons = (phone.locator(part).bounding_box() for part in (".hand", "#moves"))
    assert hand["y"] + hand["height"] <= buttons["y"]
    photograph(phone, f"phone-hint-{size}")
    phone.locator(card("blue 1")).first.dispatch_event("click")  # Playwright taps no dimmed card
    phone.wait_for_selector("#advice:has-text('blue 1 is not red')")
    assert phone.get_attribute(".refused", "data-name") == "blue 1"
    assert all(is_in_view(phone, part) for part in ("#advice", ".refused", "#moves"))
    photograph(phone, f"phone-refusal-{size}")


def test_the_focus_is_always_seen_and_the_review_agrees_with_its_command(browser, tmp_path, capsys):
    def focus():
        """The words of what has the focus, if that has a ring."""
        return page.evaluate("""() => {
            const node = document.activeElement;
            const hasRing = getComputedStyle(node).outlineStyle !== "none";
            return hasRing && node.offsetParent ? node.ariaLabel ?? node.textContent : null;
        }""")

    hands = [["wild", "blue skip", "blue 3"], ["blue 1", "green 2"]]
    game = Game.from_position(UnoRules(players=2), hands, "red 5", seed=0)
    flags = "--game uno -n 2 --delay 0.3"
    with in_background(tmp_path, flags) as (address, lobby), tab(browser, DESKTOP, address) as page:
        sit_at(page, address, lobby, game)
        for key, expected in [
            ("ArrowRight", "wild"),
            ("Enter", "wild red"),
            ("Escape", "wild"),
            ("Enter", "wild red"),
            ("ArrowLeft", "wild"),
        ]:
            page.keyboard.press(key)
            assert focus() == expected
        page.keyboard.press("Escape")
        assert words(page, "#moves") == "Hint"
        page.focus(".hand .raised")
        for key in ("Enter", "ArrowRight", "ArrowRight", "ArrowRight", "Enter"):
            page.keyboard.press(key)
        while not page.locator(THE_END).count():
            assert focus()
            if page.locator(ON_TURN).count():
                page.keyboard.press("Enter")
            page.wait_for_timeout(50)
        assert focus() == "Play again"

        held = []
        page.route("**/review/*", lambda route: held.append(route), times=1)
        for key in ("ArrowRight", "Enter"):
            page.keyboard.press(key)
        while not held:
            page.wait_for_timeout(20)
        assert focus() == "Review the game"
        held[0].continue_()
        page.wait_for_selector(".verdict h2:has-text('Move 1 of')")
        photograph(page, "table-review")
        figures = re.search(r"([\d.]+ \(.*?\)) points", page.inner_text(".totals"))[1]
        with page.expect_download() as download:
            page.click(".save")
        program, file, *arguments = page.inner_text(".command code").split()
        assert (program, file) == ("onecard-review", download.value.suggested_filename)
        assert review_command([str(download.value.path()), *arguments]) == 0
        assert figures in capsys.readouterr().out

        page.click("text=Back to the table")
        page.wait_for_selector(THE_END)
        for key in ("ArrowRight", "Enter"):
            page.keyboard.press(key)
        page.wait_for_selector(ON_TURN)
        assert focus()


def test_no_move_is_lost_or_made_twice_and_the_banner_is_true(browser, tmp_path):
    """With a double tap, a reload, and a move made while the server is dead."""
    flags = "--free-draw", "--seed", "3", "--bots", "first", "--away-after", "3600"

    def draws():
        steps = zip((record := saved(tmp_path)).replay(), record.actions, strict=False)
        return sum(game.current_player == 0 for game, _ in steps)

    with server(tmp_path, *flags) as (address, process), tab(browser, DESKTOP, address) as page:
        page.add_init_script("delete AbortSignal.timeout")  # as in Safari before 16
        page.goto(address)
        page.wait_for_selector(ON_TURN)
        page.get_by_role("button", name="Draw").dblclick(delay=50)
        page.wait_for_selector(ON_TURN)
        assert draws() == 1
        before = page.inner_html(".felt")
        page.goto(address)
        page.wait_for_selector(ON_TURN)
        assert page.inner_html(".felt") == before

        process.kill()
        for key in ("ArrowLeft", "ArrowLeft", "Enter"):  # from the end: the hint, and the draw
            page.keyboard.press(key)
        page.wait_for_selector("text=No connection")
        port = urlsplit(address).port
        with in_background(tmp_path, " ".join(flags), port):
            page.wait_for_selector(ON_TURN)
            page.wait_for_function("() => state.turn === 2")
            assert (draws(), page.inner_text("#trouble")) == (2, "")
            assert "Player 1 draws" in page.text_content("#announcer")
        page.wait_for_selector("text=No connection")
        with in_background(tmp_path, " ".join(flags), port):
            with page.expect_response(re.compile("/state")) as first:
                pass
            assert "seen" not in first.value.url  # so the banner need not wait for news
            page.wait_for_selector("#trouble", state="hidden")


def test_a_study_at_a_table_of_ten(browser, tmp_path):
    flags = "--study games --official -n 10 --seed 1"
    with in_background(tmp_path, flags) as (address, _), tab(browser, NARROW, address) as page:
        page.goto(address)
        page.wait_for_selector("#start")
        photograph(page, "study-form")
        give_name(page, "Zoë")
        page.wait_for_selector(ON_TURN)
        assert page.locator("text=Hint >> visible=true").count() == 0
        for width, height in (DESKTOP, PHONE, NARROW):
            page.set_viewport_size({"width": width, "height": height})
            photograph(page, "table-ten")
            assert all(is_in_view(page, part) for part in (".seats", ".pile", ".hand", "#moves"))
