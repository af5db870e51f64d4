"""The files that users' agents need on a machine that does not share this one's disk."""

import contextlib
import importlib
import os
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from onecard_env._play import agent_folders

from ..training._model_files import model_files
from ._entrants import split_spec

MAX_BYTES = 512 * 2**20
_SUFFIXES = (".py", ".safetensors", ".npy", ".npz", ".pt", ".pth", ".onnx")
_OURS = ("onecard_env", "onecard_agents")


@dataclass
class RemoteFiles:
    """Files by their absolute paths here, which the other machine mirrors below a folder."""

    working_folder: Path
    files: dict[Path, bytes] = field(default_factory=dict)
    import_folders: set[Path] = field(default_factory=set)  # those of agents given as modules
    paths_in_specs: dict[str, tuple[str, list[Path], str]] = field(default_factory=dict)

    @contextlib.contextmanager
    def mirrored(self, root: Path) -> Iterator[None]:
        """Write the files, and for a while import from and work in their folders."""
        for path, content in self.files.items():
            _below(root, path).parent.mkdir(parents=True, exist_ok=True)
            _below(root, path).write_bytes(content)
        _below(root, self.working_folder).mkdir(parents=True, exist_ok=True)
        path_before = list(sys.path)
        # First, since the cluster may have put this machine's own folders on the path.
        sys.path[:0] = [str(_below(root, folder)) for folder in sorted(self.import_folders)]
        agent_folders.use_mirror(root)
        importlib.invalidate_caches()
        try:
            with contextlib.chdir(_below(root, self.working_folder)):
                yield
        finally:
            agent_folders.use_mirror(None)
            for name in list(sys.modules):
                if any(Path(place).is_relative_to(root) for place in _places_of(name)):
                    del sys.modules[name]
            sys.path[:] = path_before

    def relocated(self, root: Path, spec: Any) -> Any:
        if not isinstance(spec, str | os.PathLike) or str(spec) not in self.paths_in_specs:
            return spec
        before, paths, after = self.paths_in_specs[str(spec)]
        return before + "+".join(str(_below(root, path)) for path in paths) + after


def files_for(entrants: Iterable[Any]) -> RemoteFiles:
    """Saved models, and the code and weights in the folders of agents that are not installed."""
    remote, paths, folders = RemoteFiles(Path.cwd()), set[Path](), set[Path]()
    for entrant in (entrant for entrant in entrants if entrant.is_users):
        spec = entrant.spec
        if not isinstance(spec, str | os.PathLike):
            module_name = getattr(getattr(spec, "func", spec), "__module__", None) or ""
            if folder := agent_folders.folder_of(module_name):
                folders.add(folder)
            remote.import_folders.update(_folders_holding(module_name.partition(".")[0]))
            continue
        loader, source, attribute = split_spec(spec)
        path = Path(source).expanduser().resolve()
        named = [path]
        if loader.lower() == "sb3:":
            files = filter(None, model_files(os.path.expanduser(source)))
            paths.update(named := [Path(file).resolve() for file in files])
        elif loader:
            paths.update(filter(Path.is_file, (path, Path(f"{path}.zip"), path / "model.zip")))
        elif source.lower().endswith(".py"):
            paths.add(path)
            folders.add(path.parent)
        else:
            remote.import_folders.update(_folders_holding(source.partition(".")[0]))
            continue
        remote.paths_in_specs[str(spec)] = loader, named, attribute
    for folder in folders | remote.import_folders:
        paths.update(_code_and_weights(folder))
    if sum(path.stat().st_size for path in paths) > MAX_BYTES:
        largest = max(paths, key=lambda path: path.stat().st_size)
        raise ValueError(
            f"the agents' files exceed the limit of 512 MiB for a cluster, {largest} above all; "
            "keep each agent in a folder of its own"
        )
    remote.files = {path: path.read_bytes() for path in paths}
    return remote


def _below(root: Path, path: Path) -> Path:
    return root / path.relative_to(path.anchor)


def _places_of(name: str) -> list[str]:
    """The folders of an imported package, or the file of a module."""
    with contextlib.suppress(Exception):  # sys.modules holds all kinds of things
        facts = vars(sys.modules[name])
        places = facts.get("__path__") or [facts.get("__file__")]
        return [place for place in places if isinstance(place, str)]
    return []


def _folders_holding(name: str) -> list[Path]:
    """Where a top-level module or package is imported from, unless it is installed."""
    if name in _OURS or name in sys.stdlib_module_names:
        return []
    places = _places_of(name)
    # An isolated agent has not been imported in this process.
    if not places and (spec := PathFinder.find_spec(name, [*sys.path, os.getcwd()])):
        places = list(spec.submodule_search_locations or [spec.origin or ""])
    folders = [Path(place).resolve().parent for place in places]
    return [folder for folder in folders if not agent_folders.is_installed(folder)]


def _code_and_weights(folder: Path) -> set[Path]:
    """Those directly in `folder`, and those in the subfolders that its code may import from."""
    found, unread = set[Path](), list(folder.iterdir())
    subfolders = {path.name: path for path in unread if path.is_dir() and path.name not in _OURS}
    names = [name for name in subfolders if folder in map(_parent, _places_of(name))]
    while unread or names:
        for name in subfolders.keys() & names:
            unread += subfolders.pop(name).rglob("*")
        files = [path for path in unread if path.suffix.lower() in _SUFFIXES and path.is_file()]
        found.update(files)
        sources = b"\n".join(path.read_bytes() for path in files if path.suffix.lower() == ".py")
        lines = re.findall(r".*(?:import|sys\.path).*", sources.decode(errors="replace"))
        unread, names = [], re.findall(r"\w+", " ".join(lines))
    return found


def _parent(place: str) -> Path:
    return Path(place).resolve().parent
