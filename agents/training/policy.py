"""A MaskablePPO policy that scores each legal move with one small network."""

from typing import Any

import numpy as np
from gymnasium import spaces

from onecard_env._support.extras import require_extra
from onecard_env._support.files import PathLike
from onecard_env.observation import observation_slices

# ruff: noqa: E402
require_extra("train", "torch", "stable_baselines3", "sb3_contrib")

import torch
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule

from .._network.situation import game_of_layout
from .._network.weights_file import save_network
from ._networks.choices import Choices
from ._networks.our_network import without_history
from ._networks.scorer import Scorer
from ._networks.spaces import RULES, encoder_of

__all__ = ["CardPolicy"]

_ILLEGAL_LOGIT = -1e8


class CardPolicy(MaskableActorCriticPolicy):
    """For ``MaskablePPO(CardPolicy, env)`` on either game, with unchanged vector observations.

    Where no masks are given it reads the legal moves from the observation, so it never picks an
    illegal one. The networks' shape is fixed, since the compiled agent plays the same weights.
    """

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        lr_schedule: Schedule,
        optimizer_class: type[torch.optim.Optimizer] = torch.optim.Adam,
        optimizer_kwargs: dict[str, Any] | None = None,
    ) -> None:
        encoder = encoder_of(observation_space, action_space)
        if encoder.kind != "vector" or encoder.history:
            raise ValueError("CardPolicy needs the vector observation, without history")
        self._layout = encoder.layout
        super().__init__(
            observation_space,
            action_space,
            lr_schedule,
            optimizer_class=optimizer_class,
            optimizer_kwargs=optimizer_kwargs,
        )
        self._legal = observation_slices(RULES[self._layout])["legal"]

    def save_agent(self, path: PathLike) -> None:
        """Write the weights that `make_agent(path)` plays, without torch."""
        save_network(path, game_of_layout(self._layout), self._actor.to_network())

    def load_agent(self, path: PathLike) -> None:
        """Take the actor's weights from such a file, a run's folder, or "champion".

        The critic stays as it is.
        """
        self._actor.load_network(without_history(path, self._layout))

    def forward(
        self, obs: torch.Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        choices = self._choices(obs, action_masks)
        distribution = self._distribution(choices)
        actions = distribution.get_actions(deterministic=deterministic)
        return actions, self._values(choices), distribution.log_prob(actions)

    def evaluate_actions(
        self, obs: Any, actions: torch.Tensor, action_masks: Any = None
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        choices = self._choices(obs, action_masks)
        log_probs = self._log_probs(choices)
        taken = choices.among(actions)
        is_legal = choices.total(taken.float()) > 0
        log_prob = choices.total(log_probs * taken).where(is_legal, _ILLEGAL_LOGIT)
        return self._values(choices), log_prob, choices.entropy(log_probs)

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        return self._distribution(self._choices(obs, action_masks))

    def predict_values(self, obs: Any) -> torch.Tensor:
        return self._values(self._choices(obs, None))

    def _build(self, lr_schedule: Schedule) -> None:
        challenge = self._layout == "uno-challenge"
        self._actor = Scorer(challenge=challenge)
        self._critic = Scorer(challenge=challenge)
        settings: dict[str, Any] = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **settings)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        names = ("observation_space", "action_space", "optimizer_class", "optimizer_kwargs")
        return {"lr_schedule": self._dummy_schedule} | {name: getattr(self, name) for name in names}

    def _choices(self, obs: torch.Tensor, masks: Any) -> Choices:
        observations = obs.detach().cpu().numpy()
        if masks is None:
            masks = observations[:, self._legal] > 0.5
        masks = masks.cpu().numpy() if isinstance(masks, torch.Tensor) else masks
        return Choices.featurize(self._layout, observations, np.atleast_2d(masks), self.device)

    def _log_probs(self, choices: Choices) -> torch.Tensor:
        return choices.log_softmax(self._actor(choices.moves))

    def _values(self, choices: Choices) -> torch.Tensor:
        values: torch.Tensor = self._critic(choices.positions)
        return values[:, None]

    def _distribution(self, choices: Choices) -> MaskableDistribution:
        log_probs = self._log_probs(choices)
        width = self._legal.stop - self._legal.start
        logits = log_probs.new_full((choices.decisions, width), _ILLEGAL_LOGIT)
        return self.action_dist.proba_distribution(
            logits.index_put((choices.decision_index, choices.actions), log_probs)
        )
