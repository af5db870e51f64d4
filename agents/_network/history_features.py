"""The further inputs of a UNO network that reads recent moves. None is negative.

They hold the predictions of `belief`, what the mover's own play has given away, and what its hand
can do next. They need the game's public record, which the vector observation lacks.
Saved weights depend on every value here: a change needs a new version of their format.
"""

from typing import Any

from numba import float32, int64

from onecard_env._kernel.machine.bits import count_bits
from onecard_env._kernel.machine.compiler import inline, subroutine
from onecard_env._kernel.machine.memory import clear
from onecard_env._kernel.rules.card_sets import (
    CARD_OF_ACTION,
    RANK_OF_CARD,
    SUIT_OF_ACTION,
    UNO_POINTS,
    WILDS,
    cards_like,
    cards_of_suit,
    suits_among,
)
from onecard_env._kernel.rules.effects import ATTACKING, effect_of, skips_next
from onecard_env._kernel.rules.state import NONE, Seat, State, seat_of
from onecard_env.cards import CHALLENGE, WILD

from .belief import GOES_OUT, LACKS, SHARE, STUCK, predict
from .card_features import describe_cards
from .hand_features import floats, followed_by, share
from .move_features import hand_size_at, lack_probability, place_after
from .runs import (
    COUNTS,
    TEMPO,
    chain_from,
    copies_of,
    count_hand,
    halved,
    held_after,
    winning_starts,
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
    "second_threat",  # a threat is the probability that a seat can go out on the colour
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
    # The end of the mover's turn, in the best colour that its further moves can reach.
    "final_threat",
    "final_threat_when_ahead",  # divided by the mover's hand size
    "final_stuck",
    "final_stuck_per_card",
    "final_stuck_per_own_card",
    "may_attack_next",
    # The mover's next turn, as if only the target moved before it.
    "wins_now",  # it moves again, and can go out
    "goes_out_on_own_card",
    "goes_out_next",  # this and the next two are probabilities
    "follows_next",  # without a wild
    "attacks_next",
    "goes_out_first",  # and the target does not
    "winning_suits",  # colours in which it could go out
    "draws_next_per_own_card",
    "attacks_next_per_card",
    "lowest_threat",  # of the previous seat, in any colour that the mover could play
    ("counts", COUNTS),
)
HISTORY_WIDTH = HISTORY.itemsize // 4
_ATTACKS = int(ATTACKING[1])
_MISS = 0.7  # about the probability that a new card is neither of a given colour nor a wild


@inline
def _describe_suits(out: Any, previous: Any, own: Seat, played: int, per_card: Any) -> None:
    """The mover's remaining colours, against the previous seat's and against its own record."""
    has_wild = held_after(own, played) & WILDS != 0
    size = max(own.size - (played != NONE), 1)
    out.lowest_threat = 1
    for suit in range(4):
        count = float32(copies_of(own, cards_of_suit(suit), played))
        shown = min(share(own.lacks_suit[suit], own.size), float32(1))
        lacks = previous[suit, LACKS]
        out.false_lack += shown * share(count, size)
        out.true_lack = max(out.true_lack, shown * float32(count == 0))
        out.cover += previous[suit, SHARE] * float32(count > 0)
        out.best_lack = max(out.best_lack, lacks * float32(count > 0))
        out.mean_lack += lacks * share(count, size)
        out.wild_lack = max(out.wild_lack, lacks * float32(has_wild))
        threat = previous[suit, GOES_OUT] if (count > 0) | has_wild else float32(1)
        out.lowest_threat = min(out.lowest_threat, threat)
    out.cover_per_own_card = share(out.cover, size)
    out.best_lack_per_card = out.best_lack * per_card
    out.wild_lack_per_card = out.wild_lack * per_card


@inline
def _describe_end_of_turn(
    out: Any, target: Any, held: int, suit: int, fitting: int, drawn: int
) -> None:
    """`fitting` is empty unless the mover moves again. The target has just `drawn` some cards."""
    reached = held & (fitting | followed_by(chain_from(held, fitting)))
    endings = reached & ~TEMPO & ~WILDS
    endings = endings if endings else -1 if reached & WILDS else cards_of_suit(suit)
    threat = float32(1)
    stuck = float32(0)
    for each in range(4):
        if endings & cards_of_suit(each):
            threat = min(threat, target[each, GOES_OUT])
            stuck = max(stuck, target[each, STUCK])
    for _ in range(drawn):
        threat = float32(0)
        stuck = stuck * float32(_MISS)
    out.final_threat = threat
    out.final_stuck = stuck
    out.may_attack_next = reached & _ATTACKS != 0


@inline
def _chance_of_fit(out: Any, target: Any, cards: int, suit: int, fitting: int) -> Any:
    """The probability that one of the cards fits, after the target's reply."""
    if out.moves_again or cards == 0 or cards & WILDS:
        return float32(cards & fitting != 0)
    fits = others = float32(0)
    for each in range(4):
        part = target[each, SHARE] * float32(each != suit)
        fits = fits + part * float32(cards & cards_of_suit(each) != 0)
        others = others + part
    return (
        out.stuck * float32(cards & fitting != 0)
        + (float32(1) - out.lacks_suit) * float32(cards & cards_of_suit(suit) != 0)
        + max(out.lacks_suit - out.stuck, float32(0)) * share(fits, others)
    )


@inline
def _describe_next_turn(
    out: Any, target: Any, held: int, starts: int, suit: int, fitting: int
) -> None:
    out.goes_out_on_own_card = starts & fitting != 0
    out.wins_now = out.goes_out_on_own_card * out.moves_again
    out.goes_out_next = _chance_of_fit(out, target, starts, suit, fitting)
    out.follows_next = _chance_of_fit(out, target, held & ~WILDS, suit, fitting)
    out.attacks_next = _chance_of_fit(out, target, held & _ATTACKS, suit, fitting)
    out.goes_out_first = max(out.goes_out_next * (float32(1) - out.final_threat), out.wins_now)
    out.winning_suits = 1 if starts & WILDS else share(count_bits(suits_among(starts)), 52)


@subroutine
def describe_history(
    inputs: Any, predictions: Any, network: Any, state: State, situation: Any, action: int
) -> None:
    """Fill the inputs' `history`, and their `cards` if the network reads those."""
    out = inputs.history
    clear(out)
    own = seat_of(state, state.current_player)
    players = situation.players
    played = int64(CARD_OF_ACTION[action])
    suit = int64(SUIT_OF_ACTION[action])
    plays = played != NONE
    top_card, suit = (played, suit) if plays else (situation.top_card, situation.suit)
    played = NONE if situation.naming_colour else played
    effect = effect_of(True, top_card)
    held = held_after(own, played)
    reverses = effect.reverses & plays
    misses_turn = (skips_next(effect, True, players) | (effect.attack > 0)) & plays
    again = misses_turn & (players == 2)
    place = place_after(situation, int64(0), reverses)
    place = place_after(situation, place, reverses) if misses_turn and not again else place
    size = hand_size_at(situation, place)
    own_size = own.size - (played != NONE)
    per_card = share(1, size)
    per_own_card = share(1, max(own_size, 1))
    target = predict(predictions, network, state, situation, place).of

    out.lacks_suit = target[suit, LACKS]
    out.suit_share = target[suit, SHARE]
    out.suit_share_per_card = out.suit_share * per_card
    out.lacks_wild = min(share(target[suit, STUCK], out.lacks_suit), float32(1))
    out.wild_per_card = (float32(1) - out.lacks_wild) * per_card
    out.lacks_rank = 1
    if top_card < WILD:
        out.lacks_rank = lack_probability(
            situation, place, cards_like(top_card) & ~cards_of_suit(suit)
        )
        for other in range(4):
            if other != suit and not held & cards_of_suit(other):
                unseen = situation.unseen[13 * other + RANK_OF_CARD[top_card]]
                out.escapes += unseen * float32(0.25)
                out.likely_escapes += unseen * target[other, SHARE]
    fitting = cards_of_suit(suit) | cards_like(top_card) | WILDS
    out.blocked = out.lacks_suit * out.lacks_rank
    out.stuck = target[suit, STUCK] * out.lacks_rank
    out.blocked_per_card = out.blocked * per_card
    out.stuck_per_card = out.stuck * per_card
    out.stuck_with_one_card = out.stuck * float32(size == 1)
    out.stuck_and_followed = out.stuck * float32(held & fitting & ~WILDS != 0)
    out.stuck_at_once = out.stuck * float32(not again)
    present = situation.suit
    out.lacks_present_suit = target[present, LACKS]

    second = place_after(situation, place, reverses)
    if second != 0 and (second <= 2 or second == players - 1):
        answers = predict(predictions, network, state, situation, second).of
        out.second_lacks_suit = answers[suit, LACKS]
        out.second_threat = answers[suit, GOES_OUT]
        out.second_lacks_suit_per_card = share(
            answers[suit, LACKS], hand_size_at(situation, second)
        )
    previous = predict(predictions, network, state, situation, players - 1).of
    _describe_suits(out, previous, own, played, share(1, hand_size_at(situation, players - 1)))

    out.shown_lack = min(share(own.lacks_suit[suit], own.size), float32(1))
    follows = plays & (top_card < WILD) & (suit == present)
    out.misleads = (not follows) & (held & cards_of_suit(present) != 0)
    out.left_behind = halved(copies_of(own, cards_of_suit(present), played) * (suit != present))
    out.moves_again = again
    out.points = float32(UNO_POINTS[top_card] * plays) * float32(1 / 50)
    out.cards_ahead = float32(min(max(size - own_size, 0), 8)) * float32(0.25)
    out.cards_behind = float32(min(max(own_size - size, 0), 8)) * float32(0.25)
    out.target_has_two = size == 2

    _describe_end_of_turn(out, target, held, suit, fitting * again, effect.attack * again)
    _describe_next_turn(out, target, held, winning_starts(own, played, players), suit, fitting)
    out.final_threat_when_ahead = out.final_threat * per_own_card
    out.final_stuck_per_card = out.final_stuck * per_card
    out.final_stuck_per_own_card = out.final_stuck * per_own_card
    out.draws_next_per_own_card = max(float32(1) - out.follows_next, float32(0)) * per_own_card
    out.draws_next_per_own_card *= float32(held & WILDS == 0)
    out.attacks_next_per_card = out.attacks_next * per_card
    count_hand(out.counts, own, played, suit, fitting * again & ~WILDS)
    if network.reads_cards:
        describe_cards(inputs.cards, situation, place, top_card, suit, held, own_size)
        inputs.cards.accused_has_colour = (
            float32(1) - previous[situation.suit_before, LACKS] if action == CHALLENGE else 0
        )
