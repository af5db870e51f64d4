"""What all commands share: their flags' syntax, and errors that take one line."""

import _thread
import argparse
import contextlib
import errno
import io
import os
import re
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any, NoReturn

from . import VERSION
from .extras import MissingExtra
from .text import printable

INTERRUPTED = 130
_NO_READER = errno.EPIPE, errno.EINVAL  # the second on Windows
_DIGITS = r"[1-9]\d*(,\d{3})+|\d+(_\d+)*|(?=\.\d)"
_NUMBER = rf"(?P<number>[+-]?({_DIGITS})(\.\d*)?([eE][+-]?\d\d?)?) ?(?P<suffix>[kKM]?)"


def real(text: str, kind: type = float) -> Any:
    """A number, written as 100000, 100,000, 100_000, 1e5, 100k or 0.1M."""
    if len(text) > 100 or not (match := re.fullmatch(_NUMBER, text.strip())):
        doubt = ", which is ambiguous: write 1.5 or 1,500" if re.search(r"\d,\d", text) else ""
        wanted = "a number" if kind is float else "a whole number"
        raise argparse.ArgumentTypeError(f"expected {wanted}, not {text[:40]!r}{doubt}")
    factor = {"": 1, "K": 10**3, "M": 10**6}[match["suffix"].upper()]
    return kind(Fraction(match["number"].replace(",", "")) * factor)


def whole(text: str) -> int:
    """The same for a whole number."""
    if re.fullmatch(r"[+-]?[1-9]\d{0,2}(\.\d{3})+", text.strip()):
        raise argparse.ArgumentTypeError(f"{text!r} is ambiguous: a point may mark thousands")
    if (value := real(text.replace("m", "M"), Fraction)).denominator != 1:
        raise argparse.ArgumentTypeError(f"expected a whole number, not {text!r}")
    return int(value)


def within(read: Callable[[str], Any], low: int, high: int = 2**64 - 1) -> Callable[[str], Any]:
    """`whole` or `real`, limited to a range that includes both ends."""

    def checked(text: str) -> Any:
        if not low <= (value := read(text)) <= high:
            raise argparse.ArgumentTypeError(f"must be from {low:,} to {high:,}, not {text}")
        return value

    return checked


class Parser(argparse.ArgumentParser):
    """Adds ``--version``, errors of one line, and our spellings for ``type=int`` and ``float``."""

    def __init__(self, *args: Any, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.add_argument("--version", action="version", version=f"onecard-env {VERSION}")
        self.register("type", int, whole)
        self.register("type", float, real)
        self.register("action", None, _Store)
        self._negative_number_matcher = re.compile(r"-\.?\d")  # -3,0,-8 is a value, not a flag

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {printable(message)} (see --help)\n")


class _Store(argparse.Action):
    """Never drops an earlier value: repeated lists add up, and any other repeat is an error."""

    _stored_in: argparse.Namespace | None = None

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        if option_string and self._stored_in is namespace:
            if not isinstance(values, list):
                raise argparse.ArgumentError(self, "is given twice, but takes only one value")
            values = [*getattr(namespace, self.dest), *values]
        self._stored_in = namespace
        setattr(namespace, self.dest, values)


def run_command(name: str, body: Callable[[], int | None]) -> int:
    """Run a command's body and return its exit status. Bad input gives a message and status 1.

    SIGTERM and SIGHUP raise KeyboardInterrupt, as Ctrl-C does. When the reader of the output goes
    away, as ``head`` does, the command ends with status 0.
    """
    sys.stderr = sys.stderr or io.StringIO()  # it is None when closed
    encoding = None if "PYTHONIOENCODING" in os.environ else "utf-8"  # Windows' pipes have another
    streams = [stream for stream in (sys.stdout, sys.stderr) if type(stream) is io.TextIOWrapper]
    for stream in streams:
        stream.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        with _interruptible():
            if sys.stdout is None:
                raise OSError("standard output is closed")
            status = body() or 0
            sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        status = INTERRUPTED
        message = "interrupted"
    except SystemExit as stop:
        if isinstance(stop.__context__, BrokenPipeError):  # Rich exits when its pipe breaks
            return 0
        raise
    except MemoryError as error:
        status = 1
        message = str(error) or "this needs more memory than the process may use"
    except (OSError, ValueError, MissingExtra) as error:
        status = 1
        message = str(error)
        if isinstance(error, OSError) and error.filename and error.strerror:
            message = f"{error.filename}: {error.strerror}"
        elif getattr(error, "errno", 0) in _NO_READER and not _try_writing(sys.stdout, "\n"):
            return 0  # the pipe that broke is our output, and not another
    finally:
        for stream in streams:
            _try_writing(stream, "")  # to flush it
    lines = "\n".join(map(printable, message.split("\n")))
    _try_writing(sys.stderr, f"{name}: {lines}\n")
    return status


def _try_writing(stream: Any, text: str) -> bool:
    """A stream that fails is led to the null device, or Python would complain again at exit."""
    try:
        print(text, end="", file=stream, flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        return False
    return True


@contextlib.contextmanager
def _interruptible() -> Iterator[None]:
    """A signal leaves this block as a KeyboardInterrupt, whatever the compiler makes of it."""
    interrupted = threading.Event()

    def interrupt(*_: Any) -> None:
        interrupted.set()
        raise KeyboardInterrupt

    def raise_again(lost: Any) -> None:  # Python drops errors in callbacks and destructors
        if issubclass(lost.exc_type, KeyboardInterrupt):
            timer = threading.Timer(0.02, _thread.interrupt_main)
            undo.callback(timer.cancel)
            timer.start()

    with contextlib.ExitStack() as undo:
        undo.callback(setattr, sys, "unraisablehook", sys.unraisablehook)
        sys.unraisablehook = raise_again
        for number in {signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGINT)}:
            if signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
                with contextlib.suppress(ValueError):  # only the main thread gets signals
                    earlier = signal.signal(number, interrupt)
                    undo.callback(signal.signal, number, earlier)
        try:
            yield
        except Exception as error:
            if interrupted.is_set() and not isinstance(error, OSError):  # a failed save is news
                raise KeyboardInterrupt from error
            raise
