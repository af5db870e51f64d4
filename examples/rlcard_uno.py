"""RLCard's rule agent and its DQN in our arena, and our agents in RLCard's own UNO."""

import argparse
import contextlib
import io
import time

import rlcard
from rlcard.agents import DQNAgent, RandomAgent
from rlcard.models.uno_rule_models import UNORuleAgentV1
from rlcard.utils import reorganize, set_seed
from scipy.stats import binomtest

from onecard_agents.arena import compare
from onecard_agents.bridges import from_rlcard, to_rlcard
from onecard_env import UnoRules


def train_dqn(episodes, seed):
    """RLCard's DQN, trained in RLCard's game against its random agent."""
    set_seed(seed)
    env = rlcard.make("uno", config={"seed": seed})
    dqn = DQNAgent(
        num_actions=env.num_actions,
        state_shape=env.state_shape[0],
        mlp_layers=[64, 64],
        device="cpu",
    )
    env.set_agents([dqn, RandomAgent(env.num_actions)])
    for _ in range(episodes):
        trajectories, payoffs = env.run(is_training=True)
        with contextlib.redirect_stdout(io.StringIO()):  # it prints every loss
            for transition in reorganize(trajectories, payoffs)[0]:
                dqn.feed(transition)
    return dqn


def wins_in_rlcard(agent, opponent, games, seed):
    """The games that `agent` wins in RLCard's game, taking each seat in turn."""
    env, wins = rlcard.make("uno", config={"seed": seed}), 0
    for game in range(games):
        seat = game % 2
        env.set_agents([opponent, agent] if seat else [agent, opponent])
        wins += int(env.run()[1][seat] > 0)
    return wins


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=2000, help="games that the DQN trains on")
    parser.add_argument("--games", type=int, default=10_000, help="for each measurement")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    started = time.process_time()
    dqn, rule = train_dqn(args.episodes, args.seed), UNORuleAgentV1()
    print(f"The DQN trained on {args.episodes:,} games in {time.process_time() - started:.0f} s\n")

    entrants = {"RLCard rule agent": from_rlcard(rule), "RLCard DQN": from_rlcard(dqn)}
    rules = UnoRules(players=2)
    print(compare(entrants, "heuristic", rules=rules, games=args.games, seed=args.seed, workers=1))

    print(f"\nIn RLCard's game, against its rule agent, {args.games:,} games each:")
    visitors = {name: to_rlcard(name, args.seed) for name in ("champion", "heuristic")}
    for name, agent in (visitors | {"RLCard DQN": dqn}).items():
        result = binomtest(wins_in_rlcard(agent, rule, args.games, args.seed + 1), args.games)
        low, high = result.proportion_ci()
        print(f"{name} wins {result.statistic:.2%} ({low:.2%} to {high:.2%})")


if __name__ == "__main__":
    main()
