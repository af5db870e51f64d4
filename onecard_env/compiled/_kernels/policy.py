"""The policy around a strategy.

When the compiled strategy raises or returns no legal move, the policy has Python make the same
decision again. So errors have Python's own type, message and line.
"""

from typing import Any

import numpy as np
from numba import types, uint64
from numba.core import cgutils
from numba.extending import intrinsic

from ..._kernel.machine.compiler import compiled, inline, kernel
from ..._kernel.machine.memory import address_of, record_maker, record_viewer
from ..._kernel.machine.rng import random_word
from ..._kernel.rules.playout import is_legal
from ..._kernel.rules.state import NONE, State, seat_of
from .view import DECISION, SETTINGS, rng_at, view_at

# The start of a strategy's parameters. Its tunable values follow.
HEADER = np.dtype(
    [
        ("settings", "i8", len(SETTINGS)),
        ("in_python", "u8"),  # the id of ``decide(state's address, seed) -> action``
        ("uses_chance", "i8"),
    ]
)
_header_at, _new_decision = record_viewer(HEADER), record_maker(DECISION)


def _attempt(function: Any, arguments: Any) -> Any:
    """An intrinsic's body: the function's result, or NONE if it raises.

    Numba's own `try` would swallow Ctrl-C.
    """
    function.compile(tuple(arguments))
    callee = function.overloads[tuple(arguments)]

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        context.add_linking_libs([callee.library])
        values = cgutils.unpack_tuple(builder, args[0])
        status, result = context.call_internal_no_propagate(
            builder, callee.fndesc, callee.signature, values
        )
        with cgutils.if_unlikely(builder, status.is_python_exc):
            context.call_conv.return_exc(builder)
        return builder.select(status.is_error, result.type(NONE), result)

    return types.int64(arguments), emit


@intrinsic
def _ask_python(_typing: Any, _function: Any, _state: Any, _seed: Any) -> Any:
    """Call the function with this `id`. What it raises is passed on."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        python = context.get_python_api(builder)
        action = cgutils.alloca_once_value(builder, args[1].type(NONE))
        gil = python.gil_ensure()
        numbers = [python.long_from_ulonglong(number) for number in args[1:]]
        result = python.call_function_objargs(builder.inttoptr(args[0], python.pyobj), numbers)
        with builder.if_then(cgutils.is_not_null(builder, result)):
            builder.store(python.long_as_longlong(result), action)
        for value in (*numbers, result):
            python.decref(value)
        python.gil_release(gil)
        with cgutils.if_unlikely(builder, cgutils.is_neg_int(builder, builder.load(action))):
            context.call_conv.return_exc(builder)
        return builder.load(action)

    return types.int64(types.uint64, types.int64, types.uint64), emit


@inline
def _decision_seed(state: State, header: Any) -> Any:
    return random_word(seat_of(state, state.current_player)) if header.uses_chance else uint64(0)


@kernel
def play_in_python(state: State, parameters: int) -> int:
    header = _header_at(parameters)
    return _ask_python(header.in_python, address_of(state), _decision_seed(state, header))


def make_policy(choose: Any, values: np.dtype) -> Any:
    """The policy that plays the compiled ``choose(view, rng, values) -> action``."""
    values_at, offset = record_viewer(values), HEADER.itemsize

    @intrinsic
    def attempt(_typing: Any, arguments: Any) -> Any:
        return _attempt(choose, arguments)

    def play_strategy(state: State, parameters: int) -> int:
        header, decision = _header_at(parameters), _new_decision()
        seed = decision.rng = _decision_seed(state, header)
        decision.state, decision.settings = address_of(state), parameters
        address = address_of(decision)
        arguments = view_at(address), rng_at(address), values_at(parameters + offset)
        action = attempt(arguments)
        if is_legal(state, action):
            return action
        return _ask_python(header.in_python, address_of(state), seed)

    return compiled(play_strategy, forceinline=False, no_cpython_wrapper=True)
