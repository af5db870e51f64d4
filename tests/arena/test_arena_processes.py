"""What an entrant does to its process, signals to the command, and the end of the workers."""

import contextlib
import json
import os
import random
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from onecard_agents.arena import compare
from onecard_agents.arena._workers import worker
from onecard_agents.arena.command import main
from onecard_agents.bridges import TextAgent
from onecard_env import AgentError, OneCardRules, make_agent

SOURCE = """
import atexit, ctypes, os, random, subprocess, sys, time
from numba.core.compiler_lock import global_compiler_lock

def coin(view): return random.choice(view.legal_actions())
def exits(view): os._exit(3)

def hangs(view):
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"])
    with open("part", "w") as file: print(os.getpid(), child.pid, file=file)
    os.replace("part", "busy")
    sum(range(10**15))

moves = []
def tires(view):
    moves.append(None)
    if len(moves) == 5000: open("busy", "w").close()
    return view.legal_actions()[0]

def dawdles(view):
    moves.append(None)
    if len(moves) == 1:
        with global_compiler_lock: time.sleep(1)
        print("compiled")
        time.sleep(1)
    return view.legal_actions()[0]
"""
VANDAL = """
import atexit, json, os, pickle, random, numpy
from onecard_env import View
TABLE = open("table.txt").read()
def spoil():
    random.seed(42); numpy.random.seed(42); os.environ["PICK"] = "-1"
    print("noise"); os.write(1, b"noise"); atexit.register(os.write, 1, b"noise")
spoil()
def play(view):
    action = view.legal_actions()[0]
    assert open(os.path.join(HERE, "table.txt")).read() == TABLE
    spoil(); os.chdir(HERE)
    random.choice = json.dumps = pickle.dump = None
    return action
HERE = os.path.dirname(__file__)
"""
READER = """
import os, random
FIRST = int(open("table.txt").read())
def play(view):
    assert int(open("table.txt").read()) == FIRST and "PICK" not in os.environ
    return random.choice(view.legal_actions())
"""
COUNTER = """
class play:
    def __init__(self): self.seat, self.turns = None, -1
    def act(self, view):
        assert self.seat in (None, view.seat) and view.turns >= self.turns
        has_moved = any(event.seat == view.seat for event in view.history if event.kind == "play")
        assert self.seat is not None or not has_moved
        self.seat, self.turns = view.seat, view.turns
        return view.legal_actions()[0]
"""


def coin(view):
    return random.choice(view.legal_actions())


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("bots.py").write_text(SOURCE)


def submit(name, source):
    Path(name).mkdir()
    Path(name, "agent.py").write_text(source)
    Path(name, "table.txt").write_text("7")
    return f"{name}/agent.py:play"


@pytest.fixture
def start():
    """Starts the command."""
    started = []

    def start(line):
        code = "from onecard_agents.arena.command import main; raise SystemExit(main())"
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen([sys.executable, "-c", code, *line.split()], **pipes))
        return started[-1]

    yield start
    for run in started:
        run.kill()
        run.communicate(timeout=60)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_an_entrant_finds_its_files_and_changes_nothing_for_the_others(capfd, workers):
    entrants = [submit("vandal", VANDAL), submit("reader", READER)]
    before = set(psutil.Process().children(recursive=True))
    flags = f"--against first --games 80 --json - --csv marks.csv --workers {workers}"
    assert main([*entrants, *flags.split()]) == 0
    out, err = capfd.readouterr()
    [alone] = compare(coin, "first", games=80, workers=1).results
    assert json.loads(out)["results"][1]["score_ci95"] == list(alone.score_ci95)
    assert "noise" in err
    assert list(Path().rglob("marks.csv")) == [Path("marks.csv")]
    assert set(psutil.Process().children(recursive=True)) <= before


@pytest.mark.parametrize("form", [{}, {"tournament": True}], ids=str)
def test_functions_do_not_share_the_global_generators(form):
    def lowest(view):
        return view.legal_actions()[0]

    def reseeds(view):
        random.seed(42)
        np.random.seed(42)
        return lowest(view)

    def dice(view):
        return coin(view) if np.random.random() < 0.5 else lowest(view)

    calm, wild = (
        compare({"dice": dice, "rival": rival}, games=200, workers=1, **form)
        for rival in (lowest, reseeds)
    )
    assert calm == wild


def test_torchs_generator_is_seeded_and_put_back():
    torch = pytest.importorskip("torch")

    def sampler(view):
        return view.legal_actions()[torch.randint(len(view.legal_actions()), ())]

    reports = []
    for seed in (1, 2):
        state = torch.manual_seed(seed).get_state()
        reports.append(compare(sampler, "first", games=40, workers=1))
        assert torch.equal(torch.get_rng_state(), state)
    assert reports[0] == reports[1]


@pytest.mark.parametrize("options", [{}, {"move_time": 60}], ids=str)
def test_an_agent_with_act_meets_one_seat_of_one_game(options):
    spec = submit("counter", COUNTER)
    entrant, opponent = (spec, spec) if options else (make_agent(spec), spec)
    [result] = compare(entrant, opponent, games=200, workers=1, **options).results
    assert result.win_rate == 0.25


def test_a_strategy_from_a_file_plays_compiled_without_its_file_being_run_here():
    spec = submit(
        "fast",
        "import os\nfrom onecard_env.compiled import strategy\nfrom helper import pick\n"
        "os.environ['PICK'] = 'spoilt'\n"
        "@strategy\ndef play(view):\n    return pick(view.legal_actions())\n",
    )
    Path("fast/helper.py").write_text("def pick(actions):\n    return actions[0]\n")
    options = {"games": 8, "estimator": "advantage", "playouts": 1}  # it needs a compiled opponent
    assert compare("first", spec, **options).results[0].win_rate == 0.25
    assert "PICK" not in os.environ


def test_an_exit_is_a_named_fault():
    with pytest.raises(AgentError, match=":exits failed: its process exited with status 3"):
        compare("bots.py:exits", "first", workers=1)


@pytest.mark.slow
def test_a_script_needs_no_main_guard():
    Path("script.py").write_text(
        "from onecard_agents.arena import compare\nprint('once')\n"
        "def mine(view): return view.legal_actions()[0]\n"
        "print(compare([mine, 'bots.py:coin'], 'first', games=40, workers=2).results[0].win_rate)"
    )
    assert subprocess.check_output([sys.executable, "script.py"], timeout=120).split() == [
        b"once",
        b"0.25",
    ]


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="sends signals")
@pytest.mark.parametrize(
    ("flags", "name"),
    [("--workers 1", "SIGINT"), ("--workers 2", "SIGTERM"), ("--on-fault forfeit", "SIGKILL")],
)
def test_a_signal_ends_every_process_although_an_agent_hangs_in_c(start, flags, name):
    run = start(f"bots.py:hangs --against first {flags}")
    wait_for(Path("busy").exists)
    family = psutil.Process(run.pid).children(recursive=True)
    assert set(map(int, Path("busy").read_text().split())) <= {each.pid for each in family}
    run.send_signal(getattr(signal, name))
    _, err = run.communicate(timeout=60)
    wait_for(lambda: all(map(has_ended, family)), 30)
    assert run.returncode != 0
    assert name != "SIGINT" or "waiting for bots.py:hangs" in err


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="sends signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_gives_the_report_so_far_beside_the_whole_one(start, name):
    assert main(["first", "random", "--games", "8", "--json", "r.json"]) == 0
    whole = Path("r.json").read_text()
    run = start("bots.py:tires bots.py:coin --tournament --games 1e7 --move-time 60 --json r.json")
    wait_for(Path("busy").exists)
    run.send_signal(getattr(signal, name))
    _, err = run.communicate(timeout=60)
    assert (run.returncode, Path("r.json").read_text()) == (130, whole)
    assert json.loads(Path("r.partial.json").read_text())["interrupted"]
    assert "Traceback" not in err


def test_a_silent_agent_is_named_once_but_not_while_it_compiles(monkeypatch, capfd):
    monkeypatch.setattr(worker, "MOVE_PATIENCE", 0.5)
    compare("bots.py:dawdles", "first", games=8, workers=1)
    before, after = capfd.readouterr().err.split("compiled")
    assert "silent" not in before
    assert after.count("agent bots.py:dawdles has been silent for 0.5 s") == 1


def test_leaving_a_run_cancels_its_threads(monkeypatch):
    def interrupt(task):
        wait_for(task.running)
        raise KeyboardInterrupt

    monkeypatch.setattr("onecard_agents.arena._workers.worker_pool._result_of", interrupt)
    monkeypatch.setattr("onecard_agents.arena._playing.matches.Matches.boundary_after", max_deals)
    monkeypatch.setattr("loky.cpu_count", lambda: 2)
    before = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        compare("champion", "first", rules=OneCardRules(rounds=1000), games=400_000)
    wait_for(lambda: set(threading.enumerate()) <= before, 60)


def max_deals(_matches, first, _deals):
    return first + 100_000  # hours of play


def test_a_text_agent_s_counts_cover_all_workers():
    reports = []
    for workers, against in [(1, "first"), (2, "first"), (2, lambda view: view.legal_actions()[0])]:
        agent = TextAgent(lambda prompt: "no idea", retries=1)
        reports.append(compare({"model": agent}, against, games=40, workers=workers))
        counts = {name: getattr(agent, name) for name in ("decisions", "bad_replies", "fallbacks")}
        assert reports[-1].counts == {"model": counts}
        assert counts["bad_replies"] == 2 * counts["fallbacks"] == 2 * counts["decisions"] > 100
    assert reports[0].counts == reports[1].counts
    assert "fallbacks" in str(reports[1])
    assert json.loads(reports[1].to_json())["counts"] == reports[1].counts
    assert reports[1].to_csv().splitlines()[0].endswith("decisions,bad_replies,fallbacks")


def test_more_entrants_than_the_memory_holds_are_refused_at_once(tmp_path, monkeypatch):
    for number in range(256):
        (tmp_path / f"entry-{number}.py").write_text(
            "open(f'{__file__}.loaded', 'w').close()\nplay = lambda view: view.legal_actions()[0]"
        )
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=4 * 2**30))
    with pytest.raises(ValueError, match=r"256 entrants needs a process of \d+ MiB, and 4.0 GiB"):
        compare(f"{tmp_path}/entry-*.py:play", tournament=True, workers=1)
    assert len(list(tmp_path.glob("*.loaded"))) < 4
