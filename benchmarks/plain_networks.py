"""What plain networks learn against `heuristic`: ``python -m benchmarks.plain_networks``.

It runs whole commands, one at a time. Finished runs stay in ``--out``, and are not trained again.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from onecard_agents.arena import compare
from onecard_agents.training import Run
from onecard_env import OneCardRules, UnoRules, make_agent
from onecard_env._support.commands import Parser
from onecard_env.rules import Rules

_TRAIN = ["-P", "-c", "from onecard_agents.training.command import main; raise SystemExit(main())"]
_SB3 = [str(Path(__file__).parents[1] / "examples" / "sb3_masked.py"), "--policy", "mlp"]
_DUEL = UnoRules(players=2)
_SELF_PLAY = [*_TRAIN, "--game", "uno", "--players", "2", "--opponents", "self"]
_ON_GPU = [*_SELF_PLAY, "--network", "mlp", "--device", "cuda", "--envs", "32768"]
_ON_GPU += ["--network-arguments", "width=640", "--critic-width", "640"]
_FIRST_SEED = 100  # the defaults were chosen on lower ones
_UNSEEN = 2027  # the seed of the last evaluations


def cpu_seconds(arguments: list[str]) -> float:
    """Of one command of Python, with its imports and evaluations."""
    with subprocess.Popen(
        [sys.executable, *arguments],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        said = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(said)
    return usage.ru_utime + usage.ru_stime


class Ordinary(torch.nn.Module):
    """Three layers of 128 units. It asks for the frame, and for nothing else."""

    observation_options = {"canonical": True}  # noqa: RUF012

    def __init__(self, observation_space, action_space):
        super().__init__()
        layers = []
        for inputs in (observation_space.shape[0], 128, 128):
            layers += [torch.nn.Linear(inputs, 128), torch.nn.ReLU()]
        self.layers = torch.nn.Sequential(*layers, torch.nn.Linear(128, action_space.n + 1))

    def forward(self, observations, masks):
        outputs = self.layers(observations)
        return outputs[:, 1:], outputs[:, 0]


class Row(NamedTuple):
    title: str
    rules: Rules
    command: list[str]
    against: str = "heuristic"


ROWS = {
    "mlp": Row("--network mlp", _DUEL, [*_SELF_PLAY, "--network", "mlp", "--steps", "3M"]),
    "ordinary": Row(
        "an ordinary MLP",
        _DUEL,
        [*_SELF_PLAY, "--network", f"{__spec__.name}:Ordinary", "--steps", "3M"],
    ),
    "sb3": Row(
        "stock MaskablePPO",
        _DUEL,
        [*_SB3, "--game", "uno", "--against", "heuristic", "--steps", "7000000"],
    ),
    "onecard": Row(
        "--network mlp", OneCardRules(), [*_TRAIN, "--network", "mlp", "--steps", "25M"]
    ),
    "gpu": Row("ten seconds on a GPU", _DUEL, [*_ON_GPU, "--minutes", "0.167"], "champion-v2"),
}


def measured(row: Row, folder: Path, seed: int, games: int) -> dict:
    """One run's CPU seconds, its last win rate with its margin, and its curve."""
    if (stored := folder / "measured.json").exists():
        return json.loads(stored.read_text())
    seconds = cpu_seconds([*row.command, "--seed", str(seed), "--out", str(folder)])
    if row.command[0] == _SB3[0]:
        name = f"sb3:{folder}/best_model.zip"
        evaluations = np.load(folder / "evaluations.npz")
        curve = np.transpose([evaluations["timesteps"], evaluations["results"].mean(1)]).tolist()
        speed = None
    else:
        name = f"torch:{folder}"
        points = Run(folder).curve
        curve = [(point.steps, point.win_rate) for point in points]
        speed = points[-1].steps / points[-1].seconds
    agent = make_agent(name)
    report = compare(
        [agent], row.against, rules=row.rules, games=games, seed=_UNSEEN + seed, workers=1
    )
    [result] = report.results
    figures = {"seconds": seconds, "speed": speed, "curve": curve, "games": result.games}
    figures |= {"win_rate": result.win_rate, "margin": (result.ci95[1] - result.ci95[0]) / 2}
    stored.write_text(json.dumps(figures))
    return figures


def print_table(results: dict[str, list[dict]]) -> None:
    print(
        "| game | learner | against | CPU seconds | steps a second | win % by seed | mean | games |"
    )
    print("|---" * 8 + "|")
    for name, runs in results.items():
        row = ROWS[name]
        seconds, rates, margins, games = (
            np.array([run[key] for run in runs])
            for key in ("seconds", "win_rate", "margin", "games")
        )
        cells = [
            row.rules.title,
            row.title,
            row.against,
            f"{np.median(seconds):.0f} ({seconds.min():.0f}–{seconds.max():.0f})",
            f"{np.median([run['speed'] for run in runs]):,.0f}" if runs[0]["speed"] else "",
            ", ".join(f"{100 * rate:.2f}" for rate in rates),
            f"{rates.mean():.2%} ± {100 * np.linalg.norm(margins) / len(runs):.2f}",
            f"{games.sum():,}",
        ]
        print("| " + " | ".join(cells) + " |")


def save_plot(path: str, results: dict[str, list[dict]]) -> None:
    """Each row's mean curve, in the range of its seeds. The first points lie below the picture."""
    games = list(dict.fromkeys(ROWS[name].rules for name in results))
    figure = Figure(figsize=(9, 4), dpi=120, layout="constrained")
    panels = dict(zip(games, figure.subplots(1, len(games), squeeze=False)[0], strict=True))
    for name, runs in results.items():
        curves = [np.transpose(run["curve"]) for run in runs]
        steps = curves[0][0]
        rates = np.array([np.interp(steps, *curve) for curve in curves])
        axes = panels[ROWS[name].rules]
        axes.plot(steps, rates.mean(0), marker=".", label=ROWS[name].title)
        axes.fill_between(steps, rates.min(0), rates.max(0), alpha=0.2, linewidth=0)
    for rules, axes in panels.items():
        chance = 1 / rules.players
        axes.axhline(chance, color="grey", linestyle="--", linewidth=1, label="heuristic itself")
        axes.set(title=f"{rules.title} for {rules.players}", xlabel="decisions in training")
        axes.set(ylabel="win rate against heuristic", xlim=(0, None), ylim=(0.88 * chance, None))
        axes.xaxis.set_major_formatter(EngFormatter())
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(loc="lower right", frameon=False)
    figure.savefig(path)


def main():
    parser = Parser(prog="python -m benchmarks.plain_networks", description=__doc__)
    on_cpu = [name for name in ROWS if name != "gpu"]
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=on_cpu, help="default: not gpu")
    parser.add_argument("--seeds", type=int, default=3, help="default: %(default)s")
    parser.add_argument("--games", type=int, default=400_000, help="to evaluate each run")
    parser.add_argument("--out", default="runs/plain-networks", help="default: %(default)s")
    parser.add_argument("--plot", metavar="FILE", help="draw the curves")
    flags = parser.parse_args()
    torch.set_num_threads(1)
    results = {}
    for name in flags.rows:
        for seed in range(_FIRST_SEED, _FIRST_SEED + flags.seeds):
            print(f"{name}, seed {seed}", file=sys.stderr)
            folder = Path(flags.out, name, f"seed-{seed}")
            results.setdefault(name, []).append(measured(ROWS[name], folder, seed, flags.games))
    print_table(results)
    if flags.plot:
        save_plot(flags.plot, results)


if __name__ == "__main__":
    main()
