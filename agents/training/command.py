"""The ``onecard-train`` command, which ``train.py`` calls."""

import argparse
import sys
from collections.abc import Sequence
from typing import Any

from onecard_env._support.commands import Parser, run_command
from onecard_env._support.text import printable
from onecard_env._words.rule_flags import add_rule_flags
from onecard_env.agent import agent_names

from ._recipes import RECIPES
from ._runs.stopping import Stopped
from ._settings import DEFAULT_STEPS, OUR_NETWORK_DEFAULTS, Settings
from ._train import train
from .comparison import compare_runs

__all__ = ["main"]

_NAME = "onecard-train"


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(_NAME, lambda: _carry_out(argv))


def _carry_out(argv: Sequence[str] | None) -> int:
    args = _parser().parse_args(argv)
    try:
        done = train(**vars(args))
    except Stopped as stop:
        print(printable(f"{_NAME}: {stop}"), file=sys.stderr)
        return stop.status
    runs = done if isinstance(done, list) else [done]
    folder = printable(str(runs[0].folder.parent if runs is done else runs[0].folder))
    print(compare_runs({folder: runs}) if runs[1:] else runs[0])
    name = ("torch:" if args.network else "") + printable(str(runs[0].folder))
    print(f"Saved in {folder}. Give {name} wherever an agent is asked for.")
    return 0


def _parser() -> Parser:
    parser = Parser(prog=_NAME, description="Train an agent, and evaluate it.")
    run, opponents = parser.add_argument_group("the run"), parser.add_argument_group("opponents")
    add_rule_flags(parser)
    learning, ppo, machine = map(parser.add_argument_group, ("learning", "PPO", "machine"))

    def add(group: Any, flag: str, kind: Any, metavar: str, meaning: str) -> None:
        name = flag[2:].replace("-", "_")
        default = DEFAULT_STEPS if name == "steps" else getattr(Settings, name, None)
        if name in OUR_NETWORK_DEFAULTS:
            ours = OUR_NETWORK_DEFAULTS[name]
            meaning += f" (default {ours:,}; {default:,} with --network or --init)"
        elif type(default) in (int, float, str):
            meaning += f" (default {default})"
        group.add_argument(flag, type=kind, metavar=metavar, help=meaning)

    add(run, "--out", _path, "FOLDER", "where the run goes (default runs/GAME-1, -2, ...)")
    run.add_argument("--overwrite", action="store_true", help="replace the run in --out")
    add(run, "--resume", _path, "FOLDER", "go on from that run's last checkpoint")
    add(run, "--steps", int, "N", "decisions in all, as in 5e6 or 5M")
    add(run, "--minutes", float, "M", "train for this long instead")
    add(run, "--seed", int, "N", "decides the first weights and all deals")
    add(run, "--seeds", int, "N", "train so many runs, from --seed on, into FOLDER/seed-K")
    add(run, "--init", _path, "WEIGHTS", "start from a file of weights, a run, or a champion")
    add(run, "--eval-games", int, "N", "for each last evaluation (default up to 400,000)")
    add(run, "--curve-games", int, "N", "for each point of the curve (default up to 200,000)")
    add(run, "--checkpoint-seconds", float, "S", "time between checkpoints")
    add(run, "--snapshot-steps", int, "N", "keep the agent every so many steps")
    add(run, "--callback", str, "FILE.py:f", "a function that is called after each update")
    either = opponents.add_mutually_exclusive_group()
    either.add_argument(
        "--opponents",
        nargs="+",
        metavar="AGENT",
        help="self, league, or an agent for all other seats or for each: "
        f"{', '.join(agent_names())}, saved weights, or module:Thing (default heuristic)",
    )
    either.add_argument(
        "--pool",
        nargs="+",
        metavar="AGENT[=WEIGHT]",
        help="each other seat draws one of these at each deal; self is the learner",
    )
    add(either, "--exploit", str, "AGENT", "train a best response, and report its gain over chance")
    add(learning, "--method", _word, "NAME", "ppo; mmd, for mixed play; or champion, the strongest")
    add(learning, "--recipe", _word, "NAME", f"train as a champion was: {', '.join(RECIPES)}")
    learning.add_argument(
        "--recent-moves",
        action="store_true",
        default=None,
        help="champion, in UNO: the network also reads the opponents' recent moves",
    )
    add(learning, "--learning-rate", float, "X", "the highest; mmd and champion have their own")
    add(ppo, "--network", str, "FILE.py:Net", "your own torch module, in place of ours")
    add(ppo, "--reward", _word, "NAME", "win, score or margin")
    add(ppo, "--wrapper", str, "FILE.py:f", "wraps the vector environment, to shape the reward")
    add(ppo, "--envs", int, "N", "games played at once, which is also the minibatch")
    add(ppo, "--rollout-steps", int, "N", "decisions in each game between updates")
    add(ppo, "--epochs", int, "N", "passes over each rollout")
    add(ppo, "--gamma", float, "X", "the discount for each decision")
    add(ppo, "--gae-lambda", float, "X", "the advantage estimate's lambda")
    add(ppo, "--entropy", float, "X", "the weight of the entropy bonus")
    add(ppo, "--magnet-weight", float, "X", "mmd: the pull toward a slow copy of the policy")
    add(ppo, "--magnet-rate", float, "X", "mmd: how far that copy follows at each update")
    add(machine, "--device", str, "NAME", "ppo: a torch device, or auto")
    add(machine, "--threads", int, "N", "cores for one run")
    add(machine, "--workers", int, "N", "runs of --seeds at once (default: as the cores allow)")
    add(machine, "--ray", str, "ADDRESS", "train the runs on this Ray cluster")
    return parser


def _path(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError("the path is empty")
    return text


def _word(text: str) -> str:
    return text.strip().lower()
