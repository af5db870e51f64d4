"""A pool as the opponent."""

import json

import pytest
from playing import lowest_card

from onecard_agents.arena import compare
from onecard_agents.arena.command import main
from onecard_env import Pool, UnoRules

DUEL = {"rules": UnoRules(players=2), "workers": 1}


def test_the_win_rate_is_the_weighted_mean_of_those_against_the_members():
    weights = {"random": 3, "champion": 1, "first": 0}
    alone = [
        compare("heuristic", name, games=20_000, **DUEL).results[0].win_rate for name in weights
    ]
    (result,) = compare("heuristic", Pool(list(weights), weights), games=20_000, **DUEL).results
    assert result.against == "the pool"
    assert result.win_rate == pytest.approx((3 * alone[0] + alone[1]) / 4, abs=0.008)


def test_all_entrants_meet_the_same_members_however_they_are_run():
    compiled, mixed = (Pool({"a": each, "b": "heuristic"}) for each in ("first", lowest_card))
    reports = [
        compare(["first", lowest_card], pool, games=200, workers=1) for pool in (compiled, mixed)
    ]
    figures = {(each.win_rate, each.mean_score) for report in reports for each in report.results}
    assert len(figures) == 1


def test_the_command_takes_weights(capsys):
    assert main(["first", "--pool", "random=3", "heuristic", "--games", "400", "--json", "-"]) == 0
    expected = compare("first", Pool(["random", "heuristic"], {"random": 3}), games=400).results[0]
    assert json.loads(capsys.readouterr().out)["results"][0]["mean_score"] == expected.mean_score
    for flags, cause in [
        (["random=0"], "above 0"),
        (["first", "--estimator", "advantage"], "many"),
    ]:
        assert main(["first", "--pool", *flags]) == 1
        assert cause in capsys.readouterr().err
