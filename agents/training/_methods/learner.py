"""What a run needs of a way to learn."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from onecard_env._support.files import PathLike

from ..._network.tensor_file import Tensors
from .._networks.actor_critic import ActorCritic
from .._networks.state import arrays_of, load_arrays, optimiser_state, restore_optimisers
from .._settings import Settings
from .league import Opponents


class MatchRecord(NamedTuple):
    """The learner's games against one opponent. A game counts once for each seat that it held."""

    wins: float
    games: int


class Update(NamedTuple):
    figures: dict[str, float]  # to log
    results: dict[str, MatchRecord]  # by opponent


class Learner:
    """Call `reset_envs` before the first `update`. `steps` counts decisions."""

    log_spacing = 1  # updates between two entries of the log
    opponents: Opponents
    networks: ActorCritic
    _optimisers: Sequence[torch.optim.Optimizer]

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.steps = self.updates = self.games = 0

    def reset_envs(self) -> None:
        """Start new games, which the seed and the number of updates so far decide."""
        raise NotImplementedError

    def update(self, share_done: float, give_up: Callable[[], bool] = bool) -> Update | None:
        """Play and learn a little. Returns None if it gave up, and then nothing has changed."""
        raise NotImplementedError

    def _inform_opponents(self) -> None:
        """Give the live agent the new weights, and offer the league a snapshot."""
        self.networks.refresh()
        self.opponents.after_update(self.updates)

    def save_model(self, path: PathLike) -> None:
        """Write a model for stock Stable-Baselines3, if there is one."""

    def frozen_agent(self) -> Any:
        """An agent that goes on playing the weights of this moment."""
        return self.networks.agent_from(self.networks.snapshot())

    def state(self) -> Tensors:
        trained = [each for each in self.networks.parameters() if each.requires_grad]
        if not all(weights.isfinite().all() for weights in trained):
            raise ValueError("training diverged; try a lower --learning-rate")
        return {
            "counts": np.array([self.steps, self.updates, self.games], np.int64),
            **arrays_of(self.networks),
            **optimiser_state(self.networks, self._optimisers),
            **self.opponents.state(),
        }

    def restore(self, tensors: Mapping[str, np.ndarray]) -> None:
        """Restore a `state`. It holds no games in play."""
        self.steps, self.updates, self.games = tensors["counts"].tolist()
        load_arrays(self.networks, {name: tensors[name] for name in arrays_of(self.networks)})
        restore_optimisers(self.networks, self._optimisers, tensors)
        self.networks.refresh()
        self.opponents.restore(tensors, self.updates)
