"""A named agent's play, the network's features and seeded samples never change."""

import random

import gymnasium
import numpy as np
import pytest
from pins import digest, pinned
from playing import ENV_IDS, hands_of, move_features, random_action, rollout

from onecard_agents.advice import advise
from onecard_agents.arena import compare
from onecard_env import Game, OneCardRules, UnoRules, make_agent

AGENTS = ("random", "first", "aggressive", "defensive", "heuristic", "champion", "search")
AGENTS += ("champion-v1",)
RULES = {
    "onecard": OneCardRules(),
    "onecard house": OneCardRules(3, 14, 1, 2, free_draw=True, mixed_stacking=True, max_turns=150),
    "onecard twelve": OneCardRules(12, 7),
    "uno": UnoRules(),
    "uno duel": UnoRules(2),
    "uno house": UnoRules(3, 22, 1, 1, 1, 90, free_draw=True, stacking=True, max_turns=150),
}


def random_positions(rules, games=6):
    rng = random.Random(0)
    for seed in range(games):
        game = Game(rules, seed)
        while not game.is_over:
            yield game
            game.step(random_action(game, rng))


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("agent", AGENTS)
def test_moves_from_views(agent, rules):
    actions = []
    for seed in range(1 if agent == "search" else 20):
        game, player = Game(RULES[rules], seed), make_agent(agent, seed)
        while not game.is_over and len(actions) < (120 if agent == "search" else 1500):
            actions.append(player.act(game.view()))
            game.step(actions[-1])
    assert digest([actions]) == pinned("play", f"{agent}, {rules}, views", digest([actions]))


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("agent", AGENTS)
def test_moves_as_opponents(agent, rules):
    settings = RULES[rules].to_dict()
    games, steps = (2, 8) if agent == "search" else (64, 100)
    envs = gymnasium.make_vec(ENV_IDS[settings.pop("game")], games, opponents=agent, **settings)
    played = digest(array for step in rollout(envs, steps, seed=5) for array in step[:-1])
    assert played == pinned("play", f"{agent}, {rules}, opponents", played)


@pytest.mark.parametrize("rules", ["onecard", "uno duel"])
def test_moves_of_the_inferring_search(rules):
    game, player, actions = Game(RULES[rules], 1), make_agent("search-v1", 0), []
    while not game.is_over and len(actions) < 40:
        actions.append(player.act(game.view()))
        game.step(actions[-1])
    assert digest([actions]) == pinned("play", f"search-v1, {rules}, views", digest([actions]))


def throw_a_die(view):
    return random.choice(view.legal_actions())


@pytest.mark.parametrize("rules", ["onecard", "uno duel", "uno house"])
@pytest.mark.parametrize("against", ["heuristic", None])
def test_arena_figures(rules, against):
    entrants = ["champion", "random", throw_a_die]
    report = compare(entrants, against, rules=RULES[rules], games=120, seed=3, workers=1)
    figures = [[each.win_rate, *each.ci95, each.mean_score] for each in report.results]
    figures += [[each.difference, *each.ci95, each.more_games] for each in report.differences]
    expected = pinned("arena", f"{rules}, against {against}", figures)
    np.testing.assert_allclose(figures, expected, rtol=1e-9)


@pytest.mark.parametrize("rules", RULES)
def test_features(rules):
    views = [game.view() for game in random_positions(RULES[rules])]
    observations = np.array([view.observation() for view in views])
    masks = np.array([view.action_mask() for view in views])
    features = digest(move_features(RULES[rules].game, observations, masks))
    assert features == pinned("features", rules, features)


@pytest.mark.parametrize("rules", RULES)
def test_samples(rules):
    samples = (
        game.view(seed % game.rules.players).sample(seed)
        for seed, game in enumerate(random_positions(RULES[rules]))
    )
    hands = digest(hand for sample in samples for hand in hands_of(sample))
    assert hands == pinned("play", f"samples, {rules}", hands)


@pytest.mark.parametrize("rules", RULES)
def test_advised_chances(rules):
    game = next(game for game in random_positions(RULES[rules]) if game.legal_actions()[1:])
    chances = [[move.action, move.chance] for move in advise(game.view(), deals=150, seed=2)]
    np.testing.assert_allclose(chances, pinned("play", f"advice, {rules}", chances), rtol=1e-9)


@pytest.mark.parametrize("agent", ["heuristic", "champion", "champion-v1"])
@pytest.mark.parametrize("form", ["vector", "compact"])
def test_the_printed_rules_and_both_observations(agent, form):
    settings = {"players": 3, "opponents": agent, "observation": form, "history": 8}
    steps = rollout(gymnasium.make_vec("onecard_env:UnoOfficial-v0", 32, **settings), 100)
    played = digest(array for step in steps for array in (*step[0].values(), *step[1:-1]))
    assert played == pinned("play", f"{agent}, uno official, {form}", played)
