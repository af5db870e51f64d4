"""Move times, memory limits, forfeits and withdrawals."""

import csv
import io
import json
import os
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest

from onecard_agents.arena import compare
from onecard_agents.arena._workers import worker
from onecard_agents.arena.command import main
from onecard_env import AgentError, Game, OneCardRules, Record, UnoRules, make_agent
from onecard_env._players.spec import AgentSpec
from onecard_env._support.seeding import stream

SOURCE = """
import os, random, subprocess, sys, time
import numpy as np

def plain(view): return view.legal_actions()[0]
def coin(view): return random.choice(view.legal_actions())
def raises(view): return {}["plan"]
def cheats(view): return 10**30
def exits(view): os._exit(0)
def crashes(view): __import__("ctypes").string_at(0)
def loops_in_c(view): sum(range(10**15))
def leaks(view): return KEPT.append(np.ones(2**24)) or plain(view)

def swallows(view):
    while True:
        try: time.sleep(9)
        except BaseException: pass

def is_unlucky(view): return view.turns == 6 and view.top_card % 3 == 0
def flaky(view): return 99 if is_unlucky(view) else plain(view)

def vandal(view):
    action = plain(view)
    np.random.seed(0); random.choice = None; time.monotonic = None; __import__("json").dumps = None
    print("noise"); os.write(1, b"noise"); os.write(2, b"noise"); os.chdir("/")
    return action

def breeds(view):
    if not CHILDREN:
        sleep = [sys.executable, "-c", "import time; time.sleep(300)"]
        CHILDREN.append(subprocess.Popen(sleep, start_new_session=True))
        with open(os.path.dirname(__file__) + "/pids", "a") as file:
            print(os.getpid(), CHILDREN[0].pid, file=file)
    return plain(view)
CHILDREN, KEPT = [], []

class Remembers:
    observation_options = {"observation": "compact", "history": 8}
    def __init__(self): self.asked = {}
    def act_batch(self, observations, masks, info):
        assert observations["history"].shape == (len(masks), 8, 4)
        assert observations["observation"].dtype == np.uint8
        actions = []
        for game, seat, is_new, mask in zip(info["game"], info["seat"], info["new_game"], masks):
            self.asked[game, seat] = 0 if is_new else self.asked[game, seat] + 1
            actions.append(np.flatnonzero(mask)[self.asked[game, seat] % mask.sum()])
        return np.array(actions)

class Forgets(Remembers):
    def act_batch(self, observations, masks, info):
        if len(self.asked) > 2 and not os.path.exists("died"):
            open("died", "w").close(); os._exit(1)
        return super().act_batch(observations, masks, info)

class Reads:
    def act_views(self, views):
        return [(all := v.legal_actions())[len(v.history) % len(all)] for v in views]

def reads(view): return Reads().act_views([view])[0]
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("bots.py").write_text(SOURCE)


def bots(names):
    return {name: f"bots.py:{name}" for name in names.split()}


@pytest.mark.slow
def test_a_class_is_ranked_whatever_its_members_do(capfd):
    Path("syntax.py").write_text("def play(:")
    names = "coin vandal breeds flaky raises cheats exits crashes leaks"
    line = "syntax.py:play heuristic typo --tournament --on-fault Forfeit --memory-limit 0.2"
    words = [*bots(names).values(), *line.split(), "--games", "96", "--json", "-", "--csv", "a.csv"]
    assert main(words) == 0
    out, err = capfd.readouterr()
    report = json.loads(out)
    assert "noise" not in err
    results = {each["agent"].removeprefix("bots.py:"): each for each in report["results"]}
    assert set(list(results)[:5]) == {"coin", "vandal", "breeds", "flaky", "heuristic"}
    reasons = {
        "raises": "kept failing: KeyError: 'plan' (bots.py, line 7)",
        "cheats": "is outside 0 to 52",
        "exits": "its process exited with status 0",
        "crashes": "its process was ended by signal 11" if os.name == "posix" else "OSError",
        "leaks": "out of memory, of which the limit is 0.2 GiB",
        "syntax.py:play": "did not start: cannot load syntax.py: SyntaxError",
        "typo": "unknown agent 'typo'",
    }
    for name, result in results.items():
        if name in reasons:
            assert reasons[name] in result["withdrawn"]
            assert (result["rank"], result["win_rate"]) == (None, 0)
        else:
            assert (result["games"], result["faults"] > 0) == (96, name == "flaky")
    assert err.count("| withdrawn ") == 2 * len(reasons) - err.count("| withdrawn,")

    flaky = report["conduct"][3]
    assert flaky["faults"] == results["flaky"]["faults"]
    assert 0 < flaky["seconds_per_move"] < 0.1
    [saved] = Path().glob("arena-fault-*flaky.json")
    assert Record.load(saved) == Record.from_json(json.dumps(flaky["record"]))
    assert make_agent("bots.py:flaky").act(Record.load(saved).game_after().view()) == 99
    rows = list(csv.DictReader(io.StringIO(Path("a.csv").read_text())))
    assert reasons["typo"] in rows[-1]["withdrawn"]
    for pid in map(int, Path("pids").read_text().split()):
        assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


@pytest.mark.slow
def test_a_leak_through_torch_meets_the_same_limit():
    pytest.importorskip("torch")
    Path("leak.py").write_text(
        "import torch\nkept = []\n"
        "def play(view): return kept.append(torch.ones(2**24)) or view.legal_actions()[0]"
    )
    with pytest.raises(AgentError, match=r"out of memory, of which the limit is 0\.8 GiB"):
        compare("leak.py:play", "first", games=40, memory_limit=0.8)


def test_a_forfeit_is_a_loss_and_the_stand_in_finishes_the_game():
    rules, stand_in = OneCardRules(players=2), make_agent("heuristic")
    agents = [make_agent("bots.py:flaky"), make_agent("aggressive")]
    wins, faults = np.zeros(2), 0
    for seed in np.random.PCG64(stream("arena", 0, 0)).random_raw(60).tolist():
        for seat in range(2):
            game, has_forfeited = Game(rules, seed), False
            while not game.is_over:
                side = (game.current_player - seat) % 2
                action = agents[side].act(game.view())
                has_forfeited |= action == 99
                game.step(stand_in.act(game.view()) if has_forfeited and side == 0 else action)
            wins += [game.winners == [seat] and not has_forfeited, game.winners == [1 - seat]]
            faults += has_forfeited
    entrants = ["bots.py:flaky", "bots.py:nothing", "aggressive"]
    report = compare(entrants, rules=rules, games=120, on_fault="forfeit", workers=1)
    assert faults > 5
    assert [(each.win_rate * 120, each.faults) for each in report.results[:2]] == [
        (pytest.approx(wins[0]), faults),
        (pytest.approx(wins[1]), 0),
    ]
    assert {each.agent for each in report.ratings} == {"bots.py:flaky", "aggressive"}
    assert "has no 'nothing'" in report.results[-1].withdrawn
    assert "withdrawn, as it did not start" in str(report)
    pytest.importorskip("matplotlib")
    assert report.plot().axes


def test_a_worker_changes_no_move_of_any_kind_of_agent():
    entrants, rules = bots("coin Remembers Reads reads"), UnoRules.official(players=3)
    agents = {name: AgentSpec.parse(spec).source for name, spec in entrants.items()}
    here = compare(agents, "heuristic", rules=rules, games=90, workers=1)
    isolated = compare(entrants, "heuristic", rules=rules, games=90, workers=1, move_time=60)
    assert (isolated.results, isolated.differences) == (here.results, here.differences)
    assert here.results[2].ci95 == here.results[3].ci95


@pytest.mark.slow
def test_a_move_time_holds_against_any_loop_and_loading_has_a_limit(monkeypatch):
    monkeypatch.setattr(worker, "LOAD_SECONDS", 5)
    monkeypatch.setattr("onecard_agents.arena._playing.referee._FREE_FAULTS", 1)
    Path("sleeps.py").write_text("import time; time.sleep(999)")
    entrants = bots("loops_in_c swallows") | {"sleeps": "sleeps.py:play", "first": "first"}
    report = compare(entrants, tournament=True, games=40, move_time=0.2, on_fault="forfeit")
    assert [(each.agent, each.faults, each.withdrawn) for each in report.results] == [
        ("first", 0, None),
        ("loops_in_c", 2, "it kept failing: it took more than the limit of 0.2 s"),
        ("swallows", 2, "it kept failing: it took more than the limit of 0.2 s"),
        ("sleeps", 0, "it did not start: it took more than the limit of 5 s"),
    ]
    assert report.results[0].games == 40  # against the stand-in, once it is alone
    with pytest.raises(AgentError, match=r"agent swallows failed: it took more than") as caught:
        compare(bots("swallows"), "first", move_time=0.2, workers=1)
    assert caught.value.game.legal_actions()


@pytest.mark.slow
@pytest.mark.parametrize("form", [{"tournament": True}, {"against": "first"}], ids=str)
def test_forfeits_and_withdrawals_do_not_depend_on_the_workers(form):
    entrants = bots("coin flaky raises exits Remembers")
    one, two = (compare(entrants, games=240, on_fault="forfeit", workers=n, **form) for n in (1, 2))
    assert one == two
    assert [each.agent for each in one.results if each.withdrawn] == ["raises", "exits"]


@pytest.mark.slow
def test_every_game_is_new_to_an_agent_that_has_been_started_again():
    [result] = compare(bots("Forgets"), "first", games=80, on_fault="forfeit", workers=1).results
    assert (result.faults <= 4, result.withdrawn, os.path.exists("died")) == (True, None, True)


def test_an_opponent_cannot_be_withdrawn():
    with pytest.raises(ValueError, match=r"the opponent typo cannot play: .*unknown agent"):
        compare("first", "typo", on_fault="forfeit")


def test_a_run_in_which_nobody_starts_still_has_a_report():
    report = compare(["typo", "lost.safetensors"], tournament=True, on_fault="forfeit")
    assert [(each.games, each.ci95) for each in report.results] == [(0, (0, 1))] * 2
    assert len(json.loads(report.to_json())["results"]) == report.to_csv().count("did not") == 2
    assert str(report).count("did not start") == 2
