"""Pointers for kernels: bytes seen as named records, stack scratch space, calls by address."""

import functools
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .numba_internals import address_of_code

_WORD = ir.IntType(64)
_BYTES = ir.IntType(8).as_pointer()


def check_index(context: Any, builder: Any, index: Any, length: Any) -> None:
    """Emit the check that ``NUMBA_BOUNDSCHECK=1`` asks for, and nothing without it."""
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, index, length)


def record_viewer(dtype: np.dtype) -> Any:
    """A compiled ``view(address)`` that gives the memory there as a record of `dtype`."""
    record = numba.from_dtype(dtype)

    @intrinsic
    def view(_typing: Any, address: Any) -> Any:
        def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
            return builder.inttoptr(args[0], context.get_value_type(record))

        return record(types.int64), emit

    return view


def record_maker(dtype: np.dtype) -> Any:
    """A compiled ``new()`` that gives an unset record, alive until its caller returns."""
    record = numba.from_dtype(dtype)

    @intrinsic
    def new(_typing: Any) -> Any:
        def emit(context: Any, builder: Any, _signature: Any, _args: Any) -> Any:
            with builder.goto_entry_block():
                space = builder.alloca(ir.ArrayType(ir.IntType(8), dtype.itemsize))
                space.align = 64
            return builder.bitcast(space, context.get_value_type(record))

        return record(), emit

    return new


@intrinsic
def address_of(_typing: Any, record: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.ptrtoint(args[0], _WORD)

    return types.int64(record), emit


@intrinsic
def row_address(_typing: Any, array: Any, row: Any) -> Any:
    """Where ``array[row]`` begins."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        fields = context.make_array(array)(context, builder, args[0])
        check_index(context, builder, args[1], builder.extract_value(fields.shape, 0))
        offset = builder.mul(args[1], builder.extract_value(fields.strides, 0))
        return builder.add(builder.ptrtoint(fields.data, _WORD), offset)

    return types.int64(array, types.int64), emit


def element_pointer(builder: Any, record: Any, offset: Any) -> Any:
    """Emit the byte pointer `offset` bytes into a record."""
    return builder.gep(builder.bitcast(record, _BYTES), [offset])


@intrinsic
def copy_bytes(_typing: Any, target: Any, source: Any, count: Any) -> Any:
    """Copy `count` bytes from one record to another."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        to, start = (builder.bitcast(record, _BYTES) for record in args[:2])
        cgutils.raw_memcpy(builder, to, start, args[2], 1)
        return context.get_dummy_value()

    return types.void(target, source, types.int64), emit


@intrinsic
def clear(_typing: Any, value: Any) -> Any:
    """Zero a record, or an array field of one."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        start, size = args[0], value.size
        if isinstance(value, types.NestedArray):  # whose size is that of one item
            start = context.make_array(value)(context, builder, start).data
            size *= value.nitems
        cgutils.memset(builder, start, _WORD(size), 0)
        return context.get_dummy_value()

    return types.void(value), emit


def _emit_prefetch(builder: Any, address: Any) -> None:
    flag = ir.IntType(32)
    function_type = ir.FunctionType(ir.VoidType(), [_BYTES, *[flag] * 3])
    function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
    builder.call(function, [builder.inttoptr(address, _BYTES), flag(1), flag(3), flag(1)])


@intrinsic
def prefetch(_typing: Any, address: Any, count: Any) -> Any:
    """Ask for the cache lines of `count` bytes, to be used soon. Any address is safe."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        with cgutils.for_range_slice(builder, _WORD(0), args[1], _WORD(64)) as (offset, _):
            _emit_prefetch(builder, builder.add(args[0], offset))
        return context.get_dummy_value()

    return types.void(types.int64, types.int64), emit


@intrinsic
def keep_out_of_line(_typing: Any) -> Any:
    """Stop LLVM from copying the calling kernel into its callers, for kernels that seldom run."""

    def emit(context: Any, builder: Any, _signature: Any, _args: Any) -> Any:
        builder.function.attributes.add("noinline")
        return context.get_dummy_value()

    return types.void(), emit


def _call_by_address(*arguments: Any) -> Any:
    """The code for a call of the kernel at ``args[0]``, which passes on what that raises."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        convention, result_type = context.call_conv, signature.return_type
        function_type = convention.get_function_type(result_type, arguments)
        callee = builder.inttoptr(args[0], function_type.as_pointer())
        status, result = convention.call_function(builder, callee, result_type, arguments, args[1:])
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    return emit


@intrinsic
def call_policy(_typing: Any, function: Any, state: Any, parameters: Any) -> Any:
    """Call the compiled ``policy(state, parameters) -> action`` at the address `function`.

    Going by address lets a kernel play agents that it was not compiled with.
    """
    return types.int64(types.int64, state, types.int64), _call_by_address(state, types.int64)


@intrinsic
def call_encoder(_typing: Any, function: Any, state: Any, viewer: Any, legal: Any, out: Any) -> Any:
    """Call the encoder at the address `function`. Only the encoders in use are ever compiled."""
    arguments = (state, types.int64, types.int64, types.int64)
    return types.void(types.int64, *arguments), _call_by_address(*arguments)


_record_type = functools.cache(numba.from_dtype)  # which takes milliseconds for a large record


def _address_of_kernel(function: Any, result_type: Any, *arguments: Any) -> int:
    function.compile(arguments)
    compiled = function.overloads[arguments]
    if compiled.signature.return_type != result_type:
        raise TypeError(f"{function.__name__} must return {result_type}, not {compiled.signature}")
    return address_of_code(compiled)


def policy_address(policy: Any, state_dtype: np.dtype) -> int:
    """Compile `policy`, or load it from the cache, and return its address for `call_policy`."""
    return _address_of_kernel(policy, types.int64, _record_type(state_dtype), types.int64)


def encoder_address(encoder: Any, state_dtype: np.dtype) -> int:
    """The same for `call_encoder`."""
    state = _record_type(state_dtype)
    return _address_of_kernel(encoder, types.void, state, types.int64, types.int64, types.int64)
