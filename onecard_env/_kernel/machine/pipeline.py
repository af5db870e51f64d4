"""Numba's compiler, without the passes that our kernels do not need. It shortens the first use."""

import gc
import secrets
from typing import Any

from numba.core import ir, typed_passes, types, untyped_passes
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import PassManager, register_pass
from numba.core.types.containers import BaseTuple

from .fingerprint import NoFingerprint, fingerprint, text_of
from .libraries import KernelLibrary, SubroutineLibrary


class NamingPipeline(Compiler):
    """Names the machine code's symbols by the function's fingerprint and its arguments' types.

    Numba's names use counters that start again in each process, and leave out the shapes of array
    fields. Two functions with one name and different code could then stand in for each other.
    """

    def __init__(self, dispatcher: Any, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._dispatcher = dispatcher

    def _compile_bytecode(self) -> Any:
        try:
            mark = fingerprint((fingerprint(self._dispatcher), text_of(tuple(self.state.args))))
        except NoFingerprint:
            mark = secrets.token_bytes(8)
        self.state.func_id.unique_id = int.from_bytes(mark[:8])
        was_collecting = gc.isenabled()
        gc.disable()  # searching the compiler's many objects would take a tenth of the time
        try:
            return super()._compile_bytecode()
        finally:
            if was_collecting:
                gc.enable()


class _RememberingTypes:
    """Numba's typing context, which here looks only once for the signature of each call."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        key = function, tuple(arguments), tuple(dict(keywords).items())
        if _SIGNATURES.get(key) is None:
            _SIGNATURES[key] = self._context.resolve_function_type(function, arguments, keywords)
        return _SIGNATURES[key]


_SIGNATURES: dict[Any, Any] = {}


@register_pass(mutates_CFG=True, analysis_only=False)
class _TypeInference(typed_passes.NopythonTypeInference):
    _name = "onecard_type_inference"

    def run_pass(self, state: Any) -> Any:
        context, state.typingctx = state.typingctx, _RememberingTypes(state.typingctx)
        try:
            super().run_pass(state)
        finally:
            state.typingctx = context
        _make_indices_unsigned(state.calltypes)
        return True


def _make_indices_unsigned(signatures: Any) -> None:
    """Numba then leaves out its test for a negative index, which took a tenth of a move's time."""
    for node, signature in list(signatures.items()):
        is_access = isinstance(node, ir.SetItem) or getattr(node, "op", None) == "getitem"
        if is_access and isinstance(signature.args[0], types.Array):
            array, index, *value = signature.args
            del signatures[node]
            signatures[node] = signature.replace(args=(array, _unsigned(index), *value))


def _unsigned(index: Any) -> Any:
    if isinstance(index, BaseTuple):
        return BaseTuple.from_types([_unsigned(part) for part in index])
    return types.uintp if isinstance(index, types.Integer) else index


class _Passes(PassManager):
    def _runPass(self, _index: int, compiler_pass: Any, state: Any) -> None:
        """Without the events and timers, which print every argument's type."""
        compiler_pass.analysis = self._analysis
        compiler_pass.run_pass(state)


class KernelPipeline(NamingPipeline):
    """For code with no reference counting, inner function, comprehension or array expression.

    An index that is not a constant must not be negative.
    """

    def __init__(self, dispatcher: Any, *arguments: Any) -> None:
        super().__init__(dispatcher, *arguments)
        library = SubroutineLibrary if self.state.flags.no_cpython_wrapper else KernelLibrary
        self.state.library = library(self.state.targetctx.codegen(), dispatcher.__qualname__)
        self.state.library.enable_object_caching()

    def define_pipelines(self) -> list[PassManager]:
        passes = _Passes("nopython")
        for each in (
            untyped_passes.TranslateByteCode,
            untyped_passes.FixupArgs,
            untyped_passes.IRProcessing,
            untyped_passes.DeadBranchPrune,
            untyped_passes.GenericRewrites,
            untyped_passes.RewriteDynamicRaises,
            untyped_passes.ReconstructSSA,
            _TypeInference,
            typed_passes.PreLowerStripPhis,
            typed_passes.AnnotateTypes,
            typed_passes.NativeLowering,
            typed_passes.NoPythonBackend,
        ):
            passes.add_pass(each)
        passes.finalize()
        return [passes]
