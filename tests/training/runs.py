"""Very small training runs."""

import json
from pathlib import Path

from safetensors.numpy import load_file

from onecard_agents.training import train
from onecard_agents.training.command import main
from onecard_env import UnoRules

DUEL = UnoRules(players=2)
TINY = {"rules": DUEL, "envs": 32, "rollout_steps": 4, "eval_games": 4, "curve_games": 4}
FLAGS = ["--game=uno", "--players=2", "--envs=32", "--rollout-steps=4"]
FLAGS += ["--eval-games=4", "--curve-games=4"]
NETWORKS = Path(__file__).with_name("networks.py")
DATA = Path(__file__).parents[1] / "data" / "training"


def tiny(network=None, **keywords):
    return train(network, **TINY | {"steps": 256} | keywords)


def weights(folder):
    return load_file(Path(folder, "agent.safetensors"))


def stored(folder, name="settings"):
    return json.loads(Path(folder, f"{name}.json").read_text())


def contents(folder):
    files = (path for path in Path(folder).rglob("[!.]*") if path.is_file())
    return {path: path.read_bytes() for path in files}


def refusal(capsys, *flags):
    """The one line that the command gives."""
    capsys.readouterr()
    try:
        status = main(flags)
    except SystemExit as stop:
        status = stop.code
    assert status in (1, 2)
    (line,) = capsys.readouterr().err.splitlines()
    return line
