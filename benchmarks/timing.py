"""Timing rivals in short turns, so that a change in the machine's pace meets all of them."""

import contextlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from time import perf_counter, process_time
from typing import NamedTuple

import numpy as np

# Does a little work. Returns the steps made, and the seconds that count for them.
Work = Callable[[], tuple[float, float]]
_PARTS = 5  # of a race, whose ratios show the spread


class Rates(NamedTuple):
    """Steps a second in each turn, without and with the caller's choice of action."""

    bare: np.ndarray
    with_choice: np.ndarray


class Ratio(NamedTuple):
    """The median over all turns, and the lowest and highest median of a fifth of them."""

    median: float
    low: float
    high: float

    @classmethod
    def of(cls, ours: np.ndarray, theirs: np.ndarray) -> "Ratio":
        ratios = ours / theirs
        parts = [np.median(part) for part in np.array_split(ratios, min(_PARTS, len(ratios)))]
        return cls(np.median(ratios), min(parts), max(parts))


@dataclass(frozen=True)
class Clock:
    seconds: float  # of one turn
    turns: int  # for each rival

    def race(self, rivals: dict[str, Work], cores: int = 1) -> dict[str, Rates]:
        """A rival with a method `turn` times itself, in a process of its own."""
        turn_of = [
            getattr(work, "turn", None) or self._timer(work, cores) for work in rivals.values()
        ]
        with pinned(cores):
            rates = [[turn(self.seconds) for turn in turn_of] for _ in range(1 + self.turns)]
        by_rival = np.transpose(rates[1:], (1, 2, 0))  # the first turn is a warm-up
        return {name: Rates(*each) for name, each in zip(rivals, by_rival, strict=True)}

    def _timer(self, work: Work, cores: int) -> Callable[[float], tuple[float, float]]:
        return lambda seconds: take_turn(work, seconds, in_cpu_time=cores == 1)


def take_turn(work: Work, seconds: float, in_cpu_time: bool = True) -> tuple[float, float]:
    """Both rates over so many seconds. The first quarter only fills the processor's caches."""
    for length in (seconds / 4, seconds):
        steps, counted, cpu_start, start = 0, 0, process_time(), perf_counter()
        while not steps or perf_counter() < start + length:
            more_steps, more_seconds = work()
            steps, counted = steps + more_steps, counted + more_seconds
        if (elapsed := perf_counter() - start) > 4 * seconds:  # so long a piece needs no warm-up
            break
    own_share = (process_time() - cpu_start) / elapsed if in_cpu_time else 1
    return steps / (counted * own_share), steps / (elapsed * own_share)


def whole(action: Callable[[], float]) -> Work:
    """Work of which every second counts. `action` returns its steps."""

    def work() -> tuple[float, float]:
        start = perf_counter()
        return action(), perf_counter() - start

    return work


@contextlib.contextmanager
def pinned(cores: int) -> Iterator[None]:
    """Keep to so many cores, where the system can."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[-cores:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)
