"""A run's state as one safetensors file, which holds numbers and nothing that can run."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from onecard_env._engine.settings import TITLES
from onecard_env._support.files import write_atomically

from .._network.file_metadata import label, labelled_game

KIND, VERSION = "checkpoint", 1
MAX_BYTES = 2**28
_GROWING = ("curve",)  # any number of rows
_NEVER_NEGATIVE = ("counts", "seconds", "curve", "step", "exp_avg_sq")


def save_checkpoint(path: Path, game: str, tensors: Mapping[str, np.ndarray]) -> None:
    contiguous = {name: np.asarray(tensor, order="C") for name, tensor in tensors.items()}
    write_atomically(path, safetensors.numpy.save(contiguous, label(KIND, VERSION, game)))


def load_checkpoint(path: Path, game: str, like: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The file's tensors, which must have exactly the names, types and shapes of those `like`."""
    if path.stat().st_size > MAX_BYTES or not path.is_file():
        raise ValueError(f"{path} is no checkpoint: those are files of at most 256 MiB")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            if labelled_game(path, file, KIND, VERSION) != game:
                raise ValueError(f"{path} is not from a run of {TITLES[game]}")
            if odd := set(file.keys()) ^ set(like):
                raise ValueError(f"{path} does not fit the run's settings in tensor {min(odd)!r}")
            tensors = {name: file.get_tensor(name) for name in like}
    except (safetensors.SafetensorError, TypeError) as error:
        raise ValueError(f"{path} is damaged, or no safetensors file: {error}") from None
    for name, tensor in tensors.items():
        model, first = like[name], int(name in _GROWING)
        if tensor.dtype != model.dtype or tensor.shape[first:] != model.shape[first:]:
            raise ValueError(f"{path}: {name} must be {model.dtype} of shape {model.shape}")
        is_negative = name.endswith(_NEVER_NEGATIVE) and (tensor < 0).any()
        if is_negative or not np.isfinite(tensor).all():
            raise ValueError(f"{path} is damaged: {name} has impossible values")
    return tensors
