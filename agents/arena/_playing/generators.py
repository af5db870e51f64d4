"""The global random generators: Python's, NumPy's, and torch's if it is in use."""

import random
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

# By name, since an agent may patch the modules.
_PYTHON = random.seed, random.getstate, random.setstate
_NUMPY = np.random.seed, np.random.get_state, np.random.set_state


def _generators() -> list[tuple[Callable[..., Any], ...]]:
    """For each: how to seed it, to get its state, and to set its state."""
    if torch := getattr(sys.modules.get("torch"), "default_generator", None):
        return [_PYTHON, _NUMPY, (torch.manual_seed, torch.get_state, torch.set_state)]
    return [_PYTHON, _NUMPY]


def seed_generators(seed: int) -> None:
    for set_seed, _, _ in _generators():
        set_seed(seed)


class Generators:
    """A state of the generators for each agent in this process. The owner None is the caller."""

    def __init__(self) -> None:
        self._owner: int | None = None
        self._states: dict[int | None, list[tuple[Callable[..., Any], Any]]] = {}

    def hand_to(self, owner: int | None) -> None:
        if owner != self._owner:
            self._states[self._owner] = [(put, get()) for _, get, put in _generators()]
            self._owner = owner
            for put, state in self._states.get(owner, ()):
                put(state)
