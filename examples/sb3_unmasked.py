"""Train stock PPO or DQN on UNO for two, with their default settings. Neither knows of masks."""

import argparse
import os

import gymnasium
from stable_baselines3 import DQN, PPO

from onecard_agents.arena import compare
from onecard_env import UnoRules

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--algorithm", choices=["ppo", "dqn"], default="ppo")
parser.add_argument("--steps", type=int, default=100_000)
parser.add_argument("--games", type=int, default=20_000, help="for the evaluation")
parser.add_argument("--out", default="runs/sb3-unmasked")
args = parser.parse_args()

# This id replaces an illegal action by the legal one that is most like it.
env = gymnasium.make("onecard_env:UnoUnmasked-v0", players=2)
model = {"ppo": PPO, "dqn": DQN}[args.algorithm]("MlpPolicy", env, seed=0).learn(args.steps)
os.makedirs(args.out, exist_ok=True)
model.save(path := f"{args.out}/{args.algorithm}.zip")

# In a seat, "sb3:" replaces the model's illegal actions in the same way.
rules = UnoRules(players=2)
print(compare([f"sb3:{path}"], against="random", rules=rules, games=args.games, workers=1))
