"""What a task counts, what it refuses, and what it writes."""

import copy
import json
import pickle
import random
import shutil
from pathlib import Path
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
import torch
from tiny_tasks import BUDGET, shrink_tasks

from onecard_agents.arena._playing.matches import DEALS
from onecard_agents.benchmark import Benchmark, BudgetSpent, _benchmark, _counting, _tasks
from onecard_agents.benchmark._file import load_run
from onecard_agents.exact import GameTree
from onecard_agents.neural import ChampionAgent
from onecard_env import Game, Pool
from onecard_env._support.seeding import stream

FILE = Path("run/benchmark.json")

pytestmark = pytest.mark.filterwarnings("ignore:.*is marked as cut short")


@pytest.fixture(autouse=True)
def _tiny(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shrink_tasks(monkeypatch)


def benchmark(task="uno-2-v0", **keywords):
    return Benchmark(task, out="run", **keywords)


def started(run, count=100, **keywords):
    envs = run.make_vec(count, **keywords)
    envs.reset()
    return envs


def step(envs):
    return envs.step(envs.suggest("random"))


def spend(run, agent="first", **keywords):
    envs = started(run, **keywords)
    run.report(agent)
    while not run.is_done:
        step(envs)
        run.report(agent)
    return envs


def own_agent(view):
    return view.legal_actions()[0]


def test_a_whole_run_has_its_curve_its_score_and_its_circumstances():
    with benchmark(seed=3, settings={"rate": 0.1, "seed": 3}) as run:
        spend(run, "heuristic")
    stored = load_run(FILE)
    assert [point.decisions for point in stored.curve] == [0, 400, 800, 1600, 3200, 4800, 6400]
    assert [point.scores["champion-v2"].games for point in stored.curve] == [40] * 6 + [400]
    assert (stored.is_whole, stored.seed, stored.opponents) == (True, 3, ["heuristic"])
    assert (stored.settings, stored.agent) == ({"rate": 0.1}, "heuristic")
    assert stored.hardware["processor"]
    assert run.scores == stored.curve[-1].scores
    assert run.scores["heuristic"].value == 0.5  # against itself, on mirrored deals
    assert 0.3 < run.scores["champion-v2"].value < 0.5


@pytest.mark.slow
def test_the_small_game_is_scored_exactly():
    with benchmark("uno-small-v0") as run:
        envs = started(run, BUDGET)
        step(envs)
        run.report("random")
    gap = GameTree("UnoSmall-v0").exploitability("random")
    assert run.scores["exploitability"] == (gap, gap, gap, 0)


@pytest.mark.parametrize(
    ("keywords", "cost"),
    [
        ({}, 10),
        ({"opponents": None}, 10),
        ({"skip_forced": True, "autoreset_mode": "same_step"}, 10),
        ({"device": "cpu", "opponents": None}, 10),
        ({"opponents": own_agent}, 40),
        ({"opponents": ["random", own_agent, "first"]}, 20),
        ({"opponents": Pool(["random", "defensive"])}, 10),
    ],
)
def test_a_step_costs_a_decision_for_each_game_and_each_own_seat(keywords, cost):
    with benchmark("onecard-4-v0") as run:
        envs = started(run, 10, **keywords)
        for _ in range(60):  # many games end, and some actions are ignored or forced
            step(envs)
        assert run.decisions == 60 * cost


def test_a_pool_is_checked_again_when_it_changes():
    pool = Pool(["random"])
    with benchmark() as run:
        envs = started(run, 10, opponents=pool)
        step(envs)
        pool.add("snapshot", own_agent)
        step(envs)
        assert run.decisions == 10 + 20
        pool.add("strong", "champion")
        with pytest.raises(ValueError, match="cannot be trained with champion"):
            step(envs)


def test_all_environments_share_a_budget_that_is_never_passed():
    with benchmark() as run:
        wrapped = gymnasium.wrappers.vector.RecordEpisodeStatistics(started(run, 7))
        sb3 = run.make_sb3_env(300, skip_forced=True)
        sb3.reset()
        step(wrapped.unwrapped)
        while not run.is_done:
            sb3.step(sb3.suggest("random"))
        assert run.decisions == 7 + 21 * 300
        masks = sb3.action_masks()
        for envs in (sb3, wrapped.unwrapped):
            with pytest.raises(BudgetSpent, match="6,307 are spent"):
                step(envs)
        np.testing.assert_equal(sb3.action_masks(), masks)


def test_search_on_copies_of_the_games_is_counted():
    with benchmark() as run:
        envs = started(run, 10, opponents=None)
        worlds = envs.games()[:5].repeat(4).sample(0)
        worlds.step(worlds.masks().argmax(1))
        assert run.decisions == 20
        many = worlds.repeat(1000)
        with pytest.raises(BudgetSpent):
            many.step(many.masks().argmax(1))
        assert not run.is_done
        for uncounted in (
            lambda: worlds.play_out("random"),
            lambda: worlds.game(0),
            lambda: envs.game(0),
            lambda: copy.deepcopy(envs),
            lambda: pickle.dumps(worlds),
        ):
            with pytest.raises((AttributeError, TypeError, ValueError), match=r"count|with step"):
                uncounted()
    with pytest.raises(BudgetSpent, match="has ended"):
        step(envs)


def test_a_step_in_a_cuda_graph_is_refused(monkeypatch):
    with benchmark() as run:
        envs = started(run)
        capturing = SimpleNamespace(is_current_stream_capturing=lambda: True)
        monkeypatch.setattr(_counting, "cuda_in_use", lambda: capturing)
        with pytest.raises(ValueError, match="CUDA graph"):
            step(envs)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"players": 3}, "does not let you set 'players'"),
        ({"curriculum": print}, "does not let you set 'curriculum'"),
        ({"canonicle": True}, "did you mean 'canonical'"),
        ({"opponents": "best"}, "cannot be trained with best"),
        ({"opponents": [ChampionAgent()]}, "cannot be trained with"),
        ({"opponents": "lbr:heuristic"}, "cannot be trained with"),
        ({"num_envs": BUDGET + 1}, "more than the budget"),
    ],
)
def test_what_a_task_fixes_is_refused(keywords, cause):
    with benchmark() as run:
        with pytest.raises(ValueError, match=cause):
            run.make_vec(**{"num_envs": 4} | keywords)
        assert not run.is_done


def test_no_champion_teaches_and_no_position_is_chosen():
    with benchmark() as run:
        envs = started(run, 1)
        with pytest.raises(ValueError, match="cannot be trained with champion-v2"):
            envs.suggest("champion-v2")
        with pytest.raises(ValueError, match="start positions"):
            envs.reset(options={"games": [Game(run.rules, 0)]})


def test_training_cannot_draw_a_measuring_deal_even_by_its_seed():
    arena_seed = _tasks.derived_seed(0, _tasks._SCORE)
    seeds = np.random.PCG64(stream("arena", arena_seed, DEALS)).random_raw(50).tolist()
    with benchmark() as run:
        plain = gymnasium.make_vec("Uno-v0", 50, rules=run.rules, opponents=None)
        measuring = {row.tobytes() for row in plain.reset(seed=seeds)[0]}
        envs = run.make_vec(50, opponents=None)
        for seed in (seeds, seeds[0], arena_seed):
            assert measuring.isdisjoint(row.tobytes() for row in envs.reset(seed=seed)[0])


def test_the_runs_seed_decides_its_deals():
    def deals(seed):
        with benchmark(seed=seed, overwrite=True) as run:
            resets = [run.make_vec(4).reset(seed=given)[0] for given in (None, None, 5, 5)]
        return [observations.tobytes() for observations in resets]

    first = deals(0)
    assert first == deals(0)
    assert first[2] == first[3]
    assert len({*first, *deals(1)}) == 6


def test_measuring_is_off_the_clock(monkeypatch):
    now = [0.0]

    def slow_measure(*arguments, **keywords):
        now[0] += 1000
        return _tasks.measure(*arguments, **keywords)

    monkeypatch.setattr(_benchmark, "_clocks", lambda: (now[0], 2 * now[0]))
    monkeypatch.setattr(_benchmark, "measure", slow_measure)
    with benchmark() as run:
        now[0] += 3
        spend(run)
        now[0] += 4
    stored = load_run(FILE)
    assert (stored.seconds, stored.cpu_seconds, stored.curve[1].seconds) == (7, 14, 3)


def test_measuring_leaves_the_loops_generators_and_its_module_alone():
    class Noisy(torch.nn.Module):
        def forward(self, observations, masks):
            return torch.rand(masks.shape) + random.random() + np.random.rand()

    def draws(reports):
        random.seed(0)
        np.random.seed(0)
        torch.manual_seed(0)
        with benchmark(overwrite=True) as run:
            if reports:
                run.report(module := Noisy())
                assert module.training
        return random.random(), np.random.rand(), torch.rand(1).item()

    assert draws(True) == draws(False)


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_an_error_cuts_a_run_short(error):
    def fail_at_the_end():
        with benchmark() as run:
            spend(run)
            shutil.copy(FILE, "killed.json")  # as kill -9 would leave it
            raise error

    with pytest.raises(error):
        fail_at_the_end()
    assert not load_run(FILE).is_whole
    assert not load_run(Path("killed.json")).is_whole


@pytest.mark.parametrize(("steps", "agent"), [(60, "first"), (64, None)])
def test_a_run_that_stops_early_or_reports_nothing_is_marked(steps, agent):
    cause = "spent 6,000 of 6,400" if agent else "no agent"
    with pytest.warns(UserWarning, match=cause), benchmark() as run:  # noqa: PT031
        envs = started(run)
        for _ in range(steps):
            step(envs)
        if agent:
            run.report(agent)
    assert not load_run(FILE).is_whole


def test_a_loop_may_end_with_a_whole_update_or_inside_one():
    for updates, decisions in [(2, 6200), (3, 6400)]:
        with benchmark(overwrite=True) as run:
            envs = started(run)
            for _ in range(updates):
                for _ in range(31):
                    step(envs)
                run.report("first")
        stored = load_run(FILE)
        assert (stored.is_whole, stored.curve[-1].decisions) == (True, decisions)
        assert stored.curve[-1].scores["heuristic"].games == 400


def test_bad_input_is_named_and_costs_no_file():
    for arguments, cause in [
        (["uno-2"], "did you mean 'uno-2-v0'"),
        (["uno-2-v0", 3_000_000], "choose from large, small"),
        (["uno-2-v0", "small", -1], "seed must be"),
    ]:
        with pytest.raises(ValueError, match=cause):
            Benchmark(*arguments, out="run")
    with pytest.raises(ValueError, match="JSON"):
        benchmark(settings={"network": print})
    with pytest.raises(ValueError, match="inside its block"):
        benchmark().make_vec(4)
    assert not FILE.parent.exists()
    with benchmark():
        pass
    with pytest.raises(ValueError, match="already holds a run"), benchmark():
        pass
    FILE.write_text(json.dumps({"mine": 1}))
    with pytest.raises(ValueError, match="is not a run"), benchmark(overwrite=True):
        pass
    assert json.loads(FILE.read_text()) == {"mine": 1}
