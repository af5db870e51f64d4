"""Arrays for a step to return, at less cost than ``np.empty``. The caller may keep each one."""

import functools
import itertools
import math
import operator
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

_LARGE_BYTES = 2**15  # malloc is as quick with smaller blocks
_KEPT = 3
_SLAB_BYTES = 2**15
_MOST_IN_A_SLAB = 64


def whole_arrays(shape: tuple[int, ...], dtype: Any) -> Iterator[np.ndarray]:
    """Unset arrays without end. Large ones reuse memory, as new memory costs page faults."""
    if math.prod(shape) * np.dtype(dtype).itemsize < _LARGE_BYTES:
        return _new_arrays(shape, dtype, None)
    return _calls(_Recycler(shape, dtype).empty)


def small_arrays(
    shape: tuple[int, ...], dtype: Any, fill: bool | None = None
) -> Iterator[np.ndarray]:
    """The same, for arrays that may be rows of one slab: a view is made sooner than an array."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    count = min(_SLAB_BYTES // size, _MOST_IN_A_SLAB)
    if count > 1:  # a Ctrl-C in Python code would end the chain, so only NumPy makes the slabs
        return itertools.chain.from_iterable(_new_arrays((count, *shape), dtype, fill))
    return whole_arrays(shape, dtype) if fill is None else _new_arrays(shape, dtype, fill)


def together(*supplies: Iterator[np.ndarray]) -> Callable[[], Any]:
    """A function that gives a tuple with the next array of each supply."""
    return zip(*supplies, strict=False).__next__


def _new_arrays(shape: tuple[int, ...], dtype: Any, fill: bool | None) -> Iterator[np.ndarray]:
    if fill is None:
        return _calls(functools.partial(np.empty, shape, dtype))
    return _calls(np.full(shape, fill, dtype).copy)


def _calls(function: Callable[[], np.ndarray]) -> Iterator[np.ndarray]:
    """Unlike a generator, this goes on after a Ctrl-C."""
    return itertools.starmap(function, itertools.repeat(()))


class _Recycler:
    """``np.empty(shape, dtype)``, in the memory of an earlier array that nobody holds any more.

    Every view of an array, and every tensor made from one, holds a reference to its memory.
    """

    def __init__(self, shape: tuple[int, ...], dtype: Any) -> None:
        self._form = shape, dtype
        self._kept = [np.empty(shape, dtype)]
        self._references_when_free = next(map(sys.getrefcount, self._kept))

    def empty(self) -> np.ndarray:
        try:  # counted by `map`, as bytecode adds references that vary with Python's version
            index = operator.indexOf(map(sys.getrefcount, self._kept), self._references_when_free)
        except ValueError:
            self._kept = [*self._kept[1 - _KEPT :], np.empty(*self._form)]
            index = -1
        return self._kept[index].view()
