"""What to ask a person on turn, and what the answer means."""

import contextlib

from .._players.spec import AgentSpec
from .._words.wording import counted, is_naming_colour, move_words
from ..agent import make_agent
from ..cards import (
    CHALLENGE,
    DRAW,
    KEEP,
    RANKS,
    WILD,
    WILD_DRAW_FOUR,
    action_card,
    action_id,
    card_actions,
    card_id,
    card_name,
    colour_id,
    rank_of,
)
from ..rules import OneCardRules
from ..view import View
from .narration import cards_words

_EXAMPLES = {
    "onecard": "Type a card (spade 2, 2 of spades, 2s), NaN draw, hint or quit.",
    "uno": "Type a card (red 5, blue skip, g+2, wild red, +4 blue), draw, keep, hint or quit.",
}
_NAME_A_COLOUR = "The first card is a wild, so first type a colour: red, yellow, green or blue."
_ABSENT_COLOUR = "A wild may name only a colour that the pack has."


def legal_action(answer: str, view: View) -> int:
    """The action that `answer` names. A ValueError says why it is none, or is not legal."""
    kind = view.rules.game
    if is_naming_colour(view):
        return _in_pack(_opening_colour(answer), view)
    if view.colour_before and "".join(answer.lower().split()) in ("draw4", "drawfour"):
        return DRAW  # as the prompt puts it, and not the card of that name
    # A card that cannot be played is refused as such, even a wild that still lacks its colour.
    unplayable = None
    with contextlib.suppress(ValueError):
        actions = card_actions(card_id(answer, kind))
        unplayable = actions[0] if set(actions).isdisjoint(view.legal_actions()) else None
    try:
        action = action_id(answer, kind) if unplayable is None else unplayable
    except ValueError as error:
        raise ValueError(f"Not understood: {error}") from None
    if action not in view.legal_actions():
        raise ValueError(_reason(action, view))
    return action


def _in_pack(action: int, view: View) -> int:
    if action not in view.legal_actions():
        raise ValueError(_ABSENT_COLOUR)
    return action


def _opening_colour(answer: str) -> int:
    with contextlib.suppress(ValueError):
        return card_actions(WILD)[colour_id(answer)]
    with contextlib.suppress(ValueError):
        if action_card(action := action_id(answer, "uno")) == WILD:
            return action
    raise ValueError(_NAME_A_COLOUR)


def help_words(view: View) -> str:
    if view.colour_before is not None:
        return (
            "Type draw to take the 4 cards, or challenge to see the hand that played it. "
            f"If that hand has a {view.colour_before} card, its owner draws the 4 and you play on. "
            "If not, you draw 6."
        )
    return _NAME_A_COLOUR if is_naming_colour(view) else _EXAMPLES[view.rules.game]


def request(view: View) -> str:
    if is_naming_colour(view):
        return "name the colour"
    if view.colour_before is not None:
        return "draw 4 or challenge"
    if view.drawn_card is not None:
        return f"play -{card_name(view.drawn_card, 'uno')} or keep it"
    if view.legal_actions() == [DRAW]:
        draw = "draw" if view.rules.game == "uno" else "NaN draw"
        return f"your move (nothing fits: {draw})"
    return "your move"


def hint(view: View) -> tuple[int, str]:
    """What `best` would play, as an action and in words. A ValueError says why there is no hint."""
    try:
        action = make_agent("bundled:best", seed=0).act(view)
    except (OSError, ValueError) as error:
        raise ValueError(f"No hint is available: {error}") from None
    adviser = AgentSpec.parse("bundled:best").fixed_name(view.rules)
    plays_a_card = action_card(action) is not None and not is_naming_colour(view)
    dash = "-" if plays_a_card else ""
    return action, f"Hint: {dash}{move_words(view, action)}\n(from {adviser})"


def _reason(action: int, view: View) -> str:
    """Why the engine refuses an action."""
    kind = view.rules.game
    card = action_card(action)
    playable = sorted({each for each in map(action_card, view.legal_actions()) if each is not None})
    choices = cards_words(playable, kind)
    if card in playable:
        return _ABSENT_COLOUR
    if view.drawn_card is not None:
        return f"After drawing you may only play {choices}, or type keep."
    if view.colour_before is not None:
        return "No card answers a wild draw four here: type draw or challenge."
    if action == CHALLENGE:
        if getattr(view.rules, "challenge", False):
            return "There is no wild draw four to challenge."
        return "This game has no challenges: they come with --official or --challenge."
    if action == KEEP:
        return "There is no card to keep: that choice comes after you draw a playable card."
    if card is None:
        why = "There is nothing left to draw" if view.rules.free_draw else "You may not draw"
        return f"{why} while you hold a playable card: {choices}."
    named = cards_words([card], kind)
    top = cards_words([view.top_card], kind)
    if card not in view.hand:
        why = f"You do not hold {named}"
    elif view.pending_draw:
        why = f"{named} does not answer the attack of {counted(view.pending_draw)} on {top}"
        why += _what_an_answer_lacks(card, view)
    elif card == WILD_DRAW_FOUR:
        why = f"{named} cannot be played while you hold a {view.colour} card"
    elif kind == "uno":
        why = f"{named} is not {view.colour} and does not match {top}"
    else:
        why = f"{named} has neither the suit nor the rank of {top}"
    return f"{why}. " + (f"You can play {choices}." if playable else "You must draw.")


def _what_an_answer_lacks(card: int, view: View) -> str:
    """For a card of One Card that has the rank of an answer, and is refused all the same."""
    if not isinstance(view.rules, OneCardRules):
        return ""
    rank = RANKS[rank_of(card) or 0]
    attacks = ("2", "3") if view.rules.mixed_stacking else (str(view.attack_rank),)
    if rank in attacks:
        return f": a {rank} must also have the top card's suit or rank"
    if rank in ("7", "Jack", "Queen"):
        return f": a {rank} must have the top card's suit"
    return ""
