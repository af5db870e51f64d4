"""Compiled networks by name or by path: those that come with the package, and saved ones."""

import functools
import os
from importlib import resources
from pathlib import Path

import numpy as np

from onecard_env._players.registry import BEST, BundledName
from onecard_env._players.saved_files import weights_file
from onecard_env._state.settings import TITLES
from onecard_env._support.files import PathLike

from .compiled_mlp import CompiledMlp
from .compiled_scorer import CompiledScorer
from .module_file import is_mlp
from .situation import game_of_layout
from .tensor_file import label_of
from .weights_file import load_network

_UNO_NETWORKS = ("champion", "champion-v1", "champion-v2")  # in One Card, all play as the first

CompiledNetwork = CompiledScorer | CompiledMlp


def load_compiled(path: PathLike) -> CompiledNetwork:
    """From a file or a run's folder. This runs no code."""
    if is_mlp(label_of(Path(weights_file(path)))):
        return CompiledMlp(path)
    return CompiledScorer(*load_network(path))


def champion_network(name: str, layout: str) -> CompiledNetwork:
    """Callers share it, and must not change it."""
    if layout == "onecard":
        return _load("champion-onecard")
    return _load(
        f"{BEST['uno'] if name == 'best' else name}-{layout.replace('challenge', 'official')}"
    )


@functools.cache
def _load(stem: str) -> CompiledNetwork:
    file = resources.files("onecard_agents") / "weights" / f"{stem}.safetensors"
    with resources.as_file(file) as path:  # the package may lie in a zip file
        return load_compiled(path)


def champion_name(source: PathLike) -> str | None:
    """The champion that `source` names. A file or folder of the same name comes first."""
    name = str(source).strip().lower().removesuffix("-v0")
    is_path = os.path.exists(source) and not isinstance(source, BundledName)
    return name if name in (*_UNO_NETWORKS, "best") and not is_path else None


def network_for(source: PathLike, layout: str) -> np.ndarray:
    """The weights for our own network and this game, of a champion, a file or a run's folder."""
    if name := champion_name(source):
        network = champion_network(name, layout)
    elif ":" in os.path.splitdrive(source)[1] and not os.path.exists(source):
        raise ValueError(
            f"{source} names code, but a run starts from weights: a file, a run or a champion"
        )
    else:
        network = load_compiled(source)
    require_game(str(source), network.game, layout)
    if isinstance(network, CompiledMlp):
        raise ValueError(f"{source} has weights for --network mlp, not for our own network")
    return network.array


def require_game(source: str, game: str, layout: str) -> None:
    if game != (wanted := game_of_layout(layout)):
        raise ValueError(f"{source} plays {TITLES[game]}, not {TITLES[wanted]}")
