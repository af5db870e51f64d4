"""Win shares with most of the luck taken out, from the moves of finished games."""

from typing import Any

import numpy as np

from .._kernel.inference.advantage import estimate_win_share
from .._players.player import Player
from .._state.rows import blank_row, fields_of
from .._support.validation import whole_number
from ..rules import Rules
from .models import faults_of, model_of, require_short_game
from .policy_estimator import FinishedGames, estimate_by_policy
from .replays import Replay

DEFAULT_PLAYOUTS = 768
MAX_PLAYOUTS = 1_000_000


def check_opponent(opponent: Any, rules: Rules) -> Player:
    """The opponent as a player, or a ValueError that says why it cannot be served."""
    require_short_game(rules, 1, "the advantage estimator plays whole games out")
    return model_of(opponent, rules, "the advantage estimator")


def estimate_win_shares(
    games: FinishedGames, opponent: Player, playouts: int = DEFAULT_PLAYOUTS
) -> np.ndarray:
    """``[games]`` estimates of the entrant's win share. One may lie outside 0 to 1.

    `opponent` sat in all other seats. The mean over all seats is unbiased.
    """
    playouts = whole_number("playouts", playouts, 1, MAX_PLAYOUTS)
    rules = opponent.rules
    check_opponent(opponent, rules)
    for seat in games.seats:
        whole_number("seat", seat, 0, rules.players - 1)
    if not opponent.is_compiled:
        return estimate_by_policy(games, opponent, playouts)
    replay = Replay(rules, [opponent] * rules.players, 3 * rules.pack_size)
    blank = blank_row(rules).copy()
    fields_of(blank, rules)["unobserved"] = not opponent.agent._observes
    estimates = np.empty(len(games.seeds))
    for game, (seed, seat, actions, length) in enumerate(zip(*games, strict=True)):
        moves = np.array(actions[:length], np.int64)
        with faults_of(opponent):
            estimates[game] = estimate_win_share(
                replay.record, blank, np.uint64(seed), int(seat), moves, playouts
            )
    return estimates
