"""A user's trained network as an agent: what ``make_agent("torch:runs/mine")`` gives."""

import os
from typing import Any

from onecard_env._players.saved_files import split_network
from onecard_env._players.spec import AgentSpec
from onecard_env._support.extras import require_extra
from onecard_env._support.files import PathLike

require_extra("train", "torch")

from ._networks.factory import load_module  # noqa: E402
from ._networks.module_agents import ModuleAgent, agent_of  # noqa: E402
from .mlp import MLP  # noqa: E402

__all__ = ["SavedNetworkAgent"]


class SavedNetworkAgent(ModuleAgent):
    """The network in a run's folder or a snapshot. `network` is its torch module.

    Loading runs the code that was saved with the weights. To use other code, give the class as
    `network`, or write `path` as "runs/mine+mine.py:Net". `seed` drives the mixed play of "mmd".
    For a recurrent network, the result is of another class, which keeps a state for each seat.
    """

    def __new__(cls, path: PathLike, network: Any = None, seed: int | None = None) -> Any:
        if network is None:
            path, network = split_network(os.fspath(path))
        if network is not None:
            network = MLP if network == "mlp" else AgentSpec.parse(network).source
        return agent_of(*load_module(path, network), seed, kind=cls)

    def __init__(self, path: PathLike, network: Any = None, seed: int | None = None) -> None:
        """`__new__` has done all."""
