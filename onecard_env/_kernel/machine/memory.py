"""Pointers for kernels: bytes seen as named records, stack scratch space, calls by address."""

import functools
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba import int64, types, void
from numba.core import cgutils

from .instructions import WORD, Call, call_symbol, instruction
from .numba_internals import address_of_code, symbol_of

_BYTES = ir.IntType(8).as_pointer()


def check_index(context: Any, builder: Any, index: Any, length: Any) -> None:
    """Emit the check that ``NUMBA_BOUNDSCHECK=1`` asks for, and nothing without it."""
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, index, length)


def record_viewer(dtype: np.dtype) -> Any:
    """A compiled ``view(address)`` that gives the memory there as a record of `dtype`."""
    record = numba.from_dtype(dtype)

    @instruction(record(int64))
    def view(call: Call, address: Any) -> Any:
        return call.builder.inttoptr(address, call.context.get_value_type(record))

    return view


def array_viewer(dtype: Any, dimensions: int) -> Any:
    """A compiled ``view(address, shape)`` that gives the aligned memory there as an array."""
    array_type = types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, "C")
    item_bytes = np.dtype(dtype).itemsize

    @instruction(array_type(int64, types.UniTuple(int64, dimensions)))
    def view(call: Call, address: Any, shape: Any) -> Any:
        context, builder, _ = call
        sizes = cgutils.unpack_tuple(builder, shape)
        strides = [WORD(item_bytes)]
        for size in reversed(sizes[1:]):
            strides.insert(0, builder.mul(strides[0], size))
        array = context.make_array(array_type)(context, builder)
        data = builder.inttoptr(address, array.data.type)
        context.populate_array(
            array, data=data, shape=sizes, strides=strides, itemsize=WORD(item_bytes), meminfo=None
        )
        return array._getvalue()

    return view


def _stack_space(call: Call, record: Any) -> Any:
    with call.builder.goto_entry_block():
        space = call.builder.alloca(ir.ArrayType(ir.IntType(8), record.size))
        space.align = 64
    return call.builder.bitcast(space, call.context.get_value_type(record))


def record_maker(dtype: np.dtype) -> Any:
    """A compiled ``new()`` that gives an unset record, alive until its caller returns."""
    record = numba.from_dtype(dtype)

    @instruction(record())
    def new(call: Call) -> Any:
        return _stack_space(call, record)

    return new


@instruction(lambda record: record(record))
def stack_copy(call: Call, record: Any) -> Any:
    """A copy of a record, alive until the caller returns."""
    copy = _stack_space(call, call.kinds[0])
    to, start = (call.builder.bitcast(each, _BYTES) for each in (copy, record))
    cgutils.raw_memcpy(call.builder, to, start, WORD(call.kinds[0].size), 1)
    return copy


@instruction(lambda record: int64(record))
def address_of(call: Call, record: Any) -> Any:
    return call.builder.ptrtoint(record, WORD)


@instruction(lambda array, row: int64(array, int64))
def row_address(call: Call, array: Any, row: Any) -> Any:
    """Where ``array[row]`` begins."""
    context, builder, kinds = call
    fields = context.make_array(kinds[0])(context, builder, array)
    check_index(context, builder, row, builder.extract_value(fields.shape, 0))
    offset = builder.mul(row, builder.extract_value(fields.strides, 0))
    return builder.add(builder.ptrtoint(fields.data, WORD), offset)


def element_pointer(builder: Any, record: Any, offset: Any) -> Any:
    """Emit the byte pointer `offset` bytes into a record."""
    return builder.gep(builder.bitcast(record, _BYTES), [offset])


@instruction(lambda target, source, count: void(target, source, int64))
def copy_bytes(call: Call, target: Any, source: Any, count: Any) -> None:
    """Copy `count` bytes from one record to another."""
    to, start = (call.builder.bitcast(record, _BYTES) for record in (target, source))
    cgutils.raw_memcpy(call.builder, to, start, count, 1)


@instruction(lambda value: void(value))
def clear(call: Call, value: Any) -> None:
    """Zero a record, or an array field of one."""
    context, builder, (kind,) = call
    start = value
    size = kind.size
    if isinstance(kind, types.NestedArray):  # whose size is that of one item
        start = context.make_array(kind)(context, builder, value).data
        size *= kind.nitems
    cgutils.memset(builder, start, WORD(size), 0)


@instruction(void(int64, int64))
def prefetch(call: Call, address: Any, count: Any) -> None:
    """Ask for the cache lines of `count` bytes, to be used soon. Any address is safe."""
    builder = call.builder
    flag = ir.IntType(32)
    with cgutils.for_range_slice(builder, WORD(0), count, WORD(64)) as (offset, _):
        line = builder.inttoptr(builder.add(address, offset), _BYTES)
        call_symbol(builder, "llvm.prefetch.p0", ir.VoidType(), line, flag(1), flag(3), flag(1))


@instruction(void())
def keep_out_of_line(call: Call) -> None:
    """Stop LLVM from copying the calling kernel into its callers, for kernels that seldom run."""
    call.builder.function.attributes.add("noinline")


def _call_by_address(call: Call, result_type: Any, address: Any, *values: Any) -> Any:
    """Emit a call of the kernel at `address`, which passes on what that raises."""
    convention = call.context.call_conv
    builder = call.builder
    kinds = call.kinds[1:]
    function_type = convention.get_function_type(result_type, kinds)
    callee = builder.inttoptr(address, function_type.as_pointer())
    status, result = convention.call_function(builder, callee, result_type, kinds, values)
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return result


@instruction(lambda function, state, parameters: int64(int64, state, int64))
def call_policy(call: Call, function: Any, state: Any, parameters: Any) -> Any:
    """Call the compiled ``policy(state, parameters) -> action`` at the address `function`.

    Going by address lets a kernel play agents that it was not compiled with.
    """
    return _call_by_address(call, int64, function, state, parameters)


@instruction(lambda function, state, *numbers: void(int64, state, int64, int64, int64))
def call_encoder(call: Call, function: Any, state: Any, viewer: Any, legal: Any, out: Any) -> None:
    """Call the encoder at the address `function`. Only the encoders in use are ever compiled."""
    _call_by_address(call, void, function, state, viewer, legal, out)


_record_type = functools.cache(numba.from_dtype)  # which takes milliseconds for a large record


class Compiled(NamedTuple):
    """A kernel, and what Numba made of it for one list of types."""

    function: Any
    result: Any

    @property
    def symbol(self) -> str:
        return symbol_of(self.result)

    @property
    def arity(self) -> int:
        return len(self.result.signature.args)


_kernels_by_address: dict[int, Compiled] = {}


def compiled_for(function: Any, *arguments: Any) -> Compiled:
    function.compile(arguments)
    return Compiled(function, function.overloads[arguments])


def kernel_at(address: int) -> Compiled:
    """The way back from an address that this module gave. Any other raises a KeyError."""
    return _kernels_by_address[address]


def _address_of_kernel(function: Any, result_type: Any, *arguments: Any) -> int:
    if function.targetoptions.get("no_cpython_wrapper"):
        raise TypeError(f"{function.__name__} has no address: make it a @kernel")
    compiled = compiled_for(function, *arguments)
    signature = compiled.result.signature
    if signature.return_type != result_type:
        raise TypeError(f"{function.__name__} must return {result_type}, not {signature}")
    address = address_of_code(compiled.result)
    _kernels_by_address[address] = compiled
    return address


def policy_address(policy: Any, state_dtype: np.dtype) -> int:
    """Compile `policy`, or load it from the cache, and return its address for `call_policy`."""
    return _address_of_kernel(policy, int64, _record_type(state_dtype), int64)


def encoder_address(encoder: Any, state_dtype: np.dtype) -> int:
    """The same for `call_encoder`."""
    return _address_of_kernel(encoder, void, _record_type(state_dtype), int64, int64, int64)


def operation_address(operation: Any, dtype: np.dtype) -> int:
    """The same for a kernel that a `@strategy` calls: a record and three numbers give a number."""
    return _address_of_kernel(operation, int64, _record_type(dtype), int64, int64, int64)
