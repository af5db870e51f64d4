"""Our own network, which scores one move at a time, as a compiled network."""

from typing import Any

import numpy as np

from onecard_env.rules import Rules

from .features import ACTIONS, score_observations
from .inference import play_network, play_without_history, score_by_network
from .situation import LAYOUTS


class CompiledScorer:
    """It plays `array`, of one `NETWORK`, and follows any change to it."""

    search_temperature = 2.0  # the least that a search starts from: as champion-v2 mixes in a duel

    def __init__(self, game: str, array: np.ndarray) -> None:
        self.game = game
        self.array = array

    @property
    def policy(self) -> Any:
        return play_network if self.array["reads_history"][0] else play_without_history

    @property
    def scorer(self) -> Any:
        return score_by_network

    def parameters(self, rules: Rules) -> np.ndarray:
        """What both kernels read."""
        return self.array

    def score_observations(self, observations: np.ndarray, layout: str) -> np.ndarray:
        """``[n, actions]`` from ``[n, values]``, with minus infinity for illegal actions."""
        if self.array["reads_history"][0]:
            raise ValueError(
                "this network reads the recent moves, which observations lack: give it views"
            )
        scores = np.full((len(observations), ACTIONS[layout]), -np.inf, np.float32)
        score_observations(observations, LAYOUTS.index(layout), self.array.ctypes.data, scores)
        return scores
