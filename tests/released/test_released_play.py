"""The fixed agents' play and the network's features never change."""

import random

import gymnasium
import numpy as np
import pytest
from pins import digest, pinned
from playing import ENV_IDS, move_features, random_action, rollout

from onecard_env import Game, OneCardRules, UnoRules, make_agent

NETWORKS = ("champion", "champion-v1", "champion-v2")
AGENTS = ("random", "first", "aggressive", "defensive", "heuristic", *NETWORKS)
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
    for seed in range(20):
        game, player = Game(RULES[rules], seed), make_agent(agent, seed)
        while not game.is_over and len(actions) < 1500:
            actions.append(player.act(game.view()))
            game.step(actions[-1])
    assert digest([actions]) == pinned("play", f"{agent}, {rules}, views", digest([actions]))


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("agent", AGENTS)
def test_moves_as_opponents(agent, rules):
    settings = RULES[rules].to_dict()
    envs = gymnasium.make_vec(ENV_IDS[settings.pop("game")], 64, opponents=agent, **settings)
    played = digest(array for step in rollout(envs, 100, seed=5) for array in step[:-1])
    assert played == pinned("play", f"{agent}, {rules}, opponents", played)


@pytest.mark.parametrize("rules", RULES)
def test_features(rules):
    views = [game.view() for game in random_positions(RULES[rules])]
    observations = np.array([view.observation() for view in views])
    masks = np.array([view.action_mask() for view in views])
    features = digest(move_features(RULES[rules].game, observations, masks))
    assert features == pinned("features", rules, features)


@pytest.mark.parametrize("agent", ["heuristic", *NETWORKS])
@pytest.mark.parametrize("form", ["vector", "compact"])
def test_the_printed_rules_and_both_observations(agent, form):
    settings = {"players": 3, "opponents": agent, "observation": form, "history": 8}
    steps = rollout(gymnasium.make_vec("onecard_env:UnoOfficial-v0", 32, **settings), 100)
    played = digest(array for step in steps for array in (*step[0].values(), *step[1:-1]))
    assert played == pinned("play", f"{agent}, uno official, {form}", played)
