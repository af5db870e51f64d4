import csv
import io
import json
import random
from pathlib import Path

import numpy as np
import pytest

from onecard_agents.arena import compare
from onecard_agents.arena._playing.formats import seat_offsets
from onecard_agents.arena._playing.referee import MEASURES
from onecard_agents.arena._statistics.sums import Intervals, Sums
from onecard_agents.arena._workers import worker_pool
from onecard_env import DRAW, Game, OneCardRules, UnoRules, make_agent
from onecard_env._players.runner import Runner
from onecard_env._support.seeding import stream
from onecard_env.compiled import strategy

QUICK = OneCardRules(players=2, initial_cards=2)


def highest(view):
    return max(view.legal_actions(), key=lambda action: (action != DRAW, action))


@strategy
def dice(view, rng, skips=0):
    """Plays at random. Copies that skip different numbers are equal, but play different games."""
    for _ in range(skips):
        rng.random()
    return rng.choice(view.legal_actions())


@pytest.mark.parametrize(("entrants", "players"), [(2, 2), (3, 4), (4, 4), (7, 3), (20, 4), (5, 9)])
def test_the_seating_is_balanced(entrants, players):
    tables = (np.arange(entrants)[:, None] + seat_offsets(entrants, players)[:, None]) % entrants
    assert (np.sort(tables, axis=1) == np.arange(entrants)[:, None]).all()  # each seat of each deal
    assert {len(set(table)) for table in tables[:, 0]} == {min(entrants, players)}
    neighbours, meetings = np.zeros((2, entrants, entrants))
    np.add.at(neighbours, (tables, np.roll(tables, 1, axis=2)), 1)
    np.add.at(meetings, (tables[..., None], tables[..., None, :]), 1)
    for counts in (neighbours, meetings):
        others = counts[~np.eye(entrants, dtype=bool)]
        assert others.max() - others.min() <= 0.05 * others.mean()


@pytest.mark.parametrize("rules", [OneCardRules(players=3), UnoRules.official(players=5)], ids=str)
def test_results_equal_the_same_games_played_by_hand(rules):
    agents = {"highest": highest, "first": "first", "defensive": "defensive", "again": highest}
    acts = [make_agent(agent).act for agent in agents.values()]
    wins, scores = np.zeros((2, 4))
    seeds = np.random.PCG64(stream("arena", 5, 0)).random_raw(10).tolist()
    for seed, offsets in zip(seeds, seat_offsets(4, rules.players), strict=False):
        for table in (np.arange(4)[:, None] + offsets) % 4:
            game = Game(rules, seed)
            while not game.is_over:
                game.step(acts[table[game.current_player]](game.view()))
            np.add.at(wins, table[game.winners], 1 / len(game.winners))
            np.add.at(scores, table, game.scores)
    games = 10 * rules.players
    report = compare(agents, rules=rules, tournament=True, games=games, seed=5, workers=1)
    found = {each.agent: (each.games, each.win_rate, each.mean_score) for each in report.results}
    for name, won, score in zip(agents, wins, scores, strict=True):
        assert found[name] == pytest.approx((games, won / games, score / games))


def test_the_ranking_shows_ties_in_every_form(tmp_path):
    report = compare(["random", "heuristic", "heuristic"], tournament=True, games=6000)
    best, twin, worst = report.results
    assert [(each.rank, each.tied_with) for each in report.results] == [
        (1, (twin.agent,)),
        (1, (best.agent,)),
        (3, ()),
    ]
    assert str(report).count("| 1-2 tied | heuristic") == 2
    content = json.loads(report.to_json())
    assert content["tournament"] is True
    assert [(each["rank"], each["faults"]) for each in content["results"]] == [
        (1, 0),
        (1, 0),
        (3, 0),
    ]
    rows = list(csv.DictReader(io.StringIO(report.to_csv())))
    assert (rows[0]["tied_with"], rows[2]["agent"], rows[2]["rank"]) == (
        twin.agent,
        worst.agent,
        "3",
    )
    pytest.importorskip("matplotlib")
    labels = report.plot().axes[0].get_yticklabels()
    assert [label.get_text() for label in labels] == [each.agent for each in report.results]


def test_results_do_not_depend_on_workers_or_task_size(monkeypatch):
    def run(workers):
        names = ["random", "defensive", "first", "heuristic", "aggressive"]
        return compare(names, tournament=True, precision=0.03, seed=4, workers=workers)

    expected = run(1)
    monkeypatch.setattr(worker_pool, "_TASK_CELLS", 37)
    assert run(2) == expected


@pytest.mark.parametrize("form", [{"tournament": True, "games": 8}, {"games": 8}], ids=str)
def test_many_entrants_share_their_kernel_calls(monkeypatch, form):
    """Setting up a batch for each pairing would take longer than its games."""
    sizes, play = [], Runner.play
    monkeypatch.setattr(Runner, "play", lambda *a: sizes.append(len(a[1])) or play(*a))
    entrants = 256 if "tournament" in form else 32
    report = compare(["first"] * entrants, workers=1, **form)
    assert [size for size in sizes if size > 200] == [256 if "tournament" in form else 3968] * 2
    assert {each.win_rate for each in report.results} == {0.25}


def test_a_pattern_stands_for_its_files_and_each_has_its_own_helper(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, choice in (("ben", "min"), ("ann", "max")):
        Path(name).mkdir()
        Path(name, "helpers.py").write_text(f"pick = {choice}")
        Path(name, "agent.py").write_text(
            "import helpers\ndef play(view): return helpers.pick(view.legal_actions())"
        )
    report = compare("*/agent.py:play", "first", games=200, workers=1)
    assert [each.agent for each in report.results] == ["ann/agent.py:play", "ben/agent.py:play"]
    assert report.results[0].win_rate != report.results[1].win_rate == 0.25
    with pytest.raises(ValueError, match=r"no file matches \*/bot.py"):
        compare("*/bot.py:play", "first")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"against": "first"}, "no one opponent"),
        ({"entrants": ["first"]}, "second entrant"),
        ({"entrants": ["first"] * 257}, "from 1 to 256"),
        ({"tournament": "yes"}, "True or False"),
        ({"on_fault": "skip"}, "choose from forfeit, stop"),
        ({"move_time": 0}, "move time must be from 0.001"),
        ({"move_time": float("nan")}, "move time must be"),
        ({"move_time": "1"}, "must be a number"),
        ({"memory_limit": 0}, "memory limit must be from"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        compare(**{"entrants": ["first", "random"], "tournament": True, "games": 8} | arguments)


@pytest.mark.slow
@pytest.mark.parametrize("until_clear", [False, True])
def test_equal_entrants_are_seldom_separated(monkeypatch, until_clear):
    monkeypatch.setattr("onecard_env.compiled._build.CHECKED_CHOICES", 0)  # only for speed
    equals = [dice.with_parameters(skips=skips) for skips in range(6)]
    options = {"rules": QUICK, "tournament": True, "games": 600, "until_clear": until_clear}
    reports = [compare(equals, seed=seed, workers=1, **options) for seed in range(100)]
    assert len({each.win_rate for each in reports[0].results}) > 3
    assert sum(any(each.rank > 1 for each in report.results) for report in reports) <= 8


@pytest.mark.parametrize("is_advantage", [False, True])
def test_a_confidence_sequence_seldom_leaves_out_the_truth_at_any_time(is_advantage):
    """Each column is one run. Student's interval, looked at as often, fails far more."""
    rng, sums, failed = np.random.default_rng(0), Sums.empty(4, 300), np.zeros((2, 300), bool)
    for _ in range(100):
        wins = rng.binomial(4, 0.25, (32, 300)) / 4
        wins = 0.25 + (wins - 0.25) / 8 if is_advantage else wins
        sums = sums.plus(wins * (np.arange(MEASURES) == 0)[:, None, None])
        for is_sequential in (False, True):
            margins = Intervals(is_sequential, is_advantage).win_margin(sums, sums.variances[0])
            failed[int(is_sequential)] |= np.abs(sums.means[0] - 0.25) > margins
    assert failed[0].mean() > 0.2
    assert failed[1].mean() <= 0.05


def test_until_clear_stops_at_a_verdict_or_at_the_cap():
    clear = compare("heuristic", "random", until_clear=True)
    assert clear.differences[0].verdict == "heuristic is better than random"
    assert clear.results[0].games < 20_000
    assert clear == compare("heuristic", "random", until_clear=True, workers=1)
    fixed = compare("heuristic", "random", games=clear.results[0].games).results[0]
    assert fixed.win_rate == pytest.approx(clear.results[0].win_rate)
    assert clear.results[0].ci95[0] < fixed.ci95[0]
    assert "Every comparison is decided" in str(clear)

    def coin(view):
        return random.choice(view.legal_actions())

    open_one = compare(coin, "random", rules=QUICK, until_clear=True, games=400, workers=1)
    assert (open_one.results[0].games, open_one.differences[0].more_games > 0) == (400, True)
    assert json.loads(open_one.to_json())["until_clear"] is True


@pytest.mark.parametrize("tournament", [False, True])
def test_until_clear_waits_for_every_pair(tournament):
    report = compare(["heuristic", "first", "random"], rules=UnoRules(), until_clear=True,
                     tournament=tournament)  # fmt: skip
    assert [each.more_games for each in report.differences] == [0, 0, 0]
    assert report.results[0].games < 50_000
