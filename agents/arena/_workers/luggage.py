"""The entrants and their files, packed for machines that do not share this one's disk."""

import os
import zipfile
from collections.abc import Iterator, Sequence, Set
from pathlib import Path
from typing import Any

from onecard_agents.training._model_files import model_files

from .._playing.entrants import Entrant, split_spec
from .sources import Source, mirrored, source_of

_MAX_BYTES = 500 * 2**20  # Ray takes no more


def pack(
    entrants: Sequence[Entrant], absent: Set[int], start: Path, archive: Path
) -> list[tuple[str, Any]]:
    """Each entrant's name, with its compiled agent or its `Source`. The files go into `archive`."""
    agents, paths = list[tuple[str, Any]](), {start}
    for number, entrant in enumerate(entrants):
        agent = entrant.member.agent if entrant.is_compiled else None
        if agent is None and number not in absent:
            agent, saved = _with_saved_files(source_of(entrant, start))
            paths.update(saved, _contents(agent.code) if agent.code else ())
        agents.append((entrant.name, agent))
    if sum(path.stat().st_size for path in paths) > _MAX_BYTES:
        largest = max(paths, key=lambda path: path.stat().st_size)
        raise ValueError(
            f"the agents' files exceed the limit of 500 MiB for a cluster, {largest} above all; "
            "keep each agent in a folder of its own"
        )
    with zipfile.ZipFile(archive, "w", strict_timestamps=False) as packed:
        for path in sorted(paths):
            packed.write(path, mirrored(Path("entrants"), path))  # Ray drops this one top folder
    return agents


def _with_saved_files(source: Source) -> tuple[Source, list[Path]]:
    """The files that a name such as ``sb3:model.zip`` stands for, and it with relative paths."""
    loader, text, _ = split_spec(source.spec) if isinstance(source.spec, str) else ("", "", "")
    text = os.path.expanduser(text)
    named = model_files(text) if loader.lower() == "sb3:" else [text] if loader else []
    files = [Path(file).resolve() for file in named if file and os.path.isfile(file)]
    spec = loader + "+".join(os.path.relpath(file, source.folder) for file in files)
    return source._replace(spec=spec) if files else source, files


def _contents(folder: Path) -> Iterator[Path]:
    """All files in and below it, except hidden ones, caches and Python environments."""
    for path in folder.iterdir():
        if path.name.startswith(".") or path.name == "__pycache__":
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not (path / "pyvenv.cfg").exists():
            yield from _contents(path)
