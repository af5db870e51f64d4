"""Pickles that carry the user's own code, for a process that cannot import it."""

import io
import pickle
import sys
import threading
from collections.abc import Sequence
from typing import Any

import cloudpickle

from . import files

NOT_USERS = {*sys.stdlib_module_names, "onecard_env", "onecard_agents"}
_PICKLING = threading.Lock()
# A stored class may use our public names, and a pickle has the modules that defined them then.
_MOVED = {
    "onecard_env._play.agent_making": "onecard_env.agent",
    "onecard_env._play.pool": "onecard_env.agent",
    "onecard_env._play.agent_folders": files.__name__,
}


def users_modules() -> list[Any]:
    """The imported modules that are neither Python's, nor ours, nor installed."""
    return [files] + [
        module
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] not in NOT_USERS
        and (spec := getattr(module, "__spec__", None))
        and spec.has_location
        and module.__name__ == name
        and not files.is_installed(spec.origin)
    ]


def pickled_by_value(thing: Any, modules: Sequence[Any]) -> bytes:
    """The thing, with the code that it uses from these modules and those below them."""
    with _PICKLING:
        registered = cloudpickle.list_registry_pickle_by_value()
        added = {each for each in modules if each.__name__ not in registered}
        try:
            for module in added:
                cloudpickle.register_pickle_by_value(module)
            return bytes(cloudpickle.dumps(thing))
        finally:
            for module in added:
                cloudpickle.unregister_pickle_by_value(module)


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        for old, new in _MOVED.items():
            if f"{module}.".startswith(f"{old}."):
                module = new + module.removeprefix(old)
        return super().find_class(module, name)


def unpickled(stored: bytes) -> Any:
    """What this or an earlier release pickled. This runs the code in it."""
    return _Unpickler(io.BytesIO(stored)).load()
