"""Judging one move from its player's view.

A first set of deals finds the move that looks best. If that is not the move played, a second,
independent set measures the gap between the two. Measuring on the first set would overstate it,
because the move that looks best has usually been a little lucky.
"""

import math
from dataclasses import dataclass, field
from statistics import NormalDist

import numpy as np

from onecard_env._support.seeding import stream
from onecard_env._words.wording import move_words
from onecard_env.view import View

from ..advice._playouts import Playouts, margin, standard_error

_Z = NormalDist().inv_cdf(0.975)
SEARCH_SHARE = 4  # the first set has a quarter of the deals
_MISTAKE_TAIL = 0.0005  # how often a move that is as good as the best is called a mistake
_SUSPECT_TAIL = 0.1
_FORCED_DEALS = 400
# The least numbers of Markov chains for inferred deals:
_FEW_CHAINS = 6
_MANY_CHAINS = 16


@dataclass(frozen=True)
class Choice:
    """One move of a record. Chances are of winning the game, as far as its player could know.

    `move` counts the record's moves from 1. `given_up` is the chance of `best_action` less that of
    `action`, and `is_mistake` says that it is too large to be noise.
    """

    move: int
    seat: int
    options: int  # legal actions; with one, the move was forced
    action: int
    name: str
    chance: float
    best_action: int
    best_name: str
    given_up: float
    given_up_ci95: tuple[float, float]
    is_mistake: bool
    # For totals: the gap as measured, which may be negative, and its standard error.
    _gap: float = field(repr=False)
    _error: float = field(repr=False)


@dataclass(frozen=True)
class Total:
    """One player over all records. The interval covers the noise of the playouts."""

    player: str
    games: int
    choices: int
    mistakes: int
    given_up_per_game: float
    ci95: tuple[float, float]


def total_of(name: str, games: list[list[Choice]]) -> Total:
    choices = [choice for game in games for choice in game]
    mean = sum(choice._gap for choice in choices) / len(games)
    reach = _Z * math.hypot(*(choice._error for choice in choices)) / len(games)
    mistakes = sum(choice.is_mistake for choice in choices)
    # Where the move played looked best, a slightly better one may have been missed.
    missed = math.hypot(*(one.given_up_ci95[1] for one in choices if not (one._error or one._gap)))
    high = mean + math.hypot(reach, missed / len(games))
    interval = max(mean - reach, 0.0), max(high, 0.0)
    return Total(name, len(games), len(choices), mistakes, max(mean, 0.0), interval)


def judge(
    view: View,
    action: int,
    move: int,
    playouts: Playouts,
    deals: int,
    seed: int,
    infers: bool = True,
) -> Choice:
    actions = view.legal_actions()
    first_deals = deals // SEARCH_SHARE
    chains = _FEW_CHAINS
    if len(actions) == 1:  # only a rough chance is needed, for the graph
        first_deals = min(first_deals, _FORCED_DEALS)
        chains = 0

    def play_out(tried: list[int], deals: int, chains: int, step: int) -> np.ndarray:
        """Win shares, ``[samples, len(tried)]``. Without chains, no hand is inferred."""
        seeds = stream("advice", seed, move, step)
        return playouts.wins(view, tried, deals, seeds, chains if infers else 0)

    wins = play_out(actions, first_deals, chains, step=0)
    played = wins[:, actions.index(action)]
    leads = wins - played[:, None]
    rival = int(leads.mean(axis=0, dtype=float).argmax())

    def choice(
        best: int, gap: float, error: float, interval: tuple[float, float], is_mistake: bool
    ) -> Choice:
        return Choice(
            move=move,
            seat=view.seat,
            options=len(actions),
            action=action,
            name=move_words(view, action),
            chance=_mean(played),
            best_action=best,
            best_name=move_words(view, best),
            given_up=max(gap, 0.0),
            given_up_ci95=(max(interval[0], 0.0), min(max(interval[1], 0.0), 1.0)),
            is_mistake=is_mistake,
            _gap=gap,
            _error=error,
        )

    if _mean(leads[:, rival]) <= 0:
        others = [lead for other, lead in zip(actions, leads.T, strict=True) if other != action]
        tail = 0.025 / max(len(others), 1)
        bounds = (_mean(lead) + margin(lead, first_deals, tail) for lead in others)
        return choice(action, 0.0, 0.0, (0.0, max(bounds, default=0.0)), False)

    is_suspect = _mean(leads[:, rival]) > margin(leads[:, rival], first_deals, _SUSPECT_TAIL)
    deals, chains = (deals * 2, _MANY_CHAINS) if is_suspect else (deals // 2, _FEW_CHAINS)
    pair = play_out([action, actions[rival]], deals, chains, step=1)
    played = pair[:, 0]
    lead = pair[:, 1] - pair[:, 0]
    gap = _mean(lead)
    reach = margin(lead, deals)
    return choice(
        actions[rival] if gap > 0 else action,
        gap,
        standard_error(lead),
        (gap - reach, gap + reach),
        gap > margin(lead, deals, _MISTAKE_TAIL),
    )


def _mean(samples: np.ndarray) -> float:
    return float(samples.mean(dtype=float))
