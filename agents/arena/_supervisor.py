"""A second process that answers for the command when an agent has stopped or ended the first.

An agent that plays inside the command's process can crash it, loop in C code where Python handles
no signal, or swallow the KeyboardInterrupt. So the command forks. The child does all the work, and
the parent only passes on signals and the exit status, or else says which agent is at fault.
"""

import contextlib
import mmap
import os
import signal
import sys
import time
from collections.abc import Iterator
from typing import Any

from onecard_env._support.commands import INTERRUPTED

from ._activity import awaited_agents, is_stopping, new_slots_folder, tell
from ._processes import IS_LINUX, die_with, how_it_ended

_HEARD_CTRL_C, _FINISHED = 0, 1  # the child's flags
_FORWARD_SECONDS = 0.1  # a terminal sends Ctrl-C to both processes, and the child must get one
_PATIENCE_SECONDS = 1.2


@contextlib.contextmanager
def supervised() -> Iterator[None]:
    """On Linux, run this block and the rest of the program in a child. The parent never returns."""
    if not IS_LINUX:
        yield
        return
    flags, parent = mmap.mmap(-1, 2), os.getpid()
    watched = {
        number
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        if signal.getsignal(number) is not signal.SIG_IGN
    }
    sys.stdout.flush()
    with new_slots_folder():
        # Handlers, and not blocked signals, because libraries have started threads by now.
        received: list[int] = []
        handlers = {number: signal.getsignal(number) for number in watched}
        for number in watched:
            signal.signal(number, lambda number, _: received.append(number))
        if child := os.fork():
            status = _supervise(child, flags, received)
        else:
            die_with(parent)
            for number, handler in handlers.items():
                signal.signal(number, handler)
            _flag_ctrl_c(flags)
            try:
                yield
            finally:
                flags[_FINISHED] = True
            return
    if status < 0:
        signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    os._exit(status)


def _flag_ctrl_c(flags: mmap.mmap) -> None:
    handler = signal.getsignal(signal.SIGINT)

    def flag(*arguments: Any) -> None:
        flags[_HEARD_CTRL_C] = True
        handler(*arguments)  # type: ignore[misc, operator]

    if callable(handler):
        signal.signal(signal.SIGINT, flag)


def _supervise(child: int, flags: mmap.mmap, received: list[int]) -> int:
    """Wait for the child. Returns the command's exit status, or minus the signal that ends it."""
    interrupted_at, is_forwarded = None, False
    while not (ended := os.waitpid(child, os.WNOHANG))[0]:
        time.sleep(0.02)
        if fatal := {signal.SIGTERM, signal.SIGHUP}.intersection(received):
            _kill(child)
            return -fatal.pop()
        if signal.SIGINT not in received:
            continue
        interrupted_at = interrupted_at or time.monotonic()
        waited = time.monotonic() - interrupted_at
        if waited > _FORWARD_SECONDS and not (is_forwarded or flags[_HEARD_CTRL_C]):
            os.kill(child, signal.SIGINT)
            is_forwarded = True
        if waited > _PATIENCE_SECONDS:
            names = "" if is_stopping() else awaited_agents()
            if names or flags[_FINISHED] or not flags[_HEARD_CTRL_C]:  # else it is reporting
                _kill(child)
                if not flags[_FINISHED]:
                    tell(f"interrupted while waiting for {names}" if names else "interrupted")
                return INTERRUPTED
    exit_code = os.waitstatus_to_exitcode(ended[1])
    if flags[_FINISHED]:
        return exit_code if exit_code >= 0 else 128 - exit_code
    names = awaited_agents()
    blame = f"agent {names} failed: its process" if names else "the run's process"
    tell(f"{blame} {how_it_ended(exit_code)}; --on-fault forfeit plays on after such a fault")
    return 1


def _kill(child: int) -> None:
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
