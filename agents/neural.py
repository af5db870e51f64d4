"""Agents that play a trained network, compiled and without torch."""

import functools
from pathlib import Path

import numpy as np

from onecard_env._engine.compiled_agent import CompiledAgent
from onecard_env._engine.settings import TITLES
from onecard_env._support.files import PathLike
from onecard_env.rules import Rules

from ._network.inference import play_network
from ._network.weights_file import load_network

__all__ = ["ChampionAgent", "NetworkAgent"]


class NetworkAgent(CompiledAgent):
    """Plays the move that saved weights score highest. `path` is a file or a run's folder.

    The weights serve any settings of the game that they were trained for, which is `game`.
    """

    _policy = play_network

    def __init__(self, path: PathLike, seed: int | None = None) -> None:
        super().__init__(seed)
        self.game, self._network = load_network(path)
        self._source = str(path)

    def _parameters(self, rules: Rules) -> np.ndarray:
        if rules.game != self.game:
            raise ValueError(f"{self._source} plays {TITLES[self.game]}, not {rules.title}")
        return self._network


@functools.cache
def _champion(game: str) -> np.ndarray:
    return load_network(Path(__file__).parent / "weights" / f"champion-{game}.safetensors")[1]


class ChampionAgent(CompiledAgent):
    """The strongest shipped network for the game in play."""

    _policy = play_network

    def _parameters(self, rules: Rules) -> np.ndarray:
        return _champion(rules.game)
