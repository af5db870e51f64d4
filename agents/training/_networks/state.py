"""A module's weights and its optimiser's state, as arrays by name."""

from collections.abc import Mapping

import numpy as np
import torch


def _array(tensor: torch.Tensor) -> np.ndarray:
    plain = tensor.float() if tensor.dtype == torch.bfloat16 else tensor  # which NumPy lacks
    return plain.detach().cpu().numpy().copy()


def arrays_of(module: torch.nn.Module) -> dict[str, np.ndarray]:
    """A copy of its ``state_dict``."""
    return {name: _array(tensor) for name, tensor in module.state_dict().items()}


def weights_and_moments(
    module: torch.nn.Module, optimiser: torch.optim.Optimizer
) -> dict[str, np.ndarray]:
    """Copies of the module's weights and of the optimiser's state for them."""
    tensors = arrays_of(module)
    for name, weights in module.named_parameters():
        if not weights.isfinite().all():
            raise ValueError("training diverged; try a lower --learning-rate")
        for key, tensor in _state_of(optimiser, weights).items():
            tensors[f"adam.{name}.{key}"] = _array(tensor)
    return tensors


def _state_of(optimiser: torch.optim.Optimizer, weights: torch.Tensor) -> dict[str, torch.Tensor]:
    """Torch's Adam has no state before its first step."""
    blank = torch.zeros_like(weights)
    state = optimiser.state.get(weights)
    return state or {"step": torch.zeros(()), "exp_avg": blank, "exp_avg_sq": blank}


def restore_weights(
    module: torch.nn.Module, optimiser: torch.optim.Optimizer, tensors: Mapping[str, np.ndarray]
) -> None:
    """Undo `weights_and_moments`. The optimiser must list the weights in the module's order."""
    module.load_state_dict({name: torch.tensor(tensors[name]) for name in module.state_dict()})
    adam = optimiser.state_dict()
    for index, (name, weights) in enumerate(module.named_parameters()):
        adam["state"][index] = {
            key: torch.tensor(tensors[f"adam.{name}.{key}"])
            for key in _state_of(optimiser, weights)
        }
    optimiser.load_state_dict(adam)
