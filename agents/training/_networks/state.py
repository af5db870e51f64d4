"""A module's weights and its optimisers' state, as arrays by name."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from ..._network.tensor_file import Tensors

OPTIMISER = "adam."  # begins the names of an optimiser's state, whichever optimiser it is
NUMBER = "#"  # ends the name of what is a plain number there


def plain_name(name: str) -> str:
    """Without the prefix that ``torch.compile`` gives to the names inside a module."""
    return name.replace("_orig_mod.", "")


def _array(name: str, tensor: Any) -> np.ndarray:
    if not isinstance(tensor, torch.Tensor) or tensor.is_sparse:
        advice = "; let get_extra_state give one" if name.endswith("_extra_state") else ""
        raise ValueError(f"{name} cannot be saved, since it is no dense tensor{advice}")
    if nn.parameter.is_lazy(tensor):
        raise ValueError(f"{name} is of a lazy layer that is never called; remove that layer")
    plain = tensor.float() if tensor.dtype == torch.bfloat16 else tensor  # which NumPy lacks
    return plain.detach().cpu().numpy().copy()


def arrays_of(module: nn.Module) -> Tensors:
    """A copy of its ``state_dict``."""
    return {plain_name(name): _array(name, each) for name, each in module.state_dict().items()}


def load_arrays(module: nn.Module, arrays: Mapping[str, np.ndarray]) -> None:
    """Undo `arrays_of`. Raises torch's `RuntimeError` if they do not fit."""
    own = {plain_name(name): name for name in module.state_dict()}
    given = {plain_name(name): torch.tensor(array) for name, array in arrays.items()}
    module.load_state_dict({own.get(name, name): tensor for name, tensor in given.items()})


def under(prefix: str, tensors: Mapping[str, np.ndarray]) -> Tensors:
    """Those whose names begin so, without the prefix."""
    return {name.removeprefix(prefix): tensors[name] for name in tensors if name.startswith(prefix)}


def prefixed(prefix: str, tensors: Mapping[str, np.ndarray]) -> Tensors:
    return {prefix + name: array for name, array in tensors.items()}


def optimiser_state(module: nn.Module, optimisers: Sequence[torch.optim.Optimizer]) -> Tensors:
    """A copy of what they keep for the module's weights, and of the counters in their groups."""
    tensors = {}
    for optimiser in optimisers:
        for prefix, weights in _weights_of(module, optimiser):
            for key, value in optimiser.state.get(weights, {}).items():
                if isinstance(value, int | float):
                    tensors[prefix + key + NUMBER] = np.array(value)
                elif value is not None:
                    tensors[prefix + key] = _array(f"the optimiser's {key}", value)
    for prefix, group in _groups_of(optimisers):
        numbers = {key: value for key, value in group.items() if type(value) in (int, float)}
        numbers.pop("lr", None)  # the schedule sets it
        tensors |= {prefix + key + NUMBER: np.array(value) for key, value in numbers.items()}
    return tensors


def restore_optimisers(
    module: nn.Module,
    optimisers: Sequence[torch.optim.Optimizer],
    tensors: Mapping[str, np.ndarray],
) -> None:
    """Undo `optimiser_state`."""
    for optimiser in optimisers:
        state = optimiser.state_dict()
        for index, (prefix, _) in enumerate(_weights_of(module, optimiser)):
            if values := _values(under(prefix, tensors)):
                state["state"][index] = values
        optimiser.load_state_dict(state)
    for prefix, group in _groups_of(optimisers):
        group.update(_values(under(prefix, tensors)))


def _values(arrays: Tensors) -> dict[str, Any]:
    return {
        key.removesuffix(NUMBER): array.item() if key.endswith(NUMBER) else torch.tensor(array)
        for key, array in arrays.items()
    }


def _weights_of(
    module: nn.Module, optimiser: torch.optim.Optimizer
) -> Iterator[tuple[str, torch.Tensor]]:
    """In the optimiser's order, each with the prefix of its state."""
    names = {weights: plain_name(name) for name, weights in module.named_parameters()}
    for group in optimiser.param_groups:
        for weights in group["params"]:
            yield f"{OPTIMISER}{names[weights]}.", weights


def _groups_of(optimisers: Sequence[torch.optim.Optimizer]) -> list[tuple[str, dict[str, Any]]]:
    groups = [group for optimiser in optimisers for group in optimiser.param_groups]
    return [(f"{OPTIMISER}group {index}.", group) for index, group in enumerate(groups)]
