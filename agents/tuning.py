"""Tune the heuristic's weights: ``python -m onecard_agents.tuning FILE``.

This is an evolution strategy with antithetic sampling. Each generation tries pairs of opposite
changes to the weights. All play the same deals, against `random` and against the current weights.
The weights then move toward the changes that won more games.
"""

import json
from collections.abc import Sequence

import numpy as np
from rich.console import Console
from rich.progress import track

from onecard_env._players.runner import Runner
from onecard_env._support.commands import Parser, run_command
from onecard_env._support.files import check_output, write_atomically
from onecard_env._support.seeding import stream
from onecard_env.rules import OneCardRules, Rules, UnoRules

from .heuristics import CONSIDERATIONS, HeuristicAgent

__all__: list[str] = []

RULE_SETS: dict[str, list[Rules]] = {
    "onecard": [OneCardRules()],
    "uno": [UnoRules(players=2), UnoRules(players=4)],
}
# Not tuned: what cannot arise in the game, and passing, which under free draws could go on forever.
FIXED = {
    "onecard": {"passes": -1000, "wild": 0},
    "uno": {"passes": -1000, "cancels": 0, "cancels_attack": 0, "counterattack": 0},
}
PAIRS = 16
GAMES_PER_TRIAL = 10_000
STEP = 1.5
# The weights for bluffs and challenges come last, and play no part under these rules.
TUNED = list(CONSIDERATIONS)[: list(CONSIDERATIONS).index("bluffs")]


class _Adjustable(HeuristicAgent):
    """Plays with whatever `values` holds at the time."""

    def __init__(self) -> None:
        super().__init__(0)
        self.values = np.zeros(len(CONSIDERATIONS), np.float32)

    def _parameters(self, rules: Rules) -> np.ndarray:
        return self.values


def tune(game: str, generations: int, seed: int) -> dict[str, float]:
    rng = np.random.default_rng(stream("tuning", seed))
    trial = _Adjustable()
    current = _Adjustable()
    games = GAMES_PER_TRIAL // (2 * len(RULE_SETS[game]))
    batches = [
        Runner(rules, games, [trial] + [opponent] * (rules.players - 1))
        for rules in RULE_SETS[game]
        for opponent in ("bundled:random", current)
    ]

    def wins(weights: np.ndarray, deals: np.ndarray) -> float:
        trial.values[: len(TUNED)] = weights
        return sum(
            batch.play(seeds, np.arange(games) % batch.rules.players).wins[:, 0].sum()
            for batch, seeds in zip(batches, deals, strict=True)
        )

    tuned = np.array([name not in FIXED[game] for name in TUNED])
    path = [np.array([FIXED[game].get(name, 0) for name in TUNED], float)]
    for _ in track(range(generations), game, console=Console(stderr=True)):
        current.values[: len(TUNED)] = weights = path[-1]
        deals = rng.integers(2**63, size=(len(batches), games))
        changes = rng.normal(size=(PAIRS, len(weights))) * tuned
        gains = np.array([wins(weights + by, deals) - wins(weights - by, deals) for by in changes])
        spread = max(np.sqrt(np.mean(gains**2)), 1)
        path.append(weights + STEP * gains @ changes / (PAIRS * spread))
    settled = np.mean(path[3 * len(path) // 4 :], axis=0)
    return dict(zip(TUNED, settled.round(2).tolist(), strict=True))


def _run(arguments: Sequence[str] | None) -> None:
    parser = Parser(prog="python -m onecard_agents.tuning", description=__doc__)
    parser.add_argument("file", help="where to write the weights, as JSON")
    parser.add_argument("--generations", type=int, default=120, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=0, help="default: %(default)s")
    flags = parser.parse_args(arguments)
    if flags.generations < 1:
        parser.error("--generations must be at least 1")
    path = check_output(flags.file, "the heuristic's weights", r'{\s*"version": \d+,\s*"onecard"')
    weights = {game: tune(game, flags.generations, flags.seed) for game in RULE_SETS}
    write_atomically(path, json.dumps({"version": 1, **weights}, indent=2) + "\n")


def main(arguments: Sequence[str] | None = None) -> int:
    return run_command("tuning", lambda: _run(arguments))


if __name__ == "__main__":
    raise SystemExit(main())
