"""Drive every kernel through extreme tables. test_engine_bounds.py runs this with bounds checks."""

import random

import gymnasium
import numpy as np
import pytest
from playing import ENV_IDS, GAMES, lowest_card, random_action, random_rules, rollout

from onecard_agents.search import SearchAgent
from onecard_env import Game, OneCardRules, UnoRules, make_agent
from onecard_env._players.runner import Runner
from onecard_env._state.packed_views import pack_views

COMPILED = ["random", "first", "heuristic", "champion-v1"]
SEARCH = SearchAgent(0, simulations=8)
EXTREMES = [
    OneCardRules(32, 102, 64, free_draw=True, mixed_stacking=True, max_turns=300),
    OneCardRules(2, 1662, 64, max_turns=300),
    OneCardRules(2, 24, 1, rounds=2, free_draw=True, max_turns=300),
    UnoRules(10, 243, 32, free_draw=True, stacking=True, max_turns=300),
    UnoRules(2, 1215, 32, max_turns=300),
    UnoRules(2, 37, 1, 1, target_score=300, free_draw=True, max_turns=300),
    UnoRules.official(players=2, draw_until_playable=True, max_turns=300),
    UnoRules(10, stacking=True, cross_stacking=True, opening_effects=True, max_turns=300),
]


class LowestAction:
    def act_batch(self, observations, masks):
        return masks.argmax(1)


def prove_that_the_checks_are_on():
    """Each kind of access is pushed just past its end, and has to be caught."""
    # The seats and the stock are found by pointer arithmetic, with checks of our own.
    seat = Game(OneCardRules(), 0)
    seat._state["current_player"] = 4
    stock = Game(OneCardRules(free_draw=True), 0)
    stock._state["stock_size"] = 105
    for game in (seat, stock):
        with pytest.raises(IndexError):
            game.step(game.legal_actions()[-1])
    game = Game(OneCardRules(), 0)
    with pytest.raises(IndexError):
        pack_views(game._rows, game._logs, np.array([1]), np.array([0]))
    game._state["top_card"] = -1  # kernels do not count from the end
    with pytest.raises(IndexError):
        game.step(game.legal_actions()[0])


def play(rules, rng):
    game, agents = Game(rules, rng.getrandbits(64)), [make_agent(name, 0) for name in COMPILED]
    for move in range(150):
        if move % 30 == 0 or game.is_over:
            view = game.view(rng.randrange(rules.players))
            view.sample(move, opponents=rng.choice([None, "heuristic"])).view().observation()
        if game.is_over:
            break
        (SEARCH if move % 25 == 0 else rng.choice(agents)).act(game.view())
        game.step(random_action(game, rng, hoarding=0.5))

    settings = rules.to_dict()
    name = settings.pop("game")
    lineup = [rng.choice([*COMPILED, lowest_card, LowestAction]) for _ in range(rules.players)]
    for opponents in (None, lineup[1:]):
        forms = rng.choice([{}, {"observation": "compact", "history": 20, "show_hands": True}])
        forms["canonical"] = rng.random() < 0.5
        envs = gymnasium.make_vec(
            ENV_IDS[name], 3, opponents=opponents, autoreset_mode="same_step", **settings, **forms
        )
        rollout(envs, 12)
        envs.action_masks()
    Runner(rules, 2, lineup, record=True).play(np.arange(2), np.arange(2))


if __name__ == "__main__":
    prove_that_the_checks_are_on()
    rng = random.Random(0)
    usual = [random_rules(name, rng, max_turns=200) for name in GAMES for _ in range(12)]
    for rules in EXTREMES + usual:
        play(rules, rng)
    print("all in bounds")
