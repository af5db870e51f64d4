"""A run's folder: the names of its files, and the checks that keep any other file safe."""

import contextlib
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from onecard_env._players.saved_files import FILE_IN_RUN as AGENT

from ...benchmark._file import FILE as BENCHMARK
from .._settings import Settings
from .._settings_file import load_settings

SETTINGS = "settings.json"
CHECKPOINT = "checkpoint.safetensors"
MODEL = "model.zip"
EVALUATION = "evaluation.json"
CURVE_CSV = "curve.csv"
CURVE_PICTURE = "curve.png"
LOGS = "tensorboard"
SNAPSHOTS = "snapshots"
_LOCK = ".lock"
_OF_EVERY_RUN = (CHECKPOINT, AGENT, EVALUATION, CURVE_CSV, CURVE_PICTURE)
_IN_FOLDERS = {LOGS: r"events\.out\.tfevents\.\d+\.\d+", SNAPSHOTS: r"\d{12,}\.safetensors"}
_LABELS = {SETTINGS: b"onecard-run", CHECKPOINT: b"format=onecard-checkpoint"}


def numbered(parent: Path, name: str) -> Path:
    """Create the first of name-1, name-2, ... that does not exist."""
    parent.mkdir(parents=True, exist_ok=True)
    numbers = itertools.count(1)
    while True:
        folder = parent / f"{name}-{next(numbers)}"
        with contextlib.suppress(FileExistsError):
            folder.mkdir()
            return folder


def holds_run(folder: Path) -> bool:
    """By its settings, or by the checkpoint that a run writes before them."""
    for name, label in _LABELS.items():
        if (folder / name).is_file():
            with (folder / name).open("rb") as file:
                return label in file.read(4096).replace(b"\0", b"")  # also in UTF-16
    return False


def own_files(folder: Path) -> list[Path]:
    """Those that the run in this folder wrote, with its settings last."""
    if not holds_run(folder):
        return []
    names = [*_OF_EVERY_RUN, *_stored_extras(folder), SETTINGS]
    inner = [
        path
        for name, pattern in _IN_FOLDERS.items()
        for path in (folder / name).glob("*")
        if re.fullmatch(pattern, path.name)
    ]
    return [path for path in (*inner, *(folder / name for name in names)) if path.is_file()]


def _extras(settings: Settings) -> list[str]:
    """The files that only some runs write."""
    writes = {MODEL: settings.writes_model, BENCHMARK: settings.task}
    return [name for name in writes if writes[name]]


def _stored_extras(folder: Path) -> list[str]:
    try:
        return _extras(load_settings(folder / SETTINGS))
    except (OSError, ValueError):
        return []


def require_room(folder: Path, overwrite: bool, settings: Settings) -> None:
    """Refuse a folder in which a new run would replace a file, other than those of an old run."""
    own = own_files(folder)
    if own and not overwrite:
        raise ValueError(
            f"{folder} already holds a run: choose another --out, go on with "
            f"--resume {folder}, or replace that run with --overwrite"
        )
    for name in (SETTINGS, *_OF_EVERY_RUN, *_extras(settings)):
        if (folder / name).exists() and folder / name not in own:
            raise ValueError(f"{folder / name} is no file of a training run; choose another --out")


def runs_in(folder: Path) -> list[Path]:
    """The run in this folder, or else the runs of the group that it holds."""
    if (folder / SETTINGS).is_file():
        return [folder]
    runs = [path.parent for path in folder.glob(f"*/{SETTINGS}")]
    if not runs:
        raise ValueError(f"{folder} is no training run: it has no {SETTINGS}")
    return sorted(runs, key=lambda run: (len(run.name), run.name))


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other runs out of the folder. The lock ends with the process, however that ends."""
    import filelock

    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file, and a run needs a folder")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / _LOCK).acquire(timeout=0)
    except filelock.Timeout:
        raise ValueError(f"another process is training in {folder}") from None
    with lock:
        partial = "." + "[0-9a-f]" * 12 + ".partial.*"  # what a killed write leaves
        for leftover in (*folder.glob(partial), *(folder / SNAPSHOTS).glob(partial)):
            leftover.unlink()
        yield
