"""Measuring a run's agent in the arena, on deals that training never draws."""

import contextlib
import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from onecard_env import Game, make_agent
from onecard_env._players.spec import AgentSpec
from onecard_env._support.files import read_text, write_atomically
from onecard_env._support.seeding import stream
from onecard_env._support.text import printable

from ...arena import Result, compare
from ...exact import GameTree
from ...heuristics import HeuristicAgent
from .._descriptions import agent_for
from .._settings import Objects, Settings
from .curve import SHARES, Point

FORMAT = "onecard-evaluation"
VERSION = 1
FINAL_GAMES = 400_000
CURVE_GAMES = 200_000
FEWEST_GAMES = 100
_FINAL, _CURVE = range(2)  # parts of the evaluation stream
_PYTHON_COST = 8  # of a decision of a user's network in the arena, beside a compiled one


def curve_opponent(settings: Settings) -> str:
    """The agent that the learning curve is measured against."""
    return settings.opponents[0] if settings.exploit else "heuristic"


def tree_for(settings: Settings) -> GameTree | None:
    """The tree of a small game, on which the curve is exact. A best response keeps its own."""
    with contextlib.suppress(ValueError):
        return None if settings.exploit else GameTree(settings.rules, progress=False)
    return None


def exact_point(tree: GameTree, agent: Any, steps: int, seconds: float) -> Point:
    plans = tree._plans(agent)
    rate = tree.win_rate(plans, HeuristicAgent)
    return Point(steps, seconds, 0, rate, rate, rate, tree.exploitability(plans))


def curve_games(settings: Settings, steps: float) -> int:
    """By default, all points of a run of so many steps together hold as many decisions as it."""
    if settings.curve_games:
        return settings.curve_games
    game = Game(settings.rules, 0, record=False)
    agent = make_agent(HeuristicAgent, 0)
    choices = 0
    games = 0
    for _ in range(2000):  # moves, to see how many real choices a game has
        choices += len(game.legal_actions()) > 1
        game.step(agent.act(game.view()))
        if game.is_over:
            game = Game(settings.rules, games := games + 1, record=False)
    per_game = max(choices / settings.rules.players, 1) / max(games, 0.001)
    games_in_all = steps / max(per_game, 1) / (_PYTHON_COST if settings.network else 1)
    return min(max(int(games_in_all / len(SHARES)), FEWEST_GAMES), CURVE_GAMES)


def measure_for_curve(agent: Any, settings: Settings, objects: Objects, games: int) -> Result:
    return _measure(agent, curve_opponent(settings), settings, objects, games, _CURVE)


def measure_finally(
    agent: Any, settings: Settings, objects: Objects, games_in_training: int
) -> list[Result]:
    """By default it plays no more games than training did, since they may be long or slow."""
    most = FINAL_GAMES // 4 if settings.network else FINAL_GAMES
    games = settings.eval_games or min(max(games_in_training, FEWEST_GAMES), most)
    fixed = settings.fixed_opponents
    names = dict.fromkeys(fixed if settings.exploit else ["random", "heuristic", *fixed])
    return [_measure(agent, name, settings, objects, games, _FINAL) for name in names]


def _measure(
    agent: Any, against: str, settings: Settings, objects: Objects, games: int, part: int
) -> Result:
    seed = int(stream("evaluation", settings.seed, part).generate_state(1, np.uint64)[0])
    report = compare(
        {"trained": agent},
        _loaded(agent_for(against, objects.agents)),
        rules=settings.rules,
        games=games,
        seed=seed,
        workers=1 if settings.network else settings.threads,
    )
    return dataclasses.replace(report.results[0], against=against)


def _loaded(opponent: Any) -> Any:
    """For a saved network that is given by its name, the arena would start a process each time."""
    spec = AgentSpec.parse(opponent)
    return make_agent(spec, 0) if spec.is_named and spec.is_network else opponent


def load_results(path: Path) -> tuple[int, list[Result]]:
    """The run's steps, and its results."""
    try:
        content = json.loads(read_text(path, 2**24))
        if (content["format"], content["version"]) != (FORMAT, VERSION):
            raise ValueError(f"it is not version {VERSION} of {FORMAT}")
        names = [field.name for field in dataclasses.fields(Result)]
        rows: Any = [
            {name: row[name] for name in names if name in row} for row in content["results"]
        ]
        intervals = ("ci95", "score_ci95")
        results = [Result(**row | {name: tuple(row[name]) for name in intervals}) for row in rows]
        return int(content["steps"]), results
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} holds no evaluation: {error}") from None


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
