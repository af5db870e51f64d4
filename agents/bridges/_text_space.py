"""A Gymnasium space of all strings, which also works in the shared memory of `AsyncVectorEnv`."""

import ctypes
import multiprocessing
import string
from collections.abc import Sequence
from typing import Any

import gymnasium
from gymnasium.vector import utils

_MAX_SHARED_BYTES = 2**20  # of one prompt


class AnyText(gymnasium.spaces.Text):
    """It holds every string. Its length and characters only limit what `sample` gives."""

    def __init__(self) -> None:
        super().__init__(10_000, min_length=0, charset=string.printable)

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)


class _Slot(ctypes.Structure):
    _fields_ = (("size", ctypes.c_int64), ("utf8", ctypes.c_ubyte * _MAX_SHARED_BYTES))


class _SharedTexts(Sequence[str]):
    """The texts as they are now.

    `AsyncVectorEnv` reads its shared memory only once, and then returns deep copies of what it got.
    So it must get a view, as it does for arrays.
    """

    def __init__(self, slots: Sequence[_Slot]) -> None:
        self._slots = slots

    def __len__(self) -> int:
        return len(self._slots)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(self)[index]
        slot = self._slots[index]
        return ctypes.string_at(slot.utf8, slot.size).decode(errors="surrogatepass")

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (list(self),)


@utils.create_shared_memory.register(AnyText)
def _create(space: AnyText, n: int = 1, ctx: Any = multiprocessing) -> Any:
    return ctx.RawArray(_Slot, n)


@utils.read_from_shared_memory.register(AnyText)
def _read(space: AnyText, shared_memory: Any, n: int = 1) -> _SharedTexts:
    return _SharedTexts(shared_memory)


@utils.write_to_shared_memory.register(AnyText)
def _write(space: AnyText, index: int, value: str, shared_memory: Any) -> None:
    utf8 = value.encode(errors="surrogatepass")
    if len(utf8) > _MAX_SHARED_BYTES:
        raise ValueError(
            f"a prompt of {len(utf8):,} bytes is over the limit of {_MAX_SHARED_BYTES:,}; "
            "give AsyncVectorEnv shared_memory=False"
        )
    slot = shared_memory[index]
    slot.size = len(utf8)
    ctypes.memmove(slot.utf8, utf8, len(utf8))
