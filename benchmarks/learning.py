"""Strength against CPU time: ``python -m benchmarks.learning``.

It runs whole training commands, here and at an earlier commit, one on each core.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from onecard_agents.arena import Result, compare
from onecard_env import OneCardRules, UnoRules
from onecard_env._support.commands import Parser

from .release import checked_out
from .timing import Ratio

RELEASE = "release"
METHODS = {
    RELEASE: [],
    "ppo": [],
    "champion": ["--method", "champion", "--opponents", "heuristic"],
    "mmd": ["--method", "mmd"],
}
# These two have no default that is meant to be quick. With the start, each takes 2 minutes.
MINUTES = {"champion": 1.75, "mmd": 1.75}
SHORT_MINUTES = 0.1, 0.3, 0.8  # for the plot. Each is a run of its own, whose rate falls to 0
GAMES = {
    "One Card": (OneCardRules(), [], METHODS),
    "UNO for two": (UnoRules(players=2), ["--game", "uno", "--players", "2"], [RELEASE, "ppo"]),
}
TRAIN = ["-P", "-c", "from onecard_agents.training.command import main; raise SystemExit(main())"]
_UNSEEN = 2026  # the seed of the last evaluations


class Run(NamedTuple):
    seconds: float
    result: Result


def cpu_seconds(arguments: list[str], packages: Path | None = None) -> float:
    """Of one command of Python, with its imports and evaluations."""
    with subprocess.Popen(
        [sys.executable, *arguments],
        env=os.environ | ({"PYTHONPATH": str(packages)} if packages else {}),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        said = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(said)
    return usage.ru_utime + usage.ru_stime


def train(
    game: str, method: str, seed: int, minutes: float | None, release: Path, games: int
) -> Run:
    """Without `minutes`, it is the default command."""
    rules, flags, _ = GAMES[game]
    budget = ["--minutes", str(minutes), "--eval-games", "100"] if minutes else []
    with tempfile.TemporaryDirectory() as out:
        flags = [*flags, *METHODS[method], *budget, "--seed", str(seed), "--out", out]
        seconds = cpu_seconds([*TRAIN, *flags], release if method == RELEASE else None)
        report = compare(
            [out], "heuristic", rules=rules, games=games, seed=_UNSEEN + seed, workers=1
        )
    return Run(seconds, report.results[0])


def pooled(runs: list[Run]) -> tuple[float, float]:
    """The mean win rate, and its 95% margin for the luck of the games."""
    margins = [(run.result.ci95[1] - run.result.ci95[0]) / 2 for run in runs]
    return np.mean([run.result.win_rate for run in runs]), np.linalg.norm(margins) / len(runs)


def print_table(groups: dict[tuple[str, str], list[Run]]) -> None:
    print("| game | method | CPU seconds | of the release's | win % by seed | mean | games |")
    print("|---" * 7 + "|")
    for (game, method), runs in groups.items():
        now, then = (np.array([run.seconds for run in groups[game, m]]) for m in (method, RELEASE))
        rate, margin = pooled(runs)
        cells = [game, method, f"{np.median(now):.0f} ({now.min():.0f}–{now.max():.0f})"]
        cells += ["{:.2f} ({:.2f}–{:.2f})".format(*Ratio.of(now, then))]
        cells += [", ".join(f"{100 * run.result.win_rate:.2f}" for run in runs)]
        cells += [f"{rate:.2%} ± {100 * margin:.2f}", f"{sum(r.result.games for r in runs):,}"]
        print("| " + " | ".join(cells) + " |")


def save_plot(path: str, lines: dict[tuple[str, str], list[list[Run]]]) -> None:
    """Each method has a dot for each budget, which stands for its runs with all seeds."""
    figure = Figure(figsize=(9, 4), dpi=120, layout="constrained")
    panels = dict(zip(GAMES, figure.subplots(1, len(GAMES)), strict=True))
    for (game, method), budgets in lines.items():
        dots = sorted((np.median([run.seconds for run in runs]), *pooled(runs)) for runs in budgets)
        colour = f"C{list(METHODS).index(method)}"
        panels[game].errorbar(*np.transpose(dots), fmt="o-", ms=4, color=colour, label=method)
    for game, axes in panels.items():
        chance = 1 / GAMES[game][0].players
        axes.set(title=f"{game}, against heuristic", xlabel="CPU seconds of a run", xlim=(0, None))
        axes.set_ylim(chance, chance + 1.1 * (axes.dataLim.ymax - chance))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(loc="lower right", frameon=False)
    figure.savefig(path)


def main():
    parser = Parser(prog="python -m benchmarks.learning", description=__doc__)
    parser.add_argument("--release", default="d0587e7", help="the commit to compare with")
    parser.add_argument("--seeds", type=int, default=3, help="default: %(default)s")
    parser.add_argument("--games", type=int, default=1_000_000, help="to evaluate each run")
    parser.add_argument("--plot", metavar="FILE", help="draw the results")
    flags = parser.parse_args()
    pairs = [(game, method) for game, (*_, methods) in GAMES.items() for method in methods]
    with checked_out(flags.release) as release, ThreadPoolExecutor(os.cpu_count()) as cores:

        def train_all(seed: int, minutes: float | None, games: int) -> Iterator[Run]:
            return cores.map(
                lambda pair: train(*pair, seed, minutes or MINUTES.get(pair[1]), release, games),
                pairs,
            )

        list(train_all(0, 0.01, 100))  # so that no compiling is counted
        whole = [train_all(seed, None, flags.games) for seed in range(flags.seeds)]
        short = [train_all(0, minutes, flags.games) for minutes in SHORT_MINUTES if flags.plot]
        groups = {pair: [next(runs) for runs in whole] for pair in pairs}
        lines = {pair: [groups[pair], *([next(runs)] for runs in short)] for pair in pairs}
    print_table(groups)
    if flags.plot:
        save_plot(flags.plot, lines)


if __name__ == "__main__":
    main()
