"""A run's folder: the names of its files, and the checks that keep runs from overwriting them."""

import contextlib
import itertools
import shutil
from collections.abc import Iterator
from pathlib import Path

from ..._network.weights_file import FILE_IN_RUN as AGENT

SETTINGS, CHECKPOINT, MODEL = "settings.json", "checkpoint.safetensors", "model.zip"
EVALUATION, CURVE_CSV, CURVE_PICTURE = "evaluation.json", "curve.csv", "curve.png"
LOGS, SNAPSHOTS, _LOCK = "tensorboard", "snapshots", ".lock"
_FILES = (SETTINGS, CHECKPOINT, AGENT, MODEL, EVALUATION, CURVE_CSV, CURVE_PICTURE)


def numbered(parent: Path, name: str) -> Path:
    """Create the first of name-1, name-2, ... that does not exist."""
    parent.mkdir(parents=True, exist_ok=True)
    numbers = itertools.count(1)
    while True:
        folder = parent / f"{name}-{next(numbers)}"
        with contextlib.suppress(FileExistsError):
            folder.mkdir()
            return folder


def require_unused(folder: Path) -> None:
    if taken := [name for name in (*_FILES, LOGS, SNAPSHOTS) if (folder / name).exists()]:
        raise ValueError(
            f"{folder} already holds {taken[0]}: choose another --out, go on with "
            f"--resume {folder}, or replace that run with --overwrite"
        )


def remove_run(folder: Path) -> None:
    """Remove the files that a run writes, and leave any others."""
    for name in _FILES:
        (folder / name).unlink(missing_ok=True)
    if (folder / LOGS).is_dir():
        shutil.rmtree(folder / LOGS)
    for snapshot in folder.glob(f"{SNAPSHOTS}/[0-9]*.safetensors"):
        snapshot.unlink()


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
        for leftover in folder.rglob("." + "[0-9a-f]" * 12 + ".partial.*"):  # of a killed write
            leftover.unlink()
        yield
