"""`train` with a user's network, a pool, a wrapper, a callback and several seeds."""

import functools
import json
import os
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.wrappers.vector import TransformReward
from networks import Recurrent, Small
from runs import DATA, DUEL, FLAGS, NETWORKS, tiny, weights
from safetensors.numpy import load_file

from onecard_agents.arena import compare
from onecard_agents.training import Run, compare_runs, comparison, train
from onecard_agents.training.command import main
from onecard_env import Game, Pool, UnoRules, make_agent

pytestmark = pytest.mark.usefixtures("small_runs")

STORED = DATA / "run-v3"


def test_a_network_learns_and_then_plays_everywhere():
    settings = {"envs": 256, "rollout_steps": 8, "steps": 40_000, "eval_games": 2000}
    run = tiny(Small, free_draw=None, rules=UnoRules(2, free_draw=True), out="run", **settings)
    assert run.curve[0].steps == 0
    assert run.results[0].against == "random"
    assert run.results[0].ci95[0] > 0.8  # it has learned not to draw
    assert isinstance(run.agent.network, torch.nn.Module)
    view = Game(DUEL, 1).view()
    assert make_agent("torch:run").act(view) == run.agent.act(view) in view.legal_actions()
    report = compare(["torch:run", run.agent], "first", rules=DUEL, games=40, workers=1)
    assert report.results[0].win_rate == report.results[1].win_rate
    pool = Pool(["torch:run", "first"])
    gymnasium.make_vec("onecard_env:Uno-v0", 8, opponents=pool).reset(seed=0)
    with pytest.raises(ValueError, match="Small plays UNO, not One Card"):
        gymnasium.make_vec("onecard_env:OneCard-v0", 8, opponents="torch:run").reset(seed=0)


@pytest.mark.parametrize("opponents", ["self", "league"])
def test_a_critic_sees_the_hands_and_an_auxiliary_loss_is_learned(opponents):
    tiny(Recurrent, opponents=opponents, out="run", entropy=0, learning_rate=0.01, epochs=2)
    # Adam's steps are of about the learning rate: 8 at the full rate, and 8 at half of it.
    assert weights("run")["guess"] == pytest.approx(0.12, abs=0.01)


def test_loading_runs_no_code_unasked_and_needs_no_source_file(capsys):
    source = NETWORKS.read_text().replace(
        "        self.body =", "        mark()\n        self.body ="
    )
    Path("helper.py").write_text("def mark():\n    open('ran', 'w').close()\n")
    Path("mine.py").write_text("from helper import mark\n" + source)
    flags = [*FLAGS, "--steps", "256", "--out", "run", "--network", "mine.py:Small"]
    assert main([*flags, "--snapshot-steps", "128"]) == 0
    assert "Give torch:run wherever" in capsys.readouterr().out
    os.remove("ran")
    with pytest.raises(ValueError, match="if you trust it, write 'torch:run"):
        make_agent("run")
    assert main(["--resume", "run"]) == 1
    assert "if you trust it, add --network mine.py:Small" in capsys.readouterr().err
    assert not os.path.exists("ran")

    assert make_agent("torch:run+mine.py:Small").network.actor.out_features == 62
    for name in ("mine.py", "helper.py", "ran"):
        os.remove(name)
    first, last = sorted(Path("run/snapshots").iterdir())
    assert last.read_bytes() == Path("run/agent.safetensors").read_bytes() != first.read_bytes()
    script = f"import onecard_env; onecard_env.make_agent({f'torch:{first}'!r})"
    subprocess.run([sys.executable, "-c", script], check=True, timeout=300)
    assert os.path.exists("ran")


def test_a_stored_run_of_a_network_opens_and_resumes():
    shutil.copytree(STORED, "run")
    assert make_agent(f"torch:run+{NETWORKS}:Recurrent").network.guess > 0
    assert Run("run").steps == 128
    assert train(Recurrent, resume="run", steps=256).steps == 256


def test_the_seed_alone_decides_the_weights_and_the_callers_state_stays():
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    runs = [tiny(Small, opponents="league", seed=seed, threads=1) for seed in (1, 1, 2)]
    first, again, other = (weights(run.folder)["actor.bias"].tolist() for run in runs)
    assert first == again != other
    assert (torch.get_rng_state() == state).all()
    assert torch.get_num_threads() == threads


class Doubling(gymnasium.vector.VectorWrapper):
    def reset(self, **keywords):
        observations, info = super().reset(**keywords)
        return 2 * observations, info


class Faulty(Small):
    """It goes wrong once it has seen so many updates."""

    def __init__(self, *spaces, change, after=0):
        super().__init__(*spaces)
        self.change = change
        self.register_buffer("updates_left", torch.tensor(after))

    def forward(self, observations, masks):
        results = super().forward(observations, masks)
        if self.training:  # the one pass after each update
            self.updates_left -= 1
            return results
        return self.change(*results) if self.updates_left <= 0 else results


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda logits, values: logits, "must return two things"),
        (
            lambda logits, values: (logits[:, 1:], values),
            r"logits of shape \(32, 62\), not \(32, 61",
        ),
        (lambda logits, values: (logits, values[:, None]), r"values of shape \(32,\), not \(32, 1"),
        (lambda logits, values: (logits, None), "values as a float tensor"),
        (lambda logits, values: (logits * torch.nan, values), "logits with NaN"),
        (lambda logits, values: (logits, values / 0), "values with NaN"),
        (lambda logits, values: (logits @ logits, values), r"forward failed: .*networks\.py, line"),
        (lambda logits, values: (logits, (values - values).sqrt()), "NaN|diverged"),
    ],
)
def test_a_faulty_network_gets_one_error_and_the_last_checkpoint_stays(change, cause):
    network = functools.partial(Faulty, change=change, after=2)
    with pytest.raises(ValueError, match=cause) as caught:
        tiny(network, out="run", steps=1024, checkpoint_seconds=0, critic="own")
    assert "\n" not in str(caught.value)
    assert load_file("run/checkpoint.safetensors")["counts"][0] in (128, 256)
    assert make_agent("torch:run").network.updates_left in (0, 1)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"network": torch.nn.Linear(1, 1)}, "given as its class"),
        ({"network": "mine.py"}, "as in 'mine.py:Thing'"),
        ({"network": lambda *spaces: 3}, "no torch module"),
        ({"network": functools.partial(Faulty, change=lambda *_: 0)}, "two things"),
        ({"network": Small, "init": "champion"}, "champion"),
        ({"network": Small, "method": "champion"}, "network is a setting of"),
        ({"autoreset": 1}, "no setting 'autoreset'"),
        (
            {"wrapper": Doubling},
            "changes the",
        ),
        ({"wrapper": lambda envs: None}, "must return a Gymnasium"),
        ({"pool": ["first=x"]}, "the weight of first"),
        ({"pool": ["league"]}, "cannot hold the league"),
        ({"players": 3}, "not both"),
    ],
)
def test_what_cannot_train_is_refused_before_a_file_is_written(keywords, cause):
    with pytest.raises((ValueError, TypeError, OSError), match=cause):
        tiny(**keywords)
    assert os.listdir() == []


@pytest.mark.parametrize("opponents", ["random", "self"])
def test_a_wrapper_shapes_the_reward_but_not_the_results(opponents):
    results, losing = [], functools.partial(TransformReward, func=np.negative)
    settings = {"envs": 256, "rollout_steps": 16, "steps": 40_000, "eval_games": 2000}
    run = tiny(
        wrapper=losing,
        callback=lambda status: results.append(status.results),
        opponents=opponents,
        **settings,
    )
    assert run.results[0].ci95[1] < 0.5
    wins, games = results[0][opponents]
    assert 0.2 < wins / games < 0.8


def test_a_callback_sees_the_pools_results_and_may_change_it():
    pool, seen = Pool(["random", "champion"]), []

    def grow(status):
        seen.append(status.results)
        assert status.pool is pool
        pool.add(f"step {status.steps}", status.snapshot())
        pool.set_weights({"champion": 0})

    tiny(
        opponents=pool,
        callback=grow,
        init="champion",
        envs=512,
        rollout_steps=24,
        steps=3 * 512 * 24,
    )
    rates = {name: wins / games for name, (wins, games) in seen[0].items()}
    assert rates == pytest.approx({"random": 0.72, "champion": 0.45}, abs=0.1)
    assert list(seen[2]) == ["random", "champion", "step 12288", "step 24576"]
    assert seen[2]["champion"].games < 10 < seen[2]["step 24576"].games


@pytest.mark.parametrize("method", ["ppo", "champion"])
def test_the_league_and_pools_mean_the_same_in_each_method(method):
    pools, settings = [], {"method": method, "rules": DUEL, "steps": 1, "eval_games": 4}
    for opponents in ({"opponents": "league"}, {"pool": ["self=3", "first"]}):
        train(callback=lambda status: pools.append(status.pool.weights), **settings, **opponents)
    league = {"self": 16, "heuristic": 2, "aggressive": 1, "defensive": 1, "snapshot 1": 1}
    assert pools == [league, {"self": 3, "first": 1}]


@pytest.mark.slow
def test_seeds_give_the_runs_that_each_gives_alone_and_resume_together():
    runs = tiny(Small, seed=4, seeds=2, out="group")
    assert [run.folder for run in runs] == [Path("group/seed-4"), Path("group/seed-5")]
    np.testing.assert_equal(weights("group/seed-5"), weights(tiny(Small, seed=5).folder))
    assert [run.steps for run in train(Small, resume="group", steps=384)] == [384, 384]
    with pytest.raises(ValueError, match="would get mixed"):
        tiny(seeds=1, out="group")


def made_up_group(name, rates, luck=0.01):
    for seed, rate in enumerate(rates):
        folder = Path(shutil.copytree(STORED, f"{name}/seed-{seed}"))
        settings, results = (
            json.loads((folder / each).read_text()) for each in ("settings.json", "evaluation.json")
        )
        results["results"] = [
            results["results"][0] | {"win_rate": rate, "ci95": [rate - luck, rate + luck]}
        ]
        (folder / "settings.json").write_text(json.dumps(settings | {"seed": seed}))
        (folder / "evaluation.json").write_text(json.dumps(results))


def test_groups_are_compared_with_intervals_over_runs(capsys):
    made_up_group("a", [0.50, 0.52, 0.54])
    made_up_group("b", [0.60, 0.62, 0.64])
    found = compare_runs(["a", "b/seed-*"])
    assert found.results[0].ci95 == pytest.approx((0.4703, 0.5697), abs=1e-4)  # t is 4.303
    assert found.differences[0].ci95 == pytest.approx((-0.1453, -0.0547), abs=1e-4)  # and 2.776
    assert comparison.main(["a", "b"]) == 0
    assert "b is better" in capsys.readouterr().out
    assert Path("curves.png").read_bytes().startswith(b"\x89PNG")
    Path("notes.png").write_text("mine")
    Path("b/seed-2/evaluation.json").unlink()
    for flags, cause in [
        (["a/seed-0"], "two or more runs"),
        (["b"], "has not finished"),
        (["nowhere"], "no training run"),
        (["a", "--plot", "notes.png"], "it exists"),
    ]:
        assert comparison.main(flags) == 1
        assert cause in capsys.readouterr().err


def test_runs_that_tie_by_chance_keep_the_luck_of_their_games():
    made_up_group("a", [0.3, 0.3], luck=0.09)
    made_up_group("b", [0.35, 0.35], luck=0.09)
    found = compare_runs(["a", "b"])
    assert found.results[0].ci95 == pytest.approx((0.3 - 0.09 / 2**0.5, 0.3 + 0.09 / 2**0.5))
    assert found.differences[0].ci95 == pytest.approx((-0.14, 0.04))


@pytest.mark.parametrize("change", [{"network": "Other"}, {"method": "mmd"}, {"steps": 5}, {}])
def test_different_experiments_are_not_averaged_as_seeds(change):
    made_up_group("a", [0.3, 0.4])
    path = Path("a/seed-1/settings.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    if not change:
        shutil.copy(DATA / "run-v3-league" / "agent.safetensors", path.parent)
    with pytest.raises(
        ValueError, match=f"differ in {next(iter(change), 'the number of weights')}"
    ):
        compare_runs("a")


@pytest.mark.slow
def test_a_run_survives_being_killed():
    """``ONECARD_KILLS=10`` kills it more often."""
    network, rng, steps = ["--network", f"{NETWORKS}:Small"], random.Random(0), [0]
    flags = [*FLAGS, "--opponents", "league", "--steps", "1e9", "--checkpoint-seconds", "0"]
    command = [sys.executable, Path(__file__).parents[2] / "train.py", *network]
    for kill in range(int(os.environ.get("ONECARD_KILLS", 2))):
        start = ["--resume", "run"] if kill else [*flags, "--out", "run"]
        with subprocess.Popen([*command, *start], stderr=subprocess.PIPE, text=True) as process:
            assert any(line.startswith("Training") for line in process.stderr)
            time.sleep(rng.uniform(0.5, 3))
            process.kill()
        steps.append(int(load_file("run/checkpoint.safetensors")["counts"][0]))
        assert make_agent("torch:run").act(Game(DUEL, 0).view()) >= 0
    assert steps == sorted(steps)
    assert main(["--resume", "run", "--steps", str(steps[-1] + 128), *network]) == 0
    assert Run("run").steps == steps[-1] + 128 > 128
