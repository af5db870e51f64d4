"""Ranking a view's moves by playing each to the end on the same sampled deals."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from onecard_env._engine.compiled_agent import bind, is_compiled, require_turn
from onecard_env._engine.rows import rows_of
from onecard_env._support.seeding import stream
from onecard_env._support.validation import whole_number
from onecard_env.agent import make_agent
from onecard_env.cards import action_name
from onecard_env.view import View

from ..search._playouts import play_out

DEFAULT_DEALS, MIN_DEALS, MAX_DEALS = 20_000, 100, 1_000_000
MAX_ROUNDS_LEFT, MAX_TARGET_SCORE = 100, 5000
_DEALS_AT_ONCE = 50  # Ctrl-C is heard between such blocks
_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Advice:
    """One move. `behind` is how far its chance trails the best move's, on the same deals."""

    action: int
    name: str
    chance: float
    ci95: tuple[float, float]
    behind: float
    behind_ci95: tuple[float, float]
    deals: int


def advise(
    view: View, *, deals: int = DEFAULT_DEALS, agent: Any = "champion", seed: int = 0
) -> list[Advice]:
    """The legal moves of the seat on turn, best first.

    After the move, `agent` plays every seat: a bundled agent's name, or saved weights.
    """
    require_turn(view)
    deals = whole_number("deals", deals, MIN_DEALS, MAX_DEALS)
    _refuse_long_games(view)
    player: Any = make_agent(agent, 0)
    if not is_compiled(player):
        raise ValueError(f"advice is played out by a bundled agent or weights, not by {agent!r}")
    policy, parameters = bind(player, view.rules)

    actions = np.array(view.legal_actions())
    seeds = stream("advice", seed).generate_state(deals, np.uint64)
    wins = np.empty((deals, len(actions)), np.float32)
    for first in range(0, deals, _DEALS_AT_ONCE):
        block = slice(first, first + _DEALS_AT_ONCE)
        play_out(rows_of(view), seeds[block], actions, policy, parameters.ctypes.data, wins[block])

    chances = wins.mean(axis=0, dtype=float)
    order = np.argsort(-chances, kind="stable")
    return [
        Advice(
            action=int(actions[move]),
            name=action_name(actions[move], view.rules.game),
            chance=float(chances[move]),
            ci95=_interval(wins[:, move], 0.0),
            behind=float(chances[order[0]] - chances[move]),
            behind_ci95=(
                (0.0, 0.0)
                if move == order[0]
                else _interval(wins[:, order[0]] - wins[:, move], -1.0)
            ),
            deals=deals,
        )
        for move in order
    ]


def _refuse_long_games(view: View) -> None:
    target = getattr(view.rules, "target_score", None) or 0
    if view.rules.rounds - view.round >= MAX_ROUNDS_LEFT or target > MAX_TARGET_SCORE:
        raise ValueError(
            f"advice plays whole games out, so it takes at most {MAX_ROUNDS_LEFT} rounds to go "
            f"and a target score of {MAX_TARGET_SCORE:,}"
        )


def _interval(samples: np.ndarray, lowest: float) -> tuple[float, float]:
    """The normal interval, but never narrower than 3/n: what n deals that all agree can show."""
    mean, count = samples.mean(dtype=float), len(samples)
    margin = max(_Z * samples.std(ddof=1, dtype=float) / count**0.5, 3 / count)
    return float(max(mean - margin, lowest)), float(min(mean + margin, 1.0))
