"""Runs of a user's network, as each release stored them, still load and resume."""

import copy
import functools
import pickle
import shutil
import sys

import numpy as np
import pytest
import torch
from runs import DATA, stored
from safetensors.numpy import load_file

from onecard_agents.training import train
from onecard_agents.training._settings_file import load_settings
from onecard_env import Game, Pool, UnoRules, make_agent, make_rules

pytestmark = pytest.mark.usefixtures("small_runs")


class Stored(torch.nn.Module):
    """The class of the runs of version 3. Their own copy also names `Pool` and `make_agent`."""

    observation_options = {"observation": "compact"}  # noqa: RUF012

    def __init__(self, observation_space, action_space, width=1):
        super().__init__()
        self.hidden = torch.nn.Linear(observation_space.shape[0], width)
        self.heads = torch.nn.Linear(width, action_space.n + 1)

    def forward(self, observations, masks):
        outputs = self.heads(self.hidden(observations / 4).tanh())
        return outputs[:, 1:], outputs[:, 0]


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="the code is for Python 3.11")
def test_a_network_of_version_1_loads_its_own_code():
    agent = make_agent(f"torch:{DATA / 'run-v3-league'}")
    logits = agent.network(torch.ones(1, 141), None)[0][0, :3]
    assert logits.tolist() == pytest.approx([0.39132, 0.59325, -0.02225], abs=1e-4)
    assert (agent.temperature, agent.observation_options["canonical"]) == (1, False)


def test_an_agent_inside_a_network_of_version_1_still_plays():
    """Its class may use saved weights, as a prior. They were pickled with their array."""
    agent = make_agent(DATA.parent / "weights" / "onecard-v1.safetensors")
    old = copy.copy(agent)
    old._network = agent._network.array
    view = Game(make_rules(agent.game), 0).view()
    assert (pickle.loads(pickle.dumps(old)).scores(view) == agent.scores(view)).all()


def test_a_checkpoint_of_version_2_resumes_with_its_league_magnet_and_optimiser():
    shutil.copytree(DATA / "run-v3-league", "run")
    old, network = load_file("run/checkpoint.safetensors"), functools.partial(Stored, width=2)
    train(network, resume="run")
    new = load_file("run/checkpoint.safetensors")
    for name in (name for name in old if name.startswith(("network.", "magnet.", "adam."))):
        np.testing.assert_array_equal(new[name], old[name], name)
    np.testing.assert_array_equal(new["league.4.heads.bias"], old["league.heads.bias"][0])
    assert train(network, resume="run", steps=384).steps == 384
    assert load_file("run/checkpoint.safetensors")["adam.network.heads.bias.step"] == 12


def test_a_run_of_version_3_resumes_with_the_pool_that_it_could_not_describe():
    shutil.copytree(DATA / "run-v3-pool", "run")
    network = type("Net", (Stored,), {})
    with pytest.raises(ValueError, match="give them to train again: the opponents <Pool>"):
        train(network, resume="run")
    assert train(network, opponents=Pool(["first", "random"]), resume="run", steps=384).steps == 384
    assert stored("run")["opponents"] == ["first", "random"]


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="the code is for Python 3.11")
def test_a_network_of_version_2_loads_its_own_code_and_frame():
    agent = make_agent(f"torch:{DATA / 'module-v2.safetensors'}")
    logits = agent.network(torch.ones(1, 141), None)[0][0, :3]
    assert logits.tolist() == pytest.approx([-0.94677, -0.50393, 0.62934], abs=1e-4)
    assert agent.observation_options["canonical"] is True


def test_a_run_of_the_bundled_network_keeps_its_meaning():
    """It stores only the name of the class, so that class may never change what it computes."""
    shutil.copytree(DATA / "run-v4", "run")
    logits = make_agent("torch:run").network(torch.arange(299.0)[None] % 3 / 8, None)[0][0, :3]
    assert logits.tolist() == pytest.approx([0.13897, -0.06433, -0.44109], abs=1e-4)
    view = Game(UnoRules(2), 0).view()
    assert make_agent("run").act(view) == make_agent("torch:run").act(view)
    assert train(resume="run", steps=384).steps == 384


def test_a_run_of_version_5_keeps_its_meaning():
    agent = make_agent(f"torch:{DATA / 'run-v5'}")
    logits = agent.network(torch.arange(870.0)[None] % 3 / 8, None)[0][0, :3]
    assert logits.tolist() == pytest.approx([0.4849, 0.7988, 0.6210], abs=1e-4)
    assert (agent.temperature, agent.observation_options["observation"]) == (0.5, "extended")
    settings = load_settings(DATA / "run-v5" / "settings.json")
    assert (settings.self_play, settings.max_episode_steps) == (0.8, 1000)
