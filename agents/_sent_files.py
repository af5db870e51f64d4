"""The files that travel to a cluster with some agents."""

from collections.abc import Iterable, Iterator
from pathlib import Path

_MAX_BYTES = 500 * 2**20  # Ray takes no more


def mirrored(root: Path, path: Path) -> Path:
    """Where an absolute path lies in a copy of this machine's files below `root`."""
    return root / path.relative_to(path.anchor)


def files_to_send(files: Iterable[Path], folders: Iterable[Path | None]) -> list[Path]:
    """Those of the files that exist, and the contents of the folders."""
    paths = {file for file in files if file.is_file()}
    for folder in filter(None, folders):
        paths.update(_contents(folder))
    if sum(path.stat().st_size for path in paths) > _MAX_BYTES:
        largest = max(paths, key=lambda path: path.stat().st_size)
        raise ValueError(
            f"the agents' files exceed the limit of 500 MiB for a cluster, {largest} above all; "
            "keep each agent in a folder of its own"
        )
    return sorted(paths)


def _contents(folder: Path) -> Iterator[Path]:
    """All files in and below it, except hidden ones, caches and Python environments."""
    for path in folder.iterdir():
        if path.name.startswith(".") or path.name == "__pycache__":
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not (path / "pyvenv.cfg").exists():
            yield from _contents(path)
