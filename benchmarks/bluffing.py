"""What the champion's bluffs and challenges are worth: ``python -m benchmarks.bluffing``.

It plays official UNO for two against copies of itself that have one fixed habit.
"""

import numpy as np

from onecard_agents._network.inference import play_without_history
from onecard_agents.arena import compare
from onecard_agents.neural import ChampionAgent
from onecard_env import CHALLENGE, DRAW, UnoRules, action_card
from onecard_env._kernel.machine.bits import has_bit
from onecard_env._kernel.machine.compiler import kernel
from onecard_env._kernel.rules.card_sets import cards_of_suit
from onecard_env._kernel.rules.state import seat_of
from onecard_env._support.commands import Parser
from onecard_env.cards import WILD_DRAW_FOUR

PLAYS_FOUR = int(np.sum([1 << a for a in range(CHALLENGE) if action_card(a) == WILD_DRAW_FOUR]))


@kernel
def _never_bluff(state, parameters):
    """The champion's move, or in place of a bluff its choice among the other moves."""
    action, legal = play_without_history(state, parameters), state.legal
    holds_colour = seat_of(state, state.current_player).held & cards_of_suit(state.suit)
    if holds_colour and has_bit(PLAYS_FOUR, action):
        state.legal = legal & ~PLAYS_FOUR
        action = play_without_history(state, parameters)
        state.legal = legal
    return action


@kernel
def _always_challenge(state, parameters):
    action = play_without_history(state, parameters)
    return CHALLENGE if has_bit(state.legal, CHALLENGE) else action


@kernel
def _never_challenge(state, parameters):
    action = play_without_history(state, parameters)
    return DRAW if action == CHALLENGE else action


class NeverBluffs(ChampionAgent):
    _policy = _never_bluff


class AlwaysChallenges(ChampionAgent):
    _policy = _always_challenge


class NeverChallenges(ChampionAgent):
    _policy = _never_challenge


def main():
    parser = Parser(prog="python -m benchmarks.bluffing", description=__doc__)
    parser.add_argument("--games", type=int, default=400_000, help="default: %(default)s")
    games, rules = parser.parse_args().games, UnoRules.official(players=2)
    for copy in (NeverBluffs, AlwaysChallenges, NeverChallenges):
        (result,) = compare(
            ["champion"], copy(0), rules=rules, games=games, seed=1, workers=1
        ).results
        margin = 50 * (result.ci95[1] - result.ci95[0])
        rate = f"{result.win_rate:.2%} ± {margin:.2f} of {result.games:,} games"
        print(f"against {copy.__name__}: {rate}", flush=True)


if __name__ == "__main__":
    main()
