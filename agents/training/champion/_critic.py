"""A network that sees every hand and estimates a seat's chance of winning. It never plays."""

import math
from typing import Any

from numba import int64

from onecard_env._engine.kernel import (
    State,
    address_of,
    inline,
    kernel,
    record_viewer,
    seat_after,
    seat_before,
    seat_of,
)

from ..._network.features import CONTEXT, describe_context
from ..._network.hand_features import HAND, SHAPE, describe_shape, few, floats, followed_by, sum_up
from ..._network.inference import finish_score, network_at, new_activations, read_turn, take_context
from ..._network.situation import new_situation

SELF, HEURISTIC, RANDOM = range(3)  # who the opponents are

_RIVAL = floats(("hand", HAND), "follows_my_cards")
# As wide as a move's features, so that the same compiled network serves.
POSITION = floats(
    ("context", CONTEXT),
    "against_heuristic",
    "against_random",
    "options",
    "must_draw",
    "next_follows_top",
    ("hand", HAND),
    ("shape", SHAPE),
    ("following", _RIVAL),
    ("beyond", _RIVAL),
    ("previous", _RIVAL),
)
position_at = record_viewer(POSITION)


@inline
def _describe_rival(rival: Any, state: State, index: int, unseen: Any) -> None:
    seat, own = seat_of(state, index), seat_of(state, state.current_player)
    sum_up(rival.hand, seat.held, int64(seat.size), int64(state.suit), unseen, state.is_uno)
    rival.follows_my_cards = few(own.held & followed_by(seat.held))


@kernel
def describe_position(position: Any, state: State, opponents: int) -> None:
    """Fill a `POSITION` for the seat on turn."""
    situation, mover = new_situation(), int64(state.current_player)
    read_turn(situation, state)
    describe_context(position.context, situation)
    own, suit, unseen = seat_of(state, mover), int64(state.suit), situation.unseen
    following = seat_after(state, mover)
    position.against_heuristic = opponents == HEURISTIC
    position.against_random = opponents == RANDOM
    position.options = few(own.held & state.playable)
    position.must_draw = own.held & state.playable == 0
    position.next_follows_top = seat_of(state, following).held & state.playable != 0
    sum_up(position.hand, own.held, int64(own.size), suit, unseen, state.is_uno)
    describe_shape(position.shape, own.held, int64(own.size), suit, state.is_uno)
    _describe_rival(position.following, state, following, unseen)
    _describe_rival(position.beyond, state, seat_after(state, following), unseen)
    _describe_rival(position.previous, state, seat_before(state, mover), unseen)


@kernel
def winning_chance(state: State, critic: int, opponents: int) -> float:
    """For the seat on turn, by the network at the address `critic`."""
    network, activations = network_at(critic), new_activations()
    describe_position(position_at(address_of(activations)), state, opponents)
    take_context(network, activations)
    return 1 / (1 + math.exp(-finish_score(network, activations)))
