"""Numba's code libraries, without work that our kernels do not need. It shortens compiling."""

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary

_ENVIRONMENT = "_ZN08NumbaEnv"  # how the symbol of a function's Python environment begins


class KernelLibrary(JITCodeLibrary):
    """Skips Numba's first round of optimisation, which serves only its reference counting."""

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class SubroutineLibrary(JITCodeLibrary):
    """For a function that only kernels call. It is kept as LLVM code, to be linked into them.

    Numba would optimise it and make machine code of it, and then do both again in each caller.
    """

    def _optimize_final_module(self) -> None:
        """The kernel that links it does this."""

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True
        whole = self._get_module_for_linking()
        # Numba sets these variables in the machine code, so they are all that it needs to hold.
        names = [each.name for each in whole.global_variables if each.name.startswith(_ENVIRONMENT)]
        text = str(self._codegen._create_empty_module(self.name))
        text += "".join(f'\n@"{name}" = common global ptr null' for name in names)
        self._final_module = binding.parse_assembly(text)
        super()._finalize_final_module()
