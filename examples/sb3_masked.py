"""Train stock MaskablePPO on One Card, and keep its best model with MaskableEvalCallback."""

import argparse

from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback

from onecard_agents.arena import compare
from onecard_agents.training.policy import CardPolicy
from onecard_env.sb3 import make_vec_env

ENVS = 256
POLICIES = {"card": CardPolicy, "mlp": "MlpPolicy"}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--policy", choices=POLICIES, default="card")
parser.add_argument("--steps", type=int, default=1_000_000)
parser.add_argument("--games", type=int, default=20_000, help="for each evaluation")
parser.add_argument("--out", default="runs/sb3-masked")
args = parser.parse_args()

settings = {"opponents": "random", "skip_forced": True}
env = make_vec_env("OneCard-v0", n_envs=ENVS, seed=0, **settings)
# Game i is seeded with seed + i, so these seeds begin where those of training end.
eval_env = make_vec_env("OneCard-v0", n_envs=ENVS, seed=ENVS, **settings)
callback = MaskableEvalCallback(
    eval_env,
    n_eval_episodes=args.games,
    eval_freq=max(args.steps // ENVS // 4, 1),  # it counts steps of the whole batch
    best_model_save_path=args.out,
)

model = MaskablePPO(
    POLICIES[args.policy],
    env,
    n_steps=16,
    batch_size=1024,
    n_epochs=1,
    gamma=1.0,
    gae_lambda=0.6,
    learning_rate=2e-3,
    seed=0,
    device="cpu",
)
model.learn(args.steps, callback=callback)

# The best of several evaluations is partly luck, so measure that model again on new deals.
print(compare([f"sb3:{args.out}/best_model.zip"], against="random", games=args.games, workers=1))
