"""What importing the package loads, registers and exports."""

import importlib
import subprocess
import sys

import pytest

import onecard_env


def run_without(modules, code):
    """Run `code` in a fresh interpreter in which `modules` seem not to be installed."""
    hidden = f"import sys; sys.modules.update(dict.fromkeys({modules!r}))\n"
    result = subprocess.run(
        [sys.executable, "-I", "-W", "error", "-c", hidden + code], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_cards_rules_and_the_uno_language_need_no_numba():
    code = """
import onecard_env
print(onecard_env.card_name(0), onecard_env.UnoRules().pack_size)
print(onecard_env.esolang.run("players: 1\\nhand: all\\nsl!f!7!sl!98"))
"""
    assert run_without(["numba", "llvmlite", "torch", "pettingzoo"], code) == "spade 2 108\nHi\n"


def test_known_faults_the_ids_need_no_import_and_play_needs_no_torch():
    code = """
import gymnasium
for name in ("onecard_env:OneCard-v0", "onecard_env:Uno-v0"):
    opponents = ["heuristic", "champion", "random"]
    envs = gymnasium.make_vec(name, 2, opponents=opponents)
    envs.step(envs.reset(seed=0)[1]["action_mask"].argmax(1))
    env = gymnasium.make(name, opponents=opponents)
    _, info = env.reset(seed=0)
    ended = False
    while not ended:
        _, _, ended, _, info = env.step(info["action_mask"].argmax())
    print(env.unwrapped.game.rules.game)

import onecard_env
onecard_env.aec_env("Uno-v0").reset(seed=0)
try:
    onecard_env.sb3
except ImportError as error:
    print(error)
"""
    absent = ["torch", "stable_baselines3", "sb3_contrib", "matplotlib", "ray"]
    *games, advice = run_without(absent, code).splitlines()
    assert games == ["onecard", "uno"]
    assert "'train' extra" in advice


@pytest.mark.parametrize(
    "module",
    ["", ".agent", ".cards", ".game", ".history", ".observation", ".rules", ".sb3", ".view"],
)
def test_every_exported_name_exists(module):
    module = importlib.import_module(f"onecard_env{module}")
    assert all(hasattr(module, name) and name in dir(module) for name in module.__all__)


def test_an_unknown_name_is_an_attribute_error():
    assert not hasattr(onecard_env, "Gmae")
