"""``onecard-train --task``."""

import signal
from pathlib import Path

import pytest
from runs import refusal
from tiny_tasks import shrink_tasks

from onecard_agents.benchmark._file import load_run
from onecard_agents.training import train
from onecard_agents.training.command import main

TINY = {"task": "uno-2-v0", "envs": 32, "rollout_steps": 4, "eval_games": 4, "out": "run"}
FLAGS = [f"--{name.replace('_', '-')}={value}" for name, value in TINY.items()]
FILE = Path("run/benchmark.json")


@pytest.fixture(autouse=True)
def _tiny(small_runs, monkeypatch):
    shrink_tasks(monkeypatch, budget=1050, games=40)


@pytest.mark.parametrize(
    ("keywords", "steps"),
    [({}, 1024), ({"network": "mlp", "opponents": "self"}, 1024), ({"opponents": "league"}, 512)],
)
def test_a_run_makes_the_whole_updates_that_fit(keywords, steps):
    run = train(**TINY, **keywords)
    stored = load_run(FILE)
    assert (run.steps, stored.decisions, stored.is_whole) == (steps, 1024, True)
    assert ("self" in stored.opponents) == bool(keywords)
    rates = [point.scores["heuristic"].value for point in stored.curve]
    assert [point.win_rate for point in run.curve] == pytest.approx(rates)


def test_the_command_prints_the_score_and_can_repeat_or_replace_its_run(capsys):
    assert main(FLAGS) == 0
    assert "champion-v2" in capsys.readouterr().out
    first = load_run(FILE)
    assert main(["--resume", "run"]) == 0
    assert load_run(FILE) == first
    assert main(["--config", "run", "--out", "run", "--overwrite"]) == 0
    assert load_run(FILE).curve[-1].scores == first.curve[-1].scores


def test_a_stopped_run_is_cut_short_for_good(capsys):
    with pytest.raises(KeyboardInterrupt, match="the task is cut short"):
        train(**TINY, callback=lambda _: signal.raise_signal(signal.SIGINT))
    assert not load_run(FILE).is_whole
    with pytest.raises(ValueError, match="a task is run in one go"):
        train(resume="run", callback=lambda _: None)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--steps=5M"], "does not let you set steps"),
        (["--init=champion"], "does not let you set init"),
        (["--players=3"], "has its own rules"),
        (["--game=onecard"], "has its own rules"),
        (["--opponents=champion"], "cannot be trained with"),
        (["--method=champion"], "cannot count the playouts"),
        (["--envs=50"], "would leave over 5%"),
        (["--budget=medium"], "choose from large, small"),
    ],
)
def test_what_a_task_fixes_is_refused_before_any_file(flags, cause, capsys):
    assert cause in refusal(capsys, "--task=uno-2-v0", "--out=run", *flags)
    assert not Path("run").exists()
