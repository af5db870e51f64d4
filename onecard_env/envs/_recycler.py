"""Large arrays without new memory, whose first use costs a page fault for every 4 KB."""

import sys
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
        self._is_small = self._kept[0].nbytes < _SMALLEST_BYTES
        self._references_when_free = self._references(0)

    def empty(self) -> np.ndarray:
        if self._is_small:
            return np.empty(*self._form)
        for index in range(len(self._kept)):
            if self._references(index) == self._references_when_free:
                return self._kept[index].view()
        self._kept = [*self._kept[1 - _KEPT :], np.empty(*self._form)]
        return self._kept[-1].view()

    def _references(self, index: int) -> int:
        return sys.getrefcount(self._kept[index])

    def __reduce__(self) -> tuple[Any, ...]:
        return Recycler, self._form
