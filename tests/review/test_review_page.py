"""The review's page: its text, and its behaviour in headless Chromium."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest
from playing import play

from onecard_agents.review import review
from onecard_env import Game, Record, UnoRules

NAMES = ["</script><img src=x onerror='ran=1'>", '$data & "Zoë" ' + "W" * 60, "Cy"]

# Runs inside the page, and reports what a reader would see after each action.
VISIT = """
const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const bubbles = true;
const key = (key) => one(".slider").dispatchEvent(new KeyboardEvent("keydown", {key, bubbles}));
const look = () => ({
  heading: one(".verdict h2").textContent,
  verdict: one(".verdict p").textContent,
  slider: Number(one(".slider").value),
  hands: all(".hand").map((hand) => [...hand.children].map((card) => card.alt)),
});
const seen = {start: look()};
key("ArrowRight"); seen.right = look();
one("[data-go=next]").click(); seen.next = look();
key("Home"); key("ArrowLeft"); seen.home = look();
key("h"); seen.revealed = look(); one(".reveal").click();
key("End"); seen.end = look();
one(".slider").value = 1; one(".slider").dispatchEvent(new Event("input")); seen.slid = look();
one(".graph .mistake").dispatchEvent(new MouseEvent("click", {bubbles})); seen.marker = look();
key("End"); key("m"); seen.mistake = look();
Promise.all(all("img").map((image) => image.decode())).then(() => parent.postMessage({
  ...seen,
  names: all(".seat b").map((name) => name.textContent),
  lines: all(".graph polyline").length,
  markers: all(".graph .mistake").length,
  cardWidths: [...new Set(all("img").map((image) => image.naturalWidth))],
  overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
  requests: performance.getEntriesByType("resource").map((entry) => entry.name),
  ran: "ran" in window,
  problems,
}, "*"));
"""
WATCH = """
const problems = [];
addEventListener("error", (event) => problems.push(event.message));
addEventListener("securitypolicyviolation", (event) => problems.push(event.blockedURI));
"""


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
    data = json.loads(html.unescape(re.search(r"data-review='(.*?)'>", page)[1]))
    assert data["names"] == NAMES
    assert html.unescape(re.search(r'srcdoc="(.*)"', reviewed._repr_html_(), re.DOTALL)[1]) == page


def visit(reviewed, width, folder):
    """Open the page as a notebook shows it, in a frame of this width."""
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (browser := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("needs Chromium")
    frame = reviewed._repr_html_().replace('width="100%"', f'width="{width}"')
    for place, script in [("<title>", WATCH), ("</body>", VISIT)]:
        frame = frame.replace(html.escape(place), html.escape(f"<script>{script}</script>{place}"))
    report = "onmessage = (event) => document.body.replaceChildren(JSON.stringify(event.data))"
    path = folder / "notebook.html"
    path.write_text(f"<meta charset=utf-8><script>{report}</script><body>{frame}", "utf-8")
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        "--disable-features=IsolateSandboxedIframes",  # so that virtual time waits for the frame
        "--host-resolver-rules=MAP * ~NOTFOUND",
        f"--user-data-dir={folder / 'profile'}",
        *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
    ]
    done = subprocess.run(
        [browser, *flags, "--virtual-time-budget=10000", "--dump-dom", path.as_uri()],
        capture_output=True,
        check=True,
        timeout=300,
    )
    return json.loads(html.unescape(re.search("<body>(.*)</body>", done.stdout.decode())[1]))


@pytest.mark.slow
@pytest.mark.parametrize("width", [320, 1200])
def test_the_page_in_a_browser(reviewed, width, tmp_path):
    seen, hidden = visit(reviewed, width, tmp_path), "hidden card"
    steps = ("start", "right", "next", "home", "end", "slid", "marker", "mistake")
    assert [seen[step]["slider"] for step in steps] == [0, 1, 2, 0, 3, 1, 2, 2]
    assert seen["start"]["heading"].startswith(f"Move 1 of 3: {NAMES[0]} plays wild draw four")
    assert seen["mistake"]["verdict"].startswith("Mistake: red 7 was better")

    assert seen["start"]["hands"] == [[hidden] * 3, ["red 7"], [hidden] * 2]
    assert seen["revealed"]["hands"][2] == ["yellow 3", "yellow 4"]
    assert seen["next"]["hands"][0] == ["green 1", "blue 2", *[hidden] * 4]

    assert (seen["names"], seen["ran"]) == (NAMES, False)
    assert (seen["lines"], seen["markers"], seen["cardWidths"]) == (1, 1, [128])
    assert (seen["overflow"], seen["requests"], seen["problems"]) == (0, [], [])
