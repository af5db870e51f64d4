"""Every private name of Numba that we use, each with its reason. Check them for a new version.

`numba.extending` and what its manual shows of `cgutils`, contexts and builders count as public.
"""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import codegen, compiler, compiler_machinery, ir, serialize, typed_passes
from numba.core.caching import NullCache  # the methods that a dispatcher calls on its cache
from numba.core.dispatcher import Dispatcher  # to tell a compiled function from other values
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.misc.appdirs import AppDirs

__all__ = ["Dispatcher", "NullCache"]

# Kernels never allocate, and counting references would cost time in each call.
NO_REFERENCE_COUNTS = {"_nrt": False}


def set_cache(dispatcher: Any, cache: NullCache) -> None:
    """Numba's own cache goes stale when a callee in another file changes."""
    dispatcher._cache = cache


def user_cache_folder() -> str:
    """Where Numba itself caches when a package is read-only."""
    return str(AppDirs(appname="numba", appauthor=False).user_cache_dir)


def host_codegen() -> Any:
    """What compiles for this processor. It names the processor for the cache's keys."""
    return cpu_target.target_context.codegen()


def dump_code(compiled: Any) -> bytes:
    """A compiled function as a pickle, as Numba's own cache stores it."""
    return bytes(serialize.dumps(compiled._reduce()))


def rebuild_code(dispatcher: Any, context: Any, unpickled: Any) -> Any:
    """The way back. Only code that counts references needs the slow imports of `refresh`."""
    if dispatcher.targetoptions.get("_nrt", True):
        context.refresh()
    rtsys.initialize(context)
    return compiler.CompileResult._rebuild(context, *unpickled)


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class _UnsignedIndices(compiler_machinery.FunctionPass):
    """Numba tests each signed index for counting from the end, which costs 5% of a game."""

    _name = "onecard_unsigned_indices"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for node, signature in list(state.calltypes.items()):
            is_access = isinstance(node, ir.SetItem) or getattr(node, "op", None) == "getitem"
            if is_access and isinstance(signature.args[0], types.Array):
                array, index, *value = state.calltypes.pop(node).args
                state.calltypes[node] = signature.replace(args=(array, _unsigned(index), *value))
        return True


def _unsigned(index: Any) -> Any:
    if isinstance(index, types.BaseTuple):
        return types.BaseTuple.from_types([_unsigned(part) for part in index])
    return types.uintp if isinstance(index, types.Integer) else index


class _LinkOnlyLibrary(codegen.JITCodeLibrary):
    """For a function that only kernels call. Each of them links in its LLVM code, so machine code
    for it, and for all that it calls, would be made at every level of calls and never run.
    """

    def _finalize_final_module(self) -> None:
        self._finalized = True  # or else asking for the LLVM code would start this again
        self._get_module_for_linking()  # keeps a copy
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"
        super()._finalize_final_module()


def compiler_class(symbol_number: Callable[[tuple[Any, ...]], int], is_kernel: bool) -> type:
    """Numba's compiler, with our number for the argument types in each symbol.

    Numba's own numbers start again in each process, and its names leave out the shapes of array
    fields. Two cached functions with one name and different code could stand in for each other.
    """

    class Compiler(compiler.CompilerBase):
        def define_pipelines(self) -> list[Any]:
            self.state.func_id.unique_id = symbol_number(tuple(self.state.args))
            if self.state.flags.no_cpython_wrapper:
                name = self.state.func_id.func_qualname
                self.state.library = _LinkOnlyLibrary(self.state.targetctx.codegen(), name)
                self.state.library.enable_object_caching()
            passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
            if is_kernel:
                passes.add_pass_after(_UnsignedIndices, typed_passes.NopythonTypeInference)
                passes.finalize()
            return [passes]

    return Compiler


def ignore_constants(dispatcher: Any) -> None:
    """Numba would compile a function once more for each constant that it is called with."""

    def template(arguments: Any, keywords: Any) -> Any:
        plain = tuple(map(types.unliteral, arguments))
        return Dispatcher.get_call_template(dispatcher, plain, keywords)

    dispatcher.get_call_template = template


def address_of_code(compiled: Any) -> int:
    """Numba's public addresses are those of C wrappers, which swallow exceptions."""
    return int(compiled.library.get_pointer_to_function(symbol_of(compiled)))


def symbol_of(compiled: Any) -> str:
    """The function's name in its LLVM code."""
    return str(compiled.fndesc.llvm_func_name)


def llvm_code_of(compiled: Any) -> str:
    """A function with all that it calls. Unlike `inspect_llvm`, this works for cached code too."""
    return str(compiled.library._get_module_for_linking())


def intrinsic_source(intrinsic: Any) -> list[Any] | None:
    """What defines an ``@intrinsic``, for the cache's key. None for any other value."""
    return [intrinsic._defn, intrinsic._prefer_literal] if hasattr(intrinsic, "_defn") else None
