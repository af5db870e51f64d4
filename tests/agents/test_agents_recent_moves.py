"""The network that reads the opponents' recent moves."""

from pathlib import Path

import numpy as np
import pytest
import torch
from playing import play

import onecard_agents
from onecard_agents._network.weights_file import load_network, save_network
from onecard_agents.arena import compare
from onecard_agents.training._settings import Settings
from onecard_agents.training.champion._learner import ChampionLearner
from onecard_env import Game, OneCardRules, UnoRules, action_id, make_agent

SHIPPED = Path(onecard_agents.__file__).parent / "weights"


def test_it_avoids_the_colour_that_an_opponent_named_for_its_last_card():
    def preference_for_green(named):
        hands = [["wild", f"{named} 1"], ["wild", "green 5", "yellow 5", "green 7", "yellow 7"]]
        game = Game.from_position(UnoRules(2), hands, "red 9", seed=0)
        play(game, f"wild {named}")
        scores = make_agent("champion-v1").scores(game.view())
        return scores[action_id("wild green")] - scores[action_id("wild yellow")]

    assert preference_for_green("yellow") > 1
    assert preference_for_green("green") < -1


def test_the_belief_network_predicts_hands_better_than_the_observation():
    settings = Settings(UnoRules(2), ("champion",), method="champion", recent_moves=True)
    learner = ChampionLearner(settings)
    learner.load_agent("champion-v1")
    learner.deal()
    learner._collect(bool)
    questions, truth = learner._beliefs["question"], learner._beliefs["truth"]
    with torch.no_grad():
        predictions = learner._belief(questions).numpy()
    assert np.mean((predictions - truth) ** 2) < 0.98 * np.mean((questions["prior"] - truth) ** 2)


def test_in_one_card_it_plays_as_the_champion():
    report = compare(
        ["champion-v1", "champion"], "first", rules=OneCardRules(), games=400, workers=1
    )
    assert report.results[0].mean_score == report.results[1].mean_score


def test_its_scores_need_views():
    with pytest.raises(ValueError, match="give it views"):
        make_agent("champion-v1").scores(Game(UnoRules(), 0).view().observation())


@pytest.mark.parametrize(
    "name", ["champion-uno-official", "champion-v1-uno", "champion-v1-uno-official"]
)
def test_version_2_files_are_small_and_are_read_whole(name, tmp_path):
    path = SHIPPED / f"{name}.safetensors"
    save_network(tmp_path / "copy", *load_network(path))
    assert (tmp_path / "copy").read_bytes() == path.read_bytes()
    assert path.stat().st_size < 2**18


def test_its_file_plays_as_its_name():
    entrants = ["champion-v1", SHIPPED / "champion-v1-uno.safetensors"]
    report = compare(entrants, "first", rules=UnoRules(3), games=300, workers=1)
    assert report.results[0].mean_score == report.results[1].mean_score


@pytest.mark.slow
def test_it_beats_the_champion():
    report = compare(
        ["champion-v1"], "champion", rules=UnoRules(2), games=100_000, seed=5, workers=1
    )
    assert report.results[0].ci95[0] > 0.5
