"""A run's state as one safetensors file, which holds numbers and nothing that can run."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch

from onecard_env._state.settings import TITLES

from .._network.tensor_file import TensorFormat

CHECKPOINTS = TensorFormat("checkpoint", version=2, checked_since=2, max_mib=256)
_ADAM_STATE = ("step", "exp_avg", "exp_avg_sq")
_GROWING = ("curve",)  # any number of rows
_NEVER_NEGATIVE = ("counts", "seconds", "curve", "step", "exp_avg_sq")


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


def load_checkpoint(path: Path, game: str, like: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The file's tensors, which must have exactly the names, types and shapes of those `like`."""
    stored_game, _, tensors = CHECKPOINTS.load(path)
    if stored_game != game:
        raise ValueError(f"{path} is not from a run of {TITLES[game]}")
    if odd := tensors.keys() ^ like.keys():
        raise ValueError(f"{path} does not fit the run's settings in tensor {min(odd)!r}")
    for name, tensor in tensors.items():
        model, first = like[name], int(name in _GROWING)
        if tensor.dtype != model.dtype or tensor.shape[first:] != model.shape[first:]:
            raise ValueError(f"{path}: {name} must be {model.dtype} of shape {model.shape}")
        is_negative = name.endswith(_NEVER_NEGATIVE) and (tensor < 0).any()
        if is_negative or not np.isfinite(tensor).all():
            raise ValueError(f"{path} is damaged: {name} has impossible values")
    return tensors
