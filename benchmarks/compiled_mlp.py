"""Runs of `mlp` for UNO, compiled and in torch: ``python -m benchmarks.compiled_mlp RUN...``."""

import dataclasses
from time import process_time

import gymnasium
import numpy as np
import torch

from onecard_agents.arena import compare
from onecard_agents.training._networks.spaces import RULES
from onecard_env import Game, make_agent
from onecard_env._support.commands import Parser

_TURNS = 5


def one_view(agent, rules):
    view = Game(rules, 0).view()
    return lambda: len([agent.act(view) for _ in range(500)])


def environment(games):
    def prepare(agent, rules):
        envs = gymnasium.make_vec("onecard_env:Uno-v0", games, rules=rules, opponents=agent)
        envs.reset(seed=0)
        return lambda: games * len([envs.step(envs.suggest("heuristic")) for _ in range(50)])

    return prepare


def arena(agent, rules):
    return lambda: compare([agent], agent, rules=rules, games=2000, workers=1).results[0].games


WORK = {
    "`act` on one view": one_view,
    "a step against it, of 16 games": environment(16),
    "the same, of 4,096": environment(4096),
    "a game against itself in the arena": arena,
}


def microseconds(work):
    started = process_time()
    count = work()
    return 1e6 * (process_time() - started) / count


def main():
    parser = Parser(prog="python -m benchmarks.compiled_mlp", description=__doc__)
    parser.add_argument("runs", nargs="+", metavar="RUN")
    torch.set_num_threads(1)
    runs = parser.parse_args().runs
    print("| run | µs for | compiled | in torch | `best` |\n" + "|---" * 5 + "|")
    for run in runs:
        agents = [make_agent(name, 0) for name in (run, f"torch:{run}", "best")]
        rules = dataclasses.replace(RULES[agents[1].factory.layout], players=2)
        for title, prepare in WORK.items():
            rivals = [prepare(agent, rules) for agent in agents]
            times = np.median([list(map(microseconds, rivals)) for _ in range(_TURNS)], axis=0)
            print(f"| {run} | {title} | " + " | ".join(f"{each:.3g}" for each in times) + " |")


if __name__ == "__main__":
    main()
