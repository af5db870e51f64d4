"""What a run needs of the networks that it trains."""

from typing import Any

import torch
from torch import nn

from onecard_env._support.files import PathLike

from ..._network.tensor_file import Tensors


class ActorCritic(nn.Module):
    """A policy and its critic. `live` is an agent that plays the weights of the last `refresh`."""

    live: Any
    is_recurrent = False

    def refresh(self) -> None:
        """Bring `live` up to date."""

    def snapshot(self) -> Tensors:
        """A copy of the weights that an agent needs."""
        raise NotImplementedError

    def agent_from(self, snapshot: Tensors) -> Any:
        raise NotImplementedError

    def snapshot_in(self, agent: Any) -> Tensors | None:
        """Undo `agent_from`, if the agent is of that kind."""
        raise NotImplementedError

    def save_agent(self, path: PathLike) -> None:
        raise NotImplementedError

    def load_agent(self, source: PathLike) -> None:
        raise NotImplementedError

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device
