"""Ranking a view's moves by playing each to the end on the same sampled deals."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from onecard_env._players.compiled import require_turn
from onecard_env._players.registry import BundledName
from onecard_env._support.seeding import stream
from onecard_env._support.validation import whole_number
from onecard_env._words.wording import move_words
from onecard_env.view import View

from ._playouts import MAX_DEALS, MIN_DEALS, Playouts, margin

DEFAULT_DEALS = 20_000
_BEST = BundledName("best")
_TAIL = 0.025  # on each side of a 95% interval


@dataclass(frozen=True)
class Advice:
    """One move. `behind` is how far its chance trails the first move's, on the same deals.

    The intervals allow for the first move having been chosen as the best on those deals.
    """

    action: int
    name: str
    chance: float
    ci95: tuple[float, float]
    behind: float
    behind_ci95: tuple[float, float]
    deals: int


def advise(
    view: View,
    *,
    deals: int = DEFAULT_DEALS,
    agent: Any = _BEST,
    seed: int = 0,
    opponents: Any = None,
) -> list[Advice]:
    """The legal moves of the seat on turn, best first.

    After the move, `agent` plays every seat: a compiled agent or a batched policy.
    With `opponents`, the hidden hands are inferred from this round's moves, as in `View.sample`.
    """
    require_turn(view)
    deals = whole_number("deals", deals, MIN_DEALS, MAX_DEALS)
    actions = view.legal_actions()
    playouts = Playouts(view.rules, view.round, agent, opponents)
    return ranking(view, playouts.wins(view, actions, deals, stream("advice", seed)), deals)


def ranking(view: View, wins: np.ndarray, deals: int) -> list[Advice]:
    """The advice from win shares that have a column for each legal action."""
    actions = view.legal_actions()
    chances = wins.mean(axis=0, dtype=float)
    leader, *rest = np.argsort(-chances, kind="stable").tolist()
    # Any move might have come out as the leader, so a gap's interval is one of those for all pairs
    # of moves, and these hold together (Bonferroni).
    gap_tail = _TAIL / max(math.comb(len(actions), 2), 1)
    gaps = {leader: (0.0, 0.0)}
    for move in rest:
        gap = chances[leader] - chances[move]
        reach = margin(wins[:, leader] - wins[:, move], deals, gap_tail)
        gaps[move] = float(max(gap - reach, -1)), float(min(gap + reach, 1))
    # The highest of several close estimates tends to be too high, so its interval reaches lower.
    contenders = sum(low <= 0 for low, _ in gaps.values())
    return [
        Advice(
            action=actions[move],
            name=move_words(view, actions[move]),
            chance=float(chances[move]),
            ci95=_interval(wins[:, move], deals, _TAIL / contenders if move == leader else _TAIL),
            behind=float(chances[leader] - chances[move]),
            behind_ci95=gaps[move],
            deals=deals,
        )
        for move in (leader, *rest)
    ]


def _interval(samples: np.ndarray, deals: int, lower_tail: float) -> tuple[float, float]:
    mean = float(samples.mean(dtype=float))
    low, high = mean - margin(samples, deals, lower_tail), mean + margin(samples, deals, _TAIL)
    return max(low, 0.0), min(high, 1.0)
