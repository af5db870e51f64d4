"""The further inputs of a UNO network that reads recent moves. None is negative.

They hold the predictions of `belief`, what the mover's own play has given away, and exact counts of
its hand. They need the game's public record, which the vector observation lacks.
Saved weights depend on every value here: a change needs a new version of their format.
"""

from typing import Any

from numba import float32, int64

from onecard_env._engine.kernel import (
    ATTACKING,
    CARD_OF_ACTION,
    NONE,
    ONE_RANK,
    RANK_OF_CARD,
    REVERSING,
    SKIPPING,
    SUIT_OF_ACTION,
    UNO_POINTS,
    WILDS,
    Seat,
    State,
    cards_like,
    cards_of_suit,
    clear,
    count_bits,
    effect_of,
    inline,
    lowest_bit,
    ranks_among,
    seat_of,
    skips_next,
    subroutine,
    suits_among,
    without_lowest,
)
from onecard_env.cards import WILD, WILD_DRAW_FOUR

from .belief import FIRST_RANK, WILD_GROUP, predict
from .hand_features import floats, followed_by, share
from .move_features import hand_size_at, place_after

# A tempo card is a Skip, Reverse or Draw Two: with two players, its player moves again.
# A plain card is a number card. All counts here include duplicates.
COUNTS = floats(
    "in_suit",
    "wilds",
    "wild_draw_fours",
    "tempo_cards",
    "no_plain_card",
    "one_plain_card",
    "two_plain_cards",
    "inverse_plain_cards",
    "chain",  # tempo cards that could follow each other from the top card, if the seat is on turn
    "chain_goes_out",  # at most one card is left after them, and it fits one of them
    "supported_tempo_cards",  # those with a plain card of their colour
    "linked_suits",  # other colours of the hand that share a rank with the colour in force
)
# The target is the first opponent to move after the move. "Per card" is divided by its hand size.
HISTORY = floats(
    "lacks_suit",
    "suit_share",
    "suit_share_per_card",
    "lacks_rank",
    "lacks_wild",
    "wild_per_card",
    "blocked",  # the probability that the target has neither the colour nor the rank
    "blocked_per_card",
    "stuck",  # and no wild either
    "stuck_per_card",
    "stuck_with_one_card",
    "stuck_and_followed",  # and the mover can follow its own card
    "stuck_at_once",  # and the mover does not move again first
    "lacks_present_suit",
    "escapes",  # unseen cards of the played rank in colours that the mover lacks
    "likely_escapes",  # the same, weighted by the target's share of each colour
    "second_lacks_suit",  # the opponent after the target
    "second_lacks_suit_per_card",
    "second_wild_per_card",
    "cover",  # the share of the previous seat's hand in colours that the mover holds
    "cover_per_own_card",
    "best_lack",  # the highest probability that the previous seat lacks one of those colours
    "best_lack_per_card",
    "mean_lack",  # that probability, averaged over the mover's cards
    "wild_lack",  # its highest value for any colour, if the mover holds a wild
    "wild_lack_per_card",
    "shown_lack",  # how much the mover's public play suggests that it lacks the new colour
    "false_lack",  # the same, averaged over the cards that it holds
    "true_lack",  # the most that it suggests of a colour that the mover does lack
    "misleads",  # the move does not follow the colour in force, though it could
    "left_behind",  # cards of the colour that the move ends
    "moves_again",
    "points",
    "cards_ahead",  # of the target
    "cards_behind",
    "target_has_two",
    ("counts", COUNTS),
)
HISTORY_WIDTH = HISTORY.itemsize // 4
_TEMPO = int((ATTACKING[1] | SKIPPING[1] | REVERSING[1]) & ~WILDS)


@inline
def copies_of(seat: Seat, cards: int, played: int) -> int:
    """How many cards of the set the seat holds after playing the card `played`, or NONE."""
    cards &= seat.held
    count = -(cards >> played & 1) if played != NONE else 0
    while cards:
        count += seat.counts[lowest_bit(cards)]
        cards = without_lowest(cards)
    return count


@inline
def _halved(count: int) -> Any:
    return float32(min(count, 6)) * float32(0.5)


@inline
def _held_after(seat: Seat, played: int) -> int:
    return seat.held if played == NONE else seat.held ^ (seat.counts[played] == 1) << played


@subroutine
def count_hand(counts: Any, seat: Seat, played: int, suit: int, fitting: int) -> None:
    """Fill a `COUNTS`. `fitting` has the cards that could start a chain."""
    held, size = _held_after(seat, played), seat.size - (played != NONE)
    tempo, wilds = copies_of(seat, _TEMPO, played), copies_of(seat, WILDS, played)
    plain = size - tempo - wilds
    counts.in_suit = _halved(copies_of(seat, cards_of_suit(suit), played))
    counts.wilds, counts.tempo_cards = _halved(wilds), _halved(tempo)
    counts.wild_draw_fours = _halved(copies_of(seat, 1 << WILD_DRAW_FOUR, played))
    counts.no_plain_card, counts.one_plain_card = plain == 0, plain == 1
    counts.two_plain_cards, counts.inverse_plain_cards = plain == 2, share(1, plain + 1)
    chain = held & _TEMPO & fitting
    if chain:
        for _ in range(2):
            chain |= held & _TEMPO & followed_by(chain)
    length = copies_of(seat, chain, played)
    rest = held & ~chain & ~(1 << WILD_DRAW_FOUR)
    counts.chain = _halved(length)
    counts.chain_goes_out = (
        (fitting != 0)
        & (copies_of(seat, rest, played) <= 1)
        & (rest & ~(fitting | followed_by(chain) | WILDS) == 0 or held >> WILD_DRAW_FOUR != 0)
    )
    counts.supported_tempo_cards = _halved(count_bits(held & _TEMPO & suits_among(held & ~_TEMPO)))
    links = held & ranks_among(held & cards_of_suit(suit)) * ONE_RANK & ~cards_of_suit(suit)
    counts.linked_suits = float32(count_bits(suits_among(links))) * float32(1 / 26)


@inline
def _describe_suits(
    out: Any, predictions: Any, network: Any, state: State, situation: Any, played: int
) -> None:
    """The mover's remaining colours, against the previous seat's and against its own record."""
    own, previous = seat_of(state, state.current_player), situation.players - 1
    held, size = _held_after(own, played), max(own.size - (played != NONE), 1)
    for suit in range(4):
        count = float32(copies_of(own, cards_of_suit(suit), played))
        shown = min(share(own.lacks_suit[suit], own.size), float32(1))
        out.false_lack += shown * share(count, size)
        out.true_lack = max(out.true_lack, shown * float32(count == 0))
        if count or held & WILDS:
            lacks, part = predict(predictions, network, state, situation, previous, suit)
            out.cover += part * float32(count > 0)
            out.best_lack = max(out.best_lack, lacks * float32(count > 0))
            out.mean_lack += lacks * share(count, size)
            out.wild_lack = max(out.wild_lack, lacks * float32(held & WILDS != 0))
    per_card = share(1, hand_size_at(situation, previous))
    out.cover_per_own_card = share(out.cover, size)
    out.best_lack_per_card = out.best_lack * per_card
    out.wild_lack_per_card = out.wild_lack * per_card


@subroutine
def describe_history(
    out: Any, predictions: Any, network: Any, state: State, situation: Any, action: int
) -> None:
    """Fill a `HISTORY` for the position that the action leaves."""
    clear(out)
    own, players = seat_of(state, state.current_player), situation.players
    played, suit = int64(CARD_OF_ACTION[action]), int64(SUIT_OF_ACTION[action])
    plays = played != NONE
    top_card, suit = (played, suit) if plays else (situation.top_card, situation.suit)
    played = NONE if situation.naming_colour else played
    effect, held = effect_of(True, top_card), _held_after(own, played)
    reverses = effect.reverses & plays
    misses_turn = (skips_next(effect, True, players) | (effect.attack > 0)) & plays
    again = misses_turn & (players == 2)
    target = place_after(situation, int64(0), reverses)
    target = place_after(situation, target, reverses) if misses_turn and not again else target
    size = hand_size_at(situation, target)
    per_card = share(1, size)

    out.lacks_suit, out.suit_share = predict(predictions, network, state, situation, target, suit)
    out.suit_share_per_card = out.suit_share * per_card
    out.lacks_wild = predict(predictions, network, state, situation, target, int64(WILD_GROUP))[0]
    out.wild_per_card = (float32(1) - out.lacks_wild) * per_card
    out.lacks_rank = 1
    if top_card < WILD:
        rank = int64(RANK_OF_CARD[top_card])
        group = FIRST_RANK + rank
        out.lacks_rank = predict(predictions, network, state, situation, target, group)[0]
        for other in range(4):
            if other != suit and not held & cards_of_suit(other):
                unseen = situation.unseen[13 * other + rank]
                part = predict(predictions, network, state, situation, target, other)[1]
                out.escapes += unseen * float32(0.25)
                out.likely_escapes += unseen * part
    fitting = cards_of_suit(suit) | cards_like(top_card)
    out.blocked = out.lacks_suit * out.lacks_rank
    out.stuck = out.blocked * out.lacks_wild
    out.blocked_per_card, out.stuck_per_card = out.blocked * per_card, out.stuck * per_card
    out.stuck_with_one_card = out.stuck * float32(size == 1)
    out.stuck_and_followed = out.stuck * float32(held & fitting != 0)
    out.stuck_at_once = out.stuck * float32(not again)
    present = situation.suit
    out.lacks_present_suit = predict(predictions, network, state, situation, target, present)[0]

    second = place_after(situation, target, reverses)
    if second != 0 and (second <= 2 or second == players - 1):
        per_second_card = share(1, hand_size_at(situation, second))
        no_wild = predict(predictions, network, state, situation, second, int64(WILD_GROUP))[0]
        out.second_lacks_suit = predict(predictions, network, state, situation, second, suit)[0]
        out.second_lacks_suit_per_card = out.second_lacks_suit * per_second_card
        out.second_wild_per_card = (float32(1) - no_wild) * per_second_card
    _describe_suits(out, predictions, network, state, situation, played)

    out.shown_lack = min(share(own.lacks_suit[suit], own.size), float32(1))
    follows = plays & (top_card < WILD) & (suit == present)
    out.misleads = (not follows) & (held & cards_of_suit(present) != 0)
    out.left_behind = _halved(copies_of(own, cards_of_suit(present), played) * (suit != present))
    out.moves_again = again
    out.points = float32(UNO_POINTS[top_card] * plays) * float32(1 / 50)
    lead = size - (own.size - (played != NONE))
    out.cards_ahead = float32(min(max(lead, 0), 8)) * float32(0.25)
    out.cards_behind = float32(min(max(-lead, 0), 8)) * float32(0.25)
    out.target_has_two = size == 2
    count_hand(out.counts, own, played, suit, fitting if again else 0)
