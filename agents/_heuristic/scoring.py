"""A move's score as a weighted sum of plain considerations, and the policy that takes the best."""

from typing import Any

import numpy as np
from numba import float32, int64

from onecard_env._kernel.knowledge.evidence import SUIT_LANE, shown_cards
from onecard_env._kernel.machine.bits import count_bits, either, has_bit, lowest_bit, without_lowest
from onecard_env._kernel.machine.compiler import inline, kernel, subroutine
from onecard_env._kernel.machine.memory import keep_out_of_line, record_viewer
from onecard_env._kernel.machine.simd import load_at, only, total
from onecard_env._kernel.rules.card_sets import (
    CARD_OF_ACTION,
    ONE_SUIT,
    SUIT_OF_ACTION,
    cards_like,
    cards_of_suit,
    suits_among,
)
from onecard_env._kernel.rules.effects import ATTACKING, effect_of, skips_next
from onecard_env._kernel.rules.state import (
    LANES,
    NONE,
    Seat,
    State,
    seat_after,
    seat_before,
    seat_of,
    shown_of,
)
from onecard_env.cards import CHALLENGE, WILD, WILD_DRAW_FOUR

# The target is whoever moves next after the card. A seat's danger is 1 / its number of cards.
# The accused is the player of a wild draw four that can be challenged.
CONSIDERATIONS = {
    "passes": "drawing or keeping while a card could be played",
    "attack": "a 2 or 3, a Draw Two or a wild draw four",
    "big_attack": "a 3, or a wild draw four",
    "cancels": "a 7",
    "skips": "a Jack or a Skip",
    "reverses": "a Queen or a Reverse",
    "wild": "either wild",
    "counterattack": "an attack on top of an attack",
    "cancels_attack": "a 7 that clears an attack",
    "suit_mates": "the share of the remaining hand in the suit put in force",
    "leaves_suit": "no card of that suit remains",
    "rank_mates": "another card of the rank remains",
    "duplicate": "a copy of the card remains",
    "suits_left": "suits that remain, over the number of cards",
    "suit_unseen": "how much of the suit has not been played",
    "plays_again": "the target is the player, who holds a card that follows",
    "target_danger": "the target's danger",
    "attacks_danger": "the target's danger, for an attack",
    "target_lacks_suit": "the share of the target's cards shown not to be of the suit",
    "danger_lacks_suit": "that share, times the target's danger",
    "danger_lacks_rank": "the same for the rank",
    "others_lack_suit": "the same for the suit, summed over the other neighbours",
    "keeps_attack": "an attack card remains",
    "bluffs": "a wild draw four from a hand with the colour in force",
    "bluff_exposure": "for a bluff, the probability that a hand of its size has that colour",
    "bluffs_danger": "the target's danger, for a bluff",
    "challenges": "challenging a wild draw four, in addition to `passes`",
    "challenge_odds": "for a challenge, the probability that the accused holds the old colour",
    "challenge_certain": "for a challenge, an earlier one has shown that the accused does",
    "challenges_danger": "the accused's danger, for a challenge",
}
WEIGHTS = np.dtype([(name, "f4") for name in CONSIDERATIONS])
_weights_at = record_viewer(WEIGHTS)
_TWIN = np.r_[13:WILD, :13, WILD, WILD_DRAW_FOUR]  # a card of the same rank in another suit


@inline
def _share(part: Any, whole: Any) -> Any:
    return float32(part) / float32(max(whole, 1))


@inline
def _score_hand(weights: Any, own: Seat, card: int, suit: int, is_uno: bool) -> Any:
    """What the card leaves behind."""
    remaining = own.held ^ (own.counts[card] == 1) << card
    mates = count_bits(remaining & cards_of_suit(suit))
    return (
        weights.suit_mates * _share(mates, own.size - 1)
        + weights.leaves_suit * float32(mates == 0)
        + weights.rank_mates * float32(remaining & cards_like(card) != 0)
        + weights.duplicate * float32(own.counts[card] > 1)
        + weights.suits_left * _share(count_bits(suits_among(remaining)), 13 * (own.size - 1))
        + weights.keeps_attack * float32(remaining & ATTACKING[int64(is_uno)] != 0)
    )


@inline
def _lack_times_danger(seat: Seat, lane: int) -> Any:
    return _share(int64(seat.ruled_out[lane]), seat.size * seat.size)


@inline
def _holds_any(state: State, suit: int, cards: int) -> Any:
    """The probability that so many random cards, of those not played, include the suit."""
    hidden = load_at(state.hidden, 0, LANES)
    miss = float32(1) - total(only(hidden, cards_of_suit(suit))) / max(total(hidden), float32(1))
    lacks = float32(1)
    for _ in range(min(cards, 16)):
        lacks *= miss
    return float32(1) - lacks


@subroutine
def _score_challenge(weights: Any, state: State) -> Any:
    keep_out_of_line()
    mover = int64(state.current_player)
    suit = int64(state.suit_before)
    index = seat_before(state, mover)
    accused = seat_of(state, index)
    is_certain = has_bit(shown_of(state, index).proved_suits, suit)
    unknown = int64(accused.size)
    for card in range(WILD_DRAW_FOUR + 1):
        copies = shown_cards(state, index, mover, card)
        is_certain |= (copies > 0) & has_bit(cards_of_suit(suit), card)
        unknown -= copies
    unknown = min(unknown, accused.size - int64(accused.ruled_out[SUIT_LANE + suit]))
    return (
        weights.challenges
        + weights.challenge_odds * (float32(1) if is_certain else _holds_any(state, suit, unknown))
        + weights.challenge_certain * float32(is_certain)
        + weights.challenges_danger * _share(1, accused.size)
    )


@subroutine
def _score_bluff(weights: Any, state: State) -> Any:
    keep_out_of_line()
    mover = int64(state.current_player)
    suit = int64(state.suit)
    own = seat_of(state, mover)
    if not own.held & cards_of_suit(suit):
        return float32(0)
    return (
        weights.bluffs
        + weights.bluff_exposure * _holds_any(state, suit, own.size - 1)
        + weights.bluffs_danger * _share(1, seat_of(state, seat_after(state, mover)).size)
    )


@inline
def _score(state: State, parameters: int, action: int, challenge: bool | None) -> Any:
    """If `challenge` is None, Numba does not compile the code for that rule."""
    weights = _weights_at(parameters)
    card = int64(CARD_OF_ACTION[action])
    suit = int64(SUIT_OF_ACTION[action])
    if card == NONE:
        if challenge is not None and challenge and action == CHALLENGE:
            return weights.passes + _score_challenge(weights, state)
        return weights.passes
    mover = int64(state.current_player)
    own = seat_of(state, mover)
    effect = effect_of(state.is_uno, card)
    attacked = state.pending_draw > 0
    suit_unseen = total(only(load_at(state.hidden, 13 * suit, 16), ONE_SUIT))
    score = (
        weights.attack * float32(effect.attack > 0)
        + weights.big_attack * float32(effect.attack > 2)
        + weights.cancels * float32(effect.cancels)
        + weights.skips * float32(effect.skips)
        + weights.reverses * float32(effect.reverses)
        + weights.wild * float32(card >= WILD)
        + weights.counterattack * float32(attacked & (effect.attack > 0))
        + weights.cancels_attack * float32(attacked & effect.cancels)
        + weights.suit_unseen * _share(suit_unseen, state.pack_size) * float32(4)
        + _score_hand(weights, own, card, suit, state.is_uno)
    )

    if challenge is not None and challenge and card == WILD_DRAW_FOUR:
        score += _score_bluff(weights, state)

    following = seat_after(state, mover)
    previous = seat_before(state, mover)
    beyond = seat_after(state, following)
    aimed_at = either(effect.reverses, previous, following)
    aimed_at = either(skips_next(effect, state.is_uno, state.players), beyond, aimed_at)
    if aimed_at == mover:
        follows = (own.held ^ 1 << card) & (cards_of_suit(suit) | cards_like(card)) != 0
        return score + weights.plays_again * float32(follows)
    target = seat_of(state, aimed_at)
    size = int64(target.size)
    twin = int64(_TWIN[card])
    score += (
        (weights.target_danger + weights.attacks_danger * float32(effect.attack > 0))
        * _share(1, size)
        + weights.target_lacks_suit * _share(int64(target.ruled_out[SUIT_LANE + suit]), size)
        + weights.danger_lacks_suit * _lack_times_danger(target, SUIT_LANE + suit)
        + weights.danger_lacks_rank * _lack_times_danger(target, twin)
    )
    for other in (following, beyond, previous):
        lacking = _lack_times_danger(seat_of(state, other), SUIT_LANE + suit)
        score += (
            weights.others_lack_suit * lacking * float32((other != aimed_at) & (other != mover))
        )
    return score


@inline
def score_move(state: State, parameters: int, action: int) -> Any:
    return _score(state, parameters, action, bool(state.challenge))


@inline
def _best_action(state: State, parameters: int, challenge: bool | None) -> int:
    actions = state.legal
    best_action = 0
    best_score = float32(-np.inf)
    while actions:
        action = lowest_bit(actions)
        score = _score(state, parameters, action, challenge)
        best_action = either(score > best_score, action, best_action)
        best_score = max(score, best_score)
        actions = without_lowest(actions)
    return best_action


@kernel
def play_best_score(state: State, parameters: int) -> int:
    """The lowest of the actions with the best score, in a game without the rule `challenge`."""
    return _best_action(state, parameters, None)


@kernel
def play_with_challenges(state: State, parameters: int) -> int:
    return _best_action(state, parameters, True)
