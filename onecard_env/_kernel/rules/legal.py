"""Which cards fit the top card, and which actions the player on turn has."""

from numba import int64

from ...cards import CHALLENGE, DRAW, KEEP, WILD, WILD_DRAW_FOUR
from ..machine.bits import either
from ..machine.compiler import inline
from .card_sets import (
    DEFENCES,
    DRAW_TWO,
    ONE_RANK,
    TWOS_AND_THREES,
    WILDS,
    actions_for,
    cards_like,
    cards_of_suit,
)
from .piles import cards_left
from .state import NONE, State, seat_of


@inline
def one_card_playable(top_card: int, suit: int, attack_rank: int, mixed_stacking: bool) -> int:
    """The cards that fit; `attack_rank` is NONE when no attack is pending."""
    same_suit = cards_of_suit(suit)
    matching = same_suit | cards_like(top_card)
    attacks = TWOS_AND_THREES if mixed_stacking else ONE_RANK << (attack_rank & 1)
    answers = attacks | (DEFENCES & same_suit)
    return either(attack_rank == NONE, matching, matching & answers)


@inline
def uno_playable(top_card: int, colour: int, under_attack: bool, stacking: bool) -> int:
    """The cards that fit, leaving aside the condition on a wild draw four."""
    same_rank = cards_like(top_card)
    answers = same_rank if stacking else 0
    return either(under_attack, answers, cards_of_suit(colour) | same_rank | WILDS)


@inline
def playable_on(is_uno: bool, top_card: int, suit: int, attack_rank: int, stacking: bool) -> int:
    """The cards that fit in either game; `attack_rank` is NONE when no attack is pending."""
    if is_uno:
        return uno_playable(top_card, suit, attack_rank != NONE, stacking)
    return one_card_playable(top_card, suit, attack_rank, stacking)


@inline
def cross_answers(colour: int) -> int:
    """The cards that also answer an attack under `cross_stacking`."""
    draw_two = 13 * colour + DRAW_TWO
    return (1 << WILD_DRAW_FOUR) | (1 << draw_two)


@inline
def playable_from_hand(state: State, held: int) -> int:
    """The UNO cards that fit, less a wild draw four that would be a forbidden bluff."""
    cards = held & state.playable
    if state.challenge | state.free_wild_draw_four:
        return int64(cards)
    in_colour = either(state.pending_draw == 0, held & cards_of_suit(state.suit), 0)
    return either(in_colour == 0, cards, cards & ~(1 << WILD_DRAW_FOUR))


@inline
def may_draw_freely(state: State) -> bool:
    return state.free_draw and cards_left(state) > 0


@inline
def _uno_actions(state: State, held: int) -> int:
    if state.cross_stacking:
        state.playable |= either(state.pending_draw != 0, cross_answers(state.suit), 0)
    cards = playable_from_hand(state, held)
    if state.naming_colour:
        return actions_for(1 << WILD)
    may_draw = (cards == 0) | may_draw_freely(state)
    may_challenge = state.suit_before != NONE
    drawn = cards & (1 << (state.drawn_card & 63))  # "& 63" makes NONE a safe shift
    # After a draw, the player may only play that card or keep it.
    offered = either(state.deciding, drawn, cards)
    others = either(state.deciding, 1 << KEEP, (may_draw << DRAW) | (may_challenge << CHALLENGE))
    return actions_for(offered) | others


@inline
def find_legal_actions(state: State) -> None:
    """Set ``playable`` and ``legal`` for the position as it stands."""
    state.playable = playable = playable_on(
        state.is_uno, state.top_card, state.suit, state.attack_rank, state.stacking
    )
    held = seat_of(state, state.current_player).held
    if state.is_uno:
        names_absent_colour = int64(state.absent_colours) << (DRAW + 1)
        legal = _uno_actions(state, held) & ~names_absent_colour
    else:
        cards = held & playable
        may_draw = (cards == 0) | may_draw_freely(state)
        legal = cards | (may_draw << DRAW)
    state.legal = 0 if state.is_over else legal
