"""The PettingZoo environment."""

import copy
import warnings

import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_equal
from pettingzoo.test import api_test, seed_test
from playing import ENV_IDS, GAMES, hands_of, legal_choices, snapshot

from onecard_env import Game, IllegalAction, aec_env, decode_observation

pytestmark = pytest.mark.parametrize("name", GAMES)

# What the checker says of every masked environment that is not on its own list.
ABOUT_DICTS = ("Observation is not a NumPy array", "Observation space for each agent probably")
EXPECTED = (*ABOUT_DICTS, "reset ignores the unknown option 'options'")


@pytest.mark.parametrize("players", [2, 3, 4, 10])
def test_pettingzoos_checkers(name, players):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        api_test(aec_env(ENV_IDS[name], players=players, rounds=2, reward="score"), 60)
        seed_test(lambda: aec_env(name, players=players), 40)
    assert [str(w.message) for w in caught if not str(w.message).startswith(EXPECTED)] == []


@pytest.mark.parametrize("max_turns", [None, 10])
def test_a_whole_game_is_the_game_of_its_seed(name, max_turns):
    env = aec_env(name, players=3, max_turns=max_turns)
    env.reset(seed=1)
    game, finished = Game(env.rules, 1), []
    for step, agent in enumerate(env.agent_iter()):
        _, _, terminated, truncated, _ = env.last()
        for seat, other in enumerate(env.possible_agents):
            view = game.view(seat)
            expected = {"observation": view.observation(), "action_mask": view.action_mask()}
            assert_equal(env.observe(other), expected)
        assert (terminated, truncated) == (bool(game.winners), game.truncated)
        if game.is_over:
            finished.append(agent)
            env.step(None)
        else:
            assert agent == f"player_{game.current_player}"
            action = legal_choices(game.view().action_mask()[None], step)[0]
            env.step(action)
            game.step(action)
    assert (sorted(finished), env.agents) == (env.possible_agents, [])
    assert (snapshot(env.game), game.truncated) == (snapshot(game), max_turns is not None)


def test_the_state_shows_every_hand(name):
    env = aec_env(name, players=3)
    env.reset(seed=0)
    directions = set()
    while not env.game.is_over:
        state, game = env.state(), env.game
        assert env.state_space.contains(state)
        assert [decode_observation(row)["hand"] for row in state[:-4].reshape(3, -1)] == hands_of(
            game
        )
        assert_array_equal(state[-4:], [*np.eye(3)[game.current_player], game.direction == 1])
        directions.add(game.direction)
        env.step(game.legal_actions()[0])
    assert directions == {1, -1}


def test_a_forfeit_costs_the_mover_alone(name):
    env = aec_env(name)
    env.reset(seed=0)
    mover = env.agent_selection
    with pytest.warns(UserWarning, match="forfeited"):
        env.step(env.last()[0]["action_mask"].argmin())
    for agent in env.agent_iter():
        _, reward, terminated, _, info = env.last()
        assert (reward, terminated, info["illegal_action"]) == (
            -(agent == mover), True, agent == mover,
        )  # fmt: skip
        env.step(None)


def test_bad_actions_change_nothing(name):
    env = aec_env(name, illegal_action="raise")
    env.reset(seed=0)
    twin, mask = copy.deepcopy(env), env.last()[0]["action_mask"]
    for action in (None, 1.0, -1, 62, mask.argmin()):
        with pytest.raises((TypeError, IllegalAction)):
            env.step(action)
    env.step(mask.argmax())
    twin.step(mask.argmax())
    assert_equal(env.last(), twin.last())


def test_settings_for_one_learner_are_refused(name):
    for settings in ({"opponents": "first"}, {"seat": 0}):
        with pytest.raises(ValueError, match="plays every seat"):
            aec_env(name, **settings)


def test_every_agent_gets_the_record(name):
    env = aec_env(name, record=True)
    env.reset(seed=0)
    while not env.game.is_over:
        env.step(env.game.legal_actions()[0])
    for info in env.infos.values():
        assert snapshot(info["record"].game_after()) == snapshot(env.game)
