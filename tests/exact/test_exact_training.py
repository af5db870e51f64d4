"""The method "mmd", and the exact curves of runs on a small game."""

import pickle

import gymnasium
import numpy as np
import pytest
import torch

from onecard_agents.arena import compare
from onecard_agents.exact import GameTree
from onecard_agents.training import train
from onecard_agents.training.comparison import compare_runs
from onecard_env import Game, Pool, UnoRules, make_agent, make_rules

TINY = make_rules("UnoTiny-v0")
SHORT = {"rules": TINY, "method": "mmd", "envs": 64, "steps": 2048, "eval_games": 10}


class Net(torch.nn.Module):
    observation_options = {"observation": "compact"}  # noqa: RUF012

    def __init__(self, observation_space, action_space):
        super().__init__()
        self.heads = torch.nn.Linear(observation_space.shape[0], action_space.n + 1)

    def forward(self, observations, masks):
        outputs = self.heads(observations / 4)
        return outputs[:, 1:], outputs[:, 0]


@pytest.mark.parametrize("network", [None, Net])
def test_the_saved_agent_mixes_as_the_curve_says(network, tmp_path):
    run, tree = train(network, out=tmp_path, **SHORT), GameTree(TINY)
    last = run.curve[-1]
    assert last.exploitability == pytest.approx(tree.exploitability(run.agent), abs=1e-6)
    [played] = compare([run.agent], "heuristic", rules=TINY, games=20_000, workers=1).results
    assert abs(played.win_rate - last.win_rate) < played.ci95[1] - played.ci95[0]
    views = [Game(TINY, seed).view() for seed in range(60)]
    agents = (make_agent(f"{'torch:' * bool(network)}{tmp_path}", seed) for seed in (1, 1, 2))
    first, again, other = ([agent.act(view) for view in views] for agent in agents)
    assert first == again != other
    if network:
        assert pickle.loads(pickle.dumps(run.agent)).temperature == 1
        envs = gymnasium.make_vec("UnoTiny-v0", 200, opponents=Pool({"mine": run.agent}))
        assert np.array_equal(envs.reset(seed=0)[0], envs.reset(seed=0)[0])


def test_our_network_also_mixes_at_a_larger_table(tmp_path):
    rules = UnoRules(players=3, initial_cards=2, cards=TINY.cards, decks=2)
    agent = train(out=tmp_path, curve_games=3, **SHORT | {"rules": rules}).agent
    views = [Game(rules, seed).view() for seed in range(60)]
    assert [agent.act(view) for view in views] != [agent.act(view) for view in views]


def test_the_magnet_holds_the_policy_back_and_survives_a_resume(tmp_path):
    def distance(weight):
        seen = []
        keywords = {"magnet_weight": weight, "magnet_rate": 0, "steps": 6144}
        keywords["callback"] = lambda status: seen.append(status.figures["train/magnet_kl"])
        train(Net, out=tmp_path / str(weight), **SHORT | keywords)
        train(Net, resume=tmp_path / str(weight), steps=7168, callback=keywords["callback"])
        assert 0.3 < seen[-1] / seen[-2] < 3 or weight
        return seen[-1]

    assert distance(10) < distance(0) / 5


@pytest.mark.slow
def test_groups_of_runs_are_compared_by_exploitability(tmp_path):
    groups = {
        method: [
            train(out=tmp_path / f"{method}{s}", seed=s, **SHORT | {"method": method})
            for s in (0, 1)
        ]
        for method in ("ppo", "mmd")
    }
    comparison = compare_runs(groups)
    mean = np.mean([run.curve[-1].exploitability for run in groups["mmd"]])
    assert comparison.exploitability["mmd"][0] == pytest.approx(mean)
    assert "exact exploitability" in str(comparison)
    comparison.plot(tmp_path / "curves.png")
    assert (tmp_path / "curves.png").stat().st_size > 10_000
