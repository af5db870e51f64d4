"""Measuring a run's agent in the arena, on deals that training never draws."""

import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from onecard_env._support.files import write_atomically
from onecard_env._support.seeding import stream
from onecard_env._support.text import printable

from ...arena import Result, compare
from ...neural import NetworkAgent
from .._settings import SELF_PLAY, Settings

FORMAT, VERSION = "onecard-evaluation", 1
FINAL_GAMES, CURVE_GAMES, FEWEST_GAMES = 400_000, 20_000, 100
_FINAL, _CURVE = range(2)  # parts of the evaluation stream


def curve_opponent(settings: Settings) -> str:
    """The agent that the learning curve is measured against."""
    return settings.opponents[0] if settings.exploit else "heuristic"


def measure_for_curve(weights: Path, settings: Settings, games: int, steps: int) -> Result:
    return _measure(weights, curve_opponent(settings), settings, games, _CURVE, steps)


def measure_finally(weights: Path, settings: Settings, games_in_training: int) -> list[Result]:
    """By default it plays no more games than training did, since they may be long or slow."""
    games = settings.eval_games or min(max(games_in_training, FEWEST_GAMES), FINAL_GAMES)
    opponents = [name for name in settings.opponents if name not in SELF_PLAY]
    names = dict.fromkeys(opponents if settings.exploit else ["random", "heuristic", *opponents])
    return [_measure(weights, name, settings, games, _FINAL) for name in names]


def _measure(weights: Path, against: str, settings: Settings, games: int, *part: int) -> Result:
    seed = int(stream("evaluation", settings.seed, *part).generate_state(1, np.uint64)[0])
    report = compare(
        {"trained": NetworkAgent(weights)},
        against,
        rules=settings.rules,
        games=games,
        seed=seed,
        workers=settings.threads,
    )
    return report.results[0]


def save_results(path: Path, results: Sequence[Result], settings: Settings, steps: int) -> None:
    chance = 1 / settings.rules.players
    rows = [
        dataclasses.asdict(result)
        | {"gain": result.win_rate - chance, "gain_ci95": [end - chance for end in result.ci95]}
        for result in results
    ]
    content = {"format": FORMAT, "version": VERSION, "steps": steps, "chance": chance}
    write_atomically(path, json.dumps(content | {"results": rows}, indent=2) + "\n")


def win_rate_text(result: Result) -> str:
    low, high = result.ci95
    return (
        f"wins {result.win_rate:.2%} against {printable(result.against)} "
        f"(95% interval {low:.2%} to {high:.2%}, {result.games:,} games)"
    )


def summary(results: Sequence[Result], settings: Settings) -> str:
    chance = 1 / settings.rules.players
    lines = [f"On unseen deals, where chance is {chance:.2%}, the agent"]
    lines += [f"  {win_rate_text(result)}" for result in results]
    if settings.exploit:
        gain, low, high = (100 * (end - chance) for end in (results[0].win_rate, *results[0].ci95))
        lines += [f"Gain over chance: {gain:+.2f} points (95% interval {low:+.2f} to {high:+.2f})"]
    return "\n".join(lines)
