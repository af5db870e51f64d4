"""Large arrays without new memory, whose first use costs a page fault for every 4 KB."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

_SMALLEST_BYTES = 2**17  # malloc keeps smaller blocks by itself
_KEPT = 3


class Recycler:
    """``np.empty(shape, dtype)``, in the memory of an earlier array that nobody holds any more.

    Every view of an array, and every tensor made from one, holds a reference to its memory.
    """

    def __init__(self, shape: tuple[int, ...], dtype: Any) -> None:
        self._form = shape, dtype
        self._kept = [np.empty(shape, dtype)]
        self._references_when_free = self._references(0)

    def maker(self) -> Callable[[], np.ndarray]:
        """The quickest function that gives such an array."""
        is_small = self._kept[0].nbytes < _SMALLEST_BYTES
        return functools.partial(np.empty, *self._form) if is_small else self._empty

    def _empty(self) -> np.ndarray:
        for index in range(len(self._kept)):
            if self._references(index) == self._references_when_free:
                return self._kept[index].view()
        self._kept = [*self._kept[1 - _KEPT :], np.empty(*self._form)]
        return self._kept[-1].view()

    def _references(self, index: int) -> int:
        return sys.getrefcount(self._kept[index])
