"""Each bundled agent is as strong as its place says, with the interval clear."""

import pytest

from onecard_agents.arena import compare
from onecard_agents.heuristics import HeuristicAgent
from onecard_agents.search import SearchAgent
from onecard_env import make_rules


def low_end(agent, against, games, game="onecard", **settings):
    rules = make_rules(game, **settings)
    return compare([agent], against, rules=rules, games=games, seed=5, workers=1).results[0].ci95[0]


def test_the_heuristic_beats_random():
    assert low_end("heuristic", "random", 100_000) > 0.275
    assert low_end("heuristic", "random", 20_000, "uno", players=2) > 0.65


def test_the_champion_beats_random():
    assert low_end("champion", "random", 100_000) > 0.29
    assert low_end("champion", "random", 20_000, "uno", players=2) > 0.7


@pytest.mark.parametrize(
    ("game", "players", "settings", "games"),
    [
        ("onecard", 4, {}, 100_000),
        ("onecard", 3, {}, 100_000),
        ("onecard", 6, {}, 100_000),
        ("onecard", 4, {"rounds": 5}, 30_000),
        ("uno", 2, {}, 30_000),
        ("uno", 4, {}, 60_000),
        ("UnoOfficial-v0", 2, {}, 2_000),
        ("UnoOfficial-v0", 4, {}, 6_000),
    ],
)
def test_the_champion_beats_the_heuristic(game, players, settings, games):
    assert low_end("champion", "heuristic", games, game, players=players, **settings) > 1 / players


def test_simulations_alone_beat_random():
    no_opinion = HeuristicAgent(weights={})
    assert low_end(SearchAgent(simulations=100, base=no_opinion), "random", 3000, players=2) > 0.5
