"""A network that sees every hand and estimates a seat's chance of winning. It never plays."""

import math
from typing import Any

from numba import float32, int64

from onecard_env._kernel.machine.bits import count_bits
from onecard_env._kernel.machine.compiler import inline, subroutine
from onecard_env._kernel.machine.memory import address_of, clear, record_viewer
from onecard_env._kernel.rules.card_sets import (
    ONE_RANK,
    SUITED_CARDS,
    WILDS,
    cards_like,
    cards_of_suit,
    ranks_among,
    suits_among,
)
from onecard_env._kernel.rules.effects import ATTACKING
from onecard_env._kernel.rules.state import NONE, Seat, State, seat_after, seat_before, seat_of
from onecard_env.cards import CHALLENGE, DRAW

from ..._network.challenge_features import CHALLENGE_FEATURES, describe_challenge
from ..._network.hand_features import (
    HAND,
    SHAPE,
    describe_hand,
    describe_shape,
    floats,
    followed_by,
    scaled_count,
    share,
)
from ..._network.inference import (
    INPUTS,
    finish_score,
    network_at,
    new_activations,
    read_turn,
    take_context,
)
from ..._network.move_features import CONTEXT, describe_context
from ..._network.runs import COUNTS, chain_from, count_hand, winning_starts
from ..._network.situation import new_situation

SELF, HEURISTIC, RANDOM, OTHER = range(4)  # who the opponents are

_RIVAL = floats(("hand", HAND), "follows_my_cards")
# What a hand can do on a later turn, when another card may be on top. With `recent_moves` only.
_OUTLOOK = floats(
    "goes_out_now",
    "winning_suits",  # colours in which it could go out
    "wins_on_some",  # of the other seat's cards
    "wins_on_all",
    "follows_some",  # without a wild
    "follows_all",
    "can_attack",
    "can_attack_per_card",  # of the other seat
)
# For a critic with the optional inputs: exact counts, and what the top card means to each seat.
_DETAILS = floats(
    ("own", COUNTS),
    ("following", COUNTS),
    ("previous", COUNTS),
    "against_other",
    "only_wilds_fit",
    "next_has_suit",
    "next_has_rank",
    "next_stuck_on_some",  # there is a legal card that the next seat could not follow
    "next_stuck_on_all",
    "next_blocked_on_some",  # the same, leaving its wilds aside
    "next_blocked_on_all",
    "next_stuck_per_card",
    "own_lack_known",  # how much play has shown of the colours that the seat on turn lacks
    "next_lack_known",
    "next_can_change",  # it holds a rank of the mover's cards, in a colour that the mover lacks
    ("own_outlook", _OUTLOOK),
    ("next_outlook", _OUTLOOK),
)
# Each part is as wide as that of `INPUTS`, so that the same compiled network serves. A critic has
# no use for the last part, which only predicts what it sees.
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
    ("challenge", CHALLENGE_FEATURES),
    ("details", _DETAILS),
)
position_at = record_viewer(POSITION)
if [POSITION.itemsize, POSITION["details"].itemsize] != [
    INPUTS.itemsize - INPUTS["cards"].itemsize,
    INPUTS["history"].itemsize,
]:
    raise AssertionError("the critic's features must be as wide as the policy's")


@inline
def _describe_rival(rival: Any, state: State, index: int, unseen: Any) -> None:
    seat = seat_of(state, index)
    own = seat_of(state, state.current_player)
    describe_hand(rival.hand, seat.held, int64(seat.size), int64(state.suit), unseen, state.is_uno)
    rival.follows_my_cards = scaled_count(own.held & followed_by(seat.held))


@inline
def _lack_known(seat: Seat) -> Any:
    known = float32(0)
    for suit in range(4):
        if not seat.held & cards_of_suit(suit):
            known = max(known, share(seat.lacks_suit[suit], seat.size))
    return min(known, float32(1))


@subroutine
def _describe_outlook(outlook: Any, state: State, seat: Seat, other: Seat, fitting: int) -> None:
    starts = winning_starts(seat, int64(NONE), int64(state.players))
    winning_tops = SUITED_CARDS if starts & WILDS else followed_by(starts)
    cards = other.held & SUITED_CARDS
    followed = followed_by(seat.held)
    outlook.goes_out_now = starts & (fitting | WILDS) != 0
    outlook.winning_suits = 1 if starts & WILDS else share(count_bits(suits_among(starts)), 52)
    outlook.wins_on_some = cards & winning_tops != 0
    outlook.wins_on_all = (starts != 0) & (cards & ~winning_tops == 0)
    outlook.follows_some = cards & followed != 0
    outlook.follows_all = cards & ~followed == 0
    reached = chain_from(seat.held, fitting) | seat.held & WILDS
    outlook.can_attack = reached & ATTACKING[1] != 0
    outlook.can_attack_per_card = share(outlook.can_attack, other.size)


@subroutine
def _describe_details(details: Any, state: State, setup: Any) -> None:
    mover = int64(state.current_player)
    suit = int64(state.suit) & 3
    own = seat_of(state, mover)
    following = seat_of(state, seat_after(state, mover))
    fitting = cards_of_suit(suit) | cards_like(state.top_card)
    count_hand(details.own, own, int64(NONE), suit, fitting if state.pending_draw == 0 else 0)
    count_hand(details.following, following, int64(NONE), suit, fitting)
    if state.players > 2:
        previous = seat_of(state, seat_before(state, mover))
        count_hand(details.previous, previous, int64(NONE), suit, fitting)
    else:
        clear(details.previous)
    cards = own.held & state.playable & ~WILDS
    blocking = cards & ~followed_by(following.held)
    some = blocking != 0 or (own.held & WILDS != 0 and suits_among(following.held) != SUITED_CARDS)
    every = (cards != 0) & (blocking == cards)
    has_no_wild = following.held & WILDS == 0
    details.against_other = setup.opponents == OTHER
    details.only_wilds_fit = (cards == 0) & (own.held & state.playable != 0)
    details.next_has_suit = following.held & cards_of_suit(suit) != 0
    details.next_has_rank = following.held & cards_like(state.top_card) != 0
    details.next_blocked_on_some = some
    details.next_blocked_on_all = every
    details.next_stuck_on_some = some & has_no_wild
    details.next_stuck_on_all = every & has_no_wild
    details.next_stuck_per_card = share(details.next_stuck_on_some, following.size)
    details.own_lack_known = _lack_known(own)
    details.next_lack_known = _lack_known(following)
    changes = following.held & ranks_among(cards) * ONE_RANK & ~suits_among(own.held)
    details.next_can_change = changes != 0
    clear(details.own_outlook)
    clear(details.next_outlook)
    if setup.recent_moves:
        _describe_outlook(details.own_outlook, state, own, following, fitting)
        _describe_outlook(details.next_outlook, state, following, own, fitting)


@subroutine
def describe_position(position: Any, state: State, setup: Any) -> None:
    """Fill a `POSITION` for the seat on turn, as far as the critic of the `SETUP` reads it."""
    situation = new_situation()
    mover = int64(state.current_player)
    critic = network_at(setup.critic)
    read_turn(situation, state)
    describe_context(position.context, situation)
    own = seat_of(state, mover)
    suit = int64(state.suit)
    unseen = situation.unseen
    following = seat_after(state, mover)
    position.against_heuristic = setup.opponents == HEURISTIC
    position.against_random = setup.opponents == RANDOM
    position.options = scaled_count(own.held & state.playable)
    position.must_draw = own.held & state.playable == 0
    position.next_follows_top = seat_of(state, following).held & state.playable != 0
    describe_hand(position.hand, own.held, int64(own.size), suit, unseen, state.is_uno)
    describe_shape(position.shape, own.held, int64(own.size), suit, state.is_uno)
    _describe_rival(position.following, state, following, unseen)
    _describe_rival(position.beyond, state, seat_after(state, following), unseen)
    _describe_rival(position.previous, state, seat_before(state, mover), unseen)
    if critic.reads_challenge:
        can_challenge = state.suit_before != NONE
        describe_challenge(position.challenge, situation, CHALLENGE if can_challenge else DRAW)
        if can_challenge:  # the critic knows the verdict
            accused = seat_of(state, seat_before(state, mover))
            position.challenge.bluffs = accused.held & cards_of_suit(state.suit_before) != 0
    if critic.reads_history:
        _describe_details(position.details, state, setup)


@subroutine
def winning_chance(state: State, setup: Any) -> float:
    """For the seat on turn, by the critic of the `SETUP`."""
    network = network_at(setup.critic)
    activations = new_activations()
    describe_position(position_at(address_of(activations)), state, setup)
    take_context(network, activations)
    return 1 / (1 + math.exp(-finish_score(network, activations)))
