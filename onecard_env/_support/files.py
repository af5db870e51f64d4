"""Reading and writing users' files: whole, bounded and atomic."""

import codecs
import contextlib
import glob
import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

PathLike = str | os.PathLike[str]


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which takes the place of `path` on success.

    An OSError from writing it names `path`.
    """
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise OSError(f"cannot write {path}: it is not a regular file")
    scratch = target.with_name(f".{secrets.token_hex(6)}.partial{target.suffix[:16]}")
    try:
        scratch.touch()
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        os.replace(scratch, target)
    except OSError as error:
        if str(error.filename or scratch) != str(scratch):
            raise  # it is about another file
        if error.errno is None:
            raise OSError(f"cannot write {path}: {error}") from error
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with contextlib.suppress(OSError):
            scratch.unlink()


def why_unwritable(path: PathLike) -> str | None:
    """What would stop `replacing`, found before long work and without touching the file."""
    target = os.path.realpath(path)
    if os.path.exists(target) and not os.path.isfile(target):
        return "it is not a regular file"
    try:
        with contextlib.suppress(FileNotFoundError):
            os.stat(target)  # fails for a name that is too long
        tempfile.TemporaryFile(dir=os.path.dirname(target)).close()
    except OSError as error:
        return error.strerror or str(error)
    return None


def check_output(path: PathLike, kind: str, start: str, others: Iterable[PathLike] = ()) -> Path:
    """Refuse, before any work, an output that cannot be written or would cost the user a file.

    It may replace an empty file, or one of its own `kind` ("a GIF"), which is one that begins as
    the regular expression `start` says. It is never one of `others`, the command's other files.
    The result is absolute, so it keeps its meaning when an agent changes the working folder.
    """
    target = Path(os.path.realpath(path))
    if reason := why_unwritable(path):
        raise OSError(f"cannot write {path or repr(path)}: {reason}")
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
