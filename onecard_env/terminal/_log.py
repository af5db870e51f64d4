"""The log file, written as play goes."""

import contextlib
from collections.abc import Iterable, Iterator


class Log:
    """With no path, it keeps nothing."""

    def __init__(self, path: str | None) -> None:
        self._path = path
        with self._named_errors():
            self._file = None if path is None else open(path, "w", encoding="utf-8")  # noqa: SIM115

    def write(self, lines: Iterable[str]) -> None:
        if self._file is not None:
            with self._named_errors():
                self._file.writelines(f"{line}\n" for line in lines)
                self._file.flush()

    def close(self) -> None:
        if self._file is not None:
            with contextlib.suppress(OSError):  # only what `write` has reported can be left
                self._file.close()

    @contextlib.contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise OSError(f"cannot write the log {self._path}: {error.strerror}") from None
