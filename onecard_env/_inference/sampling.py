"""Deals that agree with a view, weighted by how well they explain the opponents' choices."""

import itertools
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._kernel.inference.from_view import deal_from_chain, deal_rows
from .._kernel.inference.shown import show_challenged_hands
from .._kernel.machine.memory import policy_address
from .._kernel.rules.state import STATE
from .._players.player import Player
from .._state.rows import dtype_for
from ..batch import GameBatch
from ..history import require_history
from ..rules import Rules
from ..view import DEFAULT_NOISE, View
from .models import model_of
from .particles import Queue, Task, deal_from_posterior, run_together
from .replays import Models, Replay

MIN_NOISE = 0.001
_DEALS_A_CHAIN = 768  # then the sampler starts afresh, in case it is caught among similar deals
_PURPOSE = "a model of an opponent"
_TOO_LONG = "the round is too long to replay, or its start is not known"
_NO_FIT = "no deal was found that explains them and fits every fact"


def checked_noise(noise: Any) -> float:
    if isinstance(noise, bool) or not isinstance(noise, int | float | np.floating):
        raise TypeError(f"noise must be a number, not {noise!r}")
    if not MIN_NOISE <= noise <= 1:
        raise ValueError(f"noise must be from {MIN_NOISE} to 1, not {noise}")
    return float(noise)


def opponent_models(opponents: Any, rules: Rules) -> list[Player]:
    """A model for each other seat, upward from the viewer's, from one agent or a list of them."""
    others = rules.players - 1
    if not isinstance(opponents, list | tuple):
        return [model_of(opponents, rules, _PURPOSE)] * others
    if len(opponents) != others:
        raise ValueError(f"opponents has {len(opponents)} entries, for {others} other seats")
    return [model_of(each, rules, _PURPOSE) for each in opponents]


def by_seat(models: list[Player], viewer: int) -> Models:
    places = [None, *models]
    return [places[(seat - viewer) % len(places)] for seat in range(len(places))]


def infer_deals(
    rules: Rules,
    rows: np.ndarray,
    logs: np.ndarray,
    viewers: np.ndarray,
    seeds: np.ndarray,
    is_repeat: np.ndarray,
    opponents: Any,
    noise: float,
) -> bool:
    """`complete_views`, with `opponents` and `noise` as in `View.sample`.

    Returns whether any opponent had made a decision. The deals of equal views in a row then depend
    on each other.
    """
    noise = checked_noise(noise)
    models = opponent_models(opponents, rules)
    states = rows.view(dtype_for(rules))[:, 0]
    require_history(states)
    runs = [
        _Run(
            rows[first:end],
            int(viewers[first]),
            logs[first, : states["logged"][first]],
            seeds[first:end],
        )
        for first, end in itertools.pairwise([*np.flatnonzero(~is_repeat).tolist(), len(rows)])
    ]
    if all(model.is_compiled for model in models):
        for run in runs:
            with Chain(
                by_seat(models, run.viewer), run.rows, run.viewer, run.moves, noise
            ) as chain:
                deal_rows(run.rows, run.viewer, run.seeds, *chain.dealer())
            run.is_inferred = any(chain.dealer())
    else:
        queue = Queue(models, noise)
        run_together((_deal_by_particles(rules, run, queue) for run in runs), queue)
    return any(run.is_inferred for run in runs)


@dataclass
class _Run:
    """Equal views in a row, each with a seed."""

    rows: np.ndarray
    viewer: int
    moves: np.ndarray
    seeds: np.ndarray
    is_inferred: bool = False


def _deal_by_particles(rules: Rules, run: _Run, queue: Queue) -> Task:
    replay = Replay.of_view(rules, (), run.rows, run.viewer, run.moves)
    dealt = 0
    if replay is None:
        _warn_of_plain_deals(_TOO_LONG)
    elif replay.decisions:
        show_challenged_hands(replay.record, run.rows, run.moves)
        dealt = yield from deal_from_posterior(replay, run.rows, run.moves, run.seeds[0], queue)
        run.is_inferred = True
        if dealt < len(run.rows):
            _warn_of_plain_deals(_NO_FIT)
    deal_rows(run.rows[dealt:], run.viewer, run.seeds[dealt:], 0, 0)


def deal_in_chains(view: View, chains: list[np.ndarray], opponents: Any) -> tuple[GameBatch, bool]:
    """A deal for each seed of each chain, and whether they were inferred.

    Deals of different chains are independent. Without `opponents`, they only agree with the
    evidence in the view's row.
    """
    seeds = np.concatenate(chains)
    deals = GameBatch.of([view]).repeat(len(seeds))._views()[0]
    if opponents is None:
        deal_rows(deals._rows, view.seat, seeds, 0, 0)
        return deals, False
    is_repeat = np.concatenate([np.arange(len(chain)) > 0 for chain in chains])
    views = deals._rows, deals._logs, deals.current_player, seeds, is_repeat
    return deals, infer_deals(view.rules, *views, opponents, DEFAULT_NOISE)


class Chain:
    """Markov chains over the deals of one view, for compiled models. Use it in a `with` block.

    It warns of any deal that does not take the opponents' choices into account.
    """

    def __init__(
        self,
        models: Models,
        row: np.ndarray,
        viewer: int,
        moves: np.ndarray,
        noise: float,
    ) -> None:
        rules = next(filter(None, models)).rules
        self._replay = Replay.of_view(rules, models, row, viewer, moves)
        if self._replay is None:
            _warn_of_plain_deals(_TOO_LONG)
        else:
            self._replay.record["noise"] = noise

    def dealer(self) -> tuple[int, int]:
        """The addresses of `deal_from_chain` and its replay, or zeros if nothing is inferred.

        Every deal has the right distribution, but those of one chain depend on each other.
        """
        if self._replay is None or not self._replay.decisions:
            return 0, 0
        record = self._replay.record
        record["chain_length"] = _DEALS_A_CHAIN
        return policy_address(deal_from_chain, STATE), record.ctypes.data

    def __enter__(self) -> "Chain":
        return self

    def __exit__(self, *_: object) -> None:
        if self._replay is not None and self._replay.record["has_missed"][0]:
            _warn_of_plain_deals(_NO_FIT)


def _warn_of_plain_deals(cause: str) -> None:
    message = f"some hands were dealt without regard to the opponents' choices: {cause}"
    warnings.warn(message, RuntimeWarning, stacklevel=1)
