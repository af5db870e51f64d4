"""Checking a torch device, and tensors that must lie on it. Only code on tensors imports this."""

from typing import Any

import torch

_WHOLE_NUMBERS = (torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8)


def checked_device(device: Any) -> torch.device:
    """The CPU, or a GPU that exists, with its index."""
    try:
        found = torch.device(device)
    except (RuntimeError, TypeError):
        found = None
    if found is None or found.type not in ("cpu", "cuda"):
        raise ValueError(f'device must be "cpu", "cuda" or a GPU such as "cuda:1", not {device!r}')
    if found.type == "cpu":
        return torch.device("cpu")
    if torch.version.cuda is None:
        raise ValueError('this torch was built without CUDA: install such a build, or use "cpu"')
    if not torch.cuda.is_available():
        raise ValueError(
            f'torch finds no GPU with a driver for CUDA {torch.version.cuda}: use device="cpu"'
        )
    index = torch.cuda.current_device() if found.index is None else found.index
    if index >= torch.cuda.device_count():
        raise ValueError(f"there is no {found}: torch finds {torch.cuda.device_count()} GPU(s)")
    return torch.device("cuda", index)


def action_tensor(actions: Any, count: int, device: torch.device) -> torch.Tensor:
    """``[count]`` actions as kernels take them. No value is read, so nothing waits for a GPU."""
    if not isinstance(actions, torch.Tensor):
        raise TypeError(f"actions must be a tensor on {device}, not {type(actions).__name__}")
    if actions.device != device:
        raise ValueError(f"actions must be on {device}, like the games, not on {actions.device}")
    if actions.shape != (count,):
        given = tuple(actions.shape)
        raise ValueError(f"expected actions of shape ({count},), one a game, not {given}")
    if actions.dtype not in _WHOLE_NUMBERS:
        raise TypeError(f"actions must be integers, not {actions.dtype}")
    return actions.long().contiguous()
