"""The advantage estimator in the arena. `python -m benchmarks.arena coverage` is the full check."""

import csv
import io
import json

import numpy as np
import pytest

from onecard_agents.arena import compare
from onecard_agents.arena._playing.referee import MEASURES, SAME, WIN
from onecard_agents.arena._statistics.sums import Intervals, Sums
from onecard_agents.arena._workers import worker_pool
from onecard_agents.arena.command import main
from onecard_agents.exact import GameTree
from onecard_env import OneCardRules, UnoRules

FEW = {"estimator": "advantage", "playouts": 4}


def lowest(view):
    return view.legal_actions()[0]


def width(interval):
    return interval[1] - interval[0]


def test_the_report_has_both_figures_and_the_entrant_is_asked_nothing_extra():
    asked = []

    def counted(view):
        asked.append(view.observation().tobytes())
        return lowest(view)

    plain = compare([counted, "champion"], "heuristic", games=200, workers=1)
    questions = len(asked)
    report = compare(
        [counted, "champion"], "heuristic", games=200, workers=1, **FEW | {"playouts": 16}
    )
    assert asked[:questions] == asked[questions:]
    for ours, theirs in zip(report.results, plain.results, strict=True):
        assert (ours.plain_win_rate, ours.mean_score) == (theirs.win_rate, theirs.mean_score)
        assert ours.plain_ci95 == pytest.approx(theirs.ci95)
        assert ours.games_saved == pytest.approx((width(theirs.ci95) / width(ours.ci95)) ** 2, 0.3)
        assert ours.games_saved > 1.5
    assert width(report.differences[0].ci95) < width(plain.differences[0].ci95)
    assert "| plain win rate | 95% interval     | games saved |" in str(report)
    content, row = json.loads(report.to_json()), next(csv.DictReader(io.StringIO(report.to_csv())))
    assert (content["estimator"], content["playouts"]) == ("advantage", 16)
    assert content["results"][0]["plain_ci95"][0] == float(row["plain_ci95_low"])


def test_it_repeats_on_any_workers_and_stops_sooner(monkeypatch):
    options = {"precision": 0.03, "estimator": "advantage", "playouts": 16}
    report = compare("champion", "heuristic", workers=1, **options)
    monkeypatch.setattr(worker_pool, "_TASK_CELLS", 7)
    assert compare("champion", "heuristic", workers=2, **options) == report
    assert (
        report.results[0].games < compare("champion", "heuristic", precision=0.03).results[0].games
    )


def test_a_round_robin_at_a_table_of_two_estimates_both_sides():
    options = {"rules": UnoRules(2), "games": 20, **FEW}
    for result in compare(["first", "heuristic"], **options).results:
        [alone] = compare(result.agent, result.against, **options).results
        assert result.ci95 == pytest.approx(alone.ci95)


def test_an_estimate_below_zero_is_not_cut_off_as_that_would_bias_it():
    rules = UnoRules(2, 3, free_draw=True, max_turns=200)
    runs = [
        compare("random", "first", rules=rules, games=8, seed=seed, **FEW) for seed in range(12)
    ]
    lowest_run = min((run.results[0] for run in runs), key=lambda result: result.win_rate)
    assert lowest_run.ci95[0] == lowest_run.win_rate < 0


def test_an_entrant_that_always_agrees_gets_an_equal_share_but_no_certainty():
    [result] = compare("heuristic", "heuristic", games=100, **FEW).results
    assert result.win_rate == 0.25
    assert 0.235 < result.ci95[0] < 0.2426


@pytest.mark.parametrize("rate", [0.005, 0.01, 0.02, 0.04, 0.06, 0.1, 0.3])
def test_intervals_cover_when_most_estimates_are_exactly_an_equal_share(rate):
    """Each column is a run of 100 games, of which a share `rate` is thrown away."""
    blunders = np.random.default_rng(0).binomial(4, rate, (25, 500)) / 4
    means = np.zeros((MEASURES, 25, 500))
    means[WIN], means[SAME] = 0.25 * (1 - blunders), 1 - blunders
    sums = Sums.empty(4, 500).plus(means)
    margins = Intervals(is_advantage=True).win_margin(
        sums, sums.variances[WIN], 1, sums.means[SAME]
    )
    assert np.mean(np.abs(sums.means[WIN] - 0.25 * (1 - rate)) <= margins) >= 0.93


@pytest.mark.slow
@pytest.mark.parametrize(
    "rules",
    [
        OneCardRules(3, 12, 1, max_turns=150),
        UnoRules.official(players=2, rounds=2, initial_cards=3),
    ],
    ids=str,
)
def test_it_is_unbiased_and_its_intervals_cover(rules):
    entrants, options = ["aggressive", "random"], {"rules": rules, "workers": 1}
    truths = compare(entrants, "heuristic", games=30_000, seed=99, **options).results
    options |= {"games": 100, "estimator": "advantage", "playouts": 2}
    runs = [compare(entrants, "heuristic", seed=seed, **options).results for seed in range(30)]
    for truth, results in zip(truths, zip(*runs, strict=True), strict=True):
        rates = [result.win_rate for result in results]
        error = np.hypot(np.std(rates) / 30**0.5, width(truth.ci95) / 4)
        assert abs(np.mean(rates) - truth.win_rate) < 3.5 * error
        assert sum(each.ci95[0] <= truth.win_rate <= each.ci95[1] for each in results) >= 25


@pytest.mark.slow
def test_a_forfeit_counts_as_a_loss():
    def gives_up(view):
        return -1 if view.turns == 3 and view.top_card % 4 == 0 else lowest(view)

    options = {"rules": OneCardRules(2), "games": 3000, "on_fault": "forfeit", "workers": 1}
    [result] = compare(gives_up, "first", **options, **FEW).results
    assert result.faults > 200
    assert result.ci95[1] < 0.47
    assert result.plain_ci95[0] < result.win_rate < result.plain_ci95[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"against": lowest}, "opponent lowest: .*compiled"),
        ({"against": None, "entrants": ["first", lowest]}, "opponent lowest"),
        ({"against": lowest, "move_time": 1}, "opponent lowest: .*process of its own"),
        ({"against": None, "tournament": True}, "a tournament does not have"),
        ({"rules": OneCardRules(rounds=101)}, "at most 100 rounds"),
        ({"playouts": 0}, "playouts must be from 1"),
        ({"estimator": "plain"}, "setting of the estimator 'advantage'"),
        ({"estimator": "advantge"}, "did you mean 'advantage'"),
    ],
)
def test_what_it_cannot_serve_is_refused_with_the_reason(arguments, message):
    with pytest.raises(ValueError, match=message):
        compare(**{"entrants": ["first", "random"], "against": "first", **FEW} | arguments)


POLICY = """
import numpy as np

class Lowest:
    def probabilities_batch(self, observations, masks):
        return np.eye(masks.shape[1])[masks.argmax(axis=1)]
"""


def test_one_command_gives_a_file_s_win_rate_and_a_bound_on_its_exploitability(tmp_path, capsys):
    (tmp_path / "mine.py").write_text(POLICY)
    name = f"{tmp_path}/mine.py:Lowest"
    flags = "--against random --game UnoTiny-v0 --games 200 --exploitability 160 --workers 1"
    assert main([name, *flags.split(), "--estimator=advantage", "--playouts=8", "--json=-"]) == 0
    printed = capsys.readouterr()
    [bound] = json.loads(printed.out)["exploitability"]
    assert (bound["agent"], bound["games"]) == (name, 160)
    assert 0 < bound["ci95"][0] < GameTree("UnoTiny-v0").exploitability(name) < bound["ci95"][1]
    assert "a local best response gains" in printed.err
