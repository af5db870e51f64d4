"""What a worker needs to load an entrant."""

import os
import sys
from collections.abc import Sequence
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, NamedTuple

from onecard_env._players import files
from onecard_env._players.by_value import NOT_USERS, pickled_by_value

from .._playing.entrants import Entrant, LoadFailure, split_spec


class Source(NamedTuple):
    """`spec` is a name that holds in the working `folder`, or else a pickle.

    `code` is the folder with the agent's modules, unless they are installed.
    """

    folder: Path
    spec: str | bytes
    code: Path | None
    is_file: bool = False

    def below(self, root: Path) -> "Source":
        """The same on a machine that has copies of the folders below `root`."""
        mirrored(root, self.folder).mkdir(parents=True, exist_ok=True)
        code = self.code and mirrored(root, self.code)
        return self._replace(folder=mirrored(root, self.folder), code=code)


def mirrored(root: Path, path: Path) -> Path:
    return root / path.relative_to(path.anchor)


def source_of(entrant: Entrant, start: Path) -> Source:
    """An agent in a file works in that file's folder, and any other in `start`."""
    if not isinstance(spec := entrant.spec, str | os.PathLike):
        inner = getattr(spec, "func", None) or getattr(spec, "function", spec)
        code = _folder_holding(str(getattr(inner, "__module__", "")), start)
        return Source(start, pickled(entrant.name, spec), code)
    loader, path, attribute = split_spec(spec)
    if loader or not path.lower().endswith(".py"):
        return Source(start, str(spec), _folder_holding(path, start) if attribute else None)
    file = (start / os.path.expanduser(path)).resolve()
    if not file.is_file():
        raise LoadFailure(entrant.name, f"there is no file {path}")
    return Source(file.parent, file.name + attribute, file.parent, is_file=True)


def _folder_holding(module: str, start: Path) -> Path | None:
    """Where this module's top package is, found without running it. None if it is installed."""
    if (top := module.partition(".")[0]) in NOT_USERS:
        return files.folder_of(module)
    found = PathFinder.find_spec(top, [*sys.path, str(start)])
    places = found and (found.submodule_search_locations or [str(found.origin)])
    place = next(iter(places)) if places else getattr(sys.modules.get(top), "__file__", None)
    return None if not place or files.is_installed(place) else Path(place).resolve().parent


def pickled(name: str, agent: Any, by_value: Sequence[Any] = (files,)) -> bytes:
    """By default with the code that it uses from agents' files, which may since have changed."""
    try:
        return pickled_by_value(agent, by_value)
    except Exception as error:  # whatever the agent's own code raises
        reason = f"it cannot be sent to another process ({error}); name it as 'file.py:Thing'"
        raise LoadFailure(name, reason) from error
