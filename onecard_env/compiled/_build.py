"""Compiling a strategy, with a short message if that fails."""

import warnings
from pathlib import Path
from typing import Any

from numba.core.errors import NumbaWarning

from .._kernel.machine.fingerprint import NoFingerprint, fingerprint
from .._kernel.machine.memory import policy_address
from .._kernel.rules.state import STATE
from .._state.errors import AgentError
from . import _sources as sources
from ._kernels.policy import make_policy, play_in_python
from ._kernels.runtime import as_action, listed
from ._program import Program, explain, helper
from ._signature import Signature
from ._syntax import Unsupported

_policies: dict[Any, Any] = {}  # by fingerprint; they stay for good, as batches hold addresses


class Build:
    """A strategy's policy, with its helpers and constants as they are now."""

    def __init__(self, signature: Signature, compiled: bool) -> None:
        self._program = program = Program()
        self.is_compiled = compiled
        try:
            if compiled:
                self.address = self._compile(signature)
        except Unsupported as error:
            if not program.lacks_source:
                raise AgentError(_message(signature, error)) from None
            self.is_compiled = False
            warnings.warn(
                f"the strategy {signature.name} runs in Python, which is slow: compiling it needs "
                f"its source, so put it in a file or a notebook ({error})",
                RuntimeWarning,
                stacklevel=1,
            )
        if not self.is_compiled:
            self.address = policy_address(play_in_python, STATE)
        self.texts = sorted(program.texts)

    def is_current(self) -> bool:
        return self._program.is_current()

    def _compile(self, signature: Signature) -> int:
        policy = make_policy(self._chooser(signature), signature.dtype())
        try:
            key: Any = fingerprint(policy)
        except NoFingerprint:
            key = policy
        try:
            with warnings.catch_warnings(action="ignore", category=NumbaWarning):
                address = policy_address(_policies.get(key, policy), STATE)
        except Exception as error:
            raise explain(error, self._program.files) from error
        _policies.setdefault(key, policy)
        return address

    def _chooser(self, signature: Signature) -> Any:
        """``choose(view, rng, values)``, which calls the function with all its arguments."""
        function = self._program.admit(signature.function)
        namespace = {"function": function, "as_action": as_action, "listed": listed}
        numbers, arguments = list(signature.numbers()), ["view"]
        for name in signature.names:
            value = signature.values.get(name)
            if name in numbers:  # sequences are copied, so that no move can change the next
                field = f"values.value{numbers.index(name)}"
                copy = "listed({})" if isinstance(value, list | tuple) else "{}[:].copy()"
                arguments.append(copy.format(field) if signature.numbers()[name].ndim else field)
            elif name == "rng":
                arguments.append("rng")
            else:
                namespace[f"fixed_{name}"] = self._program.admit(value)
                arguments.append(f"fixed_{name}")
        call = f"as_action(function({', '.join(arguments)}))"
        exec(f"def choose(view, rng, values): return {call}", namespace)
        return helper(namespace["choose"])


def _message(signature: Signature, error: Unsupported) -> str:
    code = signature.function.__code__
    filename, line = error.place or (code.co_filename, code.co_firstlineno)
    place = f"{Path(filename).name}, line {line}: {sources.line_of(filename, line)[:100]}"
    return f"cannot compile the strategy {signature.name}: {error} ({place})"
