"""Tying processes to their parents, so that none outlives a run."""

import contextlib
import ctypes
import os
import signal
import sys
import threading
import time

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
IS_LINUX = sys.platform == "linux"
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


def die_with(parent: int) -> None:
    """End this process when `parent` ends. On Linux that holds also while it is stuck in C code."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if IS_LINUX:
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        if os.getppid() != parent:
            os._exit(1)
    elif os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()


def adopt_orphans() -> None:
    """On Linux, become the parent of each descendant whose own parent ends."""
    if IS_LINUX:
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))


def kill_children() -> None:
    """On Linux, end this process's children, and then those that it adopts from them."""
    while IS_LINUX and (children := _children()):
        for child in children:
            os.kill(child, signal.SIGKILL)
        for child in children:
            os.waitpid(child, 0)


def _children() -> list[int]:
    children = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as facts:
            if int(facts.read().rpartition(b")")[2].split()[1]) == os.getpid():
                children.append(int(name))
    return children


def how_it_ended(exit_code: int) -> str:
    """The words for an exit code, which is negative for a signal."""
    if exit_code >= 0:
        return f"exited with status {exit_code}"
    return f"was ended by signal {-exit_code} ({signal.strsignal(-exit_code)})"
