"""A run describes itself, loses no input, and reports the figures of its own agent."""

import csv
import functools
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from gymnasium.vector import VectorWrapper
from networks import Small
from runs import (
    DUEL,
    FLAGS,
    NETWORKS,
    contents,
    refusal,
    stored,
    tiny,
    weights,
)
from safetensors.numpy import load_file

import onecard_env
from onecard_agents.exact import GameTree
from onecard_agents.training import train
from onecard_agents.training._runs import group
from onecard_agents.training.command import main
from onecard_env import Game, Pool, make_agent, make_rules

pytestmark = pytest.mark.usefixtures("small_runs")

ONE_UPDATE = [*FLAGS, "--steps=1"]


def lowest(view):
    return min(view.legal_actions())


def test_config_repeats_a_run_and_flags_change_it(capsys):
    pool = Pool({"weak": "random", "strong": "champion"}, {"weak": 3})
    tiny("mlp", network_arguments={"width": 16}, opponents=pool, seed=3, out="run")
    settings = stored("run")
    assert settings["release"] == onecard_env.__version__
    assert [settings[key] for key in ("names", "opponents", "weights")] == [
        ["weak", "strong"],
        ["random", "champion"],
        [3, 1],
    ]
    assert main(["--config", "run/settings.json", "--out", "again"]) == 0
    np.testing.assert_equal(weights("again"), weights("run"))
    assert stored("again") == settings
    assert (
        main(["--config", "run", "--seed=4", "--network-arguments", "blocks=0", "--out=new"]) == 0
    )
    arguments = {"width": 16, "blocks": 0, "observation": "vector"}
    assert stored("new") == settings | {"seed": 4, "network_arguments": arguments}

    assert main([*ONE_UPDATE, "--network", f"{NETWORKS}:Small", "--out", "code"]) == 0
    assert "if you trust it, add --network" in refusal(capsys, "--config", "code")
    assert main(["--config", "code", "--network", f"{NETWORKS}:Small", "--out", "code2"]) == 0
    np.testing.assert_equal(weights("code"), weights("code2"))


@pytest.mark.parametrize("network", [None, "mlp"])
def test_the_curve_has_the_losses(network):
    figures = []
    run = tiny(network, callback=lambda status: figures.append(status.figures))
    first, *rows = csv.DictReader((run.folder / "curve.csv").read_text().splitlines())
    assert first["value_loss"] == ""
    for column, name in (
        ("value_loss",) * 2,
        ("entropy",) * 2,
        ("policy_loss", "policy_gradient_loss"),
    ):
        expected = [each[f"train/{name}"] for each in figures]
        assert [float(row[column]) for row in rows] == pytest.approx(expected, rel=1e-5)


def test_the_printed_name_loads_the_run_whatever_it_is_called(capsys):
    for name in ("best", "heuristic"):
        assert main([*ONE_UPDATE, "--out", name]) == 0
        printed = capsys.readouterr().out.split("Give ")[1].split()[0]
        view = Game(DUEL, 2).view()
        assert (make_agent(printed).scores(view) == make_agent(Path(name)).scores(view)).all()
    assert "./best" in refusal(capsys, *ONE_UPDATE, "--opponents", "best")
    assert "./best" in refusal(capsys, *ONE_UPDATE, "--init", "best")
    for init, out in (("./best", "own"), ("bundled:best", "ours")):
        recent_moves = ["--method=champion", "--recent-moves", "--init", init]
        assert main([*FLAGS[:2], *FLAGS[4:], *recent_moves, "--steps=1", "--out", out]) == 0
    assert [stored(name)["init"] for name in ("own", "ours")] == [os.path.abspath("best"), "best"]


def stop_at_update_3(status):
    if status.updates == 3:
        os.kill(os.getpid(), signal.SIGHUP)


def test_a_run_that_is_hung_up_on_saves_and_reports_the_saved_agent(request):
    inherited = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # nohup would have it ignored
    request.addfinalizer(lambda: signal.signal(signal.SIGHUP, inherited))
    rules = make_rules("UnoTiny-v0")
    with pytest.raises(KeyboardInterrupt) as stop:
        tiny(rules=rules, steps=10**6, callback=stop_at_update_3, out="run")
    assert stop.value.status == 128 + signal.SIGHUP
    run = train(resume="run", steps=128, callback=stop_at_update_3)
    assert run.steps == run.curve[-1].steps == 384
    exact = GameTree(rules).exploitability(run.agent)
    assert run.curve[-1].exploitability == pytest.approx(exact, abs=1e-6)
    assert f"{100 * exact:.3f}" in str(run)


def test_an_opponent_reads_the_file_beside_it():
    Path("theirs").mkdir()
    Path("table.txt").write_text("not this one")
    Path("theirs/table.txt").write_text("0")
    Path("theirs/agent.py").write_text(
        "def play(view):\n"
        "    with open('table.txt') as file:\n"
        "        return view.legal_actions()[int(file.read())]\n"
    )
    theirs, ours = (tiny(opponents=each, steps=1) for each in ("theirs/agent.py:play", lowest))
    np.testing.assert_equal(weights(theirs.folder), weights(ours.folder))


def test_the_curve_costs_no_training_time_and_starts_no_process(monkeypatch):
    from onecard_agents.training._runs import evaluation, training

    clock, measure = [0.0], evaluation.measure_for_curve

    def tick():
        clock[0] += 1
        return clock[0]

    def slow_measure(*arguments):
        clock[0] += 1000
        return measure(*arguments)

    tiny(Small, steps=1, out="victim")
    monkeypatch.setattr(training, "monotonic", tick)
    monkeypatch.setattr(evaluation, "measure_for_curve", slow_measure)
    monkeypatch.setattr(subprocess, "Popen", None)
    assert tiny(exploit="torch:victim", steps=None, minutes=0.05).steps == 3 * 128


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["heuristic,random=9"], {"heuristic": 1, "random": 9}),
        (["heuristic=2, Random", "self=1,000"], {"heuristic": 2, "random": 1, "self": 1000}),
        (["lbr:first,first=3"], {"lbr:first": 1, "first": 3}),
    ],
)
def test_each_member_of_a_pool_has_its_own_weight(words, expected):
    from onecard_agents.training._keywords import Keywords

    settings = Keywords({"pool": words}, ()).new_settings()
    assert dict(zip(settings.opponents, settings.weights, strict=True)) == expected


class Sized(Small):
    def __init__(self, *spaces, gain=1.0, activation=None):
        super().__init__(*spaces)


def test_a_resume_refuses_another_pool_and_other_arguments():
    def pool(weight=1, agent="first"):
        return Pool({"a": agent, "b": lowest}, {"a": weight})

    network = functools.partial(Sized, gain=2.0, activation=abs)
    tiny(network, opponents=pool(), steps=1, out="run")
    assert stored("run")["network_arguments"] == {"gain": 2.0, "activation": "<abs>"}
    for keywords, cause in [
        ({"opponents": pool(weight=2)}, "has weights="),
        ({"opponents": pool(agent="random")}, "has opponents="),
        ({"opponents": None}, "give them to train again: the opponents first, <lowest>"),
        ({"network": functools.partial(network, gain=3.0)}, "has network_arguments="),
        ({"network": functools.partial(network, activation=max)}, "has network_arguments="),
        ({"network": Sized}, "the network's activation=<abs>"),
    ]:
        with pytest.raises(ValueError, match=cause):
            train(resume="run", **{"network": network, "opponents": pool()} | keywords)
    assert train(network, opponents=pool(), resume="run", steps=256).steps == 256


@pytest.mark.parametrize("network", [None, Small])
@pytest.mark.parametrize("opponents", [lambda: "league", lambda: Pool(["heuristic", "random"])])
def test_a_resume_keeps_what_a_callback_did_to_the_pool(network, opponents):
    from onecard_env._players.pool import given_specs

    seen, opponents = [], opponents()

    def grow(status):
        if status.updates == 1:
            status.pool.add("past", status.snapshot(), 5)
            status.pool.add("by name", "first", 0.5)
            status.pool.add("function", lowest)
            status.pool.add("local", lambda view: max(view.legal_actions()))
            status.pool.set_weights({"heuristic": 0})
        past = given_specs(status.pool)["past"].given
        moves = [past.act(Game(DUEL, seed).view()) for seed in range(20)]
        seen.append((status.pool.weights, moves))

    tiny(network, opponents=opponents, callback=grow, out="run")
    again = {"resume": "run", "steps": 384, "callback": grow, "opponents": opponents}
    with pytest.raises(ValueError, match="--members 'local=AGENT'"):
        train(network, **again | {"opponents": None})
    train(network, members={"local": lowest}, **again)
    assert seen == seen[:1] * 3
    assert list(seen[2][0])[-4:] == ["past", "by name", "function", "local"]


def test_overwrite_never_deletes_an_input(capsys):
    network = f"{NETWORKS}:Small"
    assert main([*ONE_UPDATE, "--network", network, "--snapshot-steps=1", "--out", "run"]) == 0
    os.symlink("run", "link")
    [snapshot], before = Path("run/snapshots").iterdir(), contents("run")
    for flags in (
        ["--opponents", f"torch:run+{network}"],
        ["--pool", "self", "lbr:Torch:link/=2"],
        ["--exploit", "torch:run/snapshots/*"],
        ["--network", network, "--init", str(snapshot)],
        ["--network", network, "--init", "link"],
    ):
        assert "would delete" in refusal(capsys, *ONE_UPDATE, *flags, "--out=run", "--overwrite")
    assert contents("run") == before


@pytest.mark.parametrize("name", ["settings.json", "model.zip", "curve.png"])
def test_someone_elses_file_is_never_deleted(name, capsys):
    Path("theirs").mkdir()
    Path("theirs", name).write_text('{"theme": "dark"}')
    for flags in ([], ["--overwrite"]):
        line = refusal(capsys, *ONE_UPDATE, "--out", "theirs", *flags)
        assert line.endswith(f"{name} is no file of a training run; choose another --out")
    assert os.listdir("theirs") == [name]


def test_overwrite_leaves_what_the_run_did_not_write():
    tiny("mlp", steps=1, snapshot_steps=1, out="run")
    theirs = [
        "model.zip",
        "snapshots/1st.safetensors",
        "tensorboard/events.out.tfevents.1.host.2.0",
    ]
    for name in theirs:
        Path("run", name).write_text("mine")
    tiny("mlp", steps=1, out="run", overwrite=True)
    assert [Path("run", name).read_text() for name in theirs] == ["mine"] * 3
    assert (len(os.listdir("run/snapshots")), len(os.listdir("run/tensorboard"))) == (1, 2)


def failing(_argument, **_keywords):
    raise KeyError("oops")


class FailingStep(VectorWrapper):
    def step(self, actions):
        failing(actions)


@pytest.mark.parametrize(
    ("keyword", "code"),
    [(name, failing) for name in ("callback", "wrapper", "curriculum", "loss", "optimiser")]
    + [("wrapper", FailingStep)],
)
def test_an_error_in_a_users_function_is_one_line_with_its_place(keyword, code):
    with pytest.raises(ValueError, match=f"^the {keyword} failed: KeyError: 'oops'") as caught:
        tiny(Small, **{keyword: code})
    line = failing.__code__.co_firstlineno + 1
    assert str(caught.value).endswith(f"(test_training_runs.py, line {line})")


def test_a_nan_from_the_last_update_points_to_the_network():
    class Root(Small):
        def forward(self, observations, masks):
            logits, values = super().forward(observations, masks)
            return logits, (values - values).sqrt()

    with pytest.raises(ValueError, match=r"NaN.*forward \(test_training_runs.py, line \d+\)"):
        tiny(Root, steps=1, rollout_steps=1, out="run")
    assert all(np.isfinite(weights("run")[name]).all() for name in ("actor.bias", "critic.bias"))


def test_seeds_take_only_the_cores_that_may_be_used(monkeypatch):
    def note(_group, _runs, _objects, workers):
        raise InterruptedError(workers)

    monkeypatch.setattr(group, "finish_on_cores", note)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0})
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    with pytest.raises(InterruptedError, match=r"^1$"):
        tiny(seeds=2)


@pytest.mark.slow
def test_sigterm_saves_a_group_whose_workers_keep_their_pipe_off_descriptor_0():
    Path("mine.py").write_text(
        "import os, signal\n"
        "def stop(status):\n"
        "    assert os.path.samestat(os.fstat(0), os.stat(os.devnull))\n"
        "    if status.updates == 2:\n"
        "        os.kill(os.getppid(), signal.SIGTERM)\n"
    )
    flags = ["--network=mlp", "--steps=1e9", "--seeds=2", "--workers=1", "--callback=mine.py:stop"]
    assert main([*FLAGS, *flags, "--out", "group"]) == 143
    steps = [load_file(f"group/seed-{seed}/checkpoint.safetensors")["counts"][0] for seed in (0, 1)]
    assert steps[0] >= 256
    assert steps[1] == 0


def test_a_run_may_be_called_as_its_opponents_are():
    for _ in range(2):
        assert tiny(opponents="league", out="league", overwrite=True, steps=1).steps == 128
