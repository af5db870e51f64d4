"""Make the baselines that ship with the package: five seeds of five methods on each task.

    python -m benchmarks.baselines

It skips the runs that are there, so it can be stopped and started again. Several copies may run at
once, and share the work. A method's seeds are copied into the package once all five are whole.
"""

import argparse
import itertools
import shutil
import time
from pathlib import Path

import filelock
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import LinearSchedule

from onecard_agents.benchmark import Benchmark
from onecard_agents.benchmark._file import BASELINES, FILE, load_run
from onecard_agents.benchmark._tasks import BUDGETS, TASKS
from onecard_agents.training import train

SEEDS = range(5)
STOCK = {"maskable-ppo": False, "maskable-ppo-canonical": True}  # whether it has the frame
OURS = {
    "default-network": {},
    "mlp-ppo": {"network": "mlp"},
    "mlp-mmd": {"network": "mlp", "method": "mmd"},
}
# Those of the plain policy in examples/sb3_masked.py.
ENVS = 1024
LEARNING_RATE = 3e-3
LAYERS = {"pi": [128], "vf": [64]}
PPO = {
    "n_steps": 16,
    "batch_size": 1024,
    "n_epochs": 2,
    "gamma": 1.0,
    "gae_lambda": 0.8,
    "ent_coef": 0.01,
}


class StockAgent:
    """A model's most likely legal move, as ``sb3:`` plays it."""

    def __init__(self, policy, canonical):
        self.policy = policy
        self.observation_options = {"canonical": canonical}

    def probabilities_batch(self, observations, masks):
        actions, _ = self.policy.predict(observations, action_masks=masks, deterministic=True)
        return torch.eye(masks.shape[1]).numpy()[actions]


class Reporting(BaseCallback):
    def __init__(self, run, agent):
        super().__init__()
        self.run = run
        self.agent = agent

    def _on_rollout_start(self):
        self.run.report(self.agent)

    def _on_step(self):
        return True


def train_stock(task, budget, seed, out, canonical, device):
    settings = PPO | {"envs": ENVS, "learning_rate": LEARNING_RATE, "layers": LAYERS}
    settings["canonical"] = canonical
    with Benchmark(task, budget, seed, out=out, settings=settings) as run:
        model = MaskablePPO(
            "MlpPolicy",
            run.make_sb3_env(ENVS, skip_forced=True, canonical=canonical),
            policy_kwargs={"net_arch": LAYERS, "activation_fn": torch.nn.ReLU},
            learning_rate=LinearSchedule(LEARNING_RATE, 0, 1),
            seed=seed,
            device=device,
            **PPO,
        )
        rollout = ENVS * PPO["n_steps"]
        callback = Reporting(run, StockAgent(model.policy, canonical))
        model.learn(run.total_decisions // rollout * rollout, callback=callback)


def is_whole(folder):
    return (folder / FILE).exists() and load_run(folder / FILE).is_whole


def make_run(task, method, seed, folder, args):
    shutil.rmtree(folder, ignore_errors=True)  # what a stopped run has left
    started = time.process_time()
    if method in STOCK:
        train_stock(task, args.budget, seed, folder, STOCK[method], args.device)
    else:
        keywords = {"task": task, "budget": args.budget, "seed": seed, "device": args.device}
        train(out=folder, eval_games=100, **keywords, **OURS[method])  # the task has its own games
    scores = load_run(folder / FILE).curve[-1].scores
    figures = ", ".join(f"{name} {score.value:.2%}" for name, score in scores.items())
    print(f"{folder}: {figures}, in {time.process_time() - started:.0f} CPU s", flush=True)


def main():
    methods = [*STOCK, *OURS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--methods", nargs="+", choices=methods, default=methods)
    parser.add_argument("--budget", choices=BUDGETS, default="small")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--runs", type=Path, default="runs/baselines", help="where it trains")
    parser.add_argument("--into", type=Path, default=BASELINES, help="where the results go")
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.distributions.Distribution.set_default_validate_args(False)  # it only takes time

    for task, method in itertools.product(args.tasks, args.methods):
        name = Path(f"{task}-{args.budget}", method)
        shipped = [args.into / name / f"seed-{seed}.json" for seed in SEEDS]
        if all(path.exists() for path in shipped):
            continue
        folders = [args.runs / name / f"seed-{seed}" for seed in SEEDS]
        (args.runs / name).mkdir(parents=True, exist_ok=True)
        for seed, folder in zip(SEEDS, folders, strict=True):
            try:
                with filelock.FileLock(folder.with_suffix(".lock"), timeout=0):
                    if not is_whole(folder):
                        make_run(task, method, seed, folder, args)
            except filelock.Timeout:
                print(f"{folder}: another process is training it", flush=True)
        if all(map(is_whole, folders)):
            (args.into / name).mkdir(parents=True, exist_ok=True)
            for folder, path in zip(folders, shipped, strict=True):
                shutil.copyfile(folder / FILE, path)


if __name__ == "__main__":
    main()
