"""What a worker needs to load an entrant."""

import os
import sys
from collections.abc import Sequence
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, NamedTuple

from onecard_env._players import files
from onecard_env._players.by_value import NOT_USERS, pickled_by_value

from ..._sent_files import mirrored
from .._playing.entrants import Entrant, LoadFailure


class Source(NamedTuple):
    """`spec` is a name that holds in the working `folder`, or else a pickle.

    `import_root` is the folder with the modules that the agent imports by name, unless they are
    installed.
    """

    folder: Path
    spec: str | bytes
    import_root: Path | None

    def below(self, root: Path) -> "Source":
        """The same on a machine that has copies of the folders below `root`."""
        folder = mirrored(root, self.folder)
        folder.mkdir(parents=True, exist_ok=True)
        return Source(folder, self.spec, self.import_root and mirrored(root, self.import_root))


def source_of(entrant: Entrant, start: Path, is_portable: bool = False) -> Source:
    """An agent in a file works in that file's folder, and any other in `start`.

    A portable source has only relative paths.
    """
    spec = entrant.spec
    folder = spec.folder or start
    if not spec.is_named:
        given = spec.given
        inner = getattr(given, "func", None) or getattr(given, "function", given)
        root = _folder_holding(str(getattr(inner, "__module__", "")), start)
        return Source(folder, pickled(entrant.name, given), root)
    if missing := [file for file in spec.files if file.suffix == ".py" and not file.is_file()]:
        raise LoadFailure(entrant.name, f"there is no file {os.path.relpath(missing[0])}")
    name = spec.label
    if is_portable or spec.folder:
        name = spec.respelled(lambda path: os.path.relpath(Path(path).resolve(), folder))
    return Source(folder, name, _folder_holding(spec.module, start) if spec.module else None)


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
