"""SplitMix64 random numbers. Each stream is one record with a ``rng`` counter.

Every operand is cast to uint64: Numba turns a mix of signed and unsigned into another type.
"""

from typing import Any

import numpy as np
from numba import int64, uint64

from .compiler import inline

_GAMMA = np.uint64(0x9E3779B97F4A7C15)


@inline
def _mix(value: Any) -> Any:
    value = (value ^ (value >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> uint64(27))) * uint64(0x94D049BB133111EB)
    return value ^ (value >> uint64(31))


@inline
def derive(seed: Any, purpose: Any) -> Any:
    """A seed of its own for each purpose, unrelated to those of neighbouring seeds."""
    return _mix(_mix(uint64(seed) + _GAMMA) + uint64(purpose) * _GAMMA)


@inline
def random_word(stream: Any) -> Any:
    stream.rng += _GAMMA
    return _mix(stream.rng)


@inline
def scale_word(word: Any, count: int) -> Any:
    """A random word as a number from 0 to count - 1, for counts below 65,536."""
    return int64(((word >> uint64(16)) * uint64(count)) >> uint64(48))


@inline
def random_below(stream: Any, count: int) -> Any:
    return scale_word(random_word(stream), count)


@inline
def fraction_of(word: Any) -> Any:
    """A random word as a number from 0 up to but not including 1."""
    return int64(word >> uint64(11)) * 2.0**-53


@inline
def random_fraction(stream: Any) -> Any:
    return fraction_of(random_word(stream))
