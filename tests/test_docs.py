"""The README's and the docs' Python examples run, and their relative links lead somewhere."""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"^ *```(\w*)[^\n]*\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"""\]\(<?([^)\s>]+)|(?:src|href)="([^"]+)"|^\[[^\]]+\]: +(\S+)""", re.MULTILINE)

# An example must never start Ray, which reaches for the network, so it cannot import it.
RUNNER = """
import sys
sys.modules["ray"] = None
exec(compile(sys.stdin.buffer.read(), sys.argv.pop(), "exec"))
"""


def python_of(page):
    """A page's Python blocks as one program, each on the lines that it has in the page."""
    text, program = page.read_text("utf-8"), ""
    for block in FENCE.finditer(text):
        if block[1] == "python":
            program += "\n" * (text.count("\n", 0, block.start(2)) - program.count("\n"))
            program += textwrap.dedent(block[2])
    return program


def run(page, folder):
    return subprocess.run(
        [sys.executable, "-c", RUNNER, page],
        input=python_of(page),
        cwd=folder,
        env=os.environ | {"MPLBACKEND": "agg", "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
    )


def prose(page):
    return FENCE.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ +(.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    for groups in LINK.findall(re.sub(r"`[^`\n]*`", "", prose(page))):
        link = urlsplit(target := "".join(groups))
        if link.scheme or link.netloc:
            continue
        path = page.parent / unquote(link.path) if link.path else page
        has_anchor = link.fragment and path.suffix == ".md"
        if not path.exists() or (has_anchor and link.fragment not in anchors(path)):
            yield target


@pytest.mark.parametrize("page", list(filter(python_of, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    result = run(page, tmp_path)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    assert list(broken_links(page)) == []


def test_a_faulty_page_is_caught(tmp_path):
    page = tmp_path / "page.md"
    lines = ["# A `b` c", "[](#a-b-c) [](page.md#d) ![](gone.png) `[](code)`"]
    lines += ["```python", "x = 0", "```", "```sh", "ls", "```", "```python", "1 / x", "```"]
    page.write_text("\n".join(lines))
    assert list(broken_links(page)) == ["page.md#d", "gone.png"]
    assert re.search(r"(?s)line 10.*ZeroDivisionError", run(page, tmp_path).stderr)
