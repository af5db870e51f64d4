"""A command's standard streams: closed, full, without a reader, or in an ASCII locale."""

import codecs
import contextlib
import io
import os
import sys
from collections.abc import Iterator
from typing import Any

_LENIENT = "onecard-ascii"
_IN_ASCII = {"±": "+/-", "×": "x", "−": "-", "–": "-", "…": "...", "≥": ">=", "≤": "<=", "─": "-"}


def _spell_in_ascii(error: Any) -> tuple[str, int]:
    characters = error.object[error.start : error.end]
    return "".join(_IN_ASCII.get(each, ascii(each)[1:-1]) for each in characters), error.end


codecs.register_error(_LENIENT, _spell_in_ascii)


class ReaderGone(BrokenPipeError):
    """The program that read the command's output has ended, as ``head`` does."""


class _Output(io.FileIO):
    """After its first failed write it discards everything, so that nothing fails twice."""

    def __init__(self, descriptor: int, title: str, is_needed: bool) -> None:
        super().__init__(descriptor, "w", closefd=False)
        self._title, self._is_needed = title, is_needed

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            _open_null_device_as(self.fileno())
            if not self._is_needed:
                return len(data)
            kind = ReaderGone if isinstance(error, BrokenPipeError) else OSError
            raise kind(error.errno, error.strerror, self._title) from None


@contextlib.contextmanager
def guarded_streams(outlive_output: bool) -> Iterator[None]:
    """Within this block, no character is unprintable and a lost standard error is harmless.

    A failed write to standard output raises once, or with `outlive_output` is ignored.
    """
    for descriptor in (0, 2):  # or the next file that is opened would take the free number
        try:
            os.fstat(descriptor)
        except OSError:
            _open_null_device_as(descriptor)
    is_shared = False
    with contextlib.suppress(OSError):
        is_shared = os.path.sameopenfile(1, 2)
    before = sys.stdout, sys.stderr
    sys.stdout = _guarded(sys.stdout, "standard output", not outlive_output)
    sys.stderr = _guarded(sys.stderr, "standard error", is_shared and not outlive_output)
    if sys.stderr is None:
        sys.stderr = io.TextIOWrapper(_Output(2, "standard error", False), "utf-8", _LENIENT)
    try:
        yield
    finally:
        flush_quietly()
        sys.stdout, sys.stderr = before


def flush_quietly() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError, AttributeError):
            stream.flush()


def _guarded(stream: Any, title: str, is_needed: bool) -> Any:
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    stream.reconfigure(errors=_LENIENT)
    is_standard = stream in (sys.__stdout__, sys.__stderr__)
    if not is_standard or type(getattr(stream.buffer, "raw", stream.buffer)) is not io.FileIO:
        return stream
    return io.TextIOWrapper(
        io.BufferedWriter(_Output(stream.fileno(), title, is_needed)),
        stream.encoding,
        _LENIENT,
        line_buffering=stream.line_buffering or stream.write_through,
    )


def _open_null_device_as(descriptor: int) -> None:
    if (opened := os.open(os.devnull, os.O_RDWR)) != descriptor:
        os.dup2(opened, descriptor)
        os.close(opened)
    os.set_inheritable(descriptor, True)
