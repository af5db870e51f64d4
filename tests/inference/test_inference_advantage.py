"""The advantage estimate is unbiased under all rules, and has far less variance than wins."""

import random

import numpy as np
import pytest
from playing import GAMES, random_rules

from onecard_env import OneCardRules, UnoRules
from onecard_env._inference import estimator
from onecard_env._inference.estimator import FinishedGames, check_opponent
from onecard_env._players.runner import Runner


def estimate_win_shares(rules, seeds, seats, actions, lengths, opponent, playouts=768):
    games = FinishedGames(seeds, seats, actions, lengths)
    return estimator.estimate_win_shares(games, check_opponent(opponent, rules), playouts)


def play(entrant, opponent, rules, games, record=True, first=0):
    """The arguments of `estimate_win_shares`, and the plain win shares."""
    batch = Runner(rules, games, [entrant] + [opponent] * (rules.players - 1), record)
    seeds, seats = (
        np.arange(first, first + games, dtype=np.uint64),
        np.arange(games) % rules.players,
    )
    wins = batch.play(seeds, seats).wins[:, 0]
    return [rules, seeds, seats, batch.logs["action"], batch.states["logged"], opponent], wins


@pytest.mark.parametrize(
    ("entrant", "opponent", "rules"),
    [
        ("random", "heuristic", OneCardRules(players=3, decks=1, initial_cards=14, free_draw=True)),
        ("heuristic", "random", OneCardRules(players=2, rounds=2, max_turns=22)),
        ("random", "heuristic", UnoRules.official(players=3, initial_cards=3)),
        (
            "heuristic",
            "random",
            UnoRules(players=2, initial_cards=2, max_turns=20, draw_until_playable=True),
        ),
        ("first", "defensive", UnoRules(players=2, initial_cards=2, target_score=30)),
    ],
    ids=["reshuffles", "truncation", "printed rules", "long draws", "target score"],
)
def test_the_estimate_agrees_with_plain_games(entrant, opponent, rules):
    estimates = estimate_win_shares(*play(entrant, opponent, rules, 1800)[0], playouts=8)
    wins = play(entrant, opponent, rules, 18_000, record=False, first=10**6)[1]
    error = np.hypot(*(values.std() / len(values) ** 0.5 for values in (estimates, wins)))
    assert abs(estimates.mean() - wins.mean()) < 3.3 * error
    assert abs(wins.mean() - 1 / rules.players) > 3.3 * error  # so the baseline alone would fail


def test_the_variance_falls_further_than_true_hands_allow():
    games, wins = play("champion", "heuristic", OneCardRules(), 120)
    assert wins.var() / estimate_win_shares(*games, playouts=256).var() > 15  # true hands give 5


@pytest.mark.parametrize("name", GAMES)
def test_any_rules_are_served_and_an_estimate_depends_on_its_own_game_alone(name):
    rng = random.Random(0)
    for _ in range(25):
        rules = random_rules(name, rng, max_turns=rng.choice([30, 150]))
        opponent = rng.choice(["random", "heuristic"])
        games, _ = play("random", opponent, rules, 3)
        last = [rules, *(values[2:] for values in games[1:5]), opponent]
        assert estimate_win_shares(*games, 2)[2] == estimate_win_shares(*last, 2)[0]


def test_an_entrant_that_plays_like_the_opponent_gets_the_baseline():
    games, _ = play("heuristic", "heuristic", OneCardRules(), 8)
    assert estimate_win_shares(*games).tolist() == [0.25] * 8


def test_a_forfeit_counts_as_a_loss():
    games, _ = play("heuristic", "heuristic", UnoRules(players=2), 200)
    batch = Runner(games[0], 200, ["heuristic"] * 2, True)
    batch.play(games[1], games[2])
    games[4] = (batch.logs["seat"] == games[2][:, None]).argmax(axis=1)  # the entrant's first turn
    assert estimate_win_shares(*games, 32).mean() == pytest.approx(0, abs=0.03)


def test_what_cannot_be_served_is_refused_with_the_reason():
    with pytest.raises(ValueError, match=r"needs a compiled agent.*<lambda> runs in Python"):
        check_opponent(lambda view: 0, OneCardRules())
    with pytest.raises(ValueError, match="at most 100 rounds"):
        check_opponent("heuristic", OneCardRules(rounds=101))
    games, _ = play("first", "heuristic", OneCardRules(), 4)
    with pytest.raises(ValueError, match="not those of this opponent"):
        estimate_win_shares(*games[:5], "first", 1)
    with pytest.raises(ValueError, match="do not fit its seed"):
        estimate_win_shares(games[0], games[1] + 99, *games[2:], 1)
