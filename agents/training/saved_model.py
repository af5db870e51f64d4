"""A saved Stable-Baselines3 model as an agent: what ``make_agent("sb3:model.zip")`` gives."""

import pickle
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from onecard_env._kernel.rules.card_sets import LIKENESS
from onecard_env._players.batched import BatchedAgent
from onecard_env._players.saved_files import model_files
from onecard_env._state.observers import ObservationEncoder
from onecard_env._support.extras import require_extra
from onecard_env._support.files import PathLike
from onecard_env.observation import observation_slices

# ruff: noqa: E402
require_extra("train", "torch", "stable_baselines3", "sb3_contrib")

import torch
from sb3_contrib.ars.policies import ARSPolicy
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from sb3_contrib.qrdqn.policies import QRDQNPolicy
from stable_baselines3.common.preprocessing import get_obs_shape
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.vec_env import VecNormalize
from stable_baselines3.dqn.policies import DQNPolicy

from ._networks.spaces import RULES, encoder_of, require_layout

__all__ = ["SavedModelAgent"]


class SavedModelAgent(BatchedAgent):
    """Plays the legal move that a model likes best, whether or not it was trained with masks.

    If its environment replaced illegal actions, its favourite action is replaced in the same way.
    A model that was trained under ``VecNormalize`` needs the file that ``VecNormalize.save`` wrote.
    Give it as `statistics`, or write `path` as "model.zip+vecnormalize.pkl".
    Loading unpickles both files, which can run any code. `game` is the game that it plays.
    """

    _skips_forced = True

    def __init__(self, path: PathLike, statistics: PathLike | None = None) -> None:
        self._path, named = model_files(path)
        if named and statistics is not None:
            raise ValueError(f"{path} names statistics already: leave out the argument")
        if not zipfile.is_zipfile(self._path):
            raise ValueError(f"{self._path} is damaged, or no Stable-Baselines3 model")
        try:
            self._policy, data = _load_policy(self._path)
        except Exception as error:  # unpickling can raise anything
            raise ValueError(f"cannot load {path}: {type(error).__name__}: {error}") from error
        if isinstance(self._policy, RecurrentActorCriticPolicy):
            raise ValueError(f"{path} is recurrent, and an agent keeps no memory for each game")
        try:
            encoder = encoder_of(self._policy.observation_space, self._policy.action_space)
        except ValueError as error:
            raise ValueError(f"{path} is for another environment: {error}") from None
        self._layout = encoder.layout
        self.game = RULES[encoder.layout].game
        self.observation_options = encoder.options
        statistics = named or statistics
        self._normaliser = None
        if statistics is not None:
            self._normaliser = _load_statistics(statistics, self._policy.observation_space)
        else:
            _refuse_if_normalised(self._path, data, encoder)

    def probabilities_batch(self, observations: Any, masks: np.ndarray) -> np.ndarray:
        """``[batch, actions]``: 1 for the action that it plays."""
        return np.eye(masks.shape[1])[self.act_batch(observations, masks)]

    def preferences_batch(self, observations: Any, masks: np.ndarray) -> np.ndarray:
        """``[batch, actions]``: its policy in training, if it had one over the legal actions."""
        if not isinstance(self._policy, MaskableActorCriticPolicy):
            return self.probabilities_batch(observations, masks)
        logits = self._scores(observations, masks).double()
        return np.asarray(logits.masked_fill(torch.tensor(masks == 0), -torch.inf).softmax(1))

    def act_batch(self, observations: Any, masks: np.ndarray) -> np.ndarray:
        """``[batch]`` actions, for ``[batch, actions]`` masks."""
        scores = self._scores(observations, masks).numpy()
        replacing = getattr(self._policy.action_space, "illegal_action", None)
        if replacing in ("first", "nearest"):  # then the legal actions' scores mean little
            favourites = scores.argmax(axis=1)
            scores = LIKENESS[favourites, : masks.shape[1]] * (replacing == "nearest")
            scores[np.arange(len(scores)), favourites] += 1
        return np.where(masks, np.nan_to_num(scores), -np.inf).argmax(axis=1)

    @torch.no_grad()
    def _scores(self, observations: Any, masks: np.ndarray) -> Any:
        require_layout(self._path, self._layout, masks)
        if self._normaliser is not None:
            observations = self._normaliser.normalize_obs(observations)
        observations = self._policy.obs_to_tensor(observations)[0]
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


def _load_statistics(path: PathLike, space: Any) -> VecNormalize:
    with open(path, "rb") as file:
        try:
            normaliser = pickle.load(file)
        except Exception as error:  # unpickling can raise anything
            raise ValueError(f"cannot load {path}: {type(error).__name__}: {error}") from error
    if not isinstance(normaliser, VecNormalize):
        raise ValueError(f"{path} was not written by VecNormalize.save")
    if get_obs_shape(normaliser.observation_space) != get_obs_shape(space):
        raise ValueError(f"{path} holds statistics of other observations than the model's")
    return normaliser


def _statistics_beside(model: str) -> Path | None:
    """A file whose name suggests saved statistics, where SB3 or its zoo would put one."""
    path = Path(model)
    files = sorted([*path.parent.glob("*.pkl"), *path.with_suffix("").glob("*.pkl")])
    words = ("norm", "stats", "statistics")
    return next((file for file in files if any(word in file.name.lower() for word in words)), None)


def _refuse_if_normalised(path: str, data: dict[str, Any], encoder: ObservationEncoder) -> None:
    """A saved model keeps its last observations. Raw ones count cards in whole numbers."""
    beside = _statistics_beside(path)
    last = data.get("_last_obs")
    if last is None:
        is_normalised = beside is not None or data.get("_last_original_obs") is not None
    else:
        parts = dict(last) if isinstance(last, dict) else {"observation": last}
        hand = observation_slices(RULES[encoder.layout], observation=encoder.kind)["hand"]
        parts["observation"] = parts["observation"][..., hand]
        is_normalised = any((part % 1).any() for part in parts.values())
    if is_normalised:
        raise ValueError(
            f"{path} was trained on normalised observations, so it needs the file that "
            f"VecNormalize.save wrote; name it, as in 'sb3:{path}+{beside or 'vecnormalize.pkl'}'"
        )


def _load_policy(path: str) -> tuple[Any, Any]:
    """The policy, and the model's other data.

    Only the policy is built, because an algorithm's `load` would reseed NumPy and torch globally.
    """
    data, parameters, _ = load_from_zip_file(path, device="cpu")
    if not data or "policy" not in parameters:
        raise ValueError("it holds no Stable-Baselines3 policy")
    spaces = (data["observation_space"], data["action_space"])
    settings = data["policy_kwargs"]
    schedule = () if issubclass(data["policy_class"], ARSPolicy) else (lambda _: 0.0,)
    with torch.random.fork_rng(devices=[]):
        policy = data["policy_class"](*spaces, *schedule, **settings)
    policy.load_state_dict(parameters["policy"])
    policy.set_training_mode(False)
    return policy, data
