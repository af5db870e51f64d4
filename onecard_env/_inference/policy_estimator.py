"""The advantage estimate against a batched policy, which is asked about many positions at once.

It is the sum that `_kernel/inference/advantage.py` forms for a compiled opponent. Here several
short chains start at the true deal, where that has one long chain.
"""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._kernel.games import deal_games, step_games
from .._kernel.inference.advantage import PLAYOUTS_A_BASELINE_GAME, replay_true_deal
from .._kernel.inference.chain import BROKEN
from .._kernel.rules.state import NONE
from .._players.player import Player
from .._players.runner import Runner
from .._state.rows import blank_row
from ..batch import GameBatch, blank_batch
from .particles import Particles, Queue, Task, run_together
from .playouts import move_outcomes
from .replays import Replay

_CHAINS = 32
_FIRST_SWEEPS = 3  # before the first deal, which would otherwise be the true one
_DEALS_AT_ONCE = 8192
_MOST_SLIPS = 3  # rounding in another batch may turn a near tie, but hardly so often in a round


class FinishedGames(NamedTuple):
    """Game i is ``Game(rules, seeds[i])`` with the moves ``actions[i][:lengths[i]]``.

    The entrant sat in ``seats[i]``. Moves that stop at the entrant's turn are a forfeit.
    """

    seeds: np.ndarray
    seats: np.ndarray
    actions: Any
    lengths: np.ndarray


class _Choice(NamedTuple):
    """The entrant took `action` after so many moves, and the opponent might have taken `others`."""

    game: int
    moves: int
    action: int  # NONE for a forfeit
    others: np.ndarray  # one for each pair of playouts


def estimate_by_policy(games: FinishedGames, opponent: Player, playouts: int) -> np.ndarray:
    """``[games]`` estimates, as `estimate_win_shares` describes them."""
    pairs = zip(games.seeds.tolist(), np.asarray(games.seats).tolist(), strict=True)
    generators = [np.random.default_rng(pair) for pair in pairs]
    estimates = _baselines(opponent, generators, playouts // PLAYOUTS_A_BASELINE_GAME + 1)
    choices = list(_choices(games, opponent, generators, playouts))
    queue = Queue([opponent] * (opponent.rules.players - 1), noise=0.0)
    for group in _groups(choices):
        counts = [len(choice.others) for choice in group]
        deals = blank_batch(opponent.rules, sum(counts), max(each.moves for each in group) + 2)
        ends = np.cumsum(counts)
        parts = map(slice, ends - counts, ends)
        run_together(
            (
                _deal(games, choice, deals, part, queue)
                for choice, part in zip(group, parts, strict=True)
            ),
            queue,
        )
        actions = np.repeat([choice.action for choice in group], counts)
        played = np.flatnonzero(actions != NONE)
        indices = np.concatenate([played, np.arange(len(deals))])
        moves = np.concatenate([actions[played], *(choice.others for choice in group)])
        outcomes = move_outcomes(deals, indices, moves, opponent, opponent)
        outcomes[len(played) :] *= -1
        owners = np.repeat([choice.game for choice in group], counts)[indices]
        estimates += np.bincount(owners, outcomes, len(estimates)) / playouts
    return estimates


def _baselines(opponent: Player, generators: list[np.random.Generator], count: int) -> np.ndarray:
    """For each game, a seat's mean win share in `count` games that the opponent plays alone."""
    rules = opponent.rules
    shares = []
    at_once = max(_DEALS_AT_ONCE // count, 1)
    for first in range(0, len(generators), at_once):
        seeds = [
            rng.integers(2**64, size=count, dtype=np.uint64) for rng in generators[first:][:at_once]
        ]
        games = _dealt(opponent, np.concatenate(seeds))
        Runner(rules, games, [opponent.for_playouts()]).play_on()
        finished = ~games._states["truncated"].reshape(-1, count)
        shares.append(finished.mean(axis=1) / rules.players)
    return np.concatenate(shares)


def _dealt(opponent: Player, seeds: np.ndarray) -> GameBatch:
    games = blank_batch(opponent.rules, len(seeds), 1)
    deal_games(games._rows, seeds)
    return games


def _choices(
    games: FinishedGames, opponent: Player, generators: list[np.random.Generator], playouts: int
) -> Iterator[_Choice]:
    """Go through the games, and draw the opponent's move for each pair at the entrant's turns."""
    batch = _dealt(opponent, np.asarray(games.seeds, np.uint64))
    lengths = np.asarray(games.lengths)
    for number in range(lengths.max(initial=0) + 1):
        playing = np.flatnonzero(lengths > number)
        actions = np.full(len(batch), NONE)
        actions[playing] = [games.actions[game][number] for game in playing]
        if len(batch._illegal(playing, actions[playing])) or batch.is_over[playing].any():
            raise ValueError("the moves of a game do not fit its seed")
        is_forfeit = (lengths == number) & ~batch.is_over
        is_entrants = batch.current_player == games.seats
        if (is_forfeit & ~is_entrants).any():
            raise ValueError("the moves of a game may stop early only at the entrant's turn")
        asked = np.flatnonzero(is_entrants & (is_forfeit | (lengths > number)))
        probabilities = opponent.probabilities(batch, asked) if len(asked) else ()
        for game, row in zip(asked.tolist(), probabilities, strict=True):
            others = np.arange(len(row)).repeat(generators[game].multinomial(playouts, row))
            others = others[others != actions[game]]
            if len(others):
                yield _Choice(game, number, int(actions[game]), others)
        batch._reserve_log(number + 2)
        step_games(batch._rows, batch._logs, actions)


def _groups(choices: list[_Choice]) -> Iterator[list[_Choice]]:
    """Of about `_DEALS_AT_ONCE` deals."""
    totals = np.cumsum([len(choice.others) for choice in choices]) // _DEALS_AT_ONCE
    for _, group in itertools.groupby(zip(totals, choices, strict=True), lambda pair: pair[0]):
        yield [choice for _, choice in group]


def _deal(
    games: FinishedGames, choice: _Choice, deals: GameBatch, part: slice, queue: Queue
) -> Task:
    """Fill this part of the deals with samples of the posterior at the choice."""
    rules = deals.rules
    rows, logs = deals._rows[part], deals._logs[part]
    replay = Replay(rules, (), 3 * rules.pack_size)
    seed = np.uint64(games.seeds[choice.game])
    actions = np.array(games.actions[choice.game][: choice.moves], np.int64)
    seat = int(games.seats[choice.game])
    replay_true_deal(replay.record, blank_row(rules).copy(), seed, seat, actions, rows, logs)
    rows[:] = rows[0]
    logs[:] = logs[0]
    fields = replay.record[0]
    true_cards = fields["slots"]["card"][: fields["pool_size"]]
    cards = np.tile(true_cards, (min(len(rows), _CHAINS), 1))
    particles = Particles(replay, cards, logs[0].copy(), queue)
    yield from particles.score()
    if particles.log_likelihoods[0] <= _MOST_SLIPS * BROKEN:
        raise ValueError("the moves of a game are not those of this opponent")
    yield from particles.move(_FIRST_SWEEPS)
    yield from particles.deal(rows)
