"""An agent's name is read once: its files, its folder and its meaning are the same everywhere."""

import json
import shutil
from importlib import resources
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch

from onecard_agents.advice import advise
from onecard_agents.arena import compare
from onecard_agents.arena.command import main as arena
from onecard_agents.bridges import TextAgent
from onecard_agents.exact import GameTree
from onecard_env import AgentError, Game, OneCardRules, Pool, make_agent, make_rules
from onecard_env._players import pool as pools
from onecard_env._players.spec import AgentSpec, name_for_path
from onecard_env._table.seats import Bot

TINY = make_rules("UnoTiny-v0")
WEIGHTS = resources.files("onecard_agents") / "weights" / "champion-onecard.safetensors"
READER = """
at_import = int(open("table.txt").read())

class Agent:
    def __init__(self):
        self.at_start = int(open("table.txt").read())

    def act(self, view):
        assert at_import == self.at_start == int(open("table.txt").read())
        return view.legal_actions()[at_import]
"""


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def make_run(folder):
    Path(folder).mkdir(parents=True)
    shutil.copy(WEIGHTS, Path(folder, "agent.safetensors"))


@pytest.mark.parametrize(
    ("name", "files", "runs_code"),
    [
        ("best", [], False),
        ("lbr:champion", [], False),
        ("run", ["run/agent.safetensors"], False),
        (" SafeTensors:run", ["run/agent.safetensors"], False),
        ("lbr:run", ["run/agent.safetensors"], False),
        ("a/mine.py:play", ["a/mine.py"], True),
        ("search:lbr:a/mine.py:Net.play", ["a/mine.py"], True),
        ("torch:run", ["run/agent.safetensors"], True),
        ("Torch:run+a/c++.py:Net", ["run/agent.safetensors", "a/c++.py"], True),
        ("lbr:torch:run+package.module:Net", ["run/agent.safetensors"], True),
        ("sb3:run+stats.pkl", ["run/model.zip", "run/stats.pkl"], True),
        ("search:sb3:run/model", ["run/model.zip"], True),
    ],
)
def test_a_name_knows_its_files_in_every_spelling(here, monkeypatch, name, files, runs_code):
    make_run("run")
    for other in ("model.zip", "stats.pkl"):
        Path("run", other).touch()
    spec = AgentSpec.parse(name)
    assert spec.files == [here / file for file in files]
    assert spec.runs_code == runs_code
    absolute = spec.respelled(lambda path: str(Path(path).resolve()))
    monkeypatch.chdir(here / "run")
    assert AgentSpec.parse(absolute).files == [here / file for file in files]


def test_a_name_that_fits_a_run_too_is_refused_but_our_own_defaults_are_not(here):
    for name in ("best", "heuristic", "random", "first", "champion"):
        make_run(name)
    for name in ("best", "lbr:heuristic"):
        with pytest.raises(ValueError, match=r"write '\./\w+' for the run, or write 'bundled:"):
            make_agent(name)
    assert type(make_agent(name_for_path("best"))).__name__ == "NetworkAgent"
    assert type(make_agent("bundled:best")).__name__ == "BestAgent"
    view = Game(seed=0).view()
    assert advise(view, deals=100)
    assert make_agent("search").act(view) in view.legal_actions()
    assert TextAgent(lambda prompt: "").act(view) in view.legal_actions()
    report = compare(["bundled:best", "./best"], "./first", games=8, on_fault="forfeit")
    assert report.networks == {"bundled:best": "champion"}
    Path("defensive").mkdir()  # no run
    assert type(make_agent("defensive")).__name__ == "DefensiveAgent"


def test_an_agent_s_file_finds_the_data_beside_it_everywhere(here, capsys):
    Path("entry").mkdir()
    Path("entry/agent.py").write_text(READER)
    Path("entry/table.txt").write_text("-1")
    Path("table.txt").write_text("0")
    name = "entry/agent.py:Agent"

    def highest(view):
        return view.legal_actions()[-1]

    assert (
        arena([name, "--against", "first", "--game", "UnoTiny-v0", "--exact", "--json", "-"]) == 0
    )
    [result] = json.loads(capsys.readouterr().out)["results"]
    tree = GameTree(TINY)
    assert result["win_rate"] == tree.win_rate(highest, "first") != tree.win_rate("first", "first")

    def observations(opponents):
        envs = gymnasium.make_vec("onecard_env:OneCard-v0", 8, opponents=opponents)
        envs.reset(seed=0)
        return [envs.step(envs.suggest("first"))[0].tolist() for _ in range(5)]

    assert observations(name) == observations(highest)
    assert observations(Pool([name])) == observations(Pool([highest]))
    game = Game(OneCardRules(free_draw=True), 0)
    assert Bot(name, game.rules).seated(0, game).choose(game) == highest(game.view())
    assert Path.cwd() == here


def test_a_pool_does_the_same_work_for_each_member(monkeypatch):
    checked, check = [], pools._checked_weight
    monkeypatch.setattr(pools, "_checked_weight", lambda *pair: checked.append(1) or check(*pair))
    assert len(Pool({f"member {number}": "first" for number in range(500)})) == 500
    assert len(checked) == 2 * 500


class Module(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.layer = torch.nn.Linear(len(Game(TINY).view().observation()), TINY.num_actions)
        self.dropout, self.frozen = torch.nn.Dropout(), torch.nn.Identity().eval()

    def forward(self, observations, masks):
        observations *= 30
        return self.frozen(self.dropout(self.layer(observations))), None


def test_a_module_means_the_same_policy_in_the_tree_the_arena_and_an_environment():
    module = Module()
    exact = GameTree(TINY).win_rate(module, "first")
    [result] = compare([module], "first", rules=TINY, games=20_000, workers=1).results
    assert result.ci95[0] < exact < result.ci95[1]
    envs = gymnasium.make_vec("onecard_env:UnoTiny-v0", 2000, opponents=module)
    envs.reset(seed=0)
    steps = [envs.step(envs.suggest("first")) for _ in range(30)]
    wins, games = (sum(step[at].sum() for step in steps) for at in (1, 2))
    assert wins / games == pytest.approx(1 - exact, abs=0.02)
    assert module.dropout.training
    assert not module.frozen.training


def test_a_policy_needs_only_its_probabilities_and_they_are_checked():
    class Policy:
        def __init__(self, scale=1):
            self.scale = scale

        def probabilities_batch(self, observations, masks):
            return self.scale * masks / masks.sum(axis=1, keepdims=True)

    assert GameTree(TINY).exploitability(Policy) == pytest.approx(1 / 14)
    view = Game(OneCardRules(free_draw=True), 0).view()
    moves = [[make_agent(Policy(), seed).act(view) for seed in range(40)] for _ in range(2)]
    assert moves[0] == moves[1]
    assert sorted(set(moves[0])) == view.legal_actions()
    for scale in (2, -1, np.nan):
        with pytest.raises(AgentError, match="add up to 1"):
            compare([Policy(scale)], "first", games=4, workers=1)
