"""Random streams that stay apart, so that no evaluation meets the deals of a training run."""

from typing import Any

import numpy as np

from .rules import _whole_number

# A purpose's place here is part of its stream: only ever append.
_PURPOSES = ("arena", "training", "tuning", "evaluation", "advice")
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
    return _whole_number("seed", number, 0, 2**64 - 1)
