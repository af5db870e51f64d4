"""Opponents for self-play, compiled, whose weights follow the learner's."""

from typing import Any

import numpy as np

from onecard_env._kernel.toolkit import (
    STATE,
    State,
    call_policy,
    derive,
    kernel,
    policy_address,
    record_viewer,
    scale_word,
    seat_of,
)
from onecard_env._play.compiled_agent import CompiledAgent, bind
from onecard_env.rules import Rules

from ..._network.inference import blank_networks, play_without_history
from ...heuristics import AggressiveAgent, DefensiveAgent, HeuristicAgent

SLOTS, SNAPSHOTS = 32, 12
_HEURISTICS = (HeuristicAgent, HeuristicAgent, AggressiveAgent, DefensiveAgent)
_SLOT_PURPOSE = 1

_ROSTER = np.dtype([("policies", "i8", SLOTS), ("parameters", "i8", SLOTS)])
_roster_at = record_viewer(_ROSTER)


@kernel
def _play_member(state: State, parameters: int) -> int:
    roster, seat = _roster_at(parameters), seat_of(state, state.current_player)
    slot = scale_word(derive(seat.rng_seed, _SLOT_PURPOSE), SLOTS)
    return call_policy(roster.policies[slot], state, roster.parameters[slot])


class League(CompiledAgent):
    """Each seat draws one of the `SLOTS` at the deal, and that slot's agent plays its whole game.

    Write the learner's weights into `current`. If `varied`, the `snapshots` have a slot each and
    the heuristics have four. `current` fills the rest.
    """

    _policy = _play_member

    def __init__(self, rules: Rules, varied: bool) -> None:
        super().__init__(0)
        self.current, self.snapshots = blank_networks(), blank_networks(SNAPSHOTS * varied)
        network = policy_address(play_without_history, STATE)
        members: list[Any] = [bind(agent(), rules) for agent in _HEURISTICS if varied]
        members += [(network, self.snapshots[slot:]) for slot in range(len(self.snapshots))]
        members += [(network, self.current)] * (SLOTS - len(members))
        self._members, self._roster = members, np.zeros(1, _ROSTER)
        self._roster["policies"] = [policy for policy, _ in members]
        self._roster["parameters"] = [parameters.ctypes.data for _, parameters in members]

    def take_snapshot(self, number: int, rng: np.random.Generator) -> None:
        """Offer `current` as snapshot `number`, from 0. Reservoir sampling decides which stay."""
        if number < SNAPSHOTS:
            self.snapshots[number:] = self.current  # slots not yet used hold the latest
        elif (slot := rng.integers(number + 1)) < len(self.snapshots):
            self.snapshots[slot] = self.current[0]

    def _parameters(self, rules: Rules) -> np.ndarray:
        return self._roster
