"""Pickles that carry the user's own code, for a process that cannot import it."""

import io
import sys
import threading
from collections.abc import Sequence
from typing import Any

import cloudpickle

from . import files

NOT_USERS = {*sys.stdlib_module_names, "onecard_env", "onecard_agents"}
_PICKLING = threading.Lock()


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


def pickled_by_value(thing: Any, modules: Sequence[Any], pickler: Any = None) -> bytes:
    """The thing, with the code that it uses from these modules and those below them."""
    with _PICKLING:
        registered = cloudpickle.list_registry_pickle_by_value()
        added = {each for each in modules if each.__name__ not in registered}
        try:
            for module in added:
                cloudpickle.register_pickle_by_value(module)
            (pickler or cloudpickle.Pickler)(stream := io.BytesIO()).dump(thing)
            return stream.getvalue()
        finally:
            for module in added:
                cloudpickle.unregister_pickle_by_value(module)
