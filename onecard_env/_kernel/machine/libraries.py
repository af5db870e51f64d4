"""Numba's code libraries, without work that our kernels do not need. It shortens compiling."""

from typing import Any

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary

_ENVIRONMENT = "_ZN08NumbaEnv"  # how the symbol of a function's Python environment begins


class KernelLibrary(JITCodeLibrary):
    """Optimises once. Numba's two earlier rounds serve only its reference counting."""

    def _optimize_functions(self, module: binding.ModuleRef) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class SubroutineLibrary(JITCodeLibrary):
    """For a function that only kernels call. It is kept as LLVM code, to be linked into them.

    Numba would link its callees into it, optimise it and make machine code of it, and then do all
    that again in each caller.
    """

    def __init__(self, codegen: Any, name: str) -> None:
        super().__init__(codegen, name)
        # The bitcode of this function and of all below it: ours by symbol, and then Numba's own.
        self.parts: tuple[dict[str, bytes], set[bytes]] = {}, set()

    @classmethod
    def restored(cls, codegen: Any, name: str, parts: Any) -> "SubroutineLibrary":
        library = cls(codegen, name)
        library.parts, library._finalized = parts, True
        return library

    def add_ir_module(self, module: Any) -> None:
        """Keep the code. The machine code holds only the variable that Numba sets in it."""
        symbol = next(name for name in module.globals if name.startswith(_ENVIRONMENT))
        code = binding.parse_assembly(str(module))
        code.data_layout = self._codegen._data_layout
        self.parts[0][symbol] = code.as_bitcode()
        self._dynamic_globals += [name for name in module.globals if "dynamic.globals" in name]
        self._final_module.link_in(binding.parse_assembly(f'@"{symbol}" = common global ptr null'))

    def finalize(self) -> None:
        ours, numbas = self.parts
        for library in set(self._linking_libraries):
            self._reload_init.update(library._reload_init)
            self._dynamic_globals += library._dynamic_globals
            if isinstance(library, SubroutineLibrary):
                ours |= library.parts[0]
                numbas |= library.parts[1]
            else:
                numbas.add(library._get_module_for_linking().as_bitcode())
        self._finalize_final_module()

    def serialize_using_object_code(self) -> Any:
        return self.name, "object", (self._get_compiled_object(), self._final_module.as_bitcode())

    def _get_module_for_linking(self) -> binding.ModuleRef:
        self._ensure_finalized()
        if self._shared_module is None:  # type: ignore[has-type]
            ours, numbas = self.parts
            whole, *others = map(
                binding.parse_bitcode, [*map(ours.get, sorted(ours)), *sorted(numbas)]
            )
            for module in others:
                whole.link_in(module)
            for function in whole.functions:
                if function.linkage == binding.Linkage.external and not function.is_declaration:
                    function.linkage = "linkonce_odr"
            self._shared_module = whole
        return self._shared_module
