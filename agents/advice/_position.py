"""A view from what a player in a real game can tell."""

import contextlib
import itertools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from onecard_env._state.positions import Cards, as_list, card_ids
from onecard_env._state.settings import checked_rules, settings_of
from onecard_env._support.validation import whole_number
from onecard_env.cards import (
    COLOURS,
    WILD,
    action_card,
    action_id,
    action_suit,
    card_id,
    card_name,
    colour_id,
)
from onecard_env.game import Game
from onecard_env.rules import Rules, make_rules
from onecard_env.view import View

_WILD_DRAW_FOUR_CARDS = 4


def describe_view(
    hand: Cards,
    top: str | int,
    others: Iterable[int],
    *,
    rules: Rules | None = None,
    seen: Cards = (),
    pending_draw: int = 0,
    attack_rank: int | None = None,
    colour: str | None = None,
    drawn_card: str | int | None = None,
    round: int = 1,
    scores: Sequence[int] | None = None,
    colour_before: str | None = None,
    shown_hands: Mapping[int, Cards] | None = None,
) -> View:
    """The view of the player on turn, as seat 0. An impossible position is a ValueError.

    `others` are the other hands' sizes in the order of play, and `seen` the cards beneath the top
    one. A wild on top may carry its colour, as in "wild red". `rules` defaults to the game that
    the top card's name belongs to, for that many players. The rest is as in `Game.from_position`,
    and `colour_before` implies a pending draw of four.
    """
    sizes = [whole_number("another hand's size", size, 1) for size in as_list("others", others)]
    if rules is None:
        rules = rules_for_position(type(make_rules(game_of(top))), {"players": len(sizes) + 1}, 1)
    if len(sizes) != checked_rules(rules).players - 1:
        raise ValueError(f"{len(sizes)} other hands do not fit a table of {rules.players} players")
    top_card, colour = _top_and_colour(top, colour, rules)
    held = card_ids("hand", hand, rules)
    discard = [_played(card, rules)[0] for card in as_list("seen", () if seen is None else seen)]
    if not held:
        raise ValueError("the hand has no cards, so the round would be over")
    if top_card == WILD and colour is None and discard:  # so it is not the round's first card
        raise ValueError("the top card is a wild, so give the colour in force")
    shown = _shown_cards(shown_hands, sizes, rules)
    known = [held, *(shown.get(seat, []) for seat in range(1, rules.players))]
    return Game.from_position(
        rules,
        hands=_filled_hands(known, [len(held), *sizes], [top_card, *discard], rules),
        top=top_card,
        discard=discard,
        pending_draw=pending_draw or (0 if colour_before is None else _WILD_DRAW_FOUR_CARDS),
        attack_rank=attack_rank,
        colour=colour,
        drawn_card=drawn_card,
        round=round,
        scores=scores,
        seed=0,
        colour_before=colour_before,
        shown_hands=shown,
    ).view(0)


def game_of(*cards: str | int) -> str:
    """The game of the first card that either game knows. An id counts as One Card's."""
    for card, game in itertools.product(cards, ("onecard", "uno")):
        with contextlib.suppress(ValueError):
            _played(card, make_rules(game))
            return game
    return "onecard"


def rules_for_position(rules_class: type[Rules], settings: dict[str, Any], round: int) -> Rules:
    """If no round is left to deal, the pack need not be large enough for the default deal."""
    is_last_round = settings.get("rounds", 1) <= round and "target_score" not in settings
    if is_last_round and "initial_cards" not in settings:
        usual = next(each for each in settings_of(rules_class) if each.name == "initial_cards")
        for cards in range(usual.default, 1, -1):
            with contextlib.suppress(ValueError):
                return rules_class(**settings, initial_cards=cards)
        return rules_class(**settings, initial_cards=1)
    return rules_class(**settings)


def _played(card: str | int, rules: Rules) -> tuple[int, str | None]:
    """A card on the pile, and for a name like "wild red" the colour that was named with it."""
    if isinstance(card, str) and rules.game == "uno":
        with contextlib.suppress(ValueError):
            action = action_id(card, "uno")
            if (wild := action_card(action) or 0) >= WILD:
                return wild, COLOURS[action_suit(action) or 0]
    return card_id(card, rules.game), None


def _top_and_colour(top: str | int, colour: str | None, rules: Rules) -> tuple[int, str | None]:
    card, named = _played(top, rules)
    if named and colour is not None and COLOURS[colour_id(colour)] != named:
        raise ValueError(f"the top card names {named}, but the colour is given as {colour!r}")
    return card, named or colour


def _shown_cards(
    shown_hands: Mapping[int, Cards] | None, sizes: list[int], rules: Rules
) -> dict[int, list[int]]:
    if not isinstance(shown_hands, Mapping | None):
        raise TypeError(f"shown_hands must be a dict of cards by seat, not {shown_hands!r}")
    shown = {}
    for given, cards in (shown_hands or {}).items():
        seat = whole_number("a seat in shown_hands", given, 1, len(sizes))
        shown[seat] = card_ids("a shown hand", cards, rules)
        if len(shown[seat]) > sizes[seat - 1]:
            raise ValueError(
                f"{len(shown[seat])} cards were shown from a hand of {sizes[seat - 1]}; "
                "leave out those played since"
            )
    if shown and not getattr(rules, "challenge", False):
        raise ValueError("a hand is shown only in a challenge, and these rules have none")
    return shown


def _filled_hands(
    known: list[list[int]], sizes: list[int], pile: list[int], rules: Rules
) -> list[list[int]]:
    """Each hand's known cards, made up to its size with any others: the view hides those."""
    unseen = Counter(dict(enumerate(rules.pack)))
    for card, count in Counter(card for cards in (*known, pile) for card in cards).items():
        if count > unseen[card]:
            raise ValueError(
                f"{card_name(card, rules.game)} is given {count} times, "
                f"but the pack has {unseen[card]}"
            )
        unseen[card] -= count
    missing = [size - len(cards) for cards, size in zip(known, sizes, strict=True)]
    if sum(missing) > unseen.total():
        raise ValueError(
            f"the others hold {sum(missing):,} unknown cards, "
            f"but only {unseen.total()} are unaccounted for"
        )
    filling = unseen.elements()
    return [
        [*cards, *(next(filling) for _ in range(count))]
        for cards, count in zip(known, missing, strict=True)
    ]
