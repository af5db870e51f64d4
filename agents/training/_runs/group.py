"""Finishing several runs at once, in processes of their own.

Each run has been begun in its folder, and is resumed from there. So it gives the same weights as
a run of that seed alone, and a group that is stopped can go on.
"""

import _thread
import contextlib
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

from onecard_env._support.commands import run_command

from .._networks.stored_code import loaded, stored
from .._settings import Objects, Settings
from . import folder as files
from .stopping import Stopped, deferring_signals
from .task import training_for
from .training import own_torch_state

Runs = Sequence[tuple[Path, Settings]]
_LOOK_SECONDS = 0.1
# The pipe moves off descriptor 0 first. On Windows, a thread that waits there blocks some imports.
_MAIN = (
    "import os; pipe = os.dup(0); os.dup2(os.open(os.devnull, os.O_RDONLY), 0); "
    f"from {__name__} import serve; serve(pipe)"
)


def finish_run(folder: Path, settings: Settings, objects: Objects, label: str = "") -> None:
    with files.locked(folder), own_torch_state(settings.threads):
        training = training_for(settings, objects, label)
        training.resume(folder)
        training.finish(str(folder))


def pack(objects: Objects) -> bytes:
    try:
        return stored(objects)
    except Exception as error:  # whatever pickling the user's objects raises
        raise ValueError(f"the run cannot be sent to other processes: {error}") from error


def finish_on_cores(group: Path, runs: Runs, objects: Objects, workers: int) -> None:
    """A worker saves and stops when its input closes, and so also if this process is killed."""
    packed = pack(objects)
    processes: list[Any] = []

    def finish(folder: Path, settings: Settings) -> int:
        if signals:
            return 0
        command = [sys.executable, "-P", "-c", _MAIN]
        with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as process:
            assert process.stdin is not None
            with contextlib.suppress(OSError):  # it has ended
                pickle.dump((folder, settings, packed), process.stdin)
                process.stdin.flush()
            processes.append(process)
            return process.wait()

    with ThreadPoolExecutor(workers) as threads, deferring_signals() as signals:
        statuses = [threads.submit(finish, *run) for run in runs]
        while wait(statuses, _LOOK_SECONDS).not_done:
            for process in processes if signals else ():
                with contextlib.suppress(OSError):
                    process.stdin.close()
    if signals:
        raise Stopped(signals[0], "the runs are saved", None if runs[0][1].task else str(group))
    if failed := [
        str(run[0]) for run, status in zip(runs, statuses, strict=True) if status.result()
    ]:
        raise ValueError(f"these runs did not finish: {', '.join(failed)}")


def serve(pipe: int) -> None:
    with open(pipe, "rb", closefd=False) as orders:
        folder, settings, packed = pickle.load(orders)
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def stop_with_the_input() -> None:
        os.read(pipe, 1)
        _thread.interrupt_main()

    def finish() -> None:
        threading.Thread(target=stop_with_the_input, daemon=True).start()
        finish_run(folder, settings, loaded(packed), f"{folder.name}: ")

    sys.exit(run_command(folder.name, finish))
