"""Train stock PPO or DQN on One Card. Neither knows of action masks."""

import argparse
import os

from stable_baselines3 import DQN, PPO

from onecard_agents.arena import compare
from onecard_env.sb3 import make_vec_env

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--algorithm", choices=["ppo", "dqn"], default="ppo")
parser.add_argument("--steps", type=int, default=500_000)
parser.add_argument("--games", type=int, default=20_000, help="for the evaluation")
parser.add_argument("--out", default="runs/sb3-unmasked")
args = parser.parse_args()

# By default an illegal action forfeits the game. "first" plays the lowest legal one instead.
env = make_vec_env(
    "OneCard-v0", n_envs=64, seed=0, opponents="random", skip_forced=True, illegal_action="first"
)
common = {"gamma": 1.0, "batch_size": 512, "seed": 0, "device": "cpu"}
if args.algorithm == "ppo":
    model = PPO("MlpPolicy", env, n_steps=32, n_epochs=2, **common)
else:
    model = DQN("MlpPolicy", env, buffer_size=50_000, **common)
model.learn(args.steps)
os.makedirs(args.out, exist_ok=True)
model.save(path := f"{args.out}/{args.algorithm}.zip")

# In a seat, "sb3:" plays the legal move that the model rates highest.
print(compare([f"sb3:{path}"], against="random", games=args.games, workers=1))
