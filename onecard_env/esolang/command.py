"""The ``unolang`` command."""

import argparse
import io
import sys
from collections.abc import Iterator, Sequence
from typing import TextIO

from .._support.commands import Parser, run_command, whole, within
from .._support.files import read_text
from .._support.text import printable
from ._limits import DEFAULT_MAX_STEPS, MAX_SOURCE_CHARACTERS, EsolangError
from ._machine import Machine
from ._parser import Program, parse
from ._reports import Trace, layout
from ._say import say
from ._stack import is_scalar_value

__all__ = ["main"]

_MAX_FILE_BYTES = 4 * MAX_SOURCE_CHARACTERS


def main(argv: Sequence[str] | None = None) -> int:
    """Run ``unolang`` and return its exit status."""
    return run_command("unolang", lambda: _dispatch(argv))


def _dispatch(argv: Sequence[str] | None) -> None:
    options = _parser().parse_args(argv)
    options.action(options)


def _parser() -> Parser:
    parser = Parser(prog="unolang", description="Run, check and write UNO language programs.")
    commands = parser.add_subparsers(required=True, metavar="{run,check,say}")

    def add(name: str, summary: str) -> Parser:
        return commands.add_parser(name, help=summary, description=summary)

    run = add("run", "run a program on standard input")
    run.add_argument("file", metavar="FILE", help="the program")
    run.add_argument("--trace", action="store_true", help="show each step on standard error")
    run.add_argument(
        "--max-steps",
        type=within(whole, 1),
        default=DEFAULT_MAX_STEPS,
        metavar="N",
        help=f"stop with an error after N steps (default: {DEFAULT_MAX_STEPS:,})",
    )
    run.set_defaults(action=_run)

    check = add("check", "validate a program, and list the real cards and decks that it takes")
    check.add_argument("file", metavar="FILE", help="the program")
    check.set_defaults(action=_check)

    write = add("say", "write, to standard output, a program that prints a text")
    write.add_argument("text", metavar="TEXT", help="put -- before a text that starts with -")
    write.set_defaults(action=_say)
    return parser


def _run(options: argparse.Namespace) -> None:
    program = _load(options.file)
    _use_exact_utf8(sys.stdout)
    on_terminal = sys.stdout.isatty()

    def write(character: str) -> None:
        is_exact = not on_terminal or character in "\n\t"
        sys.stdout.write(character if is_exact else printable(character))
        sys.stdout.flush()

    machine = Machine(program, _standard_input(), write)
    machine.run(options.max_steps, Trace(machine, sys.stderr) if options.trace else None)


def _check(options: argparse.Namespace) -> None:
    sys.stdout.writelines(f"{line}\n" for line in layout(_load(options.file)))


def _say(options: argparse.Namespace) -> None:
    sys.stdout.write(say(options.text))


def _load(path: str) -> Program:
    source = read_text(path, _MAX_FILE_BYTES)
    try:
        return parse(source)
    except EsolangError as error:
        raise EsolangError(f"{printable(path)}: {error}") from None


def _standard_input() -> Iterator[str]:
    """Characters as they arrive; a program without ``?`` leaves the stream untouched."""
    if sys.stdin is None:
        return
    _use_exact_utf8(sys.stdin)
    for position, character in enumerate(iter(lambda: sys.stdin.read(1), ""), 1):
        if not is_scalar_value(ord(character)):
            raise EsolangError(f"standard input is not UTF-8 text at character {position:,}")
        yield character


def _use_exact_utf8(stream: TextIO) -> None:
    """UTF-8 in every locale, with line ends unchanged. A bad byte reads as a lone surrogate."""
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(encoding="utf-8", errors="surrogateescape", newline="\n")
