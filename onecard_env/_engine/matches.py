"""Whole games between agents, with no learner at the table."""

from typing import NamedTuple

import numpy as np

from .._kernel import batch
from .batch import Batch


class Results(NamedTuple):
    """By game and place in the line-up."""

    wins: np.ndarray  # 1/k for each of k winners
    scores: np.ndarray
    truncated: np.ndarray  # by game


def play_matches(games: Batch, seeds: np.ndarray, first_seats: np.ndarray) -> Results:
    """Play ``Game(rules, seeds[i])`` to its end, with place 0 in seat ``first_seats[i]``.

    Every place of `games` needs an agent, and it needs room for as many games as there are seeds.
    """
    count, players = len(seeds), games.rules.players
    if count > len(games.rows) or ((first_seats < 0) | (first_seats >= players)).any():
        raise ValueError("the matches do not fit this batch")
    games.episodes["pause"] = batch.READY
    games.episodes["next_seed"][:count] = seeds
    games.episodes["learner"][:count] = first_seats
    wins, scores = np.empty((count, players)), np.empty((count, players), np.int64)
    actions, resume = np.zeros(count, np.int64), False
    while batch.run_matches(
        resume, games.rows, games.logs, games.plans, games.episodes, actions, wins, scores
    ):
        actions, resume = games.answer_pauses()[:count], True
    return Results(wins, scores, games.states["truncated"][:count].copy())
