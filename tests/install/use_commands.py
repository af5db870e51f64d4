"""Play seeded games and run each installed command, in a new folder, as a user's shell would.

.ci/platforms, .ci/wheel and the GitHub workflow run this on each platform. To check a new command,
add a function named ``check_...``. Arguments choose some of them, as in ``use_commands.py arena``.
"""

import contextlib
import csv
import hashlib
import importlib.metadata
import importlib.util
import json
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import urllib.request
from pathlib import Path

import gymnasium
import numba

from onecard_env import Record

# The same bytes on every platform: rules, observations, and the moves of the fixed agents.
SEEDED_GAMES = "9d0b13c7bb89cc55"
SEEDED_RECORD = "adb1f03a461e46af"
PATIENCE = 3600  # seconds; an emulated processor compiles for minutes
FIRST = "def play(view):\n    return view.legal_actions()[0]\n"
STRATEGY = """
import warnings
from onecard_agents.arena import compare
from onecard_env import DRAW, suit_of
from onecard_env.compiled import strategy

def longest_suit(view):
    suits = [suit_of(card) for card in view.hand]
    cards = [action for action in view.legal_actions() if action != DRAW]
    return max(cards, key=lambda card: suits.count(suit_of(card)) / 3, default=DRAW)

warnings.filterwarnings("error", "the strategy")  # which would say that it runs in Python
entrants = {"plain": longest_suit, "compiled": strategy(longest_suit)}
plain, compiled = compare(entrants, against="heuristic", games=200, workers=1).results
assert plain.mean_score == compiled.mean_score
"""

commands_run = set()


def run(line, typed="", status=0):
    """Returns the output. The shell is sh, or on Windows cmd.exe."""
    print(" ", ascii(line)[1:-1], flush=True)
    commands_run.add(line.split()[0])
    done = subprocess.run(
        line, shell=True, input=typed, capture_output=True, encoding="utf-8", timeout=PATIENCE
    )
    assert done.returncode == status, f"status {done.returncode}\n{done.stdout}{done.stderr}"
    assert "Traceback" not in done.stderr, done.stderr
    return done.stdout


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, "utf-8")


def check_seeded_games():
    digest = hashlib.sha256()
    for name, opponents in [
        ("OneCard-v0", ["random", "heuristic", "champion"]),
        ("UnoOfficial-v0", ["random", "heuristic", "champion-v1"]),
    ]:
        envs = gymnasium.make_vec(f"onecard_env:{name}", 64, opponents=opponents)
        _, info = envs.reset(seed=list(range(64)))
        for _ in range(200):
            *arrays, info = envs.step(info["action_mask"].argmax(axis=1))
            digest.update(b"".join(array.tobytes() for array in arrays))
    assert digest.hexdigest()[:16] == SEEDED_GAMES, digest.hexdigest()


def check_table_game():
    run("onecard --auto --bots champion --seed 0 --record game.json", typed="Zoë 李\n")
    assert "Zoë 李" in run("onecard --replay game.json")
    assert "Zoë 李" in Path("onecard.log").read_text("utf-8")
    digest = hashlib.sha256(bytes(Record.load("game.json").actions)).hexdigest()
    assert digest[:16] == SEEDED_RECORD, digest
    run("onecard --auto --record game.json", status=1)

    write("Zoë's bot/agent.py", FIRST)
    bot = Path("Zoë's bot/agent.py").resolve()  # on Windows, with a drive letter
    assert "Hint: " in run(f'onecard -n 3 --seed 1 --bots "first,{bot}:play"', "A\nhint\nquit\n")


def check_closed_pipe():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen("onecard --auto --rounds 1M", shell=True, **pipes) as demo:
        demo.stdin.close()
        demo.stdout.readline()
        demo.stdout.close()
        assert demo.wait(PATIENCE) == 0, demo.stderr.read()


def check_review():
    run("onecard --auto --seed 2 -c 2 --record short-game.json", typed="Zoë 李\n")
    run("onecard-review short-*.json --deals 200 --html game.html")
    assert "Zoë 李" in Path("game.html").read_text("utf-8")


def check_web():
    if importlib.util.find_spec("aiohttp") is None:
        print("  aiohttp is not installed, so nothing is served")
        run("onecard --web --port 0", status=1)
        return
    command = [shutil.which("onecard"), "--web", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().strip()
            fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
            assert b"drawBoard" in fetch(f"{address}table.js", timeout=PATIENCE).read()
            link = json.load(fetch(f"{address}api", '{"name": "Zoë"}'.encode(), PATIENCE))["link"]
            state = json.load(fetch(f"{address}api/{link}/state", timeout=PATIENCE))
            assert state["names"][0] == "Zoë"
        finally:
            server.kill()


def check_study():
    Path("study").mkdir()
    run("onecard -n 3 --seed 1 --bots first,first --record study/game.json", "Zoë\nquit\n")
    [result] = json.loads(run("onecard-study study --playouts 8 --json"))["results"]
    assert (result["person"], result["abandoned"]) == ("Zoë", 1)


def check_advice():
    position = '--hand "spade 2, spade Jack" --top "spade 9" --others 3,5,1'
    advice = json.loads(run(f"onecard-advise {position} --deals 100 --json"))
    assert {move["name"] for move in advice["moves"]} == {"spade 2", "spade Jack"}


def check_unolang():
    write("hi.uno", run('unolang say "Hi, Zoë"'))
    assert run("unolang run hi.uno") == "Hi, Zoë"


def check_arena():
    write("mine.py", FIRST)
    line = f'onecard-arena "{Path("mine.py").resolve()}:play" first --against heuristic'
    mine, first = json.loads(run(f"{line} --games 200 --workers 2 --json -"))["results"]
    assert mine["win_rate"] == first["win_rate"]


def check_strategy():
    """A strategy becomes machine code of this processor, and must make its function's moves."""
    write("both.py", STRATEGY)
    run(f'"{sys.executable}" both.py')


def check_tournament():
    """The README's command, on a class in which one agent never answers."""
    for student in ("ann", "ben", "zoë"):
        write(f"class/{student}/agent.py", FIRST)
    write("class/loop/agent.py", "def play(view):\n    while True:\n        pass\n")
    line = "onecard-arena 'class/*/agent.py:play' --tournament --move-time 0.5 --on-fault forfeit"
    run(f"{line} --games 100 --csv marks.csv")
    with open("marks.csv", encoding="utf-8-sig") as file:
        rows = {Path(row["agent"]).parent.name: row for row in csv.DictReader(file)}
    assert all(rows[student]["rank"] for student in ("ann", "ben", "zoë")), rows
    assert list(rows)[-1] == "loop", rows
    assert "0.5 s" in rows["loop"]["first_fault"], rows


def check_training():
    if importlib.util.find_spec("torch") is None:
        print("  torch is not installed, so nothing is trained")
        run("onecard-train", status=1)
        run("onecard-compare nowhere", status=1)
        return
    run("onecard-train --envs 8 --rollout-steps 16 --steps 256 --eval-games 100 --out run")
    run("onecard --auto --bots run")
    run("onecard-train --envs 8 --rollout-steps 16 --steps 128 --eval-games 8 --seeds 2 --out two")
    run("onecard-compare two")


if __name__ == "__main__":
    print(platform.platform(), "Python", platform.python_version(), "Numba", numba.__version__)
    os.environ["PATH"] = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    names = [name.removeprefix("check_") for name in globals() if name.startswith("check_")]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in sys.argv[1:] or names:
            print(name, flush=True)
            globals()[f"check_{name}"]()
    points = importlib.metadata.distribution("onecard-env").entry_points
    missed = points.select(group="console_scripts").names - commands_run
    assert sys.argv[1:] or not missed, f"no check runs {missed}"
    print("passed")
