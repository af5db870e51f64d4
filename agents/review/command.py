"""The onecard-review command."""

import argparse
import contextlib
import json
import sys
from collections.abc import Sequence
from typing import Any

from rich.console import Console
from rich.progress import Progress
from rich.text import Text

from onecard_env import Record
from onecard_env._support.commands import Parser, run_command, whole, within
from onecard_env._support.files import check_output, expand, write_atomically
from onecard_env._support.text import printable

from ..advice._playouts import MAX_DEALS
from ..advice._terminal import add_playout_flags, playout_keywords
from ._report import as_json, print_review, print_totals
from ._review import MIN_DEALS, Review, Reviewer

__all__ = ["main"]

_NAME = "onecard-review"
_PAGE_START = "<!doctype html>.*onecard-review"


def main(arguments: Sequence[str] | None = None) -> int:
    return run_command(_NAME, lambda: _run(_parser().parse_intermixed_args(arguments)))


def _parser() -> Parser:
    parser = Parser(
        prog=_NAME,
        description="Find where a saved game was lost: compare each choice with the best move.",
        epilog=f"example: onecard --record game.json, then {_NAME} game.json --html game.html",
    )
    add = parser.add_argument
    add("records", nargs="+", metavar="RECORD", help="saved games; several are also totalled")
    add("--seat", type=_seat, help="one player, by name or by seat number from 0 (default: all)")
    add("--html", metavar="FILE", help="also write a page that steps through the game")
    add("--json", action="store_true", help="print JSON in place of the tables")
    estimate = parser.add_argument_group("the estimate")
    add = estimate.add_argument
    add(
        "--deals",
        type=within(whole, MIN_DEALS, MAX_DEALS),
        metavar="N",
        help="more deals find smaller mistakes (default: 200 to 8,000, by the game's length)",
    )
    add_playout_flags(estimate)
    add("--workers", type=int, metavar="W", help="cores to use (default all)")
    return parser


def _seat(text: str) -> int | str:
    with contextlib.suppress(argparse.ArgumentTypeError):
        return whole(text)
    return text


def _run(flags: argparse.Namespace) -> None:
    flags.records = [path for pattern in flags.records for path in expand(pattern)]
    if flags.html is not None:
        flags.html = check_output(flags.html, "a review's page", _PAGE_START, flags.records)
        if len(flags.records) > 1:
            raise ValueError(f"--html shows one game, not {len(flags.records):,}")
    with contextlib.chdir("."):  # an agent's file may change the working folder
        keywords = playout_keywords(flags)
    reviewers = [_reviewer(path, flags, keywords) for path in flags.records]
    reviews = []
    for path, reviewer in zip(flags.records, reviewers, strict=True):
        review = _run_with_progress(path, reviewer)
        reviews.append(review)
        try:
            if flags.html is not None:  # first, as the reader of the output may leave early
                write_atomically(flags.html, review.to_html())
        finally:
            if not flags.json:
                print_review(path, review)
                sys.stdout.flush()
    if flags.json:
        print(json.dumps(as_json(flags.records, reviews)))
    else:
        print_totals(flags.records, reviews)


def _reviewer(path: str, flags: argparse.Namespace, keywords: dict[str, Any]) -> Reviewer:
    record = Record.load(path)
    try:
        return Reviewer(record, flags.seat, flags.deals, workers=flags.workers, **keywords)
    except ValueError as error:
        raise ValueError(f"{path}: {error}" if len(flags.records) > 1 else str(error)) from None


def _run_with_progress(path: str, reviewer: Reviewer) -> Review:
    if not sys.stderr.isatty():
        return reviewer.run()
    with Progress(console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task(Text(printable(path)).markup, total=1)
        return reviewer.run(lambda share: progress.update(task, completed=share))
