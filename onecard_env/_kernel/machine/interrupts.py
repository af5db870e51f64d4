"""Ctrl-C inside long kernels.

Python runs signal handlers only between bytecodes. So a kernel that may run for long calls
`check_interrupts` in its loop, which returns to Python for a moment about 15 times a second.
If a handler raises, the exception leaves through the kernel. Otherwise the kernel goes on, with
the same result as without the call.
"""

import ctypes
import threading
import traceback
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils

from .compiler import subroutine
from .instructions import WORD, Call, call_symbol, instruction
from .memory import keep_out_of_line, record_viewer

_Result = TypeVar("_Result")
_TICK_BITS = 26  # 2**26 ns is 67 ms
_SLOTS = 251


class Cancelled(BaseException):
    """Raised in a worker thread's kernel, after the event given to `run_cancellable` is set."""


class _Thread(threading.local):
    stop: threading.Event | None = None


_thread = _Thread()


def run_cancellable(stop: threading.Event, work: Callable[..., _Result], *args: Any) -> _Result:
    """Call `work` so that setting `stop` ends its kernels. Signals reach only the main thread."""
    outer = _thread.stop
    _thread.stop = stop
    try:
        return work(*args)
    finally:
        _thread.stop = outer


def _visit_python(_: int) -> None:
    if _thread.stop is not None and _thread.stop.is_set():
        raise Cancelled


def came_from_interrupt(error: BaseException) -> bool:
    """Whether a signal handler raised this during `check_interrupts`, and not the kernel itself."""
    frames = traceback.walk_tb(error.__traceback__)
    return any(frame.f_code is _visit_python.__code__ for frame, _ in frames)


# Cached code cannot hold addresses, so kernels find these by their symbols.
_VISITS = np.dtype([("function", "u8"), ("last", "i8", _SLOTS)])
_visits = np.zeros(1, _VISITS)
_visits_at = record_viewer(_VISITS)
_visits["function"] = id(_visit_python)
binding.add_symbol("onecard_visits", _visits.ctypes.data)
_clock = getattr(ctypes.pythonapi, "PyTime_MonotonicRaw", None)  # Python 3.13 and later
_clock = _clock or ctypes.pythonapi._PyTime_GetMonotonicClockWithInfo
_thread_number = ctypes.pythonapi.PyThread_get_thread_ident
binding.add_symbol("onecard_clock", ctypes.cast(_clock, ctypes.c_void_p).value)
binding.add_symbol("onecard_thread", ctypes.cast(_thread_number, ctypes.c_void_p).value)
_THREE_WORDS = types.UniTuple(types.int64, 3)


@instruction(_THREE_WORDS())
def _clock_thread_and_visits(call: Call) -> Any:
    """Nanoseconds, this thread's identifier, and the address of `_visits`."""
    builder = call.builder
    now = cgutils.alloca_once(builder, WORD)
    call_symbol(builder, "onecard_clock", ir.IntType(32), now, now.type(None))
    thread = call_symbol(builder, "onecard_thread", WORD)
    symbol = ir.Function(builder.module, ir.FunctionType(WORD, []), "onecard_visits")
    visits = builder.ptrtoint(symbol, WORD)
    return call.context.make_tuple(builder, _THREE_WORDS, [builder.load(now), thread, visits])


@instruction(types.void(types.uint64, types.int64))
def call_python(call: Call, function: Any, number: Any) -> None:
    """Take the GIL and call ``function(number)``, given its `id`. What it raises is passed on."""
    context, builder, _ = call
    python = context.get_python_api(builder)
    gil = python.gil_ensure()
    argument = python.long_from_longlong(number)
    result = python.call_function_objargs(builder.inttoptr(function, python.pyobj), [argument])
    python.decref(argument)
    python.decref(result)
    python.gil_release(gil)
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, result)):
        context.call_conv.return_exc(builder)


@subroutine
def check_interrupts() -> None:
    """Let signal handlers and cancellation act. A call usually costs about 30 ns."""
    keep_out_of_line()
    now, thread, address = _clock_thread_and_visits()
    visits = _visits_at(address)
    slot = thread % _SLOTS
    mark = thread + (now >> _TICK_BITS)
    if visits.last[slot] != mark:
        visits.last[slot] = mark
        call_python(visits.function, 0)
