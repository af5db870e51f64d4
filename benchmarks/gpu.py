"""Measure the steps of UNO for two on a device: ``python -m benchmarks.gpu``."""

import argparse
import time

import gymnasium
import torch

from onecard_env._support.commands import run_command
from onecard_env._support.devices import checked_device

ROWS = {
    "compact": {"observation": "compact", "opponents": None},
    "the default observation": {"opponents": None},
    "compact, against `heuristic`": {"observation": "compact"},
    "the default observation, canonical": {"opponents": None, "canonical": True},
}


def steps_a_second(device: torch.device, games: int, steps: int, settings: dict) -> float:
    """Random moves through `step`. They are chosen in a first run, and timed in its repetition."""
    envs = gymnasium.make_vec("onecard_env:Uno-v0", games, device=device, players=2, **settings)
    envs.reset(seed=0)
    moves = []
    for _ in range(2 * steps):
        moves.append(envs.suggest("random"))
        envs.step(moves[-1])
    envs.reset(seed=0)
    for half in (moves[:steps], moves[steps:]):  # the first spreads the games over their lengths
        start = time.perf_counter()
        for actions in half:
            envs.step(actions)
        torch.get_device_module(device).synchronize(device)
    return games * steps / (time.perf_counter() - start)


def measure(options: argparse.Namespace) -> None:
    device = checked_device(options.device)
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else "the CPU"
    print(f"| M steps a second on {name} |", " | ".join(f"{n:,}" for n in options.games), "|")
    print("|---" * (1 + len(options.games)) + "|")
    for row, settings in ROWS.items():
        rates = [steps_a_second(device, games, options.steps, settings) for games in options.games]
        print(f"| {row} |", " | ".join(f"{rate / 1e6:.1f}" for rate in rates), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--games", type=int, nargs="+", default=[1024, 16_384, 65_536, 262_144])
    parser.add_argument("--steps", type=int, default=100)
    measure(parser.parse_args())


if __name__ == "__main__":
    raise SystemExit(run_command("benchmarks.gpu", main))
