"""Train stock MaskablePPO, and keep its best model with MaskableEvalCallback.

By default our CardPolicy learns One Card against `random`. The stock MlpPolicy beats `heuristic`:

    python examples/sb3_masked.py --policy mlp --game uno --against heuristic --steps 7000000
"""

import argparse

import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3.common.utils import LinearSchedule

from onecard_agents.arena import compare
from onecard_agents.training.policy import CardPolicy
from onecard_env import OneCardRules, UnoRules
from onecard_env.sb3 import make_vec_env

GAMES = {"onecard": OneCardRules(), "uno": UnoRules(players=2)}
SETTINGS = {
    "card": {"policy": CardPolicy, "n_epochs": 1, "gae_lambda": 0.6, "learning_rate": 2e-3},
    "mlp": {
        "policy": "MlpPolicy",
        "policy_kwargs": {"net_arch": {"pi": [128], "vf": [64]}, "activation_fn": torch.nn.ReLU},
        "n_epochs": 2,
        "gae_lambda": 0.8,
        "learning_rate": LinearSchedule(3e-3, 0, 1),
        "ent_coef": 0.01,
    },
}
ENVS = {"card": 256, "mlp": 1024}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--policy", choices=SETTINGS, default="card")
parser.add_argument("--game", choices=GAMES, default="onecard", help="uno is for two")
parser.add_argument("--against", default="random")
parser.add_argument("--steps", type=int, default=1_000_000)
parser.add_argument("--games", type=int, default=20_000, help="for each evaluation")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--out", default="runs/sb3-masked")
args = parser.parse_args()

torch.set_num_threads(1)  # these networks are too small to gain from more
rules = GAMES[args.game]
envs = ENVS[args.policy]
keywords = {"rules": rules, "opponents": args.against, "skip_forced": True}
# A plain network needs the suits and ranks in a fixed order. The saved model knows that frame.
keywords["canonical"] = args.policy == "mlp"
env = make_vec_env(rules.game, n_envs=envs, **keywords)
eval_env = make_vec_env(rules.game, n_envs=envs, seed=2**32 + args.seed, **keywords)
callback = MaskableEvalCallback(
    eval_env,
    n_eval_episodes=args.games,
    eval_freq=max(args.steps // envs // 4, 1),  # it counts steps of the whole batch
    best_model_save_path=args.out,
    log_path=args.out,
)

model = MaskablePPO(
    env=env,
    n_steps=16,
    batch_size=1024,
    gamma=1.0,
    seed=args.seed,
    device="cpu",
    **SETTINGS[args.policy],
)
model.learn(args.steps, callback=callback)

# The best of several evaluations is partly luck, so measure that model again on new deals.
best = f"sb3:{args.out}/best_model.zip"
print(compare([best], against=args.against, rules=rules, games=args.games, workers=1))
