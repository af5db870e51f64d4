"""A run's state as one safetensors file."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from onecard_env._state.settings import TITLES

from ..._network.tensor_file import TensorFormat

CHECKPOINTS = TensorFormat("checkpoint", version=2, checked_since=2, max_mib=65_536)
_GROWING = ("curve",)  # any number of rows
_AXES = ("basis_0", "basis_1", "covariance_0", "covariance_1")
_NEVER_NEGATIVE = ("counts", "seconds", "curve", "step", "exp_avg_sq")


def load_checkpoint(path: Path, game: str, like: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The file's tensors, which must have exactly the names, types and shapes of those `like`."""
    stored_game, version, tensors, _ = CHECKPOINTS.load(path)
    if stored_game != game:
        raise ValueError(f"{path} is not from a run of {TITLES[game]}")
    if version == 1:  # `Soap` starts as Adam, and the weights for single cards start unused
        tensors |= {name: like[name] for name in like if name.endswith(_AXES) or "cards" in name}
    if odd := tensors.keys() ^ like.keys():
        raise ValueError(f"{path} does not fit the run's settings in tensor {min(odd)!r}")
    for name, tensor in tensors.items():
        model, first = like[name], int(name in _GROWING)
        if tensor.dtype != model.dtype or tensor.shape[first:] != model.shape[first:]:
            raise ValueError(f"{path}: {name} must be {model.dtype} of shape {model.shape}")
        if version >= CHECKPOINTS.checked_since:
            continue  # nothing is damaged, and a user's network may well hold an infinity
        if (name.endswith(_NEVER_NEGATIVE) and (tensor < 0).any()) or not np.isfinite(tensor).all():
            raise ValueError(f"{path} is damaged: {name} has impossible values")
    return tensors
