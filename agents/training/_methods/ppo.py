"""MaskablePPO with its games and opponents, advanced one update at a time."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, cast

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import LinearSchedule

from onecard_env._support.files import PathLike, replacing
from onecard_env._support.seeding import stream
from onecard_env.sb3 import CardVecEnv

from ..._network.inference import TENSORS
from ..._network.weights_file import optional_tensors
from .._networks.state import restore_weights, weights_and_moments
from .._settings import SELF_PLAY, Settings
from ..policy import CardPolicy
from .league import League
from .ppo_rollouts import ChoiceBuffer, Collector

SNAPSHOT_UPDATES = 16
_WEIGHTS, _GAMES, _SNAPSHOTS = range(3)  # parts of the training stream


class Learner:
    """Call `deal` before the first `update`. `steps` counts decisions, and `games` whole games."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.steps, self.updates, self.games = settings, 0, 0, 0
        device, rules = _usable_device(settings.device), settings.rules
        self.league: League | None = None
        opponents: Any = settings.opponents if settings.opponents[1:] else settings.opponents[0]
        if opponents in SELF_PLAY:
            opponents = self.league = League(rules, varied=opponents == "league")
        self._env = CardVecEnv(
            rules.game,
            settings.envs,
            opponents=opponents,
            skip_forced=True,
            illegal_action="raise",
            threads=settings.threads,
            **dataclasses.asdict(rules),
        )
        torch.set_num_threads(settings.threads)
        torch.manual_seed(int(stream("training", settings.seed, _WEIGHTS).generate_state(1)[0]))
        self._model: Any = MaskablePPO(
            CardPolicy,
            self._env,
            learning_rate=LinearSchedule(settings.learning_rate, 0.0, 1.0),
            n_steps=settings.rollout_steps,
            batch_size=settings.envs,
            n_epochs=1,
            gamma=1.0,
            gae_lambda=settings.gae_lambda,
            ent_coef=settings.entropy,
            rollout_buffer_class=ChoiceBuffer,
            policy_kwargs={"optimizer_kwargs": {"eps": 1e-5, "fused": True}},
            device=device,
        )
        self._model.set_logger(Logger(None, []))
        self.policy = cast(CardPolicy, self._model.policy)

    def deal(self) -> None:
        """Start new games, which the seed and the number of updates so far decide."""
        self._inform_league()
        games = stream("training", self.settings.seed, _GAMES, self.updates)
        self._collector = Collector(self._env, self.policy, games)

    def update(
        self, share_done: float, give_up: Callable[[], bool] = bool
    ) -> dict[str, float] | None:
        """Play one rollout and learn from it. Returns figures to log, or None if it gave up."""
        model = self._model
        results = self._collector.fill(model.rollout_buffer, give_up)
        if results is None:
            return None
        model._current_progress_remaining = 1 - share_done
        model.train()
        self.steps += model.n_steps * model.n_envs
        self.updates += 1
        self.games += len(results)
        self._inform_league()
        figures = {name: float(value) for name, value in model.logger.name_to_value.items()}
        del figures["train/n_updates"]
        return figures | ({"rollout/win_rate": float(results.mean())} if len(results) else {})

    def load_agent(self, source: PathLike) -> None:
        self.policy.load_agent(source)

    def save_agent(self, path: PathLike) -> None:
        self.policy.save_agent(path)

    def save_model(self, path: PathLike) -> None:
        """Write a model that stock MaskablePPO loads, and goes on training with its own buffer."""
        self._model.num_timesteps, self._model._n_updates = self.steps, self.updates
        with replacing(path) as scratch:
            self._model.save(scratch, exclude=["rollout_buffer_class"])

    def state(self) -> dict[str, np.ndarray]:
        tensors = weights_and_moments(self.policy, self.policy.optimizer)
        tensors["counts"] = np.array([self.steps, self.updates, self.games], np.int64)
        if self.league and len(self.league.snapshots):
            names = TENSORS + optional_tensors(self.policy._actor.to_network())
            tensors |= {f"league.{name}": self.league.snapshots[name] for name in names}
        return {name: tensor.copy() for name, tensor in tensors.items()}

    def restore(self, tensors: Mapping[str, np.ndarray]) -> None:
        """Restore a `state`. It holds no games in play."""
        self.steps, self.updates, self.games = tensors["counts"].tolist()
        restore_weights(self.policy, self.policy.optimizer, tensors)
        if self.league and len(self.league.snapshots):
            self.league.snapshots[:] = network = self.policy._actor.to_network()  # for its flags
            for name in TENSORS + optional_tensors(network):
                self.league.snapshots[name] = tensors[f"league.{name}"]

    def _inform_league(self) -> None:
        if self.league is None:
            return
        self.policy._actor.to_network(self.league.current)
        if self.updates % SNAPSHOT_UPDATES == 0:
            seed = stream("training", self.settings.seed, _SNAPSHOTS, self.updates)
            self.league.take_snapshot(self.updates // SNAPSHOT_UPDATES, np.random.default_rng(seed))


def _usable_device(name: str) -> torch.device:
    """SB3 would fall back to the CPU without a word."""
    name = name.strip().lower()
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        torch.zeros(1, device=name).cpu()
    except (AssertionError, ImportError, RuntimeError) as error:
        reason = str(error).split("\n")[0][:200]
        raise ValueError(f"cannot use device {name!r}: {reason}") from None
    return torch.device(name)
