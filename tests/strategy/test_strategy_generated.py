"""Generated strategies make the plain function's moves, and raise its errors.

``ONECARD_STRATEGIES=2000 pytest -s`` runs that many programs in place of the usual few.
"""

import collections
import functools
import itertools
import math
import operator
import os
import warnings

import numpy as np
import pytest
from strategy_generator import program

from onecard_env import AgentError, Game, OneCardRules, UnoRules, make_agent
from onecard_env.compiled import _build, strategy
from onecard_env.compiled._kernels import values
from onecard_env.compiled._program import Program

COUNT = int(os.environ.get("ONECARD_STRATEGIES", 0))
SEEDS = range(COUNT) if COUNT else range(0, 150, 5)


@functools.cache
def views():
    """Choices and a few forced turns, in both games."""
    found = []
    for rules in (OneCardRules(rounds=2), UnoRules.official(players=3), UnoRules(players=2)):
        game, agent, own = Game(rules, seed=1), make_agent("random", 1), []
        while len(own) < 50 and not game.is_over:
            own += [game.view()] * (len(game.legal_actions()) > 1 or game.turns % 8 == 0)
            game.step(agent.act(game.view()))
        found += own
    return found


def load(path):
    namespace = {"__name__": "student"}
    exec(compile(path.read_text(), path, "exec"), namespace)
    return namespace["play"]


def outcomes(agent):
    for view in views():
        try:
            move = agent.act(view)
            yield move if type(move) is int and move in view.legal_actions() else "illegal"
        except Exception as error:
            cause = error.__cause__ if isinstance(error, AgentError) else error
            yield type(cause) if cause else "illegal"
            agent = agent.with_seed(2)  # a fault ends a run, so it leaves the chance undefined


def verdict(path):
    with warnings.catch_warnings(record=True, action="always") as told:
        plain = list(outcomes(strategy(load(path), compiled=False).with_seed(1)))
        moves = list(outcomes(strategy(load(path)).with_seed(1)))
    words = " ".join(str(each.message) for each in told)
    if moves != plain or "another move" in words:
        return "differed"
    if "in Python" in words:
        return "partly in Python" if "some moves" in words else "in Python"
    return "compiled" if any(isinstance(move, int) for move in moves) else "always raises"


def test_generated_strategies_play_as_the_plain_function(tmp_path, monkeypatch):
    monkeypatch.setattr(_build, "CHECKED_CHOICES", 0)  # or that check would hide a difference
    seeds = collections.defaultdict(list)
    for seed in SEEDS:
        monkeypatch.setattr(_build, "_told", {})
        (path := tmp_path / f"student{seed}.py").write_text(program(seed))
        seeds[verdict(path)].append(seed)
    print({name: len(found) for name, found in seeds.items()})
    assert not seeds["differed"], program(seeds["differed"][0])
    assert len(seeds["compiled"]) > len(SEEDS) / 2


NUMBERS = [0, 1, -1, 2, 3, -7, 13, 63, True, False, None, 2**24 + 1, 2**47, 2**48 - 1, -(2**48)]
NUMBERS += [
    0.0,
    -0.0,
    0.1,
    0.3,
    -0.5,
    1.0,
    1.5,
    2.5,
    -2.0,
    1e-320,
    1e15,
    1e308,
    math.inf,
    -math.inf,
]
BINARY = ["add", "sub", "mul", "floordiv", "mod", "pow", "truediv"]
OPERATIONS = [getattr(operator, name) for name in BINARY]
OPERATIONS += [round, math.floor, math.sqrt, math.exp, math.log]


@pytest.mark.parametrize("number", range(len(OPERATIONS)))
def test_an_operation_gives_the_value_and_type_that_python_does_or_none(number):
    encode, decision, given = Program().encode, np.zeros(1, values.DECISION)[0], 0
    for pair in itertools.product(NUMBERS, NUMBERS if number < len(BINARY) else [0]):
        try:
            word = values.calculate(decision, number, *map(encode, pair))
        except (ValueError, OverflowError):
            continue
        assert word == encode(OPERATIONS[number](*pair[: 1 + (number < len(BINARY))])), pair
        given += 1
    assert given > 10
