"""Deals that agree with a view, weighted by how well they explain the opponents' choices."""

import warnings
from typing import Any

import numpy as np

from .._kernel.inference.from_view import deal_from_chain, deal_rows
from .._kernel.inference.history import build_replay
from .._kernel.machine.memory import policy_address
from .._kernel.rules.state import STATE
from .._players.compiled import CompiledAgent
from .._state.rows import aligned_zeros
from .._support.seeding import seed_word
from ..history import require_history
from ..view import DEFAULT_NOISE, View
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
    """Deals for one view, in a `with` block. `opponents` and `noise` are as in `View.sample`.

    It warns of any deal that does not take the opponents' choices into account.
    """

    def __init__(self, view: View, opponents: Any = None, noise: float = DEFAULT_NOISE) -> None:
        noise, self.infers = checked_noise(noise), False
        if opponents is None:
            return
        require_history(view._state)
        moves = view._moves
        decisions = 2 * len(moves) + int(moves["drawn"].sum()) + 4
        self._replay = Replay(view.rules, _models(view, opponents), decisions)
        self.record = self._replay.record
        self.record["noise"] = noise
        if build_replay(self.record, view._rows, view.seat, moves):
            self.infers = bool(self.record["decision_count"][0])
        else:
            _warn("the round is too long to replay, or its start is not known")

    def dealer(self, chain_length: int) -> tuple[int, int]:
        """The addresses of `deal_from_chain` and its replay, or zeros if nothing is inferred.

        A new Markov chain starts now, and after each `chain_length` deals. Every deal has the right
        distribution, but those of one chain depend on each other.
        """
        if not self.infers:
            return 0, 0
        self.record["dealt"], self.record["chain_length"] = 0, chain_length
        return policy_address(deal_from_chain, STATE), self.record.ctypes.data

    def __enter__(self) -> "Sampler":
        return self

    def __exit__(self, *_: object) -> None:
        if self.infers and self.record["has_missed"][0]:
            _warn("no deal was found that explains them and fits every fact")


def _warn(cause: str) -> None:
    message = f"some hands were dealt without regard to the opponents' choices: {cause}"
    warnings.warn(message, RuntimeWarning, stacklevel=1)


def sample_deals(view: View, seeds: Any, opponents: Any, noise: float) -> np.ndarray:
    """A complete game for each seed, as rows, from one chain."""
    words = np.array([seed_word(seed) for seed in seeds])
    deals = aligned_zeros((len(words), view._rows.shape[1]), np.uint8)
    deals[:] = view._rows
    with Sampler(view, opponents, noise) as sampler:
        deal_rows(deals, view.seat, words, *sampler.dealer(len(words)))
    return deals
