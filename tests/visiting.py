"""What a person does at the table in the browser."""

import dataclasses

import pytest
from browsing import DESKTOP

from onecard_env import Record

READY = "#table:not([aria-busy=true])"
ON_TURN = f"{READY} :is(.hand .raised, #moves .move)"
THE_END = f"{READY} a.button"


def press(page, selector):
    target = page.locator(f"{selector} >> visible=true").first
    target.click() if page.viewport_size["width"] == DESKTOP[0] else target.tap()


def move(page, *selectors):
    """Press these, and wait until the move is made."""
    page.wait_for_selector(ON_TURN)
    turn = page.evaluate("state.turn")
    for selector in selectors:
        press(page, selector)
    page.wait_for_function("(turn) => state.turn > turn && !isBusy", arg=turn)


def card(name):
    return f".hand [data-name='{name}']"


def make_any_move(page):
    """Challenge, or else play the last card that fits, or else press the first button."""
    raised = page.locator(".hand .raised")
    if page.locator("#moves :is(.red, :text('Challenge'))").count():
        move(page, "#moves :is(.red, :text('Challenge'))")
    elif not raised.count():
        move(page, "#moves .move")
    elif "wild" in (name := raised.last.get_attribute("data-name")):
        move(page, card(name), "#moves .blue")
    else:
        move(page, card(name))


def play_out(*pages, after_move=lambda page: None):
    for page in pages:
        page.evaluate("doubleTapTime = 0")
    for _ in range(2000):
        if all(page.locator(THE_END).count() for page in pages):
            return
        for page in pages:
            if page.locator(ON_TURN).count():
                make_any_move(page)
                after_move(page)
            else:
                page.wait_for_timeout(10)
    pytest.fail("the game did not end")


def give_name(page, name, people=None):
    page.fill("#start input", name)
    if people:
        page.select_option("[name=people]", str(people))
    press(page, "#start .main")
    page.wait_for_selector("#room .seat")


def invite(host, address, name="Ann"):
    """Open a table for two, and give its invitation."""
    host.goto(address)
    press(host, "text=New table")
    give_name(host, name, people=2)
    return host.input_value("#invitation input")


def sit_at(page, address, lobby, game, names=None):
    """Seat 0 of this game, with the agent `first` in the others."""
    bots = game.rules.players - 1
    names = names or ["Ann", *(f"Bot {number + 1}" for number in range(bots))]
    record = Record.from_game(game, names, agents=[None, *["first"] * bots], hints=[0] * len(names))
    series = f"{lobby.folder.records:016x}"
    person = series[-10:]
    record = dataclasses.replace(record, people=(person, *[None] * bots))
    record.save(lobby.folder.file(f"{series}-1"))
    lobby.folder.add_game(f"{series}-1")
    page.goto(f"{address}?table={series}#me={lobby.keys.code(person)}")
    page.wait_for_selector(ON_TURN)
