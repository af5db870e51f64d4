"""Reading hands with batched policies, by sequential Monte Carlo.

Particles start as deals that fit all that is certain. The likelihood of the opponents' moves comes
in by rising powers, each small enough that half the particles still count. After each, the
particles are drawn again by their weights, and Metropolis steps make the copies differ. Plain
weights would fall on a single deal in a long round, or against a policy that never mixes.

The work for one view is a generator, which yields whenever it waits for the policy. `run_together`
goes through several in step, so that one call of a network serves them all.
"""

import itertools
from collections.abc import Generator, Iterable, Iterator
from typing import Any

import numpy as np

from .._kernel.inference import particles as kernels
from .._kernel.inference.chain import BROKEN
from .._players.player import Player
from .._state.rows import aligned_empty, dtype_for, empty_log, fields_of
from ..batch import GameBatch
from .replays import Replay

Task = Iterator[None]

_QUEUE_ROWS = 4096
_TABLE_ENTRIES = 8 * _QUEUE_ROWS
_TASKS_AT_ONCE = 8
_FEWEST_PARTICLES = 32
_MOST_PARTICLES = 128
_FEWEST_STEPS = 12  # in a sweep, which has about one for each slot
_SWEEPS_A_STAGE = 8
_SWEEPS_A_DEAL = 1
_MOST_EMPTY_ROUNDS = 20  # in which no particle agrees with the verdicts


class Queue:
    """Positions that wait for `models`, one for each other seat, upward from the viewer's.

    `noise` is the share of their moves that are taken to be random.
    """

    def __init__(self, models: list[Player], noise: float) -> None:
        self._models = models
        self._noise = noise
        rules = models[0].rules
        encoders = filter(None, (model.interface.encoder for model in models))
        history = max((encoder.history for encoder in encoders), default=0)
        rows = aligned_empty((_QUEUE_ROWS, dtype_for(rules).itemsize))
        logs = empty_log(_QUEUE_ROWS, history)
        self._positions = GameBatch._over(rules, rows, logs)
        self._questions = np.empty(_QUEUE_ROWS, kernels.QUESTION)
        self._length = np.zeros(1, np.int64)
        self.arrays = rows, logs, self._questions, self._length

    def answer(self) -> None:
        """Ask the models, and put each term where its question says."""
        questions = self._questions[: self._length[0]]
        chances = np.empty(len(questions))
        for model in dict.fromkeys(self._models):
            has_place = np.array([each is model for each in self._models])
            rows = has_place[questions["place"]].nonzero()[0]
            if len(rows):
                probabilities = model.probabilities(self._positions, rows)
                chances[rows] = probabilities[np.arange(len(rows)), questions["action"][rows]]
        choices = np.bitwise_count(self._positions._states["legal"][: len(questions)])
        chances = (1 - self._noise) * chances + self._noise / choices
        terms = np.log(chances, out=np.full(len(chances), BROKEN), where=chances > 0)
        kernels.store_terms(questions, terms)
        self._length[0] = 0


def run_together(tasks: Iterable[Task], queue: Queue) -> None:
    tasks = iter(tasks)
    running: list[Task] = []
    while running := [*running, *itertools.islice(tasks, _TASKS_AT_ONCE - len(running))]:
        running = [task for task in running if next(task, task) is None]
        queue.answer()


class Particles:
    """`cards` is ``[particles, slots and stock]``. `moves` are the round's public moves."""

    def __init__(self, replay: Replay, cards: np.ndarray, moves: np.ndarray, queue: Queue) -> None:
        self._replay = replay
        self._cards = cards
        self._terms = np.zeros((len(cards) + 1, replay.decisions))
        self._entries = np.zeros(_TABLE_ENTRIES, kernels.ENTRY)
        self._filled = np.zeros(1, np.int64)
        self._memory = (self._entries, self._filled), queue.arrays, moves
        self._sweep = max(int(replay.record["slot_count"][0]), _FEWEST_STEPS)

    @property
    def log_likelihoods(self) -> np.ndarray:
        return np.asarray(self._terms[:-1].sum(axis=1))

    def score(self) -> Task:
        return self._until_answered(kernels.score_particles, np.zeros(len(self._cards), bool))

    def move(self, sweeps: float, power: float = 1.0) -> Task:
        walkers = np.zeros(len(self._cards), kernels.WALKER)
        walkers["steps_left"] = round(sweeps * self._sweep)
        return self._until_answered(kernels.move_particles, walkers, power)

    def temper(self, log_weights: np.ndarray, rng: np.random.Generator) -> Task:
        """From weighted deals without the likelihood to equal deals with all of it."""
        power = 0.0
        while power < 1:
            log_likelihoods = self.log_likelihoods
            rise = _largest_rise(log_likelihoods, 1 - power)
            power = 1.0 if rise == 1 - power else power + rise
            chosen = _draw_by_weight(log_weights + rise * log_likelihoods, rng)
            self._cards[:] = self._cards[chosen]
            self._terms[:-1] = self._terms[chosen]
            log_weights = np.zeros(len(chosen))
            yield from self.move(_SWEEPS_A_STAGE, power)

    def deal(self, rows: np.ndarray) -> Generator[None, None, int]:
        """Make rows that hold the position into games. Returns how many: all, unless none fits."""
        done = empty_rounds = 0
        while empty_rounds < _MOST_EMPTY_ROUNDS:
            written = kernels.write_particles(self._replay.record, self._cards, rows[done:])
            done += written
            empty_rounds += written == 0
            if done == len(rows):
                break
            yield from self.move(_SWEEPS_A_DEAL)
        return done

    def _until_answered(self, kernel: Any, *arguments: Any) -> Task:
        particles = self._replay.record, self._replay.rules.players, self._cards, self._terms
        while True:
            if 2 * self._filled[0] > _TABLE_ENTRIES:
                self._entries["key"] = self._filled[0] = 0
            if not kernel(*particles, *arguments, *self._memory):
                return
            yield


def deal_from_posterior(
    replay: Replay, rows: np.ndarray, moves: np.ndarray, seed: np.uint64, queue: Queue
) -> Generator[None, None, int]:
    """Make rows that all hold the replay's view into games. Returns how many it could make."""
    state = fields_of(rows, replay.rules)
    count = min(max(len(rows), _FEWEST_PARTICLES), _MOST_PARTICLES)
    cards = np.empty((count, replay.record["slot_count"][0] + state["stock_size"]), np.int8)
    log_weights = np.empty(count)
    if not kernels.draw_particles(replay.record, rows, seed, cards, log_weights):
        return 0
    particles = Particles(replay, cards, moves, queue)
    yield from particles.score()
    yield from particles.temper(log_weights, np.random.default_rng(int(seed)))
    return (yield from particles.deal(rows))


def _largest_rise(log_likelihoods: np.ndarray, most: float) -> float:
    """Of the power, so that the weights are still worth half the particles."""
    rises = most * 0.8 ** np.arange(48)
    weights = np.exp(rises[:, None] * (log_likelihoods - log_likelihoods.max()))
    worth = weights.sum(axis=1) ** 2 / (weights**2).sum(axis=1)
    allowed = rises[2 * worth >= len(log_likelihoods)]
    return float(allowed[0] if len(allowed) else rises[-1])


def _draw_by_weight(log_weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """As many indices as weights, by systematic resampling, in a random order."""
    edges = np.exp(log_weights - log_weights.max()).cumsum()
    points = (np.arange(len(edges)) + rng.random()) / len(edges) * edges[-1]
    return rng.permutation(edges[:-1].searchsorted(points, "right"))
