"""Whole games in headless Chromium, against a real ``onecard --web`` on loopback."""

import re
from urllib.parse import urlsplit

import pytest
from browsing import DESKTOP, NARROW, PHONE, chromium, is_in_view, photograph, tab

from benchmarks.web import server
from onecard_env import Record, action_name

pytestmark = pytest.mark.slow

READY = "#table:not([aria-busy=true])"
ON_TURN = f"{READY} :is(.hand .raised, #moves .move)"
THE_END = f"{READY} a.button"
HOSTILE = "<img src=x onerror=ran=1>"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def press(page, selector):
    target = page.locator(selector).first
    target.click() if page.viewport_size["width"] == DESKTOP[0] else target.tap()


def make_a_move(page):
    """Challenge, or else play the last card that fits, or else press the first button."""
    turn = page.evaluate("state.turn")
    if page.locator("#moves :is(.red, :text('Challenge'))").count():
        press(page, "#moves :is(.red, :text('Challenge'))")
    elif page.locator(".hand .raised").count():
        is_wild = "wild" in page.locator(".hand .raised").last.get_attribute("aria-label")
        press(page, ".hand .raised >> nth=-1")
        if is_wild:
            photograph(page, "table-colours")
            press(page, "#moves .blue")
    else:
        press(page, "#moves .move")
    page.wait_for_function("(turn) => state.turn > turn && !isBusy", arg=turn)


def play_out(*pages):
    for _ in range(400):
        if all(page.locator(THE_END).count() for page in pages):
            return
        for page in pages:
            make_a_move(page) if page.locator(ON_TURN).count() else page.wait_for_timeout(50)
    pytest.fail("the game did not end")


def saved(folder):
    [path] = (folder / "onecard-games").glob("*.json")
    return Record.load(path)


@pytest.mark.parametrize(
    ("flags", "size"),
    [
        ("--seed 3", DESKTOP),
        ("--seed 3 -c 3 --bots heuristic", PHONE),
        ("--official -n 2 --seed 4", PHONE),
        ("--official -n 2 -c 3 --seed 4", DESKTOP),
    ],
)
def test_a_newcomer_plays_a_whole_game(browser, tmp_path, flags, size):
    name = "uno" if "official" in flags else "onecard"
    with server(tmp_path, *flags.split()) as (address, _), tab(browser, size, address) as page:
        page.goto(address)
        page.wait_for_selector(ON_TURN)
        press(page, "text=Hint")
        page.wait_for_selector("#advice:has-text('Hint: ')")
        start = saved(tmp_path).game_after()
        fitting = {action_name(move, name) for move in start.legal_actions() if move < 52}
        raised = page.locator(".hand .raised:not(.wild)").all()
        assert {card.get_attribute("aria-label") for card in raised} == fitting
        assert all(is_in_view(page, part) for part in ("#log", ".pile", ".hand", "#moves"))
        photograph(page, f"table-{name}")
        press(page, "#show-rules")
        assert ("may be challenged" in page.inner_text("#rules")) == (name == "uno")
        photograph(page, f"table-{name}-rules")
        press(page, "text=Close")

        play_out(page)
        photograph(page, f"table-{name}-end")
        with page.expect_download() as download:
            press(page, "text=Save the record")
        record = Record.load(download.value.path())
        assert record == saved(tmp_path)
        assert (record.hints[0], record.agents[0]) == (1, None)
        assert f"{record.names[record.game_after().winners[0]]} WINS!" in page.inner_text("#log")


def test_two_people_share_a_table_and_review_it(browser, tmp_path):
    with (
        server(tmp_path, "--game", "uno", "-n", "3", "-c", "2", "--seed", "5") as (address, _),
        tab(browser, DESKTOP, address) as host,
        tab(browser, PHONE, address) as guest,
    ):
        host.goto(address)
        host.wait_for_selector(".hand .card")
        host.click("text=New table")
        host.fill("[name=name]", "Ann")
        host.select_option("[name=people]", "2")
        photograph(host, "table-form")
        host.click("#start .main")
        host.wait_for_selector("text=Waiting for 1 more player")
        photograph(host, "table-invitation")
        guest.goto(invitation := host.input_value("#invitation input"))
        guest.fill("[name=name]", HOSTILE)
        guest.keyboard.press("Enter")
        guest.wait_for_selector(".hand .card")
        link = guest.url
        guest.goto(invitation)
        guest.wait_for_url(link)
        assert link != host.url

        host.wait_for_selector(f".seat b:text-is('{HOSTILE}')")
        photograph(guest, "table-guest")
        play_out(host, guest)
        assert host.inner_text("#status") == guest.inner_text("#status")
        assert not host.evaluate("'ran' in window")
        guest.tap("text=Review the game")
        guest.wait_for_selector(".verdict h2:has-text('Move 1 of')")
        assert guest.input_value(".viewer") == "1"
        photograph(guest, "table-review")
        guest.go_back()
        for page in (host, guest):
            page.click("text=Play again")
            page.wait_for_url(re.compile(r"-2-\d-"))
        assert host.url.split("-")[0] == guest.url.split("-")[0]


def test_no_move_is_lost_or_made_twice(browser, tmp_path):
    """By keyboard, with a double tap, a reload, and a move made while the server is dead."""
    flags = "--free-draw", "--seed", "3", "--bots", "first"

    def draws():
        steps = zip((record := saved(tmp_path)).replay(), record.actions, strict=False)
        return sum(game.current_player == 0 for game, _ in steps)

    with server(tmp_path, *flags) as (address, process), tab(browser, DESKTOP, address) as page:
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
        with server(tmp_path, *flags, port=urlsplit(address).port):
            page.wait_for_selector(ON_TURN)
            page.wait_for_function("() => state.turn === 2")
            assert (draws(), page.inner_text("#trouble")) == (2, "")
            assert page.evaluate("document.activeElement.closest('.felt') !== null")
            assert "Player 1 draws" in page.text_content("#announcer")


def test_a_study_at_a_table_of_ten(browser, tmp_path):
    flags = "--study", "games", "--official", "-n", "10", "--seed", "1"
    with server(tmp_path, *flags) as (address, _), tab(browser, NARROW, address) as page:
        page.goto(address)
        page.fill("[name=name]", "Zoë")
        photograph(page, "study-form")
        page.tap("#start .main")
        page.wait_for_selector(ON_TURN)
        assert page.locator("text=Hint >> visible=true").count() == 0
        for width, height in (DESKTOP, PHONE, NARROW):
            page.set_viewport_size({"width": width, "height": height})
            photograph(page, "table-ten")
            assert all(is_in_view(page, part) for part in (".seats", ".pile", ".hand", "#moves"))
