"""What a run needs of a way to learn."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import torch

from onecard_env._support.files import PathLike

from ..._network.tensor_file import Tensors
from .._networks.state import restore_weights, weights_and_moments
from .._settings import Settings
from .league import Opponents


class Tally(NamedTuple):
    """The learner's games against one opponent. A game counts once for each seat that it held."""

    wins: float
    games: int


class Update(NamedTuple):
    figures: dict[str, float]  # to log
    results: dict[str, Tally]  # by opponent


class Learner:
    """Call `deal` before the first `update`. `steps` counts decisions, and `games` whole games."""

    log_spacing = 1  # updates between two entries of the log
    opponents: Opponents
    trainee: Any  # with `snapshot`, `agent_from`, `save_agent` and `load_agent`, as a `Trainee`
    _weights: torch.nn.Module
    _optimiser: torch.optim.Optimizer

    def __init__(self, settings: Settings) -> None:
        self.settings, self.steps, self.updates, self.games = settings, 0, 0, 0

    def deal(self) -> None:
        """Start new games, which the seed and the number of updates so far decide."""
        raise NotImplementedError

    def update(self, share_done: float, give_up: Callable[[], bool] = bool) -> Update | None:
        """Play and learn a little. Returns None if it gave up, and then nothing has changed."""
        raise NotImplementedError

    def try_out(self) -> None:
        """Fail now, if the first update would. Nothing is learned."""

    def save_model(self, path: PathLike) -> None:
        """Write a model for stock Stable-Baselines3, if there is one."""

    def frozen_agent(self) -> Any:
        """An agent that goes on playing the weights of this moment."""
        return self.trainee.agent_from(self.trainee.snapshot())

    def state(self) -> Tensors:
        counts = np.array([self.steps, self.updates, self.games], np.int64)
        weights = weights_and_moments(self._weights, self._optimiser)
        return {"counts": counts} | weights | self.opponents.state()

    def restore(self, tensors: Mapping[str, np.ndarray]) -> None:
        """Restore a `state`. It holds no games in play."""
        self.steps, self.updates, self.games = tensors["counts"].tolist()
        restore_weights(self._weights, self._optimiser, tensors)
        self.opponents.restore(tensors, self.updates)
