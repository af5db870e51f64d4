"""Episodes that start from a given position instead of a deal."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from .._state.rows import fields_of
from ..game import Game
from ..rules import Rules


class Origin(NamedTuple):
    """Where a game's record begins, as `Game` keeps it."""

    start: np.ndarray | None
    first_move: int


class StartPosition(NamedTuple):
    """A checked copy of a game, ready to go into a batch."""

    row: np.ndarray
    log: np.ndarray
    origin: Origin


def start_position(game: Any, rules: Rules, record: bool, has_log: bool) -> StartPosition:
    """Without `record`, only the round in play is kept of the game's moves."""
    if not isinstance(game, Game):
        hint = {"View": "; use view.sample(seed)", "Record": "; use record.game_after(moves)"}
        kind = type(game).__name__
        raise TypeError(f"a start position must be a Game, not a {kind}{hint.get(kind, '')}")
    game = game.copy()
    if game.rules != rules:
        raise ValueError(f"the position has {game.rules}, but the environment has {rules}")
    if game.is_over:
        raise ValueError("the position's game is over, so no episode can start from it")
    row = game._rows
    log = game._logs[0]
    state = fields_of(row, rules)
    if record and not state["keeps_whole_log"]:
        raise ValueError("record=True needs start positions from games that keep their record")
    if not record:
        log = log[state["round_start"] :] if has_log else log[:0]
        state["keeps_whole_log"] = False
        state["round_start"] = 0
        state["logged"] = len(log)
    state["seats"]["paid"] = state["seats"]["score"]  # earlier rounds bring no reward
    state["unobserved"] = False
    return StartPosition(row, log, Origin(game._start, game._first_move if record else 0))


def positions_by_index(games: Any, count: int) -> dict[int, Any]:
    if isinstance(games, str | Mapping) or not isinstance(games, Collection):
        raise TypeError(f"games must be a list with a Game or None for each, not {games!r}")
    if len(games) != count:
        raise ValueError(f"expected {count} games, a Game or None for each, not {len(games)}")
    return dict(enumerate(games))
