"""The files that users' agents need on a machine that does not share this one's disk."""

import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from onecard_env._engine.agent_loading import LOADERS, registered_names

from ._entrants import Entrant

MAX_BYTES = 512 * 2**20
_SUFFIXES = (".py", ".safetensors", ".npy", ".npz", ".pt", ".pth", ".onnx")
_INSTALLED = ("site-packages", "dist-packages")


@dataclass
class Luggage:
    """Files by their absolute paths here, which the other machine mirrors below a folder."""

    working_folder: Path
    files: dict[Path, bytes] = field(default_factory=dict)
    import_folders: set[Path] = field(default_factory=set)
    paths_in_specs: dict[str, tuple[str, Path, str]] = field(default_factory=dict)

    def unpack(self, root: Path) -> None:
        """Write the files, and make this process import from and work in their folders."""
        for path, content in self.files.items():
            _mirrored(root, path).parent.mkdir(parents=True, exist_ok=True)
            _mirrored(root, path).write_bytes(content)
        sys.path.extend(str(_mirrored(root, folder)) for folder in sorted(self.import_folders))
        _mirrored(root, self.working_folder).mkdir(parents=True, exist_ok=True)
        os.chdir(_mirrored(root, self.working_folder))

    def relocated(self, root: Path, spec: Any) -> Any:
        if not isinstance(spec, str | os.PathLike) or str(spec) not in self.paths_in_specs:
            return spec
        before, path, after = self.paths_in_specs[str(spec)]
        return f"{before}{_mirrored(root, path)}{after}"


def luggage_for(entrants: Iterable[Entrant]) -> Luggage:
    """Saved models, and the code and weights in the folders of agents that are not installed."""
    luggage, paths = Luggage(Path.cwd()), set[Path]()
    for entrant in entrants:
        if entrant.compiled is not None:
            continue
        spec, module_name = entrant.spec, getattr(entrant.spec, "__module__", "")
        if isinstance(spec, str | os.PathLike):
            text = str(spec).strip()
            loader, _, saved = text.partition(":")
            module_name, _, attribute = text.rpartition(":")
            if saved and loader.lower() in registered_names(LOADERS):
                model = Path(saved).expanduser().resolve()
                luggage.paths_in_specs[str(spec)] = (f"{loader}:", model, "")
                paths.update(
                    filter(Path.is_file, (model, Path(f"{model}.zip"), model / "model.zip"))
                )
                continue
            if module_name.lower().endswith(".py"):
                script = Path(module_name).expanduser().resolve()
                luggage.paths_in_specs[str(spec)] = ("", script, f":{attribute}")
                luggage.import_folders.add(script.parent)
                paths.add(script)
                continue
        luggage.import_folders.update(_folders_holding(module_name.partition(".")[0]))
    for folder in luggage.import_folders:
        paths.update(_code_and_weights(folder))
    if sum(path.stat().st_size for path in paths) > MAX_BYTES:
        largest = max(paths, key=lambda path: path.stat().st_size)
        raise ValueError(
            f"the agents' files exceed the limit of 512 MiB for a cluster, {largest} above all; "
            "keep each agent in a folder of its own"
        )
    luggage.files = {path: path.read_bytes() for path in paths}
    return luggage


def _mirrored(root: Path, path: Path) -> Path:
    return root / path.relative_to(path.anchor)


def _folders_holding(name: str) -> list[Path]:
    """Where a top-level module or package was imported from, unless it is installed."""
    if name in ("onecard_env", "onecard_agents") or name in sys.stdlib_module_names:
        return []
    facts = getattr(sys.modules.get(name), "__dict__", {})
    places = facts.get("__path__") or [facts.get("__file__")]
    folders = [Path(place).resolve().parent for place in places if place]
    return [folder for folder in folders if not set(folder.parts) & set(_INSTALLED)]


def _code_and_weights(folder: Path) -> Iterator[Path]:
    """Those directly in `folder`, and those in its packages that have been imported."""
    candidates = list(folder.iterdir())
    for package in filter(Path.is_dir, list(candidates)):
        if folder in _folders_holding(package.name):
            candidates += package.rglob("*")
    return (path for path in candidates if path.suffix.lower() in _SUFFIXES and path.is_file())
