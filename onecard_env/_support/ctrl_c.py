"""Making Ctrl-C end a command promptly, also while libraries are imported or code is compiled."""

import _thread
import contextlib
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

INTERRUPTED = 128 + signal.SIGINT
_COMPILER_PATIENCE = 0.5  # seconds


@contextlib.contextmanager
def reliable_ctrl_c(report: Callable[[], None]) -> Iterator[None]:
    """Let Ctrl-C leave this block as a KeyboardInterrupt, whatever a library makes of it.

    - An import or the compiler may turn the KeyboardInterrupt into another error.
    - In a callback or a destructor, Python prints it and goes on. Here it is raised again.
    - One call of LLVM can take many seconds, in which Python handles no signal. Then the
      process calls `report` and exits at once, unless the command has set its own handler.
    """
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    handled = threading.Event()

    def interrupt(*_: Any) -> None:
        handled.set()
        raise KeyboardInterrupt

    def raise_again(lost: Any) -> None:
        if issubclass(lost.exc_type, KeyboardInterrupt):
            timer = threading.Timer(0.02, _thread.interrupt_main)
            timer.daemon = True
            timer.start()
        elif not handled.is_set():  # else it is about an object that was left half built
            outer_hook(lost)

    def watch(signals: socket.socket) -> None:
        with signals:
            while number := signals.recv(1):
                is_ours = number[0] == signal.SIGINT
                is_ours &= signal.getsignal(signal.SIGINT) is interrupt
                if is_ours and not handled.wait(_COMPILER_PATIENCE) and _is_compiling():
                    report()
                    os._exit(INTERRUPTED)

    reader, writer = socket.socketpair()
    writer.setblocking(False)
    threading.Thread(target=watch, args=(reader,), daemon=True).start()
    outer_descriptor = signal.set_wakeup_fd(writer.fileno(), warn_on_full_buffer=False)
    outer_hook, sys.unraisablehook = sys.unraisablehook, raise_again
    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    except Exception as error:
        if handled.is_set() and not isinstance(error, OSError):  # a failed save is still news
            raise KeyboardInterrupt from error
        raise
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.unraisablehook = outer_hook
        signal.set_wakeup_fd(outer_descriptor)
        writer.close()


def _is_compiling() -> bool:
    frame = sys._current_frames()[threading.main_thread().ident or 0]
    return str(frame.f_globals.get("__name__")).startswith("llvmlite.")
