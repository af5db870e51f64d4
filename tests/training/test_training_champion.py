"""The champion's method in onecard-train."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from onecard_agents._network.shipped import network_for
from onecard_agents._network.weights_file import load_network
from onecard_agents.arena import compare
from onecard_agents.training._methods.champion import ChampionLearner
from onecard_agents.training._runs import curve as _curve
from onecard_agents.training._settings import Objects, Settings
from onecard_agents.training._settings_file import load_settings
from onecard_agents.training.command import main
from onecard_env import DRAW, OneCardRules, UnoRules

DATA = Path(__file__).parents[1] / "data" / "training"
SHORT = ["--method", "Champion", "--eval-games", "100", "--out", "run"]


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def _without_pictures(monkeypatch):
    monkeypatch.setattr(_curve, "save_picture", lambda *_: None)


def learner_for(rules, **settings):
    learner = ChampionLearner(
        Settings(rules, ("league",), method="champion", **settings), Objects()
    )
    if learner.settings.init:
        learner.networks.load_agent(learner.settings.init)
    learner.reset_envs()
    return learner


def test_it_learns_from_nothing_and_leaves_a_whole_run():
    assert (
        main(["--method=champion", "--game=uno", "--players=2", "--out", "run", "--steps", "46080"])
        == 0
    )
    report = compare(["run"], "random", rules=UnoRules(2), games=4000, workers=1)
    assert report.results[0].ci95[0] > 0.55
    assert {"curve.png", "curve.csv", "evaluation.json", "tensorboard"} <= set(os.listdir("run"))
    assert load_settings("run/settings.json").steps == 15 * 3072


@pytest.mark.usefixtures("_without_pictures")
def test_any_rules_train_and_resume():
    rules = "--game uno --players 3 --official --draw-until-playable --max-turns 200"
    assert main([*SHORT, *rules.split(), "--init", "champion", "--recent-moves", "--steps=1k"]) == 0
    network = load_network("run")[1]
    assert network["reads_challenge"] & network["reads_history"]
    assert main(["--resume", "run", "--steps", "2k"]) == 0
    assert load_file("run/checkpoint.safetensors")["adam.belief.first.step"] == 2
    assert json.loads(Path("run/evaluation.json").read_text())["steps"] == 2048
    assert load_network("run")[1] != network
    assert main(["--resume", "run", "--method", "ppo"]) == 1


@pytest.mark.usefixtures("_without_pictures")
def test_a_version_1_checkpoint_with_a_belief_network_resumes():
    assert main([*SHORT, "--game", "uno", "--recent-moves", "--steps=1k"]) == 0
    path, later = "run/checkpoint.safetensors", ("cards", "basis", "covariance", "#", "league")
    old = {name: each for name, each in load_file(path).items() if not any(map(name.count, later))}
    old["curve"] = old["curve"][:, :6].copy()
    save_file(old, path, {"onecard": "format=onecard-checkpoint version=1 game=uno"})
    assert main(["--resume", "run", "--steps", "2k"]) == 0
    steps = [load_file(path)[f"adam.belief.{name}.step"] for name in ("last", "cards_last")]
    assert steps == [2, 1]


@pytest.mark.usefixtures("_without_pictures")
def test_exploit_works_with_this_method():
    assert main([*SHORT, "--exploit", "defensive", "--steps", "1"]) == 0
    (result,) = json.loads(Path("run/evaluation.json").read_text())["results"]
    assert result["against"] == "defensive"


def test_a_restored_learner_goes_on_exactly_as_the_original():
    original, restored = (learner_for(OneCardRules(3), init="champion") for _ in range(2))
    original.update(0.5)
    restored.restore(original.state())
    for learner in (original, restored):
        learner.reset_envs()
        learner.update(0.6)
    for name, tensor in original.state().items():
        np.testing.assert_array_equal(tensor, restored.state()[name], name)


def test_the_belief_network_learns_and_the_policy_waits_for_the_critic():
    learner = learner_for(UnoRules(2), init="champion", recent_moves=True)
    before = learner.state()
    learner.update(0.02)
    after = learner.state()
    changed = {name for name in before if not np.array_equal(before[name], after[name])}
    assert {"belief.last", "critic.first.weight"} <= changed
    assert not any(name.startswith("actor.") for name in changed)


def test_saving_and_loading_keep_the_scale_of_the_scores():
    learner = learner_for(UnoRules(2), init="champion-v2", recent_moves=True)
    learner.networks.save_agent("copy.safetensors")
    schedule, shipped = learner._schedule, network_for("champion-v2", "uno")
    saved, cooling = (
        load_network("copy.safetensors")[1],
        schedule.last_temperature / schedule.first_temperature,
    )
    np.testing.assert_allclose(saved["last"], cooling * shipped["last"], rtol=1e-5)
    np.testing.assert_allclose(saved["temperatures"], shipped["temperatures"], rtol=1e-5)


def test_version_2_settings_are_read_value_for_value():
    expected = Settings(
        UnoRules(2),
        ("self", "heuristic", "random", "champion"),
        weights=(0.4, 0.08, 0.07, 0.45),
        init="champion",
        steps=2048,
        learning_rate=0.001,
        method="champion",
        recipe="uno-v1",
        recent_moves=True,
    )
    assert load_settings(DATA / "settings-v2.json") == expected


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--method best", "choose from champion, mmd, ppo"),
        ("--recent-moves", "need the method 'champion'"),
        ("--method champion --recent-moves", "only a network for UNO"),
        ("--method champion --envs 64", "of the methods 'ppo' and 'mmd' only"),
        ("--method champion --opponents first first first", "takes one opponent"),
        ("--method champion --opponents math:sqrt", "needs a compiled agent"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_no_file(flags, cause, capsys):
    assert main(flags.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not os.listdir()


def test_an_update_that_runs_out_of_room_counts_its_own_positions():
    learner = learner_for(UnoRules(2, initial_cards=100, decks=4, free_draw=True))
    outcomes = learner._samples[1]
    outcomes[:] = np.nan
    learner.update(0)
    assert learner.steps == np.isfinite(outcomes).sum() < 1024


def test_the_opponent_makes_its_own_opening_move():
    """Whoever plays first wins. This opponent draws, where the learner's policy would play."""
    from onecard_env.compiled import strategy

    @strategy
    def draws(view):
        return DRAW if DRAW in view.legal_actions() else view.legal_actions()[0]

    rules = UnoRules(2, initial_cards=1, cards=["red 1"] * 8, free_draw=True, max_turns=20)
    settings = Settings(rules, ("<draws>",), method="champion")
    learner = ChampionLearner(settings, Objects(agents={"<draws>": draws}))
    learner.networks.load_agent("champion")
    learner.reset_envs()
    wins, games = learner.update(0).results["<draws>"]
    assert wins / games > 0.9
