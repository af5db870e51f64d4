"""Headless Chromium, which can reach only loopback."""

import contextlib
import os
import shutil

import pytest

DESKTOP = (1200, 760)
PHONE = (375, 667)
NARROW = (320, 568)
PUBLIC_NAME = "cards.test"  # for the browser, another name of loopback
_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    f"--host-resolver-rules=MAP {PUBLIC_NAME} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    names = ("chromium", "chromium-browser", "google-chrome")
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("needs Chromium")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=_FLAGS) as browser,
    ):
        yield browser


@contextlib.contextmanager
def tab(browser, size, home="file:"):
    """A page with storage of its own. It must raise no error, and request nothing beyond `home`."""
    problems = []
    width, height = size
    with browser.new_context(
        viewport={"width": width, "height": height}, has_touch=size != DESKTOP
    ) as context:
        context.set_default_timeout(120_000)
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda sent: sent.url.startswith(home) or problems.append(sent.url))
        page.on("console", lambda said: "Content Security" in said.text and problems.append(said))
        yield page
    assert problems == []


def photograph(page, name):
    """Check that nothing needs sideways scrolling. ONECARD_SCREENSHOTS names a folder for looks."""
    if folder := os.environ.get("ONECARD_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}-{page.viewport_size['width']}.png")
    assert page.evaluate("document.documentElement.scrollWidth - innerWidth") <= 0


def is_in_view(page, selector):
    """Whether all of it lies in the viewport, and no box around it cuts it off."""
    return page.locator(selector).evaluate("""(node) => new Promise((resolve) => {
        new IntersectionObserver(([seen]) => resolve(seen.intersectionRatio > 0.98)).observe(node);
    })""")
