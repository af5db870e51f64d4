"""Deals that agree with a view, weighted by how well they explain the opponents' choices."""

from typing import Any

import numpy as np

from .._kernel.inference import from_view
from .._kernel.inference.history import build_replay
from .._state.rows import aligned_zeros
from .._support.seeding import seed_word
from ..view import DEFAULT_NOISE, View
from .compiled_agent import CompiledAgent
from .replays import Replay, compiled_agent

MIN_NOISE = 0.001


def checked_noise(noise: Any) -> float:
    if isinstance(noise, bool) or not isinstance(noise, int | float | np.floating):
        raise TypeError(f"noise must be a number, not {noise!r}")
    if not MIN_NOISE <= noise <= 1:
        raise ValueError(f"noise must be from {MIN_NOISE} to 1, not {noise}")
    return float(noise)


def _models(view: View, opponents: Any) -> list[CompiledAgent | None]:
    """An agent for each seat but the viewer's."""
    players, purpose = view.rules.players, "a model of an opponent"
    if not isinstance(opponents, list | tuple):
        opponents = [compiled_agent(opponents, purpose)] * players
    elif len(opponents) != players - 1:
        raise ValueError(f"opponents has {len(opponents)} entries, for {players - 1} other seats")
    models: list[CompiledAgent | None] = [None] * players
    for place in range(1, players):  # as in the environments: upward from the viewer's seat
        models[(view.seat + place) % players] = compiled_agent(opponents[place - 1], purpose)
    return models


class Sampler:
    """Draws complete games for one view, as rows. `opponents` and `noise` are as in `View.sample`.

    After each `start` the deals come from one Markov chain: each has the right distribution, but
    they depend on each other. Deals after different starts are independent.
    """

    def __init__(self, view: View, opponents: Any = None, noise: float = DEFAULT_NOISE) -> None:
        self._rows, self._seat, self._noise = view._rows, view.seat, checked_noise(noise)
        self._replay: Replay | None = None
        if opponents is not None:
            moves = view._moves
            decisions = 2 * len(moves) + int(moves["drawn"].sum()) + 4
            replay = Replay(view.rules, _models(view, opponents), decisions)
            if build_replay(replay.record, self._rows, self._seat, moves):
                self._replay = replay

    def start(self, seed: int | None) -> None:
        self._seed = seed_word(seed)
        self._generator = np.random.PCG64(int(self._seed))
        if self._replay is not None:
            from_view.burn_in(self._replay.record, self._rows, self._seed, self._noise)

    def draw(self, count: int) -> np.ndarray:
        deals = aligned_zeros((count, self._rows.shape[1]), np.uint8)
        if self._replay is not None:
            from_view.next_deals(self._replay.record, self._rows, deals)
        else:
            seeds = np.append(self._seed, self._generator.random_raw(count))
            from_view.plain_deals(self._rows, self._seat, seeds, deals)
            self._seed = seeds[-1]
        return deals


def sample_deals(
    view: View,
    seeds: Any,
    deals_each: int,
    opponents: Any = None,
    noise: float = DEFAULT_NOISE,
) -> np.ndarray:
    """`deals_each` rows for each seed, in order. Rows of different seeds are independent."""
    sampler, blocks = Sampler(view, opponents, noise), []
    for seed in seeds:
        sampler.start(seed)
        blocks.append(sampler.draw(deals_each))
    return np.concatenate(blocks)
