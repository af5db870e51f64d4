"""A module's weights and its optimiser's state, as arrays by name."""

from collections.abc import Mapping

import numpy as np
import torch

_ADAM_STATE = ("step", "exp_avg", "exp_avg_sq")


def _named_weights(module: torch.nn.Module) -> list[tuple[str, torch.Tensor]]:
    return [(name.lstrip("_"), weights) for name, weights in module.named_parameters()]


def weights_and_moments(
    module: torch.nn.Module, optimiser: torch.optim.Optimizer
) -> dict[str, np.ndarray]:
    """Copies of the module's weights and of Adam's state for them."""
    tensors = {}
    for name, weights in _named_weights(module):
        tensors[name] = weights.detach().cpu().numpy()
        moments = optimiser.state.get(weights)
        for key in _ADAM_STATE:
            blank = np.zeros(() if key == "step" else weights.shape, np.float32)
            tensors[f"adam.{name}.{key}"] = moments[key].cpu().numpy() if moments else blank
    return {name: tensor.copy() for name, tensor in tensors.items()}


def restore_weights(
    module: torch.nn.Module, optimiser: torch.optim.Optimizer, tensors: Mapping[str, np.ndarray]
) -> None:
    """Undo `weights_and_moments`. The optimiser must list the weights in the module's order."""
    adam = optimiser.state_dict()
    for index, (name, weights) in enumerate(_named_weights(module)):
        weights.data.copy_(torch.tensor(tensors[name]))
        adam["state"][index] = {
            key: torch.tensor(tensors[f"adam.{name}.{key}"]) for key in _ADAM_STATE
        }
    optimiser.load_state_dict(adam)
