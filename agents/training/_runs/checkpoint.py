"""A run's state as one safetensors file."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from onecard_env._state.settings import TITLES

from ..._network.tensor_file import TensorFormat, Tensors
from .._methods.league import PREFIX as LEAGUE
from .._methods.ppo_tensors import FINGERPRINT
from .._networks.state import NUMBER, OPTIMISER, plain_name

CHECKPOINTS = TensorFormat("checkpoint", version=3, checked_since=2, max_mib=65_536)
_CURVE = "curve"  # any number of rows
_CURVE_WIDTHS = (6, 7)  # up to version 2
_AXES = ("basis_0", "basis_1", "covariance_0", "covariance_1")
_NEVER_NEGATIVE = ("counts", "seconds", _CURVE, "step", "exp_avg_sq")


def load_checkpoint(path: Path, game: str, like: Mapping[str, np.ndarray]) -> Tensors:
    """The file's tensors, which must have the names, types and shapes of those `like`.

    Only the league and an optimiser may have gained tensors since the start of the run.
    """
    stored_game, version, stored, _ = CHECKPOINTS.load(path)
    if stored_game != game:
        raise ValueError(f"{path} is not from a run of {TITLES[game]}")
    tensors = {plain_name(name): tensor for name, tensor in stored.items()}
    if version < CHECKPOINTS.checked_since:
        _require_possible(path, tensors)
    like = {name: like[name] for name in like if not name.startswith(LEAGUE)}
    if version < 3:
        like.pop(FINGERPRINT, None)
    tensors = _upgraded(tensors, version, like)
    gained = {name for name in tensors.keys() - like if name.startswith((LEAGUE, OPTIMISER))}
    if odd := (tensors.keys() - gained) ^ like.keys():
        raise ValueError(f"{path} does not fit the run's settings in tensor {min(odd)!r}")
    for name, model in like.items():
        first = 1 if name == _CURVE else 0
        has_shape = tensors[name].shape[first:] == model.shape[first:]
        has_type = tensors[name].dtype == model.dtype or name.endswith(NUMBER)  # 0 may become 0.5
        if not (has_shape and has_type):
            raise ValueError(f"{path}: {name} must be {model.dtype} of shape {model.shape}")
    return tensors


def _upgraded(tensors: Tensors, version: int, like: Mapping[str, np.ndarray]) -> Tensors:
    if version < 2:  # `Soap` starts as Adam, and the weights for single cards start unused
        tensors |= {name: like[name] for name in like if name.endswith(_AXES) or "cards" in name}
    if version < 3:
        tensors |= {name: like[name] for name in like if name.endswith(NUMBER)}
        curve = tensors.get(_CURVE, np.zeros(0))
        if curve.ndim == 2 and curve.shape[1] in _CURVE_WIDTHS:
            missing = like[_CURVE].shape[1] - curve.shape[1]
            tensors[_CURVE] = np.pad(curve, [(0, 0), (0, missing)], constant_values=np.nan)
    return tensors


def _require_possible(path: Path, tensors: Tensors) -> None:
    """For a file without a checksum."""
    for name, tensor in tensors.items():
        if (name.endswith(_NEVER_NEGATIVE) and (tensor < 0).any()) or not np.isfinite(tensor).all():
            raise ValueError(f"{path} is damaged: {name} has impossible values")
