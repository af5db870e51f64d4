"""Win shares with most of the luck taken out, from the moves of finished games."""

from typing import Any

import numpy as np

from .._kernel.inference.advantage import estimate_win_share
from .._players.compiled import CompiledAgent
from .._state.rows import blank_row, fields_of
from .._support.validation import whole_number
from ..rules import Rules
from .replays import Replay, compiled_agent, faults_of, require_short_game

DEFAULT_PLAYOUTS, MAX_PLAYOUTS = 768, 1_000_000


def check_opponent(opponent: Any, rules: Rules) -> CompiledAgent:
    """The opponent as a compiled agent, or a ValueError that says why it cannot be served."""
    require_short_game(rules, 1, "the advantage estimator plays whole games out")
    return compiled_agent(opponent, "the advantage estimator")


def estimate_win_shares(
    rules: Rules,
    seeds: np.ndarray,
    seats: np.ndarray,
    actions: Any,
    lengths: np.ndarray,
    opponent: Any,
    playouts: int = DEFAULT_PLAYOUTS,
) -> np.ndarray:
    """One estimate of the entrant's win share for each game. It may lie outside 0 to 1.

    Game i is ``Game(rules, seeds[i])`` with the moves ``actions[i][:lengths[i]]``, the entrant in
    ``seats[i]`` and `opponent` in all other seats. Moves that stop at the entrant's turn are a
    forfeit. The mean over all seats is unbiased, and each estimate depends on its own game alone.
    """
    playouts = whole_number("playouts", playouts, 1, MAX_PLAYOUTS)
    agent = check_opponent(opponent, rules)
    replay = Replay(rules, [agent] * rules.players, 3 * rules.pack_size)
    blank = blank_row(rules).copy()
    fields_of(blank, rules)["unobserved"] = not agent._observes
    estimates = np.empty(len(seeds))
    for game in range(len(seeds)):
        seat = whole_number("seat", seats[game], 0, rules.players - 1)
        moves = np.array(actions[game][: lengths[game]], np.int64)
        seed = np.uint64(seeds[game])
        with faults_of(opponent):
            estimates[game] = estimate_win_share(replay.record, blank, seed, seat, moves, playouts)
    return estimates
