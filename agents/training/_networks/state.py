"""A module's weights and its optimiser's state, as arrays by name."""

from collections.abc import Mapping

import numpy as np
import torch

_ADAM_STATE = ("step", "exp_avg", "exp_avg_sq")


def _array(tensor: torch.Tensor) -> np.ndarray:
    plain = tensor.float() if tensor.dtype == torch.bfloat16 else tensor  # which NumPy lacks
    return plain.detach().cpu().numpy().copy()


def arrays_of(module: torch.nn.Module) -> dict[str, np.ndarray]:
    """A copy of its ``state_dict``."""
    return {name: _array(tensor) for name, tensor in module.state_dict().items()}


def weights_and_moments(
    module: torch.nn.Module, optimiser: torch.optim.Optimizer
) -> dict[str, np.ndarray]:
    """Copies of the module's weights and of Adam's state for them."""
    tensors = arrays_of(module)
    for name, weights in module.named_parameters():
        if not weights.isfinite().all():
            raise ValueError("training diverged; try a lower --learning-rate")
        moments = optimiser.state.get(weights)
        for key in _ADAM_STATE:
            blank = torch.zeros(()) if key == "step" else torch.zeros_like(weights)
            tensors[f"adam.{name}.{key}"] = _array(moments[key] if moments else blank)
    return tensors


def restore_weights(
    module: torch.nn.Module, optimiser: torch.optim.Optimizer, tensors: Mapping[str, np.ndarray]
) -> None:
    """Undo `weights_and_moments`. The optimiser must list the weights in the module's order."""
    module.load_state_dict({name: torch.tensor(tensors[name]) for name in module.state_dict()})
    adam = optimiser.state_dict()
    for index, (name, _) in enumerate(module.named_parameters()):
        adam["state"][index] = {
            key: torch.tensor(tensors[f"adam.{name}.{key}"]) for key in _ADAM_STATE
        }
    optimiser.load_state_dict(adam)
