"""The rollouts, the league, and the state that a resume takes up."""

import collections
import functools
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from onecard_agents.training._methods.league import Opponents
from onecard_agents.training._methods.ppo import SNAPSHOT_UPDATES
from onecard_agents.training._methods.ppo_sb3 import Sb3PPO
from onecard_agents.training._methods.ppo_tensors import TensorPPO
from onecard_agents.training._settings import Objects, Settings
from onecard_agents.training.mlp import MLP
from onecard_env import Game, UnoRules, make_agent
from onecard_env._players.pool import agents_of


def dealt(**settings):
    learner = Sb3PPO(Settings(**{"envs": 32, "rollout_steps": 2} | settings), Objects())
    learner.reset_envs()
    return learner


def test_with_lambda_one_each_return_is_the_result_of_its_own_game():
    learner = dealt(rollout_steps=48, gae_lambda=1)
    (wins, games), returns = learner.update(0).results["heuristic"], []
    for game in learner.rollout.returns[..., 0].numpy().T:
        returns += game[: np.flatnonzero(np.abs(game - game[-1]) > 1e-5).max(initial=0)].tolist()
    assert set(np.round(returns, 4)) == {0, 1}
    assert 0.15 < wins / games < 0.35
    assert games == learner.games > 200


def test_self_play_learns_from_both_seats():
    learner = dealt(rules=UnoRules(2, 2), opponents=("self",), rollout_steps=64, gae_lambda=1)
    learner.update(0)
    early = learner.rollout.returns[..., 0].numpy()[:16].round(4)
    assert np.isin(early, (0, 1)).mean() > 0.9  # the others' games go on past the rollout
    assert 0.4 < early.mean() < 0.7


def test_the_stored_features_give_back_the_probabilities_that_were_played():
    learner = dealt(learning_rate=0)
    torch.nn.init.normal_(learner.networks.actor.last.weight)
    assert learner.update(0).figures["train/approx_kl"] == pytest.approx(0, abs=1e-7)


@pytest.mark.parametrize("opponents", ["heuristic", "league"])
def test_a_restored_learner_goes_on_exactly_as_the_original_does_from_a_new_deal(opponents):
    original, restored = dealt(opponents=(opponents,)), dealt(opponents=(opponents,))
    for _ in range(SNAPSHOT_UPDATES + 2):
        original.update(0)
    restored.restore(original.state())
    for learner in (original, restored):
        learner.reset_envs()
        learner.update(0.5)
    np.testing.assert_equal(original.state(), restored.state())
    assert restored.steps == 64 * (SNAPSHOT_UPDATES + 3)


def test_the_league_follows_the_learner_and_keeps_its_past():
    learner, view = dealt(opponents=("league",)), Game(seed=2).view()
    history = [learner.frozen_agent().scores(view).tolist()]
    for _ in range(SNAPSHOT_UPDATES + 1):
        learner.update(0)
        history.append(learner.frozen_agent().scores(view).tolist())
    members = agents_of(learner.opponents.pool)
    for name, update in (("self", -1), ("snapshot 1", 0), ("snapshot 2", SNAPSHOT_UPDATES)):
        assert members[name].source.scores(view).tolist() == history[update]
    assert len(set(map(tuple, history))) == len(history)


def test_the_snapshots_kept_are_spread_over_the_whole_run():
    thirds, agent = collections.Counter(), make_agent("first")
    for seed in range(20):
        numbers = {}  # of the update, by agent
        networks = SimpleNamespace(live=agent, agent_from=lambda snapshot: snapshot)
        league = Opponents(Settings(opponents=("league",), seed=seed), Objects(), networks, 1)
        for number in range(90):
            numbers[snapshot := make_agent("first")] = number
            networks.snapshot = functools.partial(networks.agent_from, snapshot)
            league.after_update(number)
        kept = list(agents_of(league.pool).values())[4:]
        thirds.update(numbers[spec.source] // 30 for spec in kept)
    assert all(60 < thirds[third] < 100 for third in range(3))


def self_play(rules, **settings):
    settings = Settings(rules, ("self",), network="mlp", critic="hands", envs=32, **settings)
    learner = TensorPPO(settings, Objects(MLP))
    learner.reset_envs()
    return learner, learner.update(0)


def test_the_critic_of_all_hands_learns_each_seats_result():
    learner, update = self_play(UnoRules(3, 2), rollout_steps=40, gae_lambda=1)
    rollout = learner.rollout
    for game in rollout.ended.any(0).nonzero()[:, 0]:
        end = rollout.ended[:, game].nonzero()[0, 0]
        for step in range(end + 1):
            upward = rollout.rewards[end, game].roll(-int(rollout.players[step, game]))
            torch.testing.assert_close(rollout.returns[step, game], upward)
    assert learner.games > 32
    assert rollout.advantages[-1].all()  # the end of the rollout loses no decision
    assert update.results["self"].wins == pytest.approx(learner.games / 3, rel=1e-4)


def test_a_game_that_is_cut_off_is_lost_for_all_and_borrows_no_value_from_the_next():
    learner, _ = self_play(UnoRules(2, max_turns=6), rollout_steps=12, gae_lambda=0)
    learner.networks.critic.last.bias.data.fill_(0.5)
    update, rollout = learner.update(0), learner.rollout
    assert update.figures["rollout/truncated"] == 1
    assert rollout.returns[rollout.ended].abs().max() == 0
    assert (rollout.returns[~rollout.ended] == 0.5).all()
