"""What all commands share: one-line errors, and text that cannot steer a terminal."""

import argparse
import importlib.util
import os
import sys
import unicodedata
from collections.abc import Callable
from typing import NoReturn

_BIDI_CONTROLS = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


class MissingExtra(ImportError):
    """An optional dependency is not installed."""


def require_extra(extra: str, *modules: str) -> None:
    """Raise `MissingExtra`, with the install command, unless all `modules` can be imported."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise MissingExtra(
                f"{module} is not installed. It comes with the '{extra}' extra: "
                f'in a clone of onecard-env, run pip install -c constraints.txt ".[{extra}]"'
            )


def printable(text: str) -> str:
    """Spell out control characters, so that `text` stays on its line and stays text."""
    return "".join(
        ascii(character)[1:-1]
        if unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp")
        or character in _BIDI_CONTROLS
        else character
        for character in text
    )


class Parser(argparse.ArgumentParser):
    """An argument parser whose errors take one line."""

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {printable(message)} (see --help)\n")


def run_command(name: str, body: Callable[[], int | None]) -> int:
    """Run a command's body and return its exit status; bad input gives a message and 1."""
    try:
        status = body() or 0
        sys.stdout.flush()
    except BrokenPipeError:
        # The interpreter flushes once more on exit, which must not fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        print(f"{name}: interrupted", file=sys.stderr)
        return 130
    except (OSError, ValueError, MissingExtra) as error:
        message = str(error)
        if isinstance(error, OSError) and error.filename and error.strerror:
            message = f"{error.filename}: {error.strerror}"
        print(f"{name}: " + "\n".join(map(printable, message.split("\n"))), file=sys.stderr)
        return 1
    return status
