"""Starting processes that do not outlive the run, even when the run itself is killed.

A worker that is stuck in C code cannot notice that its run is gone. So each run starts this file
as a script, the reaper, and writes its workers' process ids to it. When that pipe closes, for
whatever reason, the reaper ends the workers that are left, and removes the run's scratch folder.
"""

import contextlib
import os
import shutil
import signal
import sys
import tempfile
import threading
from concurrent.futures import CancelledError
from subprocess import DEVNULL, PIPE, Popen

import psutil

_ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    "PYTHONHASHSEED": "0",  # so that a set of strings has the same order in every worker
    "PYTHONIOENCODING": "utf-8:backslashreplace",  # so that an agent can print anything
}


class Launcher:
    """Threads may share it. If it `is_quiet`, what the processes print is discarded."""

    def __init__(self, is_quiet: bool) -> None:
        path = os.pathsep.join(map(os.path.abspath, [*sys.path, os.curdir]))
        self._environment = os.environ | _ENVIRONMENT | {"PYTHONPATH": path}
        self._errors = DEVNULL if is_quiet else None
        self._lock = threading.Lock()
        self.is_closed = False
        self.folder = tempfile.mkdtemp(prefix="onecard-arena-")
        self._reaper = self._python(__file__, self.folder)

    def start(self, *arguments: str) -> Popen[bytes]:
        """Python with these arguments, and pipes as its standard input and output."""
        with self._lock:
            if self.is_closed:
                raise CancelledError
            process = self._python(*arguments)
            os.write(self._reaper.stdin.fileno(), b"%d\n" % process.pid)  # type: ignore[union-attr]
        return process

    def close(self) -> None:
        with self._lock:
            self._reaper.communicate()

    def _python(self, *arguments: str) -> Popen[bytes]:
        return Popen(
            [sys.executable, "-P", *arguments],
            stdin=PIPE,
            stdout=PIPE,
            stderr=self._errors,
            env=self._environment,
            start_new_session=True,  # a terminal's Ctrl-C is the run's to answer
        )


def family_of(worker: psutil.Process) -> list[psutil.Process]:
    """The worker and its descendants. Once it has ended, these can no longer be found."""
    with contextlib.suppress(psutil.Error):
        return [worker, *worker.children(recursive=True)]
    return []


def kill(family: list[psutil.Process]) -> None:
    for process in family:
        with contextlib.suppress(psutil.Error):
            process.kill()
    if family and sys.platform != "win32":  # those whose parent has ended are still in the group
        with contextlib.suppress(OSError):
            os.killpg(family[0].pid, signal.SIGKILL)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    workers = []
    for line in sys.stdin:
        with contextlib.suppress(psutil.Error):
            workers.append(psutil.Process(int(line)))
    for each in workers:
        kill(family_of(each))
    shutil.rmtree(sys.argv[1], ignore_errors=True)
