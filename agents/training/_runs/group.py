"""Finishing several runs at once, in processes of their own or on Ray.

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
import tempfile
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from onecard_env._players.by_value import pickled_by_value, users_modules
from onecard_env._support.commands import run_command
from onecard_env._support.files import write_atomically

from .._settings import Objects, Settings
from . import folder as files
from .stopping import Stopped
from .training import Training, own_torch_state

Runs = Sequence[tuple[Path, Settings]]


def finish_run(folder: Path, settings: Settings, objects: Objects, label: str = "") -> None:
    with files.locked(folder), own_torch_state(settings.threads):
        training = Training(settings, objects, label)
        training.resume(folder)
        training.finish(str(folder))


def pack(objects: Objects) -> bytes:
    try:
        return pickled_by_value(objects, users_modules())
    except Exception as error:  # whatever pickling the user's objects raises
        raise ValueError(f"the run cannot be sent to other processes: {error}") from error


def finish_on_cores(group: Path, runs: Runs, packed: bytes, workers: int) -> None:
    """A worker saves and stops when its input closes, and so also if this process is killed."""
    stopping, processes = threading.Event(), list[Any]()

    def finish(folder: Path, settings: Settings) -> int:
        if stopping.is_set():
            return 0
        command = [sys.executable, "-P", "-c", f"from {__name__} import _serve; _serve()"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as process:
            processes.append(process)
            with contextlib.suppress(OSError, ValueError):  # it has ended, or been told to
                pickle.dump((folder, settings, packed), process.stdin)  # type: ignore[arg-type]
                process.stdin.flush()  # type: ignore[union-attr]
            return 0 if stopping.is_set() else process.wait()

    with ThreadPoolExecutor(workers) as threads:
        try:
            statuses = list(threads.map(finish, *zip(*runs, strict=True)))
        except KeyboardInterrupt:
            stopping.set()
            for process in processes:
                process.stdin.close()
            raise Stopped(signal.SIGINT, "the runs are saved", str(group)) from None
    if failed := [str(run[0]) for run, status in zip(runs, statuses, strict=True) if status]:
        raise ValueError(f"these runs did not finish: {', '.join(failed)}")


def _serve() -> None:
    folder, settings, packed = pickle.load(sys.stdin.buffer)
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def stop_with_the_input() -> None:
        os.read(0, 1)
        _thread.interrupt_main()

    threading.Thread(target=stop_with_the_input, daemon=True).start()
    label = f"{folder.name}: "
    sys.exit(
        run_command(folder.name, lambda: finish_run(folder, settings, pickle.loads(packed), label))
    )


def finish_on_ray(runs: Runs, packed: bytes, address: str) -> None:
    """The nodes need no shared disk: a run's files travel there, and come back at its end."""
    from ..._cluster import connected, ray

    with connected(address), contextlib.ExitStack() as locks:
        tasks = {}
        for folder, settings in runs:
            locks.enter_context(files.locked(folder))
            is_gpu = settings.device.strip().lower().startswith("cuda")
            task = ray.remote(num_cpus=settings.threads, num_gpus=int(is_gpu))(_finish_elsewhere)
            tasks[task.remote(folder.name, dict(_contents(folder)), settings, packed)] = folder
        try:
            while tasks:
                [done], _ = ray.wait(list(tasks))
                if isinstance(contents := ray.get(done), ValueError):
                    raise contents
                _write(tasks.pop(done), contents)
        except ray.exceptions.RayError as error:
            raise ValueError(f"the Ray cluster could not finish the runs: {error}") from error
        finally:
            for task in tasks:
                ray.cancel(task, force=True)


def _finish_elsewhere(
    name: str, contents: dict[str, bytes], settings: Settings, packed: bytes
) -> dict[str, bytes] | ValueError:
    with tempfile.TemporaryDirectory() as scratch:
        _write(folder := Path(scratch, name), contents)
        try:
            finish_run(folder, settings, pickle.loads(packed), f"{name}: ")
        except ValueError as error:
            return ValueError(f"{name}: {error}")  # as a value, which Ray neither wraps nor logs
        return dict(_contents(folder))


def _contents(folder: Path) -> Iterator[tuple[str, bytes]]:
    for path in sorted(folder.rglob("[!.]*")):
        if path.is_file():
            yield path.relative_to(folder).as_posix(), path.read_bytes()


def _write(folder: Path, contents: dict[str, bytes]) -> None:
    for name in sorted(contents, key=files.EVALUATION.__eq__):  # the sign of a finished run last
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / name, contents[name])
