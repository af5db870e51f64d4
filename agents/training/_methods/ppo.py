"""What both forms of PPO share: the games, the rollout, the results and the magnet.

The method "mmd" adds a pull toward the *magnet*, a slowly moving copy of the policy. That keeps
self-play from circling round an equilibrium.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import nn

from onecard_env._support.seeding import stream

from ..._network.tensor_file import Tensors
from .._networks.random_state import seed_globally
from .._networks.state import arrays_of, load_arrays, plain_name, prefixed, under
from .._settings import SELF, Objects, Settings
from .games import TrainingGames
from .league import Opponents
from .learner import Learner, MatchRecord, Update
from .rollout import Decision, Rollout
from .tables import Turn

SNAPSHOT_UPDATES = 16
MAX_GRADIENT_NORM = 0.5
_WEIGHTS, _GAMES = range(2)  # parts of the training stream


class PPO(Learner):
    """A subclass makes its networks and `games`, decides, and learns."""

    games_in_play: TrainingGames
    rollout: Rollout
    _magnet: Any = None  # a copy of `_attracted`
    _attracted: nn.Module
    _value_count = 1

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.device = usable_device(settings.device)
        seed_globally(int(stream("training", settings.seed, _WEIGHTS).generate_state(1)[0]))

    def _meet_opponents(self, objects: Objects) -> Any:
        """Returns what the environment takes as ``opponents=``."""
        settings = self.settings
        self.opponents = Opponents(settings, objects, self.networks, SNAPSHOT_UPDATES)
        return None if plays_all(settings, objects) else self.opponents.chosen

    def _decide(self, step: int, turn: Turn) -> Decision:
        """Choose the moves, and keep what `_learn` needs to judge them again."""
        raise NotImplementedError

    def _learn(self, share_done: float) -> dict[str, float]:
        """Update the networks from the rollout, and return figures for the log."""
        raise NotImplementedError

    def reset_envs(self) -> None:
        if not self.updates:
            self._move_magnet(1.0)
            self._inform_opponents()
        seeds = stream("training", self.settings.seed, _GAMES, self.updates)
        deals, moves = seeds.generate_state(2, np.uint64).tolist()
        seed_globally(moves >> 32)
        self.games_in_play.reset(deals)
        self.rollout = Rollout(self.games_in_play, self.settings, self._value_count, self.device)

    def update(self, share_done: float, give_up: Callable[[], bool] = bool) -> Update | None:
        rollout = self.rollout
        if not rollout.collect(self._decide, give_up):
            return None
        if not rollout.rewards.isfinite().all():
            raise ValueError("the wrapper gave rewards with NaN or infinite values")
        figures = self._learn(share_done)
        self._move_magnet(self.settings.magnet_rate)
        games = int(rollout.ended.sum())
        self.steps += rollout.actions.numel()
        self.updates += 1
        self.games += games
        if games:
            figures["rollout/win_rate"] = float(rollout.win_shares[rollout.ended].mean())
            figures["rollout/truncated"] = int(rollout.truncated.sum()) / games
            figures["rollout/decisions_per_game"] = rollout.actions.numel() / games
        names = self.opponents.names
        wins, counts = rollout.tallies(len(names)).tolist()
        results = dict(zip(names, map(MatchRecord, wins, map(int, counts)), strict=True))
        self._inform_opponents()
        return Update(figures, results)

    @torch.no_grad()
    def _move_magnet(self, share: float) -> None:
        """Move its weights this share of the way to the policy's."""
        if self._magnet is None:
            return
        goals = {plain_name(name): each for name, each in self._attracted.state_dict().items()}
        # All are computed before any is written, since one tensor may stand under several names.
        self._magnet.load_state_dict(
            {
                name: _between(own, goals[plain_name(name)], share)
                for name, own in self._magnet.state_dict().items()
            }
        )

    def state(self) -> Tensors:
        magnet = {} if self._magnet is None else arrays_of(self._magnet)
        return super().state() | prefixed("magnet.", magnet)

    def restore(self, tensors: Mapping[str, np.ndarray]) -> None:
        super().restore(tensors)
        if self._magnet is not None:
            load_arrays(self._magnet, under("magnet.", tensors))


def plays_all(settings: Settings, objects: Objects) -> bool:
    """In plain self-play the learner learns from every seat. A wrapper can shape only one."""
    return settings.opponents == (SELF,) and not (settings.weights or objects.wrapper)


def _between(start: torch.Tensor, end: torch.Tensor, share: float) -> torch.Tensor:
    if not start.is_floating_point() or share == 1:
        return end
    return start.lerp(end, share).where(start != end, end)  # infinities would give NaN


def usable_device(name: str) -> torch.device:
    name = name.strip().lower()
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        tensor = torch.zeros(1, device=name)
        tensor.cpu()
    except (AssertionError, ImportError, RuntimeError) as error:
        reason = str(error).split("\n")[0][:200]
        raise ValueError(f"cannot use device {name!r}: {reason}") from None
    return tensor.device
