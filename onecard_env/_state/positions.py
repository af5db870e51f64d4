"""Checking a described position and writing it into a row, and describing a row again."""

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from .._kernel.rules.card_sets import DRAW_TWO, JACK, QUEEN, RANK_OF_CARD
from .._kernel.rules.effects import EFFECTS
from .._kernel.rules.state import LANES, MAX_PACK, NONE, side_between
from .._support.validation import as_integer, whole_number
from ..cards import COLOURS, WILD, WILD_DRAW_FOUR, card_id, card_name, colour_id, suit_of
from ..rules import OneCardRules, Rules, UnoRules
from .facts import cards_in

Cards = Iterable[str | int]
_MAX_SCORE = 10**12


def as_list(name: str, values: Any) -> list[Any]:
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise TypeError(f"{name} must be a list, not {values!r}")
    listed = list(itertools.islice(values, MAX_PACK + 1))
    if len(listed) > MAX_PACK:
        raise ValueError(f"{name} has more entries than the largest pack has cards, {MAX_PACK:,}")
    return listed


def card_ids(name: str, cards: Cards | None, rules: Rules) -> list[int]:
    return [] if cards is None else [card_id(card, rules.game) for card in as_list(name, cards)]


def one_per_seat(name: str, values: Any, rules: Rules) -> list[Any]:
    listed = as_list(name, values)
    if len(listed) != rules.players:
        raise ValueError(f"{name} has {len(listed)} entries, for {rules.players} players")
    return listed


def place_cards(
    state: Any,
    rules: Rules,
    hands: Iterable[Cards],
    top: str | int,
    stock: Cards | None,
    discard: Cards | None,
) -> None:
    held = [card_ids("a hand", hand, rules) for hand in one_per_seat("hands", hands, rules)]
    top_card = card_id(top, rules.game)
    ordered = card_ids("stock", stock, rules)
    discarded = card_ids("discard", discard, rules)
    used = Counter(card for cards in [*held, [top_card], ordered, discarded] for card in cards)
    rest = state["copies"].astype(int)
    for card, count in used.items():
        if count > rest[card]:
            name = card_name(card, rules.game)
            raise ValueError(f"{name} is used {count} times, but the pack has {rest[card]}")
        rest[card] -= count

    for index, (seat, hand) in enumerate(zip(state["seats"], held, strict=True)):
        if not hand:
            raise ValueError(f"seat {index} has no cards, so the round would be over")
        seat["counts"] = np.bincount(hand, minlength=len(rest))
        seat["held"] = sum(1 << card for card in set(hand))
        seat["size"] = len(hand)
        seat["cut_card"] = NONE
    pile = cards_in(rest) + ordered[::-1]
    state["stock"][: len(pile)] = pile
    state["stock_size"] = len(pile)
    state["stock_ordered"] = len(ordered)
    state["discard_size"] = len(discarded)
    state["hidden"] = state["copies"] - np.bincount([top_card, *discarded], minlength=len(rest))
    state["top_card"] = state["first_top_card"] = top_card


def _colour_in_pack(state: Any, colour: str) -> int:
    if state["absent_colours"] >> (suit := colour_id(colour)) & 1:
        raise ValueError(f"the pack has no {COLOURS[suit]} card, so no wild can name that colour")
    return suit


def set_colour(state: Any, rules: Rules, colour: str | None) -> None:
    top_card = int(state["top_card"])
    if colour is None:
        may_be_opening = state["opening_effects"] and not (state["turns"] or state["deciding"])
        state["naming_colour"] = top_card == WILD and may_be_opening
        if top_card >= WILD and not state["naming_colour"]:
            raise ValueError("the top card is a wild, so give the colour in force")
        state["suit"] = suit_of(top_card) or 0
        return
    if rules.game != "uno":
        raise ValueError("colour belongs to UNO; in One Card the top card's suit is in force")
    state["suit"] = suit = _colour_in_pack(state, colour)
    if suit_of(top_card) not in (None, suit):
        raise ValueError(f"{COLOURS[suit]} cannot be in force on {card_name(top_card, 'uno')}")


def set_challenges(
    state: Any, rules: Rules, colour_before: str | None, shown_hands: Mapping[int, Cards] | None
) -> None:
    is_open = state["challenge"] and state["pending_draw"] and state["top_card"] == WILD_DRAW_FOUR
    if is_open and colour_before is None:
        raise ValueError("the wild draw four can be challenged, so give colour_before")
    if colour_before is not None:
        if not is_open:
            raise ValueError("colour_before applies only to a wild draw four open to a challenge")
        state["suit_before"] = _colour_in_pack(state, colour_before)
    if shown_hands is not None and not isinstance(shown_hands, Mapping):
        raise TypeError(f"shown_hands must be a dict of cards by seat, not {shown_hands!r}")
    viewer = int(state["current_player"])
    for seat, cards in (shown_hands or {}).items():
        holder = whole_number("a seat in shown_hands", seat, 0, rules.players - 1)
        side = side_between(rules.players, holder, viewer)
        if side == NONE or not state["challenge"]:
            raise ValueError(f"no challenge by seat {viewer} can have shown seat {holder}'s hand")
        counts = np.bincount(card_ids("a shown hand", cards, rules), minlength=LANES)
        if (counts > state["seats"]["counts"][holder]).any():
            raise ValueError(f"seat {holder} does not hold all the cards in shown_hands")
        state["shown"]["counts"][holder, side] = counts
        state["was_challenged"] = True


def set_attack(state: Any, rules: Rules, pending_draw: int, attack_rank: int | None) -> None:
    pending = whole_number("pending_draw", pending_draw, 0)
    top_card = int(state["top_card"])
    top_name = card_name(top_card, rules.game)
    top_attack = int(EFFECTS[int(rules.game == "uno"), top_card]["attack"])
    state["attack_rank"] = NONE
    if attack_rank is not None and (rules.game == "uno" or not pending):
        raise ValueError("attack_rank applies only to a pending attack in One Card")
    if not pending:
        return
    passes_on = rules.game == "onecard" and RANK_OF_CARD[top_card] in (JACK, QUEEN)
    if not (top_attack or passes_on):
        raise ValueError(f"no attack can be pending on {top_name}")

    if isinstance(rules, UnoRules):
        possible = _uno_attacks(rules, top_attack)
        state["attack_rank"] = RANK_OF_CARD[top_card]
    else:
        if attack_rank is None and passes_on:
            raise ValueError(f"{top_name} only passes an attack on, so give attack_rank: 2 or 3")
        rank = whole_number("attack_rank", top_attack if attack_rank is None else attack_rank, 2, 3)
        if top_attack not in (0, rank):
            raise ValueError(f"an attack on {top_name} cannot have attack_rank={rank}")
        possible = _one_card_attacks(rules, rank)
        state["attack_rank"] = rank - 2
    if pending not in possible:
        some = ", ".join(map(str, sorted(possible)[:4])) + (", ..." if len(possible) > 4 else "")
        raise ValueError(f"these rules cannot make {pending} pending on {top_name}, only {some}")
    state["pending_draw"] = pending


def _uno_attacks(rules: UnoRules, last_attack: int) -> set[int]:
    """Every total of a run of attack cards that ends with one worth `last_attack`."""
    if not rules.stacking:
        return {last_attack}
    copies = {2: sum(rules.pack[DRAW_TWO::13]), 4: rules.pack[WILD_DRAW_FOUR]}
    other_attack = 6 - last_attack
    others = range(copies[other_attack] + 1 if rules.cross_stacking else 1)
    counts = range(1, copies[last_attack] + 1)
    return {last_attack * a + other_attack * b for a in counts for b in others}


def _one_card_attacks(rules: OneCardRules, last_rank: int) -> set[int]:
    """Every total of a run of attack cards that ends with `last_rank`."""
    copies, other_copies = (sum(rules.pack[rank - 2 :: 13]) for rank in (last_rank, 5 - last_rank))
    others = range(other_copies + 1 if rules.mixed_stacking else 1)
    return {last_rank * a + (5 - last_rank) * b for a in range(1, copies + 1) for b in others}


def set_progress(
    state: Any, rules: Rules, round: int, scores: Iterable[int] | None, turns: int
) -> None:
    target = rules.target_score if isinstance(rules, UnoRules) else None
    state["round"] = whole_number("round", round, 1, 10**9 if target else rules.rounds)
    state["turns"] = whole_number("turns", turns, 0, rules.turn_limit - 1)
    if scores is not None:
        low, high = (0, (target or _MAX_SCORE) - 1) if rules.game == "uno" else (-_MAX_SCORE, 0)
        totals = one_per_seat("scores", scores, rules)
        state["seats"]["score"] = [whole_number("a score", total, low, high) for total in totals]


def set_turn(
    state: Any,
    rules: Rules,
    current_player: int,
    direction: int,
    starter: int | None,
    drawn_card: str | int | None,
) -> None:
    last = rules.players - 1
    state["current_player"] = seat = whole_number("current_player", current_player, 0, last)
    state["starter"] = seat if starter is None else whole_number("starter", starter, 0, last)
    if as_integer(direction) not in (1, -1):
        raise ValueError(f"direction must be 1 or -1, not {direction!r}")
    state["direction"] = direction
    state["drawn_card"] = NONE
    if drawn_card is not None:
        if rules.game != "uno" or state["pending_draw"]:
            raise ValueError("drawn_card applies only to UNO, with no attack pending")
        if state["draw_ends_turn"]:
            raise ValueError("with draw_ends_turn, nobody decides on a drawn_card")
        card = card_id(drawn_card, "uno")
        if not state["seats"][seat]["counts"][card]:
            raise ValueError(f"drawn_card must be in seat {seat}'s hand")
        state["drawn_card"] = card
        state["deciding"] = True


def ordered_stock(state: Any) -> list[int]:
    """The cards that will be drawn first, in order, where a position has fixed them."""
    size = int(state["stock_size"])
    cards: list[int] = state["stock"][size - int(state["stock_ordered"]) : size][::-1].tolist()
    return cards
