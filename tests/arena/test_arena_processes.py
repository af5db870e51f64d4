"""Agents that hang or end their process, and signals to the command."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from numba.core.compiler_lock import global_compiler_lock

from onecard_agents.arena import _activity, _executors, compare
from onecard_agents.arena._pairings import Against
from onecard_agents.arena._settings import Settings
from onecard_env import AgentError, OneCardRules

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

SOURCE = """
import atexit, ctypes, os, time

def exits(view): os._exit(0)
def exits_in_c(view): ctypes.CDLL(None)._exit(0)

def writes(view):
    os.write(1, b"now")
    ctypes.CDLL(None).printf(b"buffered")
    atexit.register(os.write, 1, b"at exit")
    return view.legal_actions()[0]

def hangs(view):
    open("hanging", "w").close()
    sum(range(10**15))

moves = []
def tires(view):
    moves.append(None)
    if len(moves) == 5000: open("hanging", "w").close()
    return view.legal_actions()[0]
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Starts the command. Its processes, also in other sessions, are known by their folder."""
    monkeypatch.chdir(tmp_path)
    Path("bots.py").write_text(SOURCE)
    started = []

    def start(line):
        code = "from onecard_agents.arena.command import main; raise SystemExit(main())"
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [sys.executable, "-c", code, *line.split()]
        started.append(subprocess.Popen(command, start_new_session=True, **pipes))
        return started[-1]

    yield start
    for run in started:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(run.pid, signal.SIGKILL)
        run.communicate()


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def processes_of_the_run():
    found = set()
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "cwd").readlink() == Path.cwd():
                found.add(int(process.name))
    return found - {os.getpid()}


def test_os_exit_in_the_callers_process_is_a_fault_with_its_game(start):
    before = os._exit
    with pytest.raises(AgentError, match=r"os._exit\(0\) \(bots.py, line 4\)") as caught:
        compare("bots.py:exits", "first", workers=1)
    assert (caught.value.game.is_over, os._exit) == (False, before)


@pytest.mark.slow
def test_an_exit_in_c_is_a_named_fault(start):
    run = start("bots.py:exits_in_c first --games 8")
    out, err = run.communicate(timeout=120)
    assert (run.returncode, out) == (1, "")
    assert "agent bots.py:exits_in_c failed: its process exited with status 0" in err


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 2])
def test_nothing_that_an_agent_writes_gets_into_the_json(start, workers):
    run = start(f"bots.py:writes --against first --games 8 --json - --workers {workers}")
    out, err = run.communicate(timeout=120)
    assert json.loads(out)["results"][0]["games"] == 8
    assert "now" in err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "number"),
    [
        ("--workers 1", signal.SIGINT),
        ("--workers 2", signal.SIGTERM),
        ("--on-fault forfeit --workers 1", signal.SIGKILL),
    ],
)
def test_a_signal_ends_every_process_although_an_agent_hangs_in_c(start, flags, number):
    before = processes_of_the_run()
    run = start(f"bots.py:hangs --against first {flags}")
    wait_for(Path("hanging").exists)
    run.send_signal(number)
    _, err = run.communicate(timeout=60)
    wait_for(lambda: processes_of_the_run() <= before, 30)
    assert run.returncode == (130 if number == signal.SIGINT else -number)
    assert number != signal.SIGINT or "waiting for bots.py:hangs" in err


@pytest.mark.slow
def test_ctrl_c_gives_an_isolated_tournaments_report_so_far(start):
    run = start("bots.py:tires bots.py:writes --tournament --games 1e7 --move-time 60 --json -")
    wait_for(Path("hanging").exists)
    os.killpg(run.pid, signal.SIGINT)
    out, err = run.communicate(timeout=60)
    assert (run.returncode, json.loads(out)["interrupted"]) == (130, True)
    assert "Traceback" not in err


def test_a_silent_agent_is_named_once_and_again_on_ctrl_c(monkeypatch, capsys):
    def sleeper(view):
        errors = ""
        while "silent" not in errors:
            time.sleep(0.05)
            errors += capsys.readouterr().err
        assert errors.count("agent sleeper has been silent for 1 s") == 1
        raise KeyboardInterrupt

    monkeypatch.setattr(_activity.running.__wrapped__, "__defaults__", (1,))
    with pytest.raises(KeyboardInterrupt):
        compare(sleeper, "first", workers=1)
    assert "the run was waiting for sleeper" in capsys.readouterr().err


def test_compiling_is_neither_silence_nor_an_agents_time(monkeypatch, capsys):
    moves = []

    def compiler(view):
        moves.append(None)
        if len(moves) == 1:
            with global_compiler_lock:
                time.sleep(2)
        return view.legal_actions()[0]

    monkeypatch.setattr(_activity, "_LOOK_SECONDS", 0.1)
    monkeypatch.setattr(_activity.running.__wrapped__, "__defaults__", (1,))
    before = time.perf_counter() - _activity.working_time()
    compare(compiler, "first", games=8, workers=1)
    assert "silent" not in capsys.readouterr().err
    assert time.perf_counter() - _activity.working_time() > before + 1.9


def test_leaving_the_threads_cancels_their_kernels():
    rules = OneCardRules(rounds=1000)
    matches = Against(Settings(rules, 0), [("champion", "champion"), ("first", "first")])
    matches.play(0, 1, frozenset())
    with _executors._threads(matches, 1, frozenset()) as executor:
        outcome = executor.submit(0, 100_000, frozenset())  # hours of play
        wait_for(outcome.__self__.running)
    assert type(outcome.__self__.exception(timeout=60)).__name__ == "Cancelled"


@pytest.mark.slow
def test_starting_workers_leaves_ctrl_c_blocked_for_them():
    """The resource trackers unblock it when they start, as they do with the first worker."""
    code = (
        "import signal; from multiprocessing import resource_tracker\n"
        "from onecard_agents.arena._executors import _interrupts_held\n"
        "with _interrupts_held():\n"
        "    resource_tracker.ensure_running()\n"
        "    assert signal.SIGINT in signal.pthread_sigmask(signal.SIG_BLOCK, [])"
    )
    subprocess.run([sys.executable, "-c", code], check=True, timeout=120)
