"""Stopping a run between two updates, so that it can be saved."""

import contextlib
import shlex
import signal
import threading
from collections.abc import Iterator
from time import monotonic


class Stopped(KeyboardInterrupt):
    """A signal has ended the run, which is saved. `status` is for the command to exit with."""

    def __init__(self, number: int, saved: str, folder: str | None) -> None:
        """There is no `folder` to resume if the run was of a task."""
        advice = f"go on with --resume {shlex.quote(folder)}" if folder else "the task is cut short"
        super().__init__(f"{saved}; {advice}")
        self.status = 128 + number


@contextlib.contextmanager
def deferring_signals() -> Iterator[list[int]]:
    """Note the signals that stop a run, so that it can save. A second Ctrl-C acts at once."""
    noted: list[int] = []
    times: list[float] = []

    def note(number: int, _frame: object) -> None:
        # One key press can arrive twice, from the terminal and from a parent such as `timeout`.
        if noted and number == signal.SIGINT and monotonic() > times[0] + 1:
            raise KeyboardInterrupt
        noted.append(number)
        times.append(monotonic())

    is_main = threading.current_thread() is threading.main_thread()
    numbers = [signal.SIGINT, signal.SIGTERM] if is_main else []
    if is_main and hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)  # unless under nohup
    before = {number: signal.signal(number, note) for number in numbers}
    try:
        yield noted
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
