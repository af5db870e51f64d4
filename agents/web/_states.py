"""All that a seat's page is sent. Until the game ends, it comes from that seat's view alone."""

import hashlib
import json
from typing import Any

from onecard_env import CHALLENGE, DRAW, View, action_card, card_name, suit_of
from onecard_env._state.settings import settings_of
from onecard_env._table import prompt
from onecard_env._words import wording
from onecard_env.cards import COLOURS, WILD_DRAW_FOUR
from onecard_env.rules import Rules

from ..review._board import board_data, set_apart
from ..review._review import MAX_MOVES
from ._keys import Keys
from ._table import Table

REVIEW = "review "  # the purpose of a review link


def rules_data(rules: Rules) -> dict[str, Any]:
    return {
        "title": rules.title,
        "cards": [card_name(card, rules.game) for card in range(len(rules.pack))],
        "values": rules.to_dict(),
        "settings": [(one.name, one.default, one.meaning) for one in settings_of(type(rules))],
    }


def state_of(table: Table, seat: int, keys: Keys) -> dict[str, Any]:
    """It holds a digest of itself as `version`."""
    game = table.story.game_for(seat)
    view = game.view(seat)
    may_move = not (table.missing or table.agent_at(seat))
    actions = view.legal_actions() if may_move else []
    board = board_data(game if table.options.show_hands or game.is_over else view)
    if table.missing:  # or the host could leave a bad hand before the game counts
        board["hands"] = {}
    state = {
        "seat": seat,
        "names": table.shown_names,
        "board": board,
        "status": _status(table, view, is_on_turn=bool(actions)),
        **table.story.told_to(seat),
        "turn": table.story.moves_made[seat],
        "moves": [move_data(view, action) for action in actions],
        "advice": _challenge_words(view) if CHALLENGE in actions else "",
        "company": _company(table, seat),
        "isReplaced": bool(table.agent_at(seat)) and not game.is_over,
        "isWaiting": bool(table.missing),
        "isOver": game.is_over,
        "ending": _ending(table, seat, keys) if game.is_over else None,
        "hasFailed": table.has_failed,
    }
    return state | {"version": hashlib.sha256(json.dumps(state).encode()).hexdigest()[:16]}


def move_data(view: View, action: int) -> dict[str, Any]:
    name = wording.move_words(view, action)
    card = None if wording.is_naming_colour(view) else action_card(action)
    return {
        "name": name,
        "label": _draw_words(view) if action == DRAW else name.capitalize(),
        "card": card,
        "isBluff": card == WILD_DRAW_FOUR and _would_bluff(view),
    }


def _would_bluff(view: View) -> bool:
    if not getattr(view.rules, "challenge", False):
        return False
    return any(
        suit is not None and COLOURS[suit] == view.colour for suit in map(suit_of, view.hand)
    )


def _draw_words(view: View) -> str:
    if not view.pending_draw and getattr(view.rules, "draw_until_playable", False):
        return "Draw until a card fits"
    return f"Draw {wording.counted(view.pending_draw or 1)}"


def _challenge_words(view: View) -> str:
    return (
        f"A challenge wins if that hand had a {view.colour_before} card: its owner then draws "
        "the 4. If not, you draw 6."
    )


def _status(table: Table, view: View, is_on_turn: bool) -> str:
    names = set_apart(table.shown_names)
    if table.missing:
        return f"Waiting for {wording.counted(table.missing, 'more player')}"
    if is_on_turn:
        request = "nothing fits" if view.legal_actions() == [DRAW] else prompt.request(view)
        return f"{names[view.seat]}, {request}"
    return wording.status_words(view, names)


def _company(table: Table, seat: int) -> list[dict[str, Any]]:
    """The other seats that are for people."""
    return [
        {
            "seat": other,
            "place": table.presence.of(other) if table.names[other] else "free",
            "hasBot": bool(table.agent_at(other)),
            "mayBeReplaced": table.may_be_replaced(other) and not table.agent_at(seat),
        }
        for other, agent in enumerate(table.agents)
        if agent is None and other != seat
    ]


def _ending(table: Table, seat: int, keys: Keys) -> dict[str, Any]:
    return {
        "link": keys.link(table.path.stem, seat, REVIEW),
        "canBeReviewed": len(table.record.actions) <= MAX_MOVES,
        "agents": sorted(set(filter(None, table.agents))),
    }
