"""Runs of `mlp` for UNO, compiled and in torch: ``python -m benchmarks.compiled_mlp RUN...``."""

import dataclasses

import numpy as np
import torch

from onecard_agents.arena import compare
from onecard_agents.training._networks.spaces import RULES
from onecard_env import Game, make_agent
from onecard_env._support.commands import Parser

from .ours import vector_steps
from .timing import Clock, whole

_CLOCK = Clock(seconds=0.3, turns=7)


def one_view(agent, rules):
    view = Game(rules, 0).view()
    return whole(lambda: len([agent.act(view) for _ in range(100)]))


def environment(games):
    return lambda agent, rules: vector_steps("Uno-v0", games, rules=rules, opponents=agent)


def arena(agent, rules):
    return whole(
        lambda: compare([agent], agent, rules=rules, games=2000, workers=1).results[0].games
    )


WORK = {
    "`act` on one view": one_view,
    "a step against it, of 16 games": environment(16),
    "the same, of 4,096": environment(4096),
    "a game against itself in the arena": arena,
}


def main():
    parser = Parser(prog="python -m benchmarks.compiled_mlp", description=__doc__)
    parser.add_argument("runs", nargs="+", metavar="RUN")
    torch.set_num_threads(1)
    runs = parser.parse_args().runs
    print("| run | µs for | compiled | in torch | `best` |\n" + "|---" * 5 + "|")
    for run in runs:
        agents = {name: make_agent(name, 0) for name in (run, f"torch:{run}", "best")}
        rules = dataclasses.replace(RULES[agents[f"torch:{run}"].factory.layout], players=2)
        for title, prepare in WORK.items():
            rates = _CLOCK.race({name: prepare(agent, rules) for name, agent in agents.items()})
            times = [1e6 / np.median(each.bare) for each in rates.values()]
            print(f"| {run} | {title} | " + " | ".join(f"{each:.3g}" for each in times) + " |")


if __name__ == "__main__":
    main()
