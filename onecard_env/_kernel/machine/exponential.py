"""``exp`` for a GPU, which has no C library. It agrees with one to the last bit or two."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import float64, int64

from .compiler import kernel
from .instructions import WORD, Call, instruction

# The logarithm of 2 in two parts. A whole multiple of the first is exact.
_LOG_2_HIGH = float(np.float32(math.log(2)))
_LOG_2_LOW = -1.904654299957768e-09
_TERMS = 14
_LARGEST = 708.0


@instruction(float64(int64))
def _power_of_two(call: Call, exponent: Any) -> Any:
    bits = call.builder.shl(call.builder.add(exponent, WORD(1023)), WORD(52))
    return call.builder.bitcast(bits, ir.DoubleType())


@kernel
def exponential(power: float) -> float:
    """2 to a whole power, times the Taylor series of what is left."""
    if not abs(power) <= _LARGEST:
        return 0.0 if power < 0 else power * np.inf
    halvings = np.floor(power / _LOG_2_HIGH + 0.5)
    rest = power - halvings * _LOG_2_HIGH - halvings * _LOG_2_LOW
    series = 1.0
    for term in range(_TERMS, 0, -1):
        series = 1.0 + series * rest * (1.0 / term)
    return series * _power_of_two(int64(halvings))
