"""The three networks of the champion's method."""

import numpy as np

from onecard_env._state.observers import layout_of
from onecard_env._support.files import PathLike
from onecard_env.rules import Rules

from ..._network.shipped import network_for
from .._champion_schedules import SCORE_UNIT, Schedule
from .belief import BeliefNetwork
from .our_network import CompiledActorCritic
from .scorer import Scorer

# Softmax temperatures. A network that reads recent moves mixes between close moves, so that it is
# harder to read itself. That is in points of a saved score. Free draws give more moves to read.
_MIXING = 2.0
_FREE_DRAW_MIXING = 3.0
_BLUFF_MIXING = 1.0  # the policy as it is learned, where a bluff or a challenge is legal


class ChampionNetworks(CompiledActorCritic):
    """The critic also runs in kernels, as `compiled_critic`. `belief` guesses the other hands."""

    def __init__(
        self, rules: Rules, schedule: Schedule, recent_moves: bool, has_init: bool
    ) -> None:
        layout = layout_of(rules)
        challenge = layout == "uno-challenge"
        has_details = rules.game == "uno" and (has_init or recent_moves)
        super().__init__(
            layout,
            Scorer(challenge=challenge, history=recent_moves, cards=recent_moves),
            Scorer(challenge=challenge, history=has_details),
        )
        self.belief = BeliefNetwork() if recent_moves else None
        self.compiled_critic = self.critic.to_network()
        self._loaded_scale = SCORE_UNIT / schedule.first_temperature
        self._saved_scale = schedule.last_temperature / SCORE_UNIT
        mixing = _FREE_DRAW_MIXING if rules.free_draw else _MIXING
        self.compiled["temperatures"] = (
            mixing / self._saved_scale if recent_moves else 0.0,
            _BLUFF_MIXING if challenge else 0.0,
        )
        self.compiled["explores"] = True

    def refresh(self) -> None:
        super().refresh()
        self.critic.to_network(self.compiled_critic)
        if self.belief is not None:
            self.belief.to_network(self.compiled)

    def load_agent(self, source: PathLike) -> None:
        """Start from these weights, with their scores scaled to the first temperature."""
        network = network_for(source, self.layout)
        if network["reads_history"][0]:
            if self.belief is None:
                raise ValueError(f"{source} reads the recent moves: add --recent-moves")
            self.belief.load_network(network)
        self.actor.load_network(network)
        self.actor.last.weight.data *= self._loaded_scale

    def _saved(self) -> np.ndarray:
        network = super()._saved()
        network["explores"] = False
        for name in ("last", "last_bias", "temperatures"):
            network[name] *= self._saved_scale
        return network
