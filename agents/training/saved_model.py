"""A saved Stable-Baselines3 model as an agent: what ``make_agent("sb3:model.zip")`` gives."""

import os
import zipfile
from typing import Any

import numpy as np

from onecard_env._engine.compiled_agent import require_turn
from onecard_env._engine.settings import TITLES
from onecard_env._support.extras import require_extra
from onecard_env._support.files import PathLike
from onecard_env.view import View

# ruff: noqa: E402
require_extra("train", "torch", "stable_baselines3", "sb3_contrib")

import torch
from sb3_contrib.ars.policies import ARSPolicy
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from sb3_contrib.qrdqn.policies import QRDQNPolicy
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.dqn.policies import DQNPolicy

from ._spaces import game_of

__all__ = ["SavedModelAgent"]


class SavedModelAgent:
    """Plays the legal move that a model likes best, whether or not it was trained with masks.

    Loading unpickles the file, which can run any code. `game` is the game that it plays.
    """

    def __init__(self, path: PathLike) -> None:
        self._path = _model_file(path)
        try:
            self._policy = _load_policy(self._path)
        except Exception as error:  # unpickling can raise anything
            raise ValueError(f"cannot load {path}: {type(error).__name__}: {error}") from error
        if isinstance(self._policy, RecurrentActorCriticPolicy):
            raise ValueError(f"{path} is recurrent, and an agent keeps no memory for each game")
        try:
            self.game = game_of(self._policy.observation_space, self._policy.action_space)
        except ValueError as error:
            raise ValueError(f"{path} is for another environment: {error}") from None

    def act(self, view: View) -> int:
        require_turn(view)
        return int(self.act_batch(view.observation()[None], view.action_mask()[None])[0])

    @torch.no_grad()
    def act_batch(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        if np.shape(masks)[-1] != self._policy.action_space.n:
            other = next(title for game, title in TITLES.items() if game != self.game)
            raise ValueError(f"{self._path} plays {TITLES[self.game]}, not {other}")
        scores = self._scores(self._policy.obs_to_tensor(observations)[0], masks).numpy()
        return np.where(masks, np.nan_to_num(scores), -np.inf).argmax(axis=1)

    def _scores(self, observations: torch.Tensor, masks: np.ndarray) -> Any:
        policy: Any = self._policy
        if isinstance(self._policy, DQNPolicy):
            return policy.q_net(observations)
        if isinstance(self._policy, QRDQNPolicy):
            return policy.quantile_net(observations).mean(dim=1)
        if isinstance(self._policy, ARSPolicy):
            return policy.action_net(observations)
        if isinstance(self._policy, MaskableActorCriticPolicy):
            return policy.get_distribution(observations, masks).distribution.logits
        return policy.get_distribution(observations).distribution.logits


def _model_file(path: PathLike) -> str:
    """SB3 adds ".zip" when it saves, and a run's folder holds "model.zip"."""
    for candidate in (os.fspath(path), os.path.join(path, "model.zip"), f"{path}.zip"):
        if os.path.isfile(candidate):
            if not zipfile.is_zipfile(candidate):
                raise ValueError(f"{candidate} is damaged, or no Stable-Baselines3 model")
            return candidate
    raise FileNotFoundError(f"there is no Stable-Baselines3 model at {path}")


def _load_policy(path: str) -> Any:
    """Build the policy alone: an algorithm's `load` would reseed NumPy and torch for everyone."""
    data, parameters, _ = load_from_zip_file(path, device="cpu")
    if not data or "policy" not in parameters:
        raise ValueError("it holds no Stable-Baselines3 policy")
    spaces, settings = (data["observation_space"], data["action_space"]), data["policy_kwargs"]
    schedule = () if issubclass(data["policy_class"], ARSPolicy) else (lambda _: 0.0,)
    with torch.random.fork_rng(devices=[]):
        policy = data["policy_class"](*spaces, *schedule, **settings)
    policy.load_state_dict(parameters["policy"])
    policy.set_training_mode(False)
    return policy
