"""How the cost of a step, and memory, grow with the work."""

from pathlib import Path

import numpy as np

from onecard_env import OneCardRules
from onecard_env._state.rows import dtype_for

from .ours import vector_steps
from .timing import Clock, Work

BATCHES = [4**power for power in range(10)]
LARGER = {
    "default": {},
    "32 players, 20 decks": {"players": 32, "decks": 20},
    "20 decks": {"decks": 20},
    "10 rounds": {"rounds": 10},
}


def _nanoseconds(clock: Clock, work: Work, warm_up: int) -> float:
    for _ in range(warm_up):  # until games end at their usual rate
        work()
    return 1e9 / np.median(clock.race({"": work})[""].bare)


def by_batch(clock: Clock, batches: list[int]) -> dict[int, float]:
    return {
        games: _nanoseconds(clock, vector_steps("OneCard-v0", games, opponents=None), 50)
        for games in batches
    }


def by_rules(clock: Clock) -> dict[str, tuple[float, int]]:
    """Nanoseconds a step, and the bytes of one game."""
    return {
        name: (
            _nanoseconds(clock, vector_steps("OneCard-v0", opponents=None, **settings), 500),
            dtype_for(OneCardRules(**settings)).itemsize,
        )
        for name, settings in LARGER.items()
    }


def memory_along(steps: int) -> list[float]:
    """Resident megabytes after a tenth of the steps and after all of them; Linux only."""
    status, work, done, sizes = Path("/proc/self/status"), vector_steps("OneCard-v0"), 0, []
    for goal in (steps // 10, steps) if status.exists() else ():
        while done < goal:
            done += work()[0]
        sizes.append(int(status.read_text().split("VmRSS:")[1].split()[0]) / 1024)
    return sizes
