"""Reading and writing users' files: whole, bounded and atomic."""

import codecs
import contextlib
import glob
import os
import re
import secrets
import shutil
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

PathLike = str | os.PathLike[str]


def _new_scratch(target: Path) -> Path:
    """An empty file that can take the place of `target`."""
    with contextlib.suppress(FileNotFoundError):
        if not stat.S_ISREG(target.stat().st_mode):
            raise OSError("it is not a regular file")
    scratch = target.with_name(f".{secrets.token_hex(6)}.partial{target.suffix[:16]}")
    scratch.touch()
    return scratch


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which takes the place of `path` on success."""
    target = Path(os.path.realpath(path))
    try:
        scratch = _new_scratch(target)
        try:
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            if target.exists():
                shutil.copymode(target, scratch)
            os.replace(scratch, target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:  # name the user's file, and not the scratch
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None


def check_output(path: PathLike, kind: str, start: str, others: Iterable[PathLike] = ()) -> Path:
    """Refuse, before any work, an output that cannot be written or would cost the user a file.

    It may replace an empty file, or one of its own `kind` ("a GIF"), which is one that begins as
    the regular expression `start` says. It is never one of `others`, the command's other files.
    The result is absolute, so it keeps its meaning when an agent changes the working folder.
    """
    target = Path(os.path.realpath(path))
    try:
        _new_scratch(target).unlink()
    except OSError as error:
        raise OSError(f"cannot write {path or repr(path)}: {error.strerror or error}") from None
    if target in (Path(os.path.realpath(other)) for other in others):
        raise ValueError(f"cannot write {path}: this command also uses it for something else")
    with contextlib.suppress(FileNotFoundError), target.open("rb") as file:
        head = file.read(4096).decode("utf-8-sig", "replace")
        if head and not re.match(start, head, re.DOTALL):
            raise ValueError(f"cannot write {path}: it exists, and is not {kind}")
    return target


def expand(pattern: str) -> list[str]:
    """The files that a name with ``*`` or ``?`` stands for, or else the name itself.

    Windows' shells leave patterns to the command, and cmd.exe also leaves their single quotes.
    """
    if os.path.exists(pattern):
        return [pattern]
    return sorted(glob.glob(os.path.expanduser(pattern.strip("'")))) or [pattern]


def write_atomically(path: PathLike, content: str | bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def read_text(path: PathLike, max_bytes: int) -> str:
    """Read UTF-8, or UTF-16 with a byte-order mark. Raises OSError or ValueError."""
    with open(path, "rb") as file:
        data = file.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise ValueError(f"{path} is larger than the limit of {max_bytes:,} bytes")
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}, line {line}: not UTF-8 text") from None
