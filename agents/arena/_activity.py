"""Which agent each thread and process of a run is waiting for, so that a silent one can be named.

Each thread writes that into a small memory-mapped file of its own, its slot. So it can still be
read when the thread is stuck, or its process has died.
"""

import contextlib
import mmap
import os
import struct
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from onecard_env._support.text import printable

from ._compiling import around_compiling

MOVING, LOADING, _COMPILING = 5, 15, 255  # seconds of silence after which an agent is named
_SLOT = struct.Struct("QB247p")  # a count of steps, the patience (0 when idle), and the name
_PATIENCE_AT = 8
_LOOK_SECONDS = 0.5
_STOPPING = "stopping"  # an empty file among the slots

_folder: Path | None = None  # of the slots, while a run is watched
_thread = threading.local()


def slots_folder() -> Path | None:
    return _folder


def use_slots_folder(folder: Path | None) -> None:
    global _folder
    _folder = folder


@contextlib.contextmanager
def new_slots_folder() -> Iterator[None]:
    """Make a folder for the slots, unless there is one. Without a disk, nobody is named."""
    with contextlib.ExitStack() as cleanup:
        with contextlib.suppress(OSError):
            if _folder is None:
                made = tempfile.TemporaryDirectory("", "onecard-slots-", ignore_cleanup_errors=True)
                use_slots_folder(Path(cleanup.enter_context(made)))
                cleanup.callback(use_slots_folder, None)
        yield


def _own_slot() -> Any:
    if getattr(_thread, "folder", "none yet") != _folder:
        _thread.folder, _thread.slot = _folder, bytearray(_SLOT.size)
        with contextlib.suppress(OSError):
            if _folder is not None:
                with open(_folder / f"{os.getpid()}-{threading.get_ident()}", "w+b") as file:
                    file.write(_thread.slot)
                    file.flush()
                    _thread.slot = mmap.mmap(file.fileno(), _SLOT.size)
        _thread.steps = memoryview(_thread.slot)[:_PATIENCE_AT].cast("Q")
    return _thread.slot


@contextlib.contextmanager
def running(name: str, patience: int = MOVING) -> Iterator[Any]:
    """Note that this thread waits for an agent. Add 1 to ``steps[0]`` whenever it has answered.

    After Ctrl-C the note stays, for `watching` to read.
    """
    slot = _own_slot()
    before = bytes(slot[_PATIENCE_AT:])
    slot[:] = _SLOT.pack(_thread.steps[0] + 1, patience, name.encode(errors="replace"))
    try:
        yield _thread.steps
    except Exception:
        slot[_PATIENCE_AT:] = before
        raise
    slot[_PATIENCE_AT:] = before


def working_time() -> float:
    """A clock in seconds that stands still while this thread compiles."""
    return time.perf_counter() - float(getattr(_thread, "compile_seconds", 0))


@contextlib.contextmanager
def _compiling() -> Iterator[None]:
    slot, since = getattr(_thread, "slot", bytearray(_SLOT.size)), working_time()
    patience = slot[_PATIENCE_AT]
    slot[_PATIENCE_AT] = patience and _COMPILING
    yield
    slot[_PATIENCE_AT], _thread.compile_seconds = patience, time.perf_counter() - since


around_compiling(_compiling)


def _busy_slots() -> dict[Path, tuple[int, int, str]]:
    busy, paths = {}, []
    with contextlib.suppress(AttributeError, OSError):  # there is no folder, or it is just going
        paths = list(_folder.iterdir())  # type: ignore[union-attr]
    for path in paths:
        with contextlib.suppress(OSError, struct.error):  # it is being made or removed
            steps, patience, name = _SLOT.unpack(path.read_bytes())
            if patience:
                busy[path] = steps, patience, name.decode(errors="replace")
    return busy


def awaited_agents() -> str:
    """The names of the agents that the run is waiting for right now, with commas between."""
    return ", ".join(sorted({name for _, _, name in _busy_slots().values()}))


def note_stopping() -> None:
    """Note that Ctrl-C has got past the agents, so that the run will end by itself."""
    with contextlib.suppress(OSError, TypeError):
        (_folder / _STOPPING).touch()  # type: ignore[operator]


def is_stopping() -> bool:
    return _folder is not None and (_folder / _STOPPING).exists()


def tell(message: str) -> None:
    with contextlib.suppress(OSError, ValueError):  # standard error is closed
        print(f"onecard-arena: {printable(message)}", file=sys.stderr, flush=True)


def _name_silent_agents(stop: threading.Event) -> None:
    since: dict[Any, float] = {}
    named = set()
    while not stop.wait(_LOOK_SECONDS):
        now = time.monotonic()
        since = {slot: since.get(slot, now) for slot in _busy_slots().items()}
        for (_, (_, patience, name)), start in since.items():
            if now - start >= patience and name not in named:
                named.add(name)
                tell(f"agent {name} has been silent for {patience} s; --move-time sets a limit")


@contextlib.contextmanager
def watching() -> Iterator[None]:
    """Name an agent that is silent for long, and on Ctrl-C those that the run is waiting for."""
    stop = threading.Event()
    with new_slots_folder():
        threading.Thread(target=_name_silent_agents, args=(stop,), daemon=True).start()
        try:
            yield
        except KeyboardInterrupt:
            if names := awaited_agents():
                tell(f"the run was waiting for {names}")
            raise
        finally:
            stop.set()
            for path in _busy_slots():
                path.unlink(missing_ok=True)
            vars(_thread).pop("folder", None)  # the next run makes a new slot


@contextlib.contextmanager
def exit_as_fault() -> Iterator[None]:
    """Turn an agent's call of `os._exit` into an exception, so that the run can name it."""
    real_exit, process = os._exit, os.getpid()

    def guarded_exit(status: int) -> Any:
        if os.getpid() == process and _own_slot()[_PATIENCE_AT]:
            raise SystemExit(f"it called os._exit({status})")
        real_exit(status)

    os._exit = guarded_exit
    try:
        yield
    finally:
        os._exit = real_exit
