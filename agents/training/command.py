"""The ``onecard-train`` command, which ``train.py`` calls."""

import argparse
import dataclasses
import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from onecard_env._support.commands import Parser, run_command
from onecard_env._support.extras import require_extra
from onecard_env._support.text import printable
from onecard_env._words.rule_flags import add_rule_flags, rules_from_flags
from onecard_env.agent import agent_names

from .._network.shipped import champion_name
from ._model_files import model_files
from ._recipes import RECIPES, schedule_for
from ._settings import DEFAULT_STEPS, SELF_PLAY, Settings, load_settings

if TYPE_CHECKING:
    from ._runs.run import Run

__all__ = ["main"]

_NAME = "onecard-train"
_EXTRA = ("torch", "stable_baselines3", "sb3_contrib", "tensorboard", "matplotlib", "filelock")
_FREE_ON_RESUME = ("steps", "minutes", "device", "threads", "eval_games", "checkpoint_seconds")


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(_NAME, lambda: carry_out(argv))


def carry_out(argv: Sequence[str] | None) -> int:
    args = _parser().parse_args(argv)
    return _resume(args) if args.resume else _begin(args)


def _parser() -> Parser:
    parser = Parser(prog=_NAME, description="Train an agent, and evaluate it.")
    run, opponents = parser.add_argument_group("the run"), parser.add_argument_group("opponents")
    add_rule_flags(parser)
    learning, machine = parser.add_argument_group("learning"), parser.add_argument_group("machine")

    def add(group: Any, flag: str, kind: Any, metavar: str, meaning: str) -> None:
        default = getattr(Settings, flag[2:].replace("-", "_"), None)
        is_shown = type(default) in (int, float, str)
        meaning += f" (default {default})" if is_shown else ""
        group.add_argument(flag, type=kind, metavar=metavar, help=meaning)

    add(run, "--out", _path, "FOLDER", "where the run goes (default runs/GAME-1, -2, ...)")
    run.add_argument("--overwrite", action="store_true", help="replace the run in --out")
    add(run, "--resume", _path, "FOLDER", "go on from that run's last checkpoint")
    add(
        run,
        "--steps",
        int,
        "N",
        f"decisions in all, as in 5e6 or 5M (default {DEFAULT_STEPS:,})",
    )
    add(run, "--minutes", float, "M", "train for this long instead")
    add(run, "--seed", int, "N", "decides the first weights and all deals")
    add(
        run,
        "--init",
        _path,
        "WEIGHTS",
        "start from a file of weights, a run, or a champion by name",
    )
    add(run, "--eval-games", int, "N", "for each last evaluation (default up to 400,000)")
    add(run, "--checkpoint-seconds", float, "S", "time between checkpoints")
    either = opponents.add_mutually_exclusive_group()
    either.add_argument(
        "--opponents",
        nargs="+",
        metavar="AGENT",
        help="self, league, or an agent for all other seats or for each: "
        f"{', '.join(agent_names())}, saved weights, or module:Thing (default heuristic, "
        "or league with --method champion)",
    )
    add(either, "--exploit", str, "AGENT", "train a best response, and report its gain over chance")
    add(learning, "--method", _word, "NAME", "ppo, or champion, which is stronger")
    add(learning, "--recipe", _word, "NAME", f"train as a champion was: {', '.join(RECIPES)}")
    learning.add_argument(
        "--recent-moves",
        action="store_true",
        default=None,
        help="champion, in UNO: the network also reads the opponents' recent moves",
    )
    add(learning, "--envs", int, "N", "ppo: games played at once, which is also the minibatch")
    add(learning, "--rollout-steps", int, "N", "ppo: decisions in each game between updates")
    add(
        learning,
        "--learning-rate",
        float,
        "X",
        "Adam's highest; champion: 0.003, 0.001 with --init",
    )
    add(learning, "--gae-lambda", float, "X", "ppo: the advantage estimate's lambda")
    add(learning, "--entropy", float, "X", "ppo: the weight of the entropy bonus")
    add(machine, "--device", str, "NAME", "ppo: a torch device, or auto")
    add(machine, "--threads", int, "N", "cores to use")
    return parser


def _path(text: str) -> Path:
    if not text.strip():
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(os.path.expanduser(text))


def _word(text: str) -> str:
    return text.strip().lower()


def _agents(words: Sequence[str]) -> tuple[str, ...]:
    """Names in one spelling, and paths in a form that a resume finds from any folder."""
    agents = []
    for word in words:
        is_whole = ":" in word or os.path.exists(word)
        for part in map(str.strip, [word] if is_whole else word.strip(", ").split(",")):
            path = os.path.expanduser(part)
            if part.lower() in (*agent_names(), *SELF_PLAY):
                agents.append(part.lower())
            else:
                agents.append(os.path.abspath(path) if os.path.exists(path) else part)
    return tuple(agents)


def _given(args: argparse.Namespace) -> dict[str, Any]:
    """The settings that flags were given for, the rules aside."""
    names = [field.name for field in dataclasses.fields(Settings) if field.name != "rules"]
    given = {name: getattr(args, name) for name in names if getattr(args, name) is not None}
    if args.exploit is not None:
        given |= {"opponents": [args.exploit], "exploit": True}
    if "opponents" in given:
        given["opponents"] = _agents(given["opponents"])
    if "init" in given:
        given["init"] = champion_name(given["init"]) or os.path.abspath(given["init"])
    if "steps" in given or "minutes" in given:
        given = {"steps": None, "minutes": None} | given
    return given


def _new_settings(args: argparse.Namespace) -> Settings:
    """The flags, over the defaults of the recipe and of the method."""
    given, rules = _given(args), rules_from_flags(args)
    if recipe := RECIPES.get(given.get("recipe", "")):
        if args.game is None and rules == Settings().rules:  # no rule was given
            rules = recipe.main_rules
        preset = {"steps": recipe.steps, "init": recipe.init, "recent_moves": recipe.recent_moves}
        given = preset | given
    if "recipe" in given:
        given.setdefault("method", "champion")
    if given.get("method") == "champion":
        given.setdefault("opponents", ("league",))
        schedule = schedule_for(given.get("init"), given.get("recent_moves", False))
        given.setdefault("learning_rate", schedule.learning_rate)
    return Settings(rules, **given)


def _begin(args: argparse.Namespace) -> int:
    settings = _new_settings(args)
    if args.overwrite and not args.out:
        raise ValueError("--overwrite needs --out, to say which run to replace")
    require_extra("train", *_EXTRA)
    from ._runs import folder as files

    if args.out and not args.overwrite:
        files.require_unused(args.out)
    if args.out:
        own = {os.path.realpath(args.out / name) for name in ("", files.AGENT, files.MODEL)}
        if own & set(map(_file_of, settings.opponents)):
            raise ValueError(f"the run would write over its opponent in {args.out}")
    run = _prepare(settings)
    if settings.init:
        run.learner.load_agent(settings.init)
    run.learner.deal()  # an opponent that cannot play fails here, before any file is touched
    folder = args.out or files.numbered(Path("runs"), settings.rules.game)
    with files.locked(folder):
        (files.remove_run if args.overwrite else files.require_unused)(folder)
        run.begin(folder)
        return _finish(run)


def _file_of(agent: str) -> str:
    prefix, _, rest = agent.partition(":")
    if prefix.lower() == "sb3":
        return os.path.realpath(model_files(os.path.expanduser(rest))[0])
    return os.path.realpath(agent)


def _resume(args: argparse.Namespace) -> int:
    require_extra("train", *_EXTRA)
    from ._runs import folder as files

    is_own_file = args.resume.name in (files.SETTINGS, files.CHECKPOINT)
    folder = args.resume.parent if is_own_file else args.resume
    if args.overwrite or (args.out and args.out.resolve() != folder.resolve()):
        raise ValueError(
            "--resume goes on in the run's own folder: leave out --out and --overwrite"
        )
    if not (folder / files.SETTINGS).is_file():
        raise ValueError(f"{folder} is no training run: it has no {files.SETTINGS}")
    with files.locked(folder):
        run = _prepare(_resumed_settings(load_settings(folder / files.SETTINGS), args))
        run.resume(folder)
        return _finish(run)


def _resumed_settings(stored: Settings, args: argparse.Namespace) -> Settings:
    """Flags may repeat the run's settings, but change only its budget and how it is carried out."""
    given, rules = _given(args), stored.rules.to_dict()
    flags = {name: value for name, value in vars(args).items() if value is not None}
    now = rules_from_flags(argparse.Namespace(**vars(args) | rules | flags)).to_dict() | given
    before = vars(stored) | rules
    for name, value in now.items():
        if name not in _FREE_ON_RESUME and value != before[name]:
            raise ValueError(
                f"the run has {name}={before[name]!r}, which a resume cannot change; "
                "--init starts a new run from its weights"
            )
    runs_code = any(":" in os.path.splitdrive(name)[1] for name in stored.opponents)
    if runs_code and "opponents" not in given:
        raise ValueError(
            "the run's opponents load code; if you trust it, add " + _opponent_flag(stored)
        )
    return dataclasses.replace(stored, **given)


def _opponent_flag(settings: Settings) -> str:
    return shlex.join(["--exploit" if settings.exploit else "--opponents", *settings.opponents])


def _prepare(settings: Settings) -> "Run":
    from ._runs.run import Run

    try:
        return Run(settings)
    except TypeError as error:  # what make_agent raises for something that is no agent
        raise ValueError(str(error)) from None


def _finish(run: "Run") -> int:
    stopped_by, folder = run.train(), printable(str(run.folder))
    if stopped_by:
        advice = f"go on with --resume {shlex.quote(folder)}"
        print(f"{_NAME}: saved at step {run.learner.steps:,}; {advice}", file=sys.stderr)
        return 128 + stopped_by
    summary = run.evaluate()
    print(f"Trained for {run.learner.steps:,} steps in {run.seconds:,.0f} s.\n{summary}")
    print(f"Saved in {folder}. Give that path wherever an agent is asked for.")
    return 0
