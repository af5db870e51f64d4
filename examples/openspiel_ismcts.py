"""OpenSpiel's information set Monte Carlo tree search (ISMCTS) in our arena, at UNO for two."""

import argparse

import numpy as np
from open_spiel.python.algorithms.ismcts import ISMCTSBot
from open_spiel.python.algorithms.mcts import RandomRolloutEvaluator

from onecard_agents.arena import compare
from onecard_agents.bridges import from_openspiel
from onecard_env import UnoRules

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--simulations", type=int, default=50, help="for each decision")
parser.add_argument("--games", type=int, default=100)
parser.add_argument("--seed", type=int, default=1)
args = parser.parse_args()


def make_bot(game, seed):
    rng = np.random.RandomState(seed)
    evaluator = RandomRolloutEvaluator(n_rollouts=1, random_state=rng)
    return ISMCTSBot(game, evaluator, uct_c=2.0, max_simulations=args.simulations, random_state=rng)


entrants = {f"ISMCTS, {args.simulations} simulations": from_openspiel(make_bot, args.seed)}
rules = UnoRules(players=2)
# For a slow agent, the advantage estimator gives the same precision from far fewer games.
options = {"games": args.games, "seed": args.seed, "estimator": "advantage"}
print(compare(entrants, "heuristic", rules=rules, workers=1, **options))
