"""No named agent's move depends on what its seat cannot know.

In a batch, a compiled policy is handed the whole game. So the test does the same.
"""

import copy

import numpy as np
import pytest
from playing import GAMES, hands_of, positions

from onecard_env import make_agent
from onecard_env._kernel import single
from onecard_env._kernel.machine.bits import lowest_bit, nth_bit
from onecard_env._kernel.machine.compiler import kernel
from onecard_env._kernel.rules.state import seat_after, seat_of
from onecard_env._players.compiled import CompiledAgent, bind, is_compiled
from onecard_env._state.rows import rows_of
from onecard_env.agent import agent_names


def moves_that_differ(agent, name, games):
    """How often the true game, the bare view and a fresh deal of the hidden cards disagree."""
    differing = changed = 0
    for number, game in enumerate(positions(name, games, seed=3, every=5, limit=100)):
        if len(game.legal_actions()) < 2:
            continue
        view = game.view()
        twin = view.sample(number)
        if is_compiled(agent):
            policy, parameters = bind(agent, game.rules)
            address = parameters.ctypes.data
            moves = {
                single.ask_policy(rows_of(each), policy, address, np.uint64([number, 1]))
                for each in (game, view, twin)
            }
        else:
            moves = {copy.deepcopy(agent).act(each.view()) for each in (game, twin)}
        differing += len(moves) > 1
        changed += hands_of(twin) != hands_of(game)
    assert changed >= games
    return differing


@pytest.mark.parametrize("name", GAMES)
@pytest.mark.parametrize("agent", agent_names())
def test_mid_game_moves_ignore_hidden_cards_under_random_rules(name, agent):
    player = make_agent(agent, 0)
    if agent.startswith("search"):
        player = type(player)(0, simulations=24)
    assert moves_that_differ(player, name, 6 if agent == "search-v1" else 40) == 0


@kernel
def _peek(state, _parameters):
    following = seat_of(state, seat_after(state, state.current_player))
    return nth_bit(state.legal, lowest_bit(following.held) & 1)


class Cheat(CompiledAgent):
    _policy = _peek


def test_an_agent_that_peeks_is_noticed():
    assert moves_that_differ(Cheat(0), "uno", 10) > 0
