import math

import numpy as np
import pytest

from onecard_agents.arena import compare
from onecard_agents.arena._playing.formats import Pairings
from onecard_agents.arena._playing.referee import MEASURES
from onecard_agents.arena._statistics.ratings import rate
from onecard_agents.arena._statistics.sums import Intervals, Sums
from onecard_env import DRAW, OneCardRules
from onecard_env.compiled import strategy


class Dice:
    """Plays at random with chance of its own, so that two copies play different games."""

    def __init__(self, seed=None):
        self.rng = np.random.default_rng(seed)

    def act_batch(self, observations, masks):
        return (masks * self.rng.random(masks.shape)).argmax(1)


@strategy
def dice(view, rng, skips=0):
    """Plays at random. Copies that skip different numbers are equal, but play different games."""
    for _ in range(skips):
        rng.random()
    return rng.choice(view.legal_actions())


def covers(interval, truth):
    return interval[0] <= truth <= interval[1]


def test_intervals_cover_for_identical_agents(monkeypatch):
    monkeypatch.setattr(Pairings, "block_end", lambda _, start: start + 500)  # only for speed
    rules = OneCardRules(players=2, initial_cards=2)
    reports = [
        compare(Dice, "random", rules=rules, games=1000, seed=seed, workers=1)
        for seed in range(200)
    ]
    assert 0.91 <= np.mean([covers(report.results[0].ci95, 0.5) for report in reports]) <= 0.985
    false_alarms = [report.differences[0].more_games == 0 for report in reports]
    assert 0.015 <= np.mean(false_alarms) <= 0.09


def test_intervals_cover_the_figures_of_a_long_run():
    def figures(games, seed):
        report = compare(["first", "aggressive", "random"], games=games, seed=seed, workers=1)
        result, difference = report.results[0], report.differences[0]
        rating = next(each for each in report.ratings if each.agent == "aggressive")
        return [
            (result.win_rate, result.ci95),
            (result.mean_score, result.score_ci95),
            (difference.difference, difference.ci95),
            (rating.rating, rating.ci95),
        ]

    truths = [value for value, _ in figures(40_000, seed=1000)]
    covered = [
        [covers(interval, truth) for (_, interval), truth in zip(run, truths, strict=True)]
        for run in (figures(600, seed) for seed in range(200))
    ]
    # The three differences hold together, so each alone holds more often.
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95, 0.983, 0.95], abs=0.04)


@pytest.mark.parametrize("form", [{}, {"against": "first"}, {"until_clear": True}], ids=str)
def test_equal_agents_seldom_get_a_verdict(monkeypatch, form):
    monkeypatch.setattr("onecard_env.compiled._build.CHECKED_CHOICES", 0)  # only for speed
    equals = [dice.with_parameters(skips=skips) for skips in range(6)]
    options = {"rules": OneCardRules(players=2, initial_cards=4), "games": 400, "workers": 1}
    reports = [compare(equals, seed=seed, **options, **form) for seed in range(60)]
    assert len({each.win_rate for each in reports[0].results}) > 3
    assert sum("is better" in report.to_json() for report in reports) <= 7


@pytest.mark.parametrize("players", [2, 4, 9])
def test_ratings_recover_known_strengths(players):
    true = np.array([120.0, -20.0, -100.0])
    strength = 10 ** (true / 400)
    pairings = [(a, b) for a in range(3) for b in range(3) if a != b]
    rates = [strength[a] / (strength[a] + (players - 1) * strength[b]) for a, b in pairings]
    sums = Sums.empty(players, 6).plus(np.tile(rates, (MEASURES, 20_000, 1)))
    ratings, _ = rate(sums, Intervals(), list(range(6)), np.array(pairings))
    assert ratings == pytest.approx(true, abs=0.05)


def test_an_agent_that_never_wins_gets_open_intervals_and_a_finite_rating():
    def hoarder(view):
        return DRAW if DRAW in view.legal_actions() else view.legal_actions()[0]

    rules = OneCardRules(players=2, free_draw=True, max_turns=400)
    report = compare([hoarder, "first"], rules=rules, games=40, workers=1)
    assert (report.results[0].win_rate, report.results[0].ci95) == (0, (0, 0.15))
    best, worst = report.ratings
    assert (best.agent, worst.agent) == ("first", "hoarder")
    assert -math.inf < worst.ci95[0] < worst.rating < worst.ci95[1]
    assert report.differences[0].verdict == "first is better than hoarder"


def test_games_without_a_winner_do_not_count_against_a_lone_entrant():
    report = compare("first", "first", rules=OneCardRules(max_turns=40), games=4000)
    [result], [difference] = report.results, report.differences
    assert result.win_rate == pytest.approx((1 - result.truncated / 4000) / 4)
    assert result.ci95[1] < 0.2
    assert covers(difference.ci95, 0)
    assert "The turn limit cut short" in str(report)


def test_precision_stops_soon_after_every_interval_is_narrow_enough():
    report = compare(["first", "aggressive"], "random", precision=0.005)
    margins = [(each.ci95[1] - each.ci95[0]) / 2 for each in report.results + report.differences]
    assert 0.0047 < max(margins) <= 0.005
    assert compare("first", "random", precision=0.001, games=400).results[0].games == 400


def test_the_games_that_a_verdict_asks_for_would_show_the_gap_seen():
    report = compare(["first", "random"], "aggressive", games=2000, seed=1)
    [close] = report.differences
    assert close.verdict == f"too close to call: about {close.more_games:,} more games needed"
    margin = (close.ci95[1] - close.ci95[0]) / 2
    then = margin * (2000 / (2000 + close.more_games)) ** 0.5
    assert then == pytest.approx(0.7 * max(abs(close.difference), margin / 10), rel=0.05)
