"""A view from what a player at a real table can tell."""

from collections import Counter
from collections.abc import Iterable, Sequence

from onecard_env._engine.positions import Cards, as_list, card_ids
from onecard_env._support.validation import whole_number
from onecard_env.cards import card_id, card_name
from onecard_env.game import Game
from onecard_env.rules import OneCardRules, Rules
from onecard_env.view import View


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
) -> View:
    """The view of a player on turn, as seat 0. Impossible positions are a ValueError.

    `others` are the other hands' sizes in the order of play, and `seen` the cards beneath the top
    one. `rules` defaults to One Card at a table of that size. The rest is as in
    `Game.from_position`.
    """
    sizes = [whole_number("another hand's size", size, 1) for size in as_list("others", others)]
    rules = OneCardRules(players=len(sizes) + 1) if rules is None else rules
    if len(sizes) != rules.players - 1:
        raise ValueError(f"{len(sizes)} other hands do not fit a table of {rules.players} players")
    held, discard = card_ids("hand", hand, rules), card_ids("seen", seen, rules)
    if not held:
        raise ValueError("the hand has no cards, so the round would be over")
    unseen = Counter(dict(enumerate(rules.pack)))
    for card, count in Counter([*held, card_id(top, rules.game), *discard]).items():
        if count > unseen[card]:
            raise ValueError(
                f"{card_name(card, rules.game)} is given {count} times, "
                f"but the pack has {unseen[card]}"
            )
        unseen[card] -= count
    if sum(sizes) > unseen.total():
        raise ValueError(
            f"the others hold {sum(sizes):,} cards, but only {unseen.total()} are unaccounted for"
        )
    filling = unseen.elements()  # any cards will do: the view hides them
    hands = [held, *([next(filling) for _ in range(size)] for size in sizes)]
    game = Game.from_position(
        rules,
        hands=hands,
        top=top,
        discard=discard,
        pending_draw=pending_draw,
        attack_rank=attack_rank,
        colour=colour,
        drawn_card=drawn_card,
        round=round,
        scores=scores,
        seed=0,
    )
    return game.view(0)
