"""What all commands share: their flags' syntax, and errors that take one line."""

import argparse
import contextlib
import re
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from .ctrl_c import INTERRUPTED, reliable_ctrl_c
from .extras import MissingExtra
from .numbers import real, whole
from .streams import ReaderGone, flush_quietly, guarded_streams
from .text import printable


class Parser(argparse.ArgumentParser):
    """The argument parser of every command.

    - An error takes one line.
    - ``type=int`` and ``type=float`` read all the spellings of `numbers.whole` and `numbers.real`.
    - A flag that takes a list (by `nargs`, or by a type that returns a list) adds up when it is
      repeated. Repeating any other flag that takes a value is an error.
    - `released` names the flags of the first release, with spaces between. An abbreviation that
      fits exactly one of them keeps that meaning, whatever flags are added later.
    """

    def __init__(self, *args: Any, released: str = "", **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.released = {"--help", *released.split()}
        self.register("type", int, whole)
        self.register("type", float, real)
        for name in (None, "store"):
            self.register("action", name, _Store)
        # So that -1e3 and -3,0,-8 are values, as -3 is, and not unknown flags.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {printable(message)} (see --help)\n")

    def print_help(self, file: Any = None) -> None:
        with guarded_streams(outlive_output=True):
            super().print_help(file)

    def _get_option_tuples(self, option_string: str) -> list[Any]:
        """Argparse's hook for the flags that an abbreviation fits, as (action, flag, ...)."""
        matches = super()._get_option_tuples(option_string)
        released = [match for match in matches if match[1] in self.released]
        for candidates in (released, matches):
            if len({match[0] for match in candidates}) == 1:
                return candidates[:1]
        return matches


class _Store(argparse.Action):
    """Stores a flag's value, and never drops an earlier one."""

    _stored_in: argparse.Namespace | None = None

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        option_string: str | None = None,
    ) -> None:
        if option_string and self._stored_in is namespace:
            if not isinstance(values, list):
                raise argparse.ArgumentError(self, "is given twice, but takes only one value")
            values = [*getattr(namespace, self.dest), *values]
        self._stored_in = namespace
        setattr(namespace, self.dest, values)


def run_command(name: str, body: Callable[[], int | None], *, outlive_output: bool = False) -> int:
    """Run a command's body and return its exit status. Bad input gives a message and status 1.

    When the reader of the output goes away, as ``head`` does, the command ends with status 0.
    With `outlive_output` it goes on instead, and its output is discarded.
    """

    def report(message: str) -> None:
        flush_quietly()
        with contextlib.suppress(OSError):
            lines = "\n".join(map(printable, message.split("\n")))
            print(f"{name}: {lines}", file=sys.stderr, flush=True)

    with guarded_streams(outlive_output):
        try:
            if sys.stdout is None:
                raise OSError("standard output is closed")
            with reliable_ctrl_c(lambda: report("interrupted")):
                status = body() or 0
                sys.stdout.flush()
        except ReaderGone:
            return 0
        except SystemExit as stop:
            if isinstance(stop.__context__, ReaderGone):  # Rich exits when its pipe breaks
                return 0
            raise
        except KeyboardInterrupt:
            report("interrupted")
            return INTERRUPTED
        except (OSError, ValueError, MissingExtra) as error:
            if isinstance(error, OSError) and error.filename and error.strerror:
                report(f"{error.filename}: {error.strerror}")
            else:
                report(str(error))
            return 1
    return status
