"""Users' own Python agents as opponents."""

import random

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from numpy.testing import assert_array_equal, assert_equal
from playing import ENV_IDS, GAMES, episode, lowest_card, make_env, rollout, seen

from onecard_agents.heuristics import FirstAgent
from onecard_env import DRAW, KEEP, AgentError, Game, observation_slices

pytestmark = pytest.mark.parametrize("name", GAMES)


class LowestCards:
    """The agent "first", for many games at once."""

    def __init__(self):
        self.calls = []

    def act_batch(self, observations, masks):
        self.calls.append((observations, masks))
        cards = masks.copy()
        cards[:, DRAW] = cards[:, KEEP:] = 0
        return np.where(cards.any(1), cards.argmax(1), DRAW)


class Dice:
    def __init__(self, seed):
        self.rng = random.Random(seed)

    def act(self, view):
        return self.rng.choice(view.legal_actions())


@pytest.mark.parametrize(
    "opponents", [lowest_card, LowestCards, [LowestCards(), "first", lowest_card]]
)
def test_python_agents_play_as_the_compiled_one(name, opponents):
    settings = {"rounds": 2, "initial_cards": 2, "reward": "margin"}
    results = [
        (
            episode(make_env(name, opponents=agent, **settings), 0),
            rollout(gymnasium.make_vec(ENV_IDS[name], 6, opponents=agent, **settings), 40),
        )
        for agent in (opponents, "first")
    ]
    assert_equal(*results)


def test_act_batch_is_called_once_for_all_waiting_games(name):
    agent = LowestCards()
    agent.act = pytest.fail
    envs = gymnasium.make_vec(ENV_IDS[name], 64, players=2, seat=0, opponents=agent)
    envs.reset(seed=range(64))
    games = [Game(envs.rules, seed) for seed in range(64)]
    waiting = [game.view(1) for game in games if game.current_player == 1]
    observations, masks = agent.calls[0]
    assert_array_equal(observations, [view.observation() for view in waiting])
    assert_array_equal(masks, observations[:, observation_slices(name)["legal"]])
    assert (observations.dtype, masks.dtype) == (np.float32, np.int8)


def test_a_list_is_seated_upward_from_the_learner(name):
    seats = [set(), set(), set()]

    def watcher(place):
        return lambda view: seats[place].add(view.seat) or lowest_card(view)

    episode(make_env(name, seat=2, opponents=[watcher(place) for place in range(3)]), 0)
    assert seats == [{3}, {0}, {1}]


def test_an_agent_gets_its_whole_view_also_in_a_long_round(name):
    views = []

    def watcher(view):
        views.append(view)
        return lowest_card(view)

    settings = {"decks": 4, "initial_cards": 60, "players": 3, "seat": 0, "max_turns": 300}
    envs = gymnasium.make_vec(ENV_IDS[name], 1, opponents=watcher, **settings)
    envs.reset(seed=0)
    while not envs.game(0).is_over:
        envs.step([lowest_card(envs.game(0).view())])
    game, expected = Game(envs.rules, 0), []
    while not game.is_over:
        expected += [game.view()] * (game.current_player != 0)
        game.step(lowest_card(game.view()))
    assert len(views) == len(expected)
    assert len(views[-1].history) > 128
    assert list(map(seen, views[::-9])) == list(map(seen, expected[::-9]))


def test_a_class_is_seeded_by_the_environment(name):
    env = make_env(name, opponents=Dice)
    first = episode(env, 1)
    episode(env, 2)
    assert_equal(episode(env, 1), first)

    seeds = []

    class Seeded(Dice):
        def __init__(self, seed):
            super().__init__(seed)
            seeds.append(seed)

    for _ in range(2):
        episode(make_env(name, opponents=Seeded), None)
    given = [seed for seed in seeds if seed]
    assert len(set(given)) == len(given) > 3, "without a seed, all seats and games differ"


def test_a_subclass_of_a_compiled_agent_has_its_own_act_called(name):
    class Counting(FirstAgent):
        calls = 0

        def act(self, view):
            Counting.calls += 1
            return super().act(view)

    agent = Counting()
    own, bundled = make_env(name, opponents=agent), make_env(name, opponents="first")
    assert_equal(episode(own, 0), episode(bundled, 0))
    assert agent.calls


class Batched:
    def __init__(self, answer):
        self.answer = answer

    def act_batch(self, observations, masks):
        return self.answer(masks)


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        (lambda view: 1 / 0, "ZeroDivisionError"),
        (lambda view: None, "one whole number"),
        (lambda view: -1, "outside"),
        (lambda view: 10**30, "outside"),
        (lambda view: int(view.action_mask().argmin()), "is not legal"),
        (Batched(lambda masks: masks), "one a game"),
        (Batched(lambda masks: masks.argmax(1) / 1), "must be integers"),
        (Batched(lambda masks: masks.argmax(1) + 64), "outside"),
        (Batched(lambda masks: masks.argmax(1) - 64), "outside"),
        (Batched(lambda masks: masks.argmin(1)), "is not legal"),
    ],
)
def test_a_faulty_agent_is_named_and_its_game_kept(name, agent, message):
    envs = gymnasium.make_vec(ENV_IDS[name], 4, opponents=agent)
    with pytest.raises(AgentError, match=f"agent (<lambda>|Batched) failed: .*{message}") as error:
        rollout(envs, 3)
    assert error.value.game.legal_actions()
    with pytest.raises(ResetNeeded):
        envs.step([DRAW] * 4)


def test_a_reset_recovers_from_an_agents_fault(name):
    faults = [RuntimeError("once")]

    def flaky(view):
        if faults:
            raise faults.pop()
        return lowest_card(view)

    env = make_env(name, opponents=flaky)
    with pytest.raises(AgentError, match="once"):
        episode(env, 0)
    assert_equal(episode(env, 0), episode(make_env(name, opponents="first"), 0))
