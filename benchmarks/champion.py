"""Whether a run may replace `best`: ``python -m benchmarks.champion RUN...``.

Each run is one of a recipe, and is measured in the columns of the leaderboard that it is for.
"""

import dataclasses
from collections.abc import Iterator
from pathlib import Path
from time import process_time

import numpy as np

from onecard_agents.arena import compare
from onecard_agents.review import review
from onecard_agents.training._settings_file import load_settings
from onecard_env import Game, GameBatch, Record, make_agent
from onecard_env._state.rows import states_of
from onecard_env._support.commands import Parser
from onecard_env.rules import Rules

UNSEEN = 3003  # the seed of these measurements, on which nothing was chosen
_BATCH = 1000  # games, each of which may log thousands of moves
_REVIEWED_GAMES = 10


def percent(value: float, interval: tuple[float, float], sign: str = "") -> str:
    return f"{100 * value:{sign}.2f} ± {50 * (interval[1] - interval[0]):.2f}"


def lengths(agent: str, others: str, rules: Rules, games: int) -> str:
    """Of its games against these others: how many are not finished, and their turns."""
    turns = []
    unfinished = 0
    for first in range(0, games, _BATCH):
        batch = GameBatch.deal(rules, min(_BATCH, games - first), seed=UNSEEN + first)
        batch.play_out([agent, *[others] * (rules.players - 1)])
        turns += states_of(batch)["turns"].tolist()
        unfinished += int(states_of(batch)["truncated"].sum())
    median, long = np.percentile(turns, [50, 99])
    return f"{unfinished:,} unfinished; median {median:,.0f} turns, 99% within {long:,.0f}"


def strength(run: str, rules: Rules, games: int, response_games: int) -> Iterator[tuple]:
    responses = response_games if response_games and rules.players == 2 else None
    report = compare([run], "best", rules=rules, games=games, seed=UNSEEN, exploitability=responses)
    [duel] = report.results
    yield "win % against `best`", percent(duel.win_rate, duel.ci95), duel.games
    for bound in report.exploitability:
        yield "gain of a local best response", percent(bound.gain, bound.ci95, "+"), bound.games
    report = compare([run, "best"], "heuristic", rules=rules, games=games, seed=UNSEEN)
    ours = report.results[0]
    [gap] = report.differences
    lead = gap.difference if gap.agent == ours.agent else -gap.difference
    yield "win % against `heuristic`", percent(ours.win_rate, ours.ci95), ours.games
    yield "the same, less that of `best`", percent(lead, gap.ci95, "+"), ours.games


def time_of_tools(run: str, rules: Rules) -> Iterator[tuple]:
    """As multiples of the time with `best`, on the same games of `heuristic`."""
    player = make_agent("heuristic", 0)
    seconds = np.zeros((_REVIEWED_GAMES + 1, 2, 2))  # by game, tool and agent
    for number, times in enumerate(seconds):
        game = Game(rules, UNSEEN + number)
        views = []
        while not game.is_over:
            views.append(game.view())
            game.step(player.act(views[-1]))
        for column, name in enumerate((run, "best")):
            adviser = make_agent(name, 0)
            started = process_time()
            for view in views * 100:
                adviser.act(view)
            hinted = process_time()
            review(Record.from_game(game), seat=0, deals=500, agent=name, opponents=name, workers=1)
            times[:, column] = hinted - started, process_time() - hinted
    tools = zip(("a hint", "a review"), seconds[1:].sum(axis=0), strict=True)  # the first compiles
    for tool, (ours, theirs) in tools:
        yield f"time of {tool}, beside `best`", f"{ours / theirs:.2f} times", _REVIEWED_GAMES


def measures(run: str, rules: Rules, games: int, response_games: int) -> Iterator[tuple]:
    yield from strength(run, rules, games, response_games)
    some = games // 20
    for name, others in {"itself": run, "`heuristic`": "heuristic", "`random`": "random"}.items():
        yield f"games against {name}", lengths(run, others, rules, some), some
    yield from time_of_tools(run, rules)


def main():
    parser = Parser(prog="python -m benchmarks.champion", description=__doc__)
    parser.add_argument("runs", nargs="+", metavar="RUN")
    parser.add_argument("--games", type=int, default=400_000, help="default: %(default)s")
    parser.add_argument("--response-games", type=int, default=1600, help="default: %(default)s")
    flags = parser.parse_args()
    print("| run | players | measure | result | games |\n" + "|---" * 5 + "|")
    for run in flags.runs:
        main_rules = load_settings(Path(run, "settings.json")).rules
        for players in dict.fromkeys((main_rules.players, 4)):
            rules = dataclasses.replace(main_rules, players=players)
            for name, result, games in measures(run, rules, flags.games, flags.response_games):
                print(f"| {run} | {players} | {name} | {result} | {games:,} |", flush=True)


if __name__ == "__main__":
    main()
