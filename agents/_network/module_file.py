"""The file of a network that was trained with ``--network``. Reading it needs no torch."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from onecard_env._players.saved_files import weights_file
from onecard_env._support.files import PathLike

from .tensor_file import MODULE_KIND, TensorFile, TensorFormat

MODULES = TensorFormat(MODULE_KIND, version=3, checked_since=1, max_mib=4096)
ANY_PYTHON = "any"  # marks the bundled MLP, which needs no stored code
FRAMES = {"usual": False, "canonical": True, "suits": "suits"}  # as the environments' `canonical`


def read_module_file(path: PathLike) -> TensorFile:
    """From a file or a run's folder. This runs no code."""
    return MODULES.load(Path(weights_file(path)))


def is_mlp(facts: Mapping[str, str]) -> bool:
    return facts.get("python") == ANY_PYTHON


def frame_of(file: TensorFile) -> Any:
    return FRAMES[file.facts.get("frame", "usual")]  # version 1 has no other


def temperature_of(file: TensorFile) -> float:
    if file.version < 3:
        return float(file.facts.get("play") == "mixed")
    return float(file.facts["temperature"])
