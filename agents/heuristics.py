"""The rule-based opponents."""

import functools
import json
import math
from collections.abc import Mapping
from importlib import resources
from types import MappingProxyType

import numpy as np

from onecard_env._kernel.machine.bits import count_bits, lowest_bit, nth_bit
from onecard_env._kernel.machine.compiler import kernel
from onecard_env._kernel.machine.memory import policy_address
from onecard_env._kernel.machine.rng import random_below
from onecard_env._kernel.rules.card_sets import CARDLESS_ACTIONS
from onecard_env._kernel.rules.state import STATE, State, seat_of
from onecard_env._players.compiled import CompiledAgent
from onecard_env._state.rows import dtype_for, masks_of
from onecard_env._support.validation import refuse_unknown
from onecard_env.rules import Rules

from ._heuristic.scoring import CONSIDERATIONS, play_best_score, play_with_challenges

__all__ = [
    "CONSIDERATIONS",
    "AggressiveAgent",
    "DefensiveAgent",
    "FirstAgent",
    "HeuristicAgent",
    "RandomAgent",
]


@kernel
def play_at_random(state: State, _parameters: int) -> int:
    own = seat_of(state, state.current_player)
    return nth_bit(state.legal, random_below(own, count_bits(state.legal)))


@kernel
def play_first_card(state: State, _parameters: int) -> int:
    return lowest_bit(state.legal & ~CARDLESS_ACTIONS or state.legal)


class RandomAgent(CompiledAgent):
    """Takes each legal action with the same chance."""

    _policy = play_at_random
    _observes = False

    def _probabilities(self, rules: Rules, rows: np.ndarray, indices: np.ndarray) -> np.ndarray:
        masks = masks_of(rows.view(dtype_for(rules))["legal"][indices, 0], rules)
        return np.asarray(masks / masks.sum(axis=1, keepdims=True))


class FirstAgent(CompiledAgent):
    """Plays the first playable card of its sorted hand, and draws only when there is none."""

    _policy = play_first_card
    _observes = False


# These are set by reasoning, not tuned: against itself, the choice hardly changes a win rate.
# A bluff needs a small hand, which makes it credible, and a target close to going out.
# A challenge needs a probability well above a half that a hand like the accused's has the colour.
_CHALLENGE_WEIGHTS = {
    "bluffs": 12.0,
    "bluff_exposure": -20.0,
    "bluffs_danger": 12.0,
    "challenges": -0.5,
    "challenge_odds": 1.0,
    "challenge_certain": 1.0,
    "challenges_danger": -0.3,
}


@functools.cache
def _tuned_weights(game: str) -> dict[str, float]:
    file = resources.files("onecard_agents") / "weights" / "heuristic.json"
    weights: dict[str, float] = json.loads(file.read_bytes())[game]
    return weights | _CHALLENGE_WEIGHTS


class HeuristicAgent(CompiledAgent):
    """Scores each legal move by `CONSIDERATIONS`, with weights tuned for the game in play.

    `weights` gives your own by name instead; those left out are 0.
    """

    _policy = play_best_score
    _observes = False
    _weights: Mapping[str, float] | None = None

    def __init__(self, seed: int | None = None, weights: Mapping[str, float] | None = None) -> None:
        super().__init__(seed)
        if weights is not None:
            refuse_unknown(weights, CONSIDERATIONS, "the heuristic")
            if not all(math.isfinite(weight) and abs(weight) < 1e30 for weight in weights.values()):
                raise ValueError("the heuristic's weights must be finite, and below 1e30")
            self._weights = dict(weights)

    def _parameters(self, rules: Rules) -> np.ndarray:
        weights = _tuned_weights(rules.game) if self._weights is None else self._weights
        return np.array([weights.get(name, 0) for name in CONSIDERATIONS], np.float32)

    def _address(self, rules: Rules) -> int:
        if getattr(rules, "challenge", False):
            return policy_address(play_with_challenges, STATE)
        return super()._address(rules)


class AggressiveAgent(HeuristicAgent):
    """Attacks whenever it can, hardest first, and otherwise skips or reverses.

    It bluffs, and challenges a player who more likely than not holds the colour.
    """

    _weights = MappingProxyType(
        {
            "passes": -9,
            "attack": 4,
            "big_attack": 1,
            "skips": 3,
            "reverses": 2,
            "suit_mates": 0.5,
            "challenges": -0.5,
            "challenge_odds": 1,
        }
    )


class DefensiveAgent(HeuristicAgent):
    """Sheds plain cards first, and keeps its answers to an attack for last.

    It never bluffs, and challenges only a certain bluff.
    """

    _weights = MappingProxyType(
        {
            "passes": -9,
            "attack": -1,
            "skips": -2,
            "reverses": -2,
            "cancels": -3,
            "wild": -3,
            "bluffs": -9,
            "challenges": -0.5,
            "challenge_certain": 1,
            "suit_mates": 0.5,
        }
    )
