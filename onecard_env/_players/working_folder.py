"""The code in an agent's file works in that file's folder, so it finds its data beside it."""

import contextlib
import os
import threading
from collections.abc import Iterator
from pathlib import Path

_lock = threading.RLock()  # a process has one working folder for all its threads
_moved_to: dict[Path, str] = {}  # an agent that changes its folder stays there


@contextlib.contextmanager
def in_folder_of_agent(folder: Path) -> Iterator[None]:
    with _lock:
        callers_folder = os.getcwd()
        os.chdir(_moved_to.get(folder, folder))
        try:
            yield
        finally:
            _moved_to[folder] = os.getcwd()
            os.chdir(callers_folder)
