"""The settings of a run that decide how its games are played."""

import numbers
from dataclasses import dataclass
from typing import Any

from onecard_env.rules import Rules

LOAD_SECONDS = 20  # the least time that an agent gets to load under `move_time`
DEFAULT_MEMORY_LIMIT = 2.0


@dataclass(frozen=True)
class Settings:
    rules: Rules
    seed: int
    playouts: int | None = None  # of the advantage estimator; None for the plain one
    move_time: float | None = None
    forfeits: bool = False
    memory_limit: float = DEFAULT_MEMORY_LIMIT  # GiB for an isolated agent

    @property
    def isolates(self) -> bool:
        """Whether each agent with a user's code gets a process of its own."""
        return self.forfeits or self.move_time is not None

    @property
    def load_time(self) -> float | None:
        return None if self.move_time is None else max(LOAD_SECONDS, 10 * self.move_time)


def number_within(name: str, value: Any, low: float, high: float, unit: str) -> float:
    if not isinstance(value, numbers.Real) or isinstance(value, bool):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not low <= float(value) <= high:
        raise ValueError(f"{name} must be from {low:g} to {high:,g} {unit}, not {value}")
    return float(value)
