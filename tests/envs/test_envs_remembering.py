"""An agent with `act` may remember its game."""

import copy
import random
import threading

import gymnasium
import numpy as np
import pytest
import torch
from numpy.testing import assert_equal
from playing import rollout

from onecard_env import make_agent

UNO = "onecard_env:Uno-v0"


class CardCounter:
    """Raises unless each turn goes on from the last one that it was asked about."""

    def __init__(self):
        self.seat, self.history = None, []

    def act(self, view):
        own_turns = [
            event for event in view.history[len(self.history) :] if event.seat == view.seat
        ]
        assert self.seat in (None, view.seat)
        assert view.history[: len(self.history)] == self.history
        assert self.history or not own_turns, "it has missed its first turn"
        self.seat, self.history = view.seat, view.history
        return view.legal_actions()[0]

    __call__ = act


class Callable:
    def __init__(self):
        self.counter = CardCounter()

    def __call__(self, view):
        return self.counter.act(view)


@pytest.mark.parametrize("agent", [CardCounter, CardCounter(), CardCounter().act, Callable()])
@pytest.mark.parametrize("mode", ["next_step", "same_step"])
def test_each_seat_of_each_game_has_its_own_agent(agent, mode):
    envs = gymnasium.make_vec(UNO, 8, opponents=agent, initial_cards=3, autoreset_mode=mode)
    for _ in range(2):  # the same deals again
        assert sum(step[2].sum() for step in rollout(envs, 30)[1:]) > 8


def test_a_copied_environment_keeps_its_agents_memories():
    envs = gymnasium.make_vec(UNO, 4, opponents=CardCounter)
    rollout(envs, 3)
    twin = copy.deepcopy(envs)
    for _ in range(5):
        assert_equal(*(each.step(each.suggest("first"))[:2] for each in (envs, twin)))


def test_a_class_plays_the_same_in_a_batch_and_alone():
    class Dice:
        def __init__(self, seed):
            self.rng = random.Random(seed)

        def act(self, view):
            return self.rng.choice(view.legal_actions())

    native = gymnasium.make_vec(UNO, 4, opponents=Dice)
    plain = gymnasium.make_vec(UNO, 4, "sync", opponents=Dice)
    assert_equal(*([step[0] for step in rollout(envs, 30)] for envs in (native, plain)))


def test_copies_share_generators_parameters_and_what_cannot_be_copied():
    seen = []

    class Agent:
        def __init__(self):
            self.tools = {"python": random.Random(0), "numpy": np.random.default_rng(0)}
            self.network, self.lock = torch.nn.Linear(1, 1), threading.Lock()
            self.helper, self.turns = make_agent("random", 0), 0

        def act(self, view):
            self.turns += 1
            if self.turns == 1:
                seen.append((*(each.random() for each in self.tools.values()), self))
            return self.helper.act(view)

    agent = Agent()
    before = agent.helper._rng.copy()
    rollout(gymnasium.make_vec(UNO, 8, opponents=agent), 3)
    python, numpy, copies = zip(*seen, strict=True)
    assert len(set(python)) == len(set(numpy)) == len(set(copies)) == 24
    assert all(each.network.weight is agent.network.weight for each in copies)
    assert all(each.lock is agent.lock for each in copies)
    assert (agent.helper._rng != before).any()


def test_an_object_that_cannot_be_copied_is_refused_at_once():
    class Locked:
        __slots__ = ("lock",)

        def act(self, view):
            return view.legal_actions()[0]

    agent = Locked()
    agent.lock = threading.Lock()
    with pytest.raises(ValueError, match=r"Locked is copied for each game.*give its class"):
        gymnasium.make(UNO, opponents=agent)
