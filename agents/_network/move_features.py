"""The features of a position and of a move, which every network reads.

No feature names a particular suit or plain rank, so one small network serves every card. All come
from the observation, and none is negative. A name that ends in "per card" is divided by the hand
size of the seat that it describes.
Saved weights depend on every value here: a change needs a new version of their format.
"""

from typing import Any

from numba import float32, int64

from onecard_env._kernel.machine.compiler import inline, subroutine
from onecard_env._kernel.machine.memory import clear
from onecard_env._kernel.machine.simd import load_at, only, total
from onecard_env._kernel.observations.vector_layout import OPPONENTS
from onecard_env._kernel.rules.card_sets import (
    CARD_OF_ACTION,
    RANK_OF_CARD,
    SUIT_OF_ACTION,
    WILDS,
    cards_like,
    cards_of_suit,
)
from onecard_env._kernel.rules.effects import (
    ATTACKING,
    CANCELLING,
    REVERSING,
    SKIPPING,
    effect_of,
    skips_next,
)
from onecard_env._kernel.rules.legal import playable_on
from onecard_env._kernel.rules.state import LANES, NONE
from onecard_env.cards import WILD

from .hand_features import (
    HAND,
    SHAPE,
    describe_hand,
    describe_shape,
    floats,
    followed_by,
    scaled_count,
    share,
    sum_over,
)
from .situation import UNINFORMED, belief_row, row_of

# "stuck" is the probability that the seat cannot follow the top card, "ahead" its lead in points.
_NEIGHBOUR = floats("inverse_hand_size", "size", "stuck", "ahead")
CONTEXT = floats(
    "attacked",
    "pending_draw",
    "deciding",
    "fair_share",  # 2 / the number of players
    "two_players",
    "three_players",
    "many_players",
    "free_draw",
    "stacking",
    "stock_size",
    "more_rounds",
    "rounds_left",
    "target_gap",
    "leading",  # points ahead of the best other seat
    "trailing",
    "smallest_hand",  # the greatest inverse_hand_size of another seat
    "unseen_attacks",
    "unseen_rescues",  # 7s, or wilds
    "unseen_skips_and_reverses",
    "unseen_in_suit",
    ("following", _NEIGHBOUR),
    ("beyond", _NEIGHBOUR),
    ("previous", _NEIGHBOUR),
)

# One of the next three seats to move after the move, if nobody else skips or reverses.
UPCOMING_SEAT = floats(
    "is_self",
    "inverse_hand_size",
    "one_left",
    "stuck",  # the probability that it cannot follow the card
    "stuck_per_card",
    "suit_share",  # how much of its hand is likely to be of the suit
    "may_attack",
    "may_skip_or_reverse",
)
MOVE = floats(
    "passes",
    "attack",
    "big_attack",
    "cancels",
    "skips",
    "reverses",
    "wild",
    "goes_out",
    "changes_suit",
    "pending_draw",
    "lands",  # the probability that the attack is not answered
    "lands_per_card",
    "suit_unseen",
    "rank_unseen",
    "rank_mates",
    "duplicate",
    "can_follow",  # the rest of the hand fits this card
    "can_answer",  # and it could also answer the attack that is then pending
    "covers_previous_seat",  # how much of the hand of the seat before the mover it can follow
    "previous_inverse_hand_size",
    ("hand", HAND),
    ("shape", SHAPE),
    ("first", UPCOMING_SEAT),
    ("second", UPCOMING_SEAT),
    ("third", UPCOMING_SEAT),
)
CONTEXT_WIDTH = CONTEXT.itemsize // 4
WIDTH = (CONTEXT.itemsize + MOVE.itemsize) // 4


@inline
def card_probability(situation: Any, row: int, cards: int) -> Any:
    """The probability that one card of a hand is in the set."""
    return min(total(only(load_at(situation.beliefs, row * LANES, LANES), cards)), float32(1))


@inline
def hand_size_at(situation: Any, place: int) -> int:
    return max(int64(situation.sizes[row_of(situation, place)]), 1)


@inline
def lack_probability(situation: Any, place: int, cards: int) -> Any:
    """The probability that another seat holds none of the set."""
    miss = float32(1) - card_probability(situation, belief_row(situation, place), cards)
    size = min(hand_size_at(situation, place), 15)
    chance = float32(1)
    for bit in range(4):
        chance *= miss if size >> bit & 1 else float32(1)
        miss *= miss
    return chance if chance > float32(1e-4) else float32(0)


@inline
def hold_probability(situation: Any, place: int, cards: int) -> Any:
    return float32(1) - lack_probability(situation, place, cards)


@inline
def _points(gap: Any) -> Any:
    return min(max(float32(gap), float32(0)), float32(2))


@subroutine
def _describe_neighbour(neighbour: Any, situation: Any, place: int, fitting: int) -> None:
    size = hand_size_at(situation, place)
    neighbour.inverse_hand_size = share(1, size)
    neighbour.size = float32(min(size, 24)) * float32(0.125)
    neighbour.stuck = lack_probability(situation, place, fitting)
    neighbour.ahead = _points(situation.score_gaps[row_of(situation, place)])


@subroutine
def describe_context(context: Any, situation: Any) -> None:
    players = situation.players
    game = int64(situation.is_uno)
    fewest = situation.sizes[1]
    best_gap = situation.score_gaps[1]
    for row in range(2, min(players, OPPONENTS + 1)):
        fewest = min(fewest, situation.sizes[row])
        best_gap = max(best_gap, situation.score_gaps[row])
    context.attacked = situation.pending_draw > 0
    context.pending_draw = float32(min(situation.pending_draw, 16)) * float32(0.25)
    context.deciding = situation.deciding
    context.fair_share = share(2, players)
    context.two_players = players == 2
    context.three_players = players == 3
    context.many_players = players > 4
    context.free_draw = situation.free_draw
    context.stacking = situation.stacking
    context.stock_size = min(max(situation.stock_size, float32(0)), float32(1))
    context.more_rounds = (situation.rounds_left > 0) | (situation.target_gap > 0)
    context.rounds_left = min(_points(situation.rounds_left), float32(0.5))
    context.target_gap = _points(situation.target_gap)
    context.leading = _points(-best_gap)
    context.trailing = _points(best_gap)
    context.smallest_hand = share(1, fewest)
    skips_and_reverses = SKIPPING[game] | REVERSING[game]
    suit = cards_of_suit(situation.suit)
    context.unseen_attacks = 4 * card_probability(situation, UNINFORMED, ATTACKING[game])
    context.unseen_rescues = 4 * card_probability(situation, UNINFORMED, CANCELLING[game] | WILDS)
    context.unseen_skips_and_reverses = 4 * card_probability(
        situation, UNINFORMED, skips_and_reverses
    )
    context.unseen_in_suit = 2 * card_probability(situation, UNINFORMED, suit)
    fitting = playable_on(situation.is_uno, situation.top_card, situation.suit, int64(NONE), False)
    _describe_neighbour(context.following, situation, int64(1), fitting)
    _describe_neighbour(context.beyond, situation, min(2, players - 1), fitting)
    _describe_neighbour(context.previous, situation, players - 1, fitting)


@subroutine
def _describe_upcoming_seat(seat: Any, situation: Any, place: int, fitting: int, suit: int) -> None:
    if place == 0:
        clear(seat)
        seat.is_self = 1
        return
    game = int64(situation.is_uno)
    size = hand_size_at(situation, place)
    seat.is_self = 0
    seat.inverse_hand_size = share(1, size)
    seat.one_left = size == 1
    seat.stuck = lack_probability(situation, place, fitting)
    seat.stuck_per_card = seat.stuck * seat.inverse_hand_size
    seat.suit_share = 2 * card_probability(
        situation, belief_row(situation, place), cards_of_suit(suit)
    )
    seat.may_attack = hold_probability(situation, place, fitting & ATTACKING[game])
    skips_and_reverses = SKIPPING[game] | REVERSING[game]
    seat.may_skip_or_reverse = hold_probability(situation, place, fitting & skips_and_reverses)


@inline
def place_after(situation: Any, place: int, reverses: bool) -> int:
    place += situation.players - 1 if reverses else 1
    return place - situation.players if place >= situation.players else place


@subroutine
def describe_move(move: Any, situation: Any, action: int) -> None:
    """The position that the action leaves. Drawing or keeping leaves the top card in place.

    Naming the opening colour counts as playing a wild that costs no card.
    """
    is_uno = situation.is_uno
    held = situation.held
    size = int64(situation.sizes[0])
    card = int64(CARD_OF_ACTION[action])
    suit = int64(SUIT_OF_ACTION[action])
    plays = card != NONE
    if not plays:
        card = situation.top_card
        suit = situation.suit
    elif not situation.naming_colour:
        held ^= (situation.hand[card] < 1.5) << card
        size = max(size - 1, 0)
    effect = effect_of(is_uno, card)
    attack = effect.attack * plays
    cancels = effect.cancels & plays
    skips = skips_next(effect, is_uno, situation.players) & plays
    reverses = effect.reverses & plays
    pending_draw = situation.pending_draw + attack if plays and not cancels else 0
    attack_rank = int64(RANK_OF_CARD[card]) if attack else situation.attack_rank
    attack_rank = attack_rank if pending_draw else NONE
    fitting = playable_on(is_uno, card, suit, int64(NONE), situation.stacking)
    answers = playable_on(is_uno, card, suit, attack_rank, situation.stacking)

    first = place_after(situation, int64(0), reverses)
    first = place_after(situation, first, reverses) if skips else first
    second = place_after(situation, first, reverses)
    _describe_upcoming_seat(move.first, situation, first, fitting, suit)
    _describe_upcoming_seat(move.second, situation, second, fitting, suit)
    _describe_upcoming_seat(
        move.third, situation, place_after(situation, second, reverses), fitting, suit
    )
    describe_hand(move.hand, held, size, suit, situation.unseen, is_uno)
    describe_shape(move.shape, held, size, suit, is_uno)

    move.passes = not plays
    move.attack = attack > 0
    move.big_attack = attack > 2
    move.cancels = cancels
    move.skips = skips
    move.reverses = reverses
    move.wild = plays & (card >= WILD)
    move.goes_out = size == 0
    move.changes_suit = (suit != situation.suit) | situation.naming_colour
    move.pending_draw = float32(min(pending_draw, 16)) * float32(0.25)
    move.lands = (
        lack_probability(situation, first, answers) if pending_draw and first else float32(0)
    )
    move.lands_per_card = move.lands * move.first.inverse_hand_size
    everything = sum_over(situation.unseen, -1)
    move.suit_unseen = 2 * share(sum_over(situation.unseen, cards_of_suit(suit)), everything)
    move.rank_unseen = 8 * share(sum_over(situation.unseen, cards_like(card)), everything)
    move.rank_mates = scaled_count(held & cards_like(card))
    move.duplicate = held >> card & 1
    move.can_follow = held & fitting != 0
    move.can_answer = (pending_draw > 0) & (held & answers != 0)
    previous_seat = place_after(situation, int64(0), not reverses)
    move.covers_previous_seat = card_probability(
        situation, belief_row(situation, previous_seat), followed_by(held)
    )
    move.previous_inverse_hand_size = share(1, hand_size_at(situation, previous_seat))
