"""Random streams that stay apart, so that no evaluation meets the deals of a training run."""

import secrets
from typing import Any

import numpy as np

from .validation import whole_number

# A purpose's place here is part of its stream: only ever append.
_PURPOSES = ("arena", "training", "tuning", "evaluation", "advice", "vector", "sample", "benchmark")
_TAG = 0x1CA2D  # keeps these apart from the children that `SeedSequence(seed).spawn` gives
_WORD = 2**32


def stream(purpose: str, seed: int, *more: int) -> np.random.SeedSequence:
    """The seeds for one purpose. Any change to the arguments gives an independent stream."""
    if purpose not in _PURPOSES:
        raise ValueError(f"unknown purpose {purpose!r}; choose from {', '.join(_PURPOSES)}")
    # SeedSequence joins its numbers end to end, so each takes exactly two words here.
    key = [word for number in more for word in divmod(_unsigned(number), _WORD)]
    return np.random.SeedSequence(_unsigned(seed), spawn_key=(_TAG, _PURPOSES.index(purpose), *key))


def _unsigned(number: Any) -> int:
    return whole_number("seed", number, 0, 2**64 - 1)


def seed_word(seed: int | None) -> np.uint64:
    """Any seed as the kernel's 64 bits; None takes one from the operating system."""
    if seed is None:
        return np.uint64(secrets.randbits(64))
    number = whole_number("seed", seed, 0)
    if number < 2**64:
        return np.uint64(number)
    return np.random.SeedSequence(number).generate_state(1, np.uint64)[0]


def game_seeds(seed: int | None, games: int) -> np.ndarray:
    """``[games]`` seeds. Game 0 gets `seed` itself, as a single game would.

    The others' seeds are spread over all 64 bits: with ``seed + i``, runs with adjacent seeds would
    share nearly all their games.
    """
    first = seed_word(seed)
    others = stream("vector", int(first)).generate_state(games - 1, np.uint64)
    return np.concatenate([[first], others])
