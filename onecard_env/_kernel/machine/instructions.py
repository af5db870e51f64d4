"""Operations for kernels that are written as LLVM code."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

WORD = ir.IntType(64)


class Call(NamedTuple):
    """The place in a kernel where an instruction is used."""

    context: Any
    builder: Any
    kinds: tuple[Any, ...]  # the Numba types of the arguments


def instruction(
    signature: Any, prefer_literal: bool = False
) -> Callable[[Callable[..., Any]], Any]:
    """Make an intrinsic of ``emit(call, *values)``, which emits the code and returns its result.

    `signature` is a Numba signature, or a function that gives one for the arguments' types.
    """

    def decorate(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, found: Any, values: Any) -> Any:
            result = emit(Call(context, builder, found.args), *values)
            return context.get_dummy_value() if result is None else result

        def define(_typing: Any, *kinds: Any) -> Any:
            return signature(*kinds) if callable(signature) else signature, generate

        vars(define)["__signature__"] = inspect.signature(emit)
        define.__name__ = emit.__name__
        define.__doc__ = emit.__doc__
        return intrinsic(prefer_literal=prefer_literal)(define)

    return decorate


def call_symbol(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Emit a call of one of LLVM's own functions, or of one that `add_symbol` has named."""
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)
