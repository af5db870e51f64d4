"""A user's trained network as an agent: what ``make_agent("torch:runs/mine")`` gives."""

import os
from typing import Any

from onecard_env._support.extras import require_extra
from onecard_env._support.files import PathLike

require_extra("train", "torch")

from ._networks.users_module import load_module  # noqa: E402
from ._networks.users_network import ModuleAgent  # noqa: E402

__all__ = ["SavedNetworkAgent"]


class SavedNetworkAgent(ModuleAgent):
    """The network in a run's folder or a snapshot. `network` is its torch module.

    Loading runs the code that was saved with the weights. To use other code, give the class as
    `network`, or write `path` as "runs/mine+mine.py:Net". `seed` drives the mixed play of "mmd".
    """

    def __init__(self, path: PathLike, network: Any = None, seed: int | None = None) -> None:
        if network is None and not os.path.exists(path) and "+" in os.fspath(path):
            path, _, network = os.fspath(path).rpartition("+")
        super().__init__(*load_module(path, network), seed)
