"""The weights that come with the package."""

import functools
import os
from importlib import resources

import numpy as np

from onecard_env._players.registry import BEST, BundledName
from onecard_env._state.settings import TITLES
from onecard_env._support.files import PathLike

from .weights_file import load_network

_UNO_NETWORKS = ("champion", "champion-v1", "champion-v2")  # in One Card, all play as the first


def champion_network(name: str, layout: str) -> np.ndarray:
    """Callers share the array, and must not change it."""
    if layout == "onecard":
        return _load("champion-onecard")
    return _load(
        f"{BEST['uno'] if name == 'best' else name}-{layout.replace('challenge', 'official')}"
    )


@functools.cache
def _load(stem: str) -> np.ndarray:
    file = resources.files("onecard_agents") / "weights" / f"{stem}.safetensors"
    with resources.as_file(file) as path:  # the package may lie in a zip file
        return load_network(path)[1]


def champion_name(source: PathLike) -> str | None:
    """The champion that `source` names. A file or folder of the same name comes first."""
    name = str(source).strip().lower().removesuffix("-v0")
    is_path = os.path.exists(source) and not isinstance(source, BundledName)
    return name if name in (*_UNO_NETWORKS, "best") and not is_path else None


def network_for(source: PathLike, layout: str) -> np.ndarray:
    """The weights of a champion, a file or a run's folder, which must be for this game."""
    if name := champion_name(source):
        return champion_network(name, layout)
    if ":" in os.path.splitdrive(source)[1] and not os.path.exists(source):
        raise ValueError(
            f"{source} names code, but a run starts from weights: a file, a run or a champion"
        )
    game, network = load_network(source)
    require_game(str(source), game, layout)
    return network


def require_game(source: str, game: str, layout: str) -> None:
    if game != (wanted := game_of_layout(layout)):
        raise ValueError(f"{source} plays {TITLES[game]}, not {TITLES[wanted]}")


def game_of_layout(layout: str) -> str:
    return layout.partition("-")[0]
