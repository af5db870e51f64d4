"""A network's weights as a safetensors file, which holds numbers and nothing that can run."""

import os
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from onecard_env._state.settings import TITLES
from onecard_env._support.files import PathLike, write_atomically

from .belief import BELIEF_TENSORS
from .file_metadata import label, read_label
from .inference import NETWORK, TENSORS, blank_networks

KIND = "network"
# Version 1 holds `TENSORS`. Version 2 adds the temperatures, and may add each group of this table.
VERSIONS = (1, 2)
_OPTIONAL = {
    "reads_challenge": ["first_challenge"],
    "reads_history": ["first_history", *BELIEF_TENSORS],
}
FILE_IN_RUN = "agent.safetensors"
MAX_BYTES = 2**20
MAX_WEIGHT = 1e6  # so that no score overflows


def optional_tensors(network: np.ndarray) -> list[str]:
    """The names of the weights that this network has beyond `TENSORS`."""
    return [name for flag, names in _OPTIONAL.items() if network[flag][0] for name in names]


def save_network(path: PathLike, game: str, network: np.ndarray) -> None:
    """Write an array of one `NETWORK`, in the oldest version that can hold it.

    The same weights give the same bytes.
    """
    version = 2 if optional_tensors(network) or network["temperatures"].any() else 1
    tensors = {name: np.ascontiguousarray(network[name][0]) for name in _names(network, version)}
    write_atomically(path, safetensors.numpy.save(tensors, label(KIND, version, game)))


def _names(network: np.ndarray, version: int) -> list[str]:
    return TENSORS if version == 1 else [*TENSORS, "temperatures", *optional_tensors(network)]


def load_network(path: PathLike) -> tuple[str, np.ndarray]:
    """The game and the weights in a file, or in a training run's folder."""
    path = Path(path) / FILE_IN_RUN if os.path.isdir(path) else Path(path)
    if path.stat().st_size > MAX_BYTES or not path.is_file():
        raise ValueError(f"{path} is no file of weights: those are files of at most 1 MiB")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            game, version = read_label(path, file, KIND, VERSIONS)
            if game not in TITLES:
                raise ValueError(f"{path} is for the unknown game {game!r}")
            network, stored_names = blank_networks(), set(file.keys())
            for flag, names in _OPTIONAL.items():
                network[flag] = game == "uno" and not stored_names.isdisjoint(names)
            names = _names(network, version)
            if stored_names != set(names):
                raise ValueError(f"{path} must hold exactly the tensors {', '.join(names)}")
            for name in names:
                stored, shape = file.get_slice(name), NETWORK[name].shape
                if stored.get_dtype() != "F32" or tuple(stored.get_shape()) != shape:
                    raise ValueError(f"{path}: {name} must be float32 of shape {shape}")
                network[name] = file.get_tensor(name)
                if not (np.abs(network[name]) <= MAX_WEIGHT).all():
                    raise ValueError(f"{path}: {name} has values that are not finite or are huge")
    except safetensors.SafetensorError as error:
        raise ValueError(f"{path} is damaged, or no safetensors file: {error}") from None
    if (network["temperatures"] < 0).any():
        raise ValueError(f"{path}: temperatures must not be negative")
    return game, network
