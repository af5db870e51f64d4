"""The examples run as scripts, from another folder and without warnings."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
RESULT = re.compile(r"\| random +\| [\d.]+% +\| ([\d.]+)% to [\d.]+%")

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs an example in this process, so that torch is imported once, and gives its output."""

    def run_example(name, *flags):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [name, *map(str, flags)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return run_example


@pytest.mark.parametrize("policy", ["card", "mlp"])
def test_maskable_ppo_is_evaluated_and_its_best_model_seated(policy, run):
    flags = ["--policy", policy, "--steps", 8192, "--games", 256]
    output = run("sb3_masked.py", *flags)
    rewards = re.findall(r"episode_reward=(\S+)", output)
    assert len(rewards) == 4
    assert all(float(reward) > 0.1 for reward in rewards)  # without masks they would be forfeits
    assert RESULT.search(output)


@pytest.mark.parametrize("algorithm", ["ppo", "dqn"])
def test_learners_without_masks_train_and_are_seated(algorithm, run):
    flags = ["--algorithm", algorithm, "--steps", 2048, "--games", 256]
    assert RESULT.search(run("sb3_unmasked.py", *flags))


def test_the_torch_loop_learns(run):
    output = run("torch_loop.py", "--updates", 100, "--games", 20_000)
    tallies = re.findall(r"won (\d+) of the last (\d+)", output.replace(",", ""))
    assert len(tallies) == 4
    assert all(0.2 < int(wins) / int(games) < 0.4 for wins, games in tallies)
    assert float(RESULT.search(output)[1]) > 25  # the interval's low end is above chance


def test_the_pettingzoo_loop_plays_to_the_target(run):
    output = run("pettingzoo_loop.py")
    totals = sorted(map(int, re.findall(r"player_\d: (\d+) points", output)))
    assert [total >= 500 for total in totals] == [False, False, True]


def python(folder, *arguments, **variables):
    result = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=folder,
        env=os.environ | {"PYTHONUTF8": "1"} | variables,
        capture_output=True,
        encoding="utf-8",
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


USE_PLUGIN = """
import json
import sys

import gymnasium
from onecard_agents.arena.command import main

assert "house_uno" not in sys.modules
assert main("hoarder --against random --game uno --games 40 --json arena.json".split()) == 0
env = gymnasium.make("house_uno:HouseUno-v0")
env.reset(seed=0)
envs = gymnasium.make_vec("house_uno:HouseUno-v0", num_envs=2, players=5)
envs.step(envs.reset(seed=0)[1]["action_mask"].argmax(axis=1))
print(json.dumps([env.unwrapped.rules.to_dict(), envs.unwrapped.rules.to_dict()]))
"""


def test_another_package_adds_an_id_and_an_agent(tmp_path):
    source, site = shutil.copytree(EXAMPLES / "plugin", tmp_path / "source"), tmp_path / "site"
    offline = ["--no-index", "--no-deps", "--no-build-isolation"]
    python(tmp_path, "-m", "pip", "install", *offline, "--target", site, source)

    output = python(tmp_path, "-c", USE_PLUGIN, PYTHONPATH=str(site))
    single, vector = json.loads(output.splitlines()[-1])
    assert (single["game"], single["players"], single["stacking"]) == ("uno", 3, True)
    assert vector == single | {"players": 5}
    (result,) = json.loads((tmp_path / "arena.json").read_text())["results"]
    assert (result["agent"], result["games"]) == ("hoarder", 40)
