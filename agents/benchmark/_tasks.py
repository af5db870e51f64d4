"""What the tasks fix. A change to anything in this file needs new versions of their names."""

import functools
from typing import Any, NamedTuple

import numpy as np

from onecard_env._players.registry import BundledName
from onecard_env._support.seeding import stream
from onecard_env.rules import OneCardRules, Rules, UnoRules, make_rules

from ..arena import compare
from ..exact import GameTree

EXPLOITABILITY = "exploitability"
BUDGETS = {"small": 3_000_000, "large": 1_000_000_000}
CURVE_SHARES = (0, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4)  # of the budget; the score follows them
WHOLE_SHARE = 0.95  # a loop may stop here, so that it can end with a whole update
_MORE_GAMES = {"small": 1, "large": 10}
_FEWER_FOR_CURVE = 10
TRAINING, UNSEEDED, _CURVE, _SCORE = range(4)  # parts of a run's stream


class Score(NamedTuple):
    """A win rate, or an exploitability. An exact one has no games."""

    value: float
    ci95_low: float
    ci95_high: float
    games: int


class Task(NamedTuple):
    """`measures` are opponents, each for `games` games, or the exploitability. The first leads."""

    rules: Rules
    measures: tuple[str, ...]
    games: int


TASKS = {
    "onecard-4-v0": Task(OneCardRules(players=4), ("heuristic", "champion"), 80_000),
    "uno-2-v0": Task(UnoRules(players=2), ("heuristic", "champion-v2"), 40_000),
    "uno-official-2-v0": Task(UnoRules.official(players=2), ("heuristic", "champion-v2"), 20_000),
    "uno-small-v0": Task(make_rules("UnoSmall-v0"), (EXPLOITABILITY, "heuristic"), 0),
}


def derived_seed(seed: int, *parts: int) -> int:
    """Each part of a run has a stream of its own, so training cannot draw a measuring deal."""
    return int(stream("benchmark", seed, *parts).generate_state(1, np.uint64)[0])


def measure(agent: Any, task: Task, budget: str, seed: int, *, is_last: bool) -> dict[str, Score]:
    """The curve's points share their deals. The score has others, and each seed has its own."""
    if EXPLOITABILITY in task.measures:
        return _exact_scores(agent, task.rules)
    games = task.games * _MORE_GAMES[budget] // (1 if is_last else _FEWER_FOR_CURVE)
    deals = derived_seed(seed, _SCORE if is_last else _CURVE)
    scores = {}
    for name in task.measures:
        report = compare(
            {"reported": agent},
            BundledName(name),
            rules=task.rules,
            games=games,
            seed=deals,
            workers=1,
        )
        result = report.results[0]
        scores[name] = Score(result.win_rate, *result.ci95, result.games)
    return scores


def _exact_scores(agent: Any, rules: Rules) -> dict[str, Score]:
    tree, heuristic = _tree_with_heuristic(rules)
    plans = tree._plans(agent)
    gap = max(tree.exploitability(plans), 0.0)
    rate = tree.win_rate(plans, heuristic)
    return {EXPLOITABILITY: Score(gap, gap, gap, 0), "heuristic": Score(rate, rate, rate, 0)}


@functools.cache
def _tree_with_heuristic(rules: Rules) -> tuple[GameTree, Any]:
    tree = GameTree(rules, progress=False)
    return tree, tree._plans(BundledName("heuristic"))
