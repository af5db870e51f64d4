"""What a cluster's worker does. It is reused by later runs, so each run cleans up after itself."""

import contextlib
import functools
import tempfile
import threading
from pathlib import Path

import onecard_env

from ._activity import exit_as_fault, watching
from ._matches import Matches, Played
from ._remote_files import RemoteFiles
from ._serialization import Parcel

_IDLE_SECONDS = 1.0  # a worker is not told when a run ends, so isolated agents end after this


class _Run:
    """The agents and files of the run that this worker last played."""

    def __init__(self) -> None:
        self._token = ""
        self._cleanup = contextlib.ExitStack()
        self._lock = threading.Lock()
        self._timer = threading.Timer(0, self._close_if_idle)

    def play(self, parcel: Parcel, files: RemoteFiles, *task: object) -> Played:
        with self._lock:
            self._timer.cancel()
            if parcel.token != self._token:
                self._open(parcel, files)
            try:
                with watching(), exit_as_fault():
                    return self._matches.play(*task)  # type: ignore[arg-type]
            finally:
                if self._matches.isolated:
                    self._timer = threading.Timer(_IDLE_SECONDS, self._close_if_idle)
                    self._timer.daemon = True
                    self._timer.start()

    def _open(self, parcel: Parcel, files: RemoteFiles) -> None:
        self._close()
        enter = self._cleanup.enter_context
        root = Path(enter(tempfile.TemporaryDirectory(prefix="onecard-arena-"))).resolve()
        enter(files.mirrored(root))
        self._matches: Matches = parcel.unpack(functools.partial(files.relocated, root))
        self._cleanup.callback(self._matches.close)
        self._token = parcel.token

    def _close(self) -> None:
        self._token = ""
        self._cleanup.close()

    def _close_if_idle(self) -> None:
        with self._lock:
            if threading.current_thread() is self._timer:
                self._close()


_run = _Run()


def play_remotely(
    release: str, run: tuple[Parcel, RemoteFiles], first: int, last: int, absent: frozenset[int]
) -> Played | ValueError:
    """An agent's fault comes back as a value, which Ray neither wraps nor logs."""
    if release != onecard_env.__version__:
        return ValueError(f"a worker has onecard-env {onecard_env.__version__}, not {release}")
    try:
        return _run.play(*run, first, last, absent)
    except ValueError as error:
        return error
