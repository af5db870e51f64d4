"""The rollouts, the league, and the state that a resume takes up."""

import collections
import itertools

import numpy as np
import pytest
import torch

from onecard_agents._network.inference import TENSORS
from onecard_agents.training._methods.league import SLOTS, SNAPSHOTS, League
from onecard_agents.training._methods.ppo import SNAPSHOT_UPDATES, Learner
from onecard_agents.training._networks.scorer import Scorer
from onecard_agents.training._settings import Settings
from onecard_env import OneCardRules, make_agent
from onecard_env._play.batch import Batch


def dealt(**settings):
    learner = Learner(Settings(**{"envs": 32, "rollout_steps": 2} | settings))
    learner.deal()
    return learner


def assert_same(first, second):
    assert first.keys() == second.keys()
    for name in first:
        np.testing.assert_array_equal(first[name], second[name], name)


def scores_of(agent, games=640):
    """Every game's scores, with `agent` in one seat."""
    batch = Batch(OneCardRules(), games, [agent, "first", "first", "first"], False)
    return batch.play(np.arange(games, dtype=np.uint64), np.zeros(games, int)).scores


def test_with_lambda_one_each_return_is_the_result_of_its_own_game():
    learner = dealt(rollout_steps=24, gae_lambda=1)
    learner.update(0)
    buffer, checked = learner._model.rollout_buffer, []
    for game in range(32):
        starts = np.flatnonzero(buffer.episode_starts[:, game])
        for first, following in itertools.pairwise(starts):
            checked.append(buffer.rewards[following - 1, game])
            np.testing.assert_allclose(
                buffer.returns[first:following, game], checked[-1], atol=1e-5
            )
    assert {0, 1} <= set(checked)
    assert learner.games >= len(checked) > 100


def test_the_stored_features_give_back_the_probabilities_that_were_played():
    learner = dealt(learning_rate=0)
    torch.nn.init.normal_(learner.policy._actor.last.weight)
    assert learner.update(0)["train/approx_kl"] == pytest.approx(0, abs=1e-7)


@pytest.mark.parametrize("opponents", ["heuristic", "league"])
def test_a_restored_learner_goes_on_exactly_as_the_original_does_from_a_new_deal(opponents):
    original, restored = dealt(opponents=(opponents,)), dealt(opponents=(opponents,))
    for _ in range(SNAPSHOT_UPDATES + 2):
        original.update(0)
    restored.restore(original.state())
    for learner in (original, restored):
        learner.deal()
        learner.update(0.5)
    assert_same(original.state(), restored.state())
    assert restored.steps == 64 * (SNAPSHOT_UPDATES + 3)


def test_the_league_follows_the_learner_and_keeps_its_past():
    learner = dealt(opponents=("league",))
    history = [learner.policy._actor.to_network()]
    for _ in range(SNAPSHOT_UPDATES + 1):
        learner.update(0)
        history.append(learner.policy._actor.to_network())
    assert learner.league.current == history[-1]
    assert learner.league.snapshots[:1] == history[0]
    assert learner.league.snapshots[1:2] == history[SNAPSHOT_UPDATES]
    assert len({network.tobytes() for network in history}) == len(history)


def test_one_member_plays_a_seats_whole_game_as_often_as_its_slots_say():
    torch.manual_seed(0)
    league, alone = League(OneCardRules(), varied=True), League(OneCardRules(), varied=False)
    members = {
        name: scores_of(make_agent(name)) for name in ("heuristic", "aggressive", "defensive")
    }
    for name, networks in (("past", league.snapshots), ("current", league.current)):
        networks[:] = Scorer(1).to_network(alone.current)
        members[name] = scores_of(alone)
    matches = np.array([(scores_of(league) == own).all(axis=1) for own in members.values()])
    assert matches.any(axis=0).all()
    # Where all five members' games differ, the scores tell which one played.
    distinct = np.array(
        [len({*map(bytes, row)}) == 5 for row in zip(*members.values(), strict=True)]
    )
    shares = matches[:, distinct].mean(axis=1)
    np.testing.assert_allclose(shares, np.array([2, 1, 1, SNAPSHOTS, 16]) / SLOTS, atol=0.15)
    assert (matches & (matches.sum(axis=0) == 1)).any(axis=1).all()


def test_the_snapshots_kept_are_spread_over_the_whole_run():
    rng, thirds = np.random.default_rng(0), collections.Counter()
    for _ in range(20):
        league = League(OneCardRules(), varied=True)
        for number in range(90):
            league.current[TENSORS[-1]] = number
            league.take_snapshot(number, rng)
        thirds.update(league.snapshots[TENSORS[-1]].ravel() // 30)
    assert all(60 < thirds[third] < 100 for third in range(3))
