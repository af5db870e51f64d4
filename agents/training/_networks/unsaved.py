"""Finding what a module holds outside its ``state_dict``, which no saved agent would have."""

import numbers
import types
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import nn

from .state import plain_name

_TORCHS_OWN = set(vars(nn.Module()))
_CODE = (type, types.ModuleType, types.FunctionType, types.MethodType)
_DEEPEST = 4  # levels of lists, dicts and plain objects


def unregistered_weights(module: nn.Module) -> list[str]:
    """The attributes with trainable weights that no optimiser would find."""
    registered = set(module.parameters())
    return [
        name
        for name, value in _plain_values(module)
        if isinstance(value, nn.Parameter) and value.requires_grad and value not in registered
    ]


def differing_attributes(module: nn.Module, other: nn.Module) -> list[str]:
    """Those outside the ``state_dict`` whose values are not the same in both."""
    saved = {id(tensor) for tensor in module.state_dict(keep_vars=True).values()}
    ours = [(name, value) for name, value in _plain_values(module) if id(value) not in saved]
    theirs = dict(_plain_values(other))
    return [name for name, value in ours if name in theirs and not _same(value, theirs[name])]


def _plain_values(module: nn.Module) -> Iterator[tuple[str, Any]]:
    for path, part in module.named_modules():
        own = {name: value for name, value in vars(part).items() if name not in _TORCHS_OWN}
        for name, value in (own | dict(part.named_buffers(recurse=False))).items():
            yield from _leaves(plain_name(f"{path}.{name}").lstrip("."), value, _DEEPEST)


def _leaves(name: str, value: Any, depth: int) -> Iterator[tuple[str, Any]]:
    """The tensors, arrays and numbers in a value."""
    if isinstance(value, torch.Tensor | np.ndarray | numbers.Number):
        yield name, value
    elif isinstance(value, nn.Module):
        for key, tensor in value.state_dict(keep_vars=True).items():
            yield f"{name}.{key}", tensor
    elif depth and isinstance(value, Mapping | list | tuple):
        items: Any = value.items() if isinstance(value, Mapping) else enumerate(value)
        for key, item in items:
            yield from _leaves(f"{name}[{key!r}]", item, depth - 1)
    elif depth and hasattr(value, "__dict__") and not isinstance(value, _CODE):
        for key, item in vars(value).items():
            yield from _leaves(f"{name}.{key}", item, depth - 1)


def _same(first: Any, second: Any) -> bool:
    if isinstance(first, torch.Tensor) and isinstance(second, torch.Tensor):
        first, second = (each.detach().cpu().to_dense().double() for each in (first, second))
    return bool(np.array_equal(first, second, equal_nan=np.asarray(first).dtype.kind == "f"))
