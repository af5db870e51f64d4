"""Which agents can play on a GPU, and asking those that are torch modules."""

from typing import Any

import torch

from .._gpu.games import observe
from .._kernel.machine import ptx
from .._players.blame import reason_for
from .._players.compiled import Parameters, bind
from .._players.player import Player
from .._players.torch_policy import TorchPolicy


def plays_in_kernel(player: Player) -> bool:
    """Whether its policy and parameters hold no address of the host."""
    if not player.is_compiled:
        return False
    policy, parameters = bind(player.agent, player.rules)
    return ptx.can_link(policy) and not isinstance(parameters, Parameters)


def require_gpu_opponent(player: Player) -> None:
    is_module = isinstance(player.agent, TorchPolicy) and player.interface.is_policy
    if not (is_module or plays_in_kernel(player)):
        raise ValueError(
            f"the opponent {player.name} cannot play on a GPU: choose a rule-based agent, "
            'a champion or a torch module, play its seats with opponents=None, or use device="cpu"'
        )


def ask_module(
    player: Player, rows: torch.Tensor, logs: torch.Tensor, indices: torch.Tensor
) -> torch.Tensor:
    """``[n]`` legal actions of a `TorchPolicy`, for the ``[n]`` games in which it is on turn."""
    encoder: Any = player.interface.encoder
    policy: TorchPolicy = player.agent
    parts = ["observation", "history"] if encoder.history else ["observation"]
    names = [*parts, "action_mask", *(["real_actions"] if encoder.canonical else [])]
    shown = observe(rows, logs, encoder, names, indices)
    device = next(policy.network.parameters(), rows).device
    seen = {name: shown[name].to(device) for name in parts}
    try:
        with player.spec.working():
            actions = policy.act_on_tensors(
                seen if encoder.history else seen["observation"], shown["action_mask"].to(device)
            )
    except Exception as error:  # whatever the module's own code raises
        raise player.error(reason_for(error)) from error
    actions = actions.to(rows.device)
    if encoder.canonical:
        return shown["real_actions"].gather(1, actions[:, None])[:, 0]
    return actions
