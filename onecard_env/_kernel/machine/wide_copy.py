"""Copying to any address in aligned pieces. A GPU can store 16 bytes at once only on a boundary."""

from typing import Any

from llvmlite import ir
from numba import int64, void

from .compiler import inline
from .instructions import WORD, Call, call_symbol, instruction

_PIECE = 16


@instruction(int64(int64, int64))
def _eight_bytes(call: Call, start: Any, offset: Any) -> Any:
    """The bytes at any offset from an aligned address, read as the two words that hold them."""
    builder = call.builder
    words = builder.inttoptr(start, WORD.as_pointer())
    first = builder.gep(words, [builder.lshr(offset, WORD(3))])
    low = builder.load(first, align=8)
    high = builder.load(builder.gep(first, [WORD(1)]), align=8)
    return call_symbol(builder, "llvm.fshr.i64", WORD, high, low, builder.shl(offset, WORD(3)))


@instruction(void(int64, int64, int64))
def _store_two_words(call: Call, address: Any, low: Any, high: Any) -> None:
    pair = ir.VectorType(WORD, 2)(None)
    for lane, word in enumerate((low, high)):
        pair = call.builder.insert_element(pair, word, ir.IntType(32)(lane))
    call.builder.store(pair, call.builder.inttoptr(address, pair.type.as_pointer()), align=_PIECE)


def _storer(size: int) -> Any:
    """A compiled ``store(address, word)`` for the word's first `size` bytes."""
    piece = ir.IntType(8 * size)

    @instruction(void(int64, int64))
    def store(call: Call, address: Any, word: Any) -> None:
        pointer = call.builder.inttoptr(address, piece.as_pointer())
        call.builder.store(call.builder.trunc(word, piece), pointer, align=size)

    return store


_store_1, _store_2, _store_4, _store_8 = map(_storer, (1, 2, 4, 8))


@inline
def copy_out(target: int, source: int, count: int) -> None:
    """Copy at least 16 bytes from a `source` that is a multiple of 8, and 16 bytes longer."""
    done = 0
    if target & 1:
        _store_1(target, _eight_bytes(source, done))
        done += 1
    if (target + done) & 2:
        _store_2(target + done, _eight_bytes(source, done))
        done += 2
    if (target + done) & 4:
        _store_4(target + done, _eight_bytes(source, done))
        done += 4
    if (target + done) & 8:
        _store_8(target + done, _eight_bytes(source, done))
        done += 8
    while count - done >= _PIECE:
        _store_two_words(target + done, _eight_bytes(source, done), _eight_bytes(source, done + 8))
        done += _PIECE
    if (count - done) & 8:
        _store_8(target + done, _eight_bytes(source, done))
        done += 8
    if (count - done) & 4:
        _store_4(target + done, _eight_bytes(source, done))
        done += 4
    if (count - done) & 2:
        _store_2(target + done, _eight_bytes(source, done))
        done += 2
    if count - done:
        _store_1(target + done, _eight_bytes(source, done))
