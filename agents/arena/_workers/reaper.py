"""Ending a worker with all that it has started, also when the run itself has been killed.

A worker that is stuck in C code cannot notice that its run is gone. So each run starts this file
as a script, and writes its workers' process ids to it. When that pipe closes, for whatever reason,
the script ends the workers that are left, and removes the run's scratch folder.
"""

import contextlib
import os
import shutil
import signal
import sys

import psutil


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


def _reap(folder: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    workers = []
    for line in sys.stdin:
        with contextlib.suppress(psutil.Error):
            workers.append(psutil.Process(int(line)))
    for worker in workers:
        kill(family_of(worker))
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _reap(sys.argv[1])
