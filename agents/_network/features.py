"""What a network is told about a move. No feature names a suit or a plain rank, so one small
network serves every card. All come from the observation, and none is negative.

Saved weights depend on every value here: a change needs a new version of their format.
"""

from typing import Any

import numpy as np
from numba import float32, int64

from onecard_env._engine.kernel import (
    ATTACKING,
    CANCELLING,
    CARD_OF_ACTION,
    LANES,
    NONE,
    OPPONENTS,
    RANK_OF_CARD,
    REVERSING,
    SIZE,
    SKIPPING,
    SUIT_OF_ACTION,
    WILDS,
    cards_like,
    cards_of_suit,
    clear,
    copy_bytes,
    count_bits,
    effect_of,
    inline,
    kernel,
    load_at,
    lowest_bit,
    only,
    playable_on,
    record_viewer,
    row_address,
    skips_next,
    total,
    without_lowest,
)
from onecard_env.cards import DRAW, WILD

from .hand_features import (
    HAND,
    SHAPE,
    amount,
    describe_shape,
    few,
    floats,
    followed_by,
    share,
    sum_up,
)
from .situation import UNINFORMED, belief_row, new_situation, read_observation, row_of

_NEIGHBOUR = floats("nearness", "size", "stuck", "ahead")
CONTEXT = floats(
    "attacked",
    "pending_draw",
    "deciding",
    "chance",  # 2 / the number of players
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
    "closest_rival",  # the greatest nearness of another seat
    "unseen_attacks",
    "unseen_rescues",
    "unseen_turners",  # skips and reversals
    "unseen_in_suit",
    ("following", _NEIGHBOUR),
    ("beyond", _NEIGHBOUR),
    ("previous", _NEIGHBOUR),
)

# One of the next three seats to move after the move, if nobody else skips or reverses.
_COMER = floats(
    "is_self",
    "nearness",
    "one_left",
    "stuck",  # the chance that it cannot follow the card
    "stuck_and_near",
    "suit_share",  # how much of its hand is likely to be of the suit
    "may_attack",
    "may_turn",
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
    "lands",  # the chance that the attack is not answered
    "lands_on_near",
    "suit_unseen",
    "rank_unseen",
    "rank_mates",
    "duplicate",
    "can_follow",  # the rest of the hand fits this card
    "can_answer",  # and would, under the attack that then is pending
    "cover_feeder",  # how much of the hand of the seat before the mover it can follow
    "feeder_nearness",
    ("hand", HAND),
    ("shape", SHAPE),
    ("first", _COMER),
    ("second", _COMER),
    ("third", _COMER),
)
FEATURES = floats(("context", CONTEXT), ("move", MOVE))
CONTEXT_WIDTH, WIDTH = CONTEXT.itemsize // 4, FEATURES.itemsize // 4
_CONTEXT_BYTES = CONTEXT.itemsize
features_at = record_viewer(FEATURES)


@inline
def _believed(situation: Any, row: int, cards: int) -> Any:
    """The chance that one card of a hand is in the set."""
    return min(total(only(load_at(situation.beliefs, row * LANES, LANES), cards)), float32(1))


@inline
def _size_at(situation: Any, place: int) -> int:
    return max(int64(situation.sizes[row_of(situation, place)]), 1)


@inline
def _lacks(situation: Any, place: int, cards: int) -> Any:
    """The chance that another seat holds none of the set."""
    miss = float32(1) - _believed(situation, belief_row(situation, place), cards)
    size, chance = min(_size_at(situation, place), 15), float32(1)
    for bit in range(4):
        chance *= miss if size >> bit & 1 else float32(1)
        miss *= miss
    return chance if chance > float32(1e-4) else float32(0)


@inline
def _points(gap: Any) -> Any:
    return min(max(float32(gap), float32(0)), float32(2))


@kernel
def _describe_neighbour(neighbour: Any, situation: Any, place: int, fitting: int) -> None:
    size = _size_at(situation, place)
    neighbour.nearness = share(1, size)
    neighbour.size = float32(min(size, 24)) * float32(0.125)
    neighbour.stuck = _lacks(situation, place, fitting)
    neighbour.ahead = _points(situation.score_gaps[row_of(situation, place)])


@kernel
def describe_context(context: Any, situation: Any) -> None:
    players, game = situation.players, int64(situation.is_uno)
    fewest, best_gap = situation.sizes[1], situation.score_gaps[1]
    for row in range(2, min(players, OPPONENTS + 1)):
        fewest = min(fewest, situation.sizes[row])
        best_gap = max(best_gap, situation.score_gaps[row])
    context.attacked = situation.pending_draw > 0
    context.pending_draw = float32(min(situation.pending_draw, 16)) * float32(0.25)
    context.deciding = situation.deciding
    context.chance = share(2, players)
    context.two_players, context.three_players = players == 2, players == 3
    context.many_players = players > 4
    context.free_draw, context.stacking = situation.free_draw, situation.stacking
    context.stock_size = min(max(situation.stock_size, float32(0)), float32(1))
    context.more_rounds = (situation.rounds_left > 0) | (situation.target_gap > 0)
    context.rounds_left = min(_points(situation.rounds_left), float32(0.5))
    context.target_gap = _points(situation.target_gap)
    context.leading, context.trailing = _points(-best_gap), _points(best_gap)
    context.closest_rival = share(1, fewest)
    turners, suit = SKIPPING[game] | REVERSING[game], cards_of_suit(situation.suit)
    context.unseen_attacks = 4 * _believed(situation, UNINFORMED, ATTACKING[game])
    context.unseen_rescues = 4 * _believed(situation, UNINFORMED, CANCELLING[game] | WILDS)
    context.unseen_turners = 4 * _believed(situation, UNINFORMED, turners)
    context.unseen_in_suit = 2 * _believed(situation, UNINFORMED, suit)
    fitting = playable_on(situation.is_uno, situation.top_card, situation.suit, int64(NONE), False)
    _describe_neighbour(context.following, situation, int64(1), fitting)
    _describe_neighbour(context.beyond, situation, min(2, players - 1), fitting)
    _describe_neighbour(context.previous, situation, players - 1, fitting)


@kernel
def _describe_comer(comer: Any, situation: Any, place: int, fitting: int, suit: int) -> None:
    if place == 0:
        clear(comer)
        comer.is_self = 1
        return
    game, size = int64(situation.is_uno), _size_at(situation, place)
    comer.is_self = 0
    comer.nearness = share(1, size)
    comer.one_left = size == 1
    comer.stuck = _lacks(situation, place, fitting)
    comer.stuck_and_near = comer.stuck * comer.nearness
    comer.suit_share = 2 * _believed(situation, belief_row(situation, place), cards_of_suit(suit))
    comer.may_attack = float32(1) - _lacks(situation, place, fitting & ATTACKING[game])
    turners = SKIPPING[game] | REVERSING[game]
    comer.may_turn = float32(1) - _lacks(situation, place, fitting & turners)


@inline
def _place_after(situation: Any, place: int, reverses: bool) -> int:
    place += situation.players - 1 if reverses else 1
    return place - situation.players if place >= situation.players else place


@kernel
def describe_move(move: Any, situation: Any, action: int) -> None:
    """The position that the action leaves. Drawing or keeping leaves the top card in place."""
    is_uno, held, size = situation.is_uno, situation.held, int64(situation.sizes[0])
    card, suit = int64(CARD_OF_ACTION[action]), int64(SUIT_OF_ACTION[action])
    plays = card != NONE
    if plays:
        held ^= (situation.hand[card] < 1.5) << card
        size = max(size - 1, 0)
    else:
        card, suit = situation.top_card, situation.suit
    effect = effect_of(is_uno, card)
    attack, cancels = effect.attack * plays, effect.cancels & plays
    skips = skips_next(effect, is_uno, situation.players) & plays
    reverses = effect.reverses & plays
    pending_draw = situation.pending_draw + attack if plays and not cancels else 0
    attack_rank = int64(RANK_OF_CARD[card]) if attack else situation.attack_rank
    attack_rank = attack_rank if pending_draw else NONE
    fitting = playable_on(is_uno, card, suit, int64(NONE), situation.stacking)
    answers = playable_on(is_uno, card, suit, attack_rank, situation.stacking)

    first = _place_after(situation, int64(0), reverses)
    first = _place_after(situation, first, reverses) if skips else first
    second = _place_after(situation, first, reverses)
    _describe_comer(move.first, situation, first, fitting, suit)
    _describe_comer(move.second, situation, second, fitting, suit)
    _describe_comer(move.third, situation, _place_after(situation, second, reverses), fitting, suit)
    sum_up(move.hand, held, size, suit, situation.unseen, is_uno)
    describe_shape(move.shape, held, size, suit, is_uno)

    move.passes = not plays
    move.attack, move.big_attack = attack > 0, attack > 2
    move.cancels, move.skips, move.reverses = cancels, skips, reverses
    move.wild = plays & (card >= WILD)
    move.goes_out = size == 0
    move.changes_suit = suit != situation.suit
    move.pending_draw = float32(min(pending_draw, 16)) * float32(0.25)
    move.lands = _lacks(situation, first, answers) if pending_draw and first else float32(0)
    move.lands_on_near = move.lands * move.first.nearness
    everything = amount(situation.unseen, -1)
    move.suit_unseen = 2 * share(amount(situation.unseen, cards_of_suit(suit)), everything)
    move.rank_unseen = 8 * share(amount(situation.unseen, cards_like(card)), everything)
    move.rank_mates = few(held & cards_like(card))
    move.duplicate = held >> card & 1
    move.can_follow = held & fitting != 0
    move.can_answer = (pending_draw > 0) & (held & answers != 0)
    feeder = _place_after(situation, int64(0), not reverses)
    move.cover_feeder = _believed(situation, belief_row(situation, feeder), followed_by(held))
    move.feeder_nearness = share(1, _size_at(situation, feeder))


@kernel
def _describe_batch(
    observations: Any, legal: Any, is_uno: bool, positions: Any, moves: Any, actions: Any
) -> None:
    situation, row = new_situation(), 0
    for index in range(len(legal)):
        read_observation(situation, row_address(observations, index), is_uno)
        position = features_at(row_address(positions, index))
        describe_context(position.context, situation)
        describe_move(position.move, situation, int64(DRAW))
        remaining = legal[index]
        for _ in range(count_bits(remaining)):
            features = features_at(row_address(moves, row))
            copy_bytes(features, position, _CONTEXT_BYTES)
            actions[row] = lowest_bit(remaining)
            describe_move(features.move, situation, actions[row])
            remaining = without_lowest(remaining)
            row += 1


def describe_batch(
    game: str, observations: np.ndarray, masks: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Features for a batch: ``positions, moves, actions, counts``.

    `positions` has a row an observation, for a value function. `moves` and `actions` have a row for
    each action that a mask allows, in order, and `counts` says how many belong to each observation.
    """
    observations, allowed = np.require(observations, np.float32, ["C", "W"]), np.asarray(masks) != 0
    count, num_actions = len(observations), 62 if game == "uno" else 53
    if observations.shape != (count, SIZE[game]) or allowed.shape != (count, num_actions):
        raise ValueError(
            f"{game} has observations of {SIZE[game]} values and masks of {num_actions}, "
            f"but these have shapes {observations.shape} and {allowed.shape}"
        )
    packed = np.zeros((count, 8), np.uint8)
    packed[:, : -(-num_actions // 8)] = np.packbits(allowed, axis=1, bitorder="little")
    legal = packed.view("<i8")[:, 0]
    counts = np.bitwise_count(legal).astype(np.int64)
    positions = np.empty((count, WIDTH), np.float32)
    moves, actions = np.empty((counts.sum(), WIDTH), np.float32), np.empty(counts.sum(), np.int64)
    _describe_batch(observations, legal, game == "uno", positions, moves, actions)
    return positions, moves, actions, counts
