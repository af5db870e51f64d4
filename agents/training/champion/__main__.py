"""Train a champion from nothing. Writes agent.safetensors, curve.csv and curve.png."""

import time
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure

from onecard_env._engine.batch import Batch
from onecard_env._engine.matches import play_matches
from onecard_env._support.commands import Parser, run_command
from onecard_env._support.files import replacing, write_atomically
from onecard_env._support.seeding import stream

from ..._network.weights_file import FILE_IN_RUN, save_network
from ...neural import NetworkAgent
from ._learner import POSITIONS, Learner
from ._tables import TABLES

CURVE_POINTS, CURVE_GAMES = 12, 50_000
AGAINST = ("random", "heuristic")


def _win_rates(path: Path, games: int, seed: int) -> list[float]:
    """At the game's main table, on deals that training never uses."""
    agent = NetworkAgent(path, 0)
    rules = next(iter(TABLES[agent.game]))
    seeds = stream("evaluation", seed).generate_state(games, np.uint64)
    seats = np.arange(games) % rules.players
    tables = (
        Batch(rules, games, [agent] + [name] * (rules.players - 1), False) for name in AGAINST
    )
    return [play_matches(table, seeds, seats).wins[:, 0].mean() for table in tables]


def _write_curve(folder: Path, curve: list[list[float]], games: int) -> None:
    lines = [f"{row[0]},{row[1]:.0f},{games},{row[2]:.4f},{row[3]:.4f}\n" for row in curve]
    header = "positions,cpu_seconds,games,against_random,against_heuristic\n"
    write_atomically(folder / "curve.csv", header + "".join(lines))
    positions, _, *rates = np.transpose(curve)
    figure = Figure(figsize=(6, 3.2), layout="constrained")
    axes = figure.subplots()
    for name, rate in zip(AGAINST, rates, strict=True):
        margin = 196 * np.sqrt(rate * (1 - rate) / games)
        axes.errorbar(positions / 1e6, 100 * rate, margin, marker=".", label=f"against {name}")
    axes.set(xlabel="million positions", ylabel=f"% of {games:,} games won, 95% interval")
    axes.grid(alpha=0.3)
    axes.legend()
    with replacing(folder / "curve.png") as partial:
        figure.savefig(partial, format="png")


def train(game: str, updates: int, seed: int, folder: Path) -> None:
    torch.set_num_threads(1)
    learner, games = Learner(game, seed), min(CURVE_GAMES, 100 * updates)
    curve: list[list[float]] = []
    for update in range(1, updates + 1):
        learner.update((update - 1) / updates)
        if update * CURVE_POINTS % updates < CURVE_POINTS:
            save_network(folder / FILE_IN_RUN, game, learner.network)
            rates = _win_rates(folder / FILE_IN_RUN, games, seed)
            curve.append([update * POSITIONS, time.process_time(), *rates])
            _write_curve(folder, curve, games)
            results = (
                f"{rate:.2%} against {name}" for name, rate in zip(AGAINST, rates, strict=True)
            )
            print(f"update {update:,}: {', '.join(results)}, of {games:,} games", flush=True)


def _main() -> None:
    parser = Parser(prog="python -m onecard_agents.training.champion", description=__doc__)
    parser.add_argument("game", choices=list(TABLES), type=str.lower)
    parser.add_argument("out", type=Path, help="a folder that does not exist yet")
    parser.add_argument("--updates", type=int, default=24_000, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=0, help="default: %(default)s")
    flags = parser.parse_args()
    if flags.updates < 1 or flags.seed < 0:
        parser.error("--updates must be at least 1, and --seed at least 0")
    flags.out.mkdir(parents=True)
    train(flags.game, flags.updates, flags.seed, flags.out)


if __name__ == "__main__":
    raise SystemExit(run_command("champion", _main))
