"""A network's weights as a safetensors file, which holds numbers and nothing that can run."""

import os
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from onecard_env._engine.settings import TITLES
from onecard_env._support.files import PathLike, write_atomically

from .file_metadata import label, labelled_game
from .inference import NETWORK, TENSORS, blank_networks

KIND, VERSION = "network", 1
FILE_IN_RUN = "agent.safetensors"
MAX_BYTES = 2**20
MAX_WEIGHT = 1e6  # so that no score overflows


def save_network(path: PathLike, game: str, network: np.ndarray) -> None:
    """Write an array of one `NETWORK`. The same weights give the same bytes."""
    tensors = {name: np.ascontiguousarray(network[name][0]) for name in TENSORS}
    write_atomically(path, safetensors.numpy.save(tensors, label(KIND, VERSION, game)))


def load_network(path: PathLike) -> tuple[str, np.ndarray]:
    """The game and the weights in a file, or in a training run's folder."""
    path = Path(path) / FILE_IN_RUN if os.path.isdir(path) else Path(path)
    if path.stat().st_size > MAX_BYTES or not path.is_file():
        raise ValueError(f"{path} is no file of weights: those are files of at most 1 MiB")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            game = labelled_game(path, file, KIND, VERSION)
            if game not in TITLES:
                raise ValueError(f"{path} is for the unknown game {game!r}")
            if sorted(file.keys()) != sorted(TENSORS):
                raise ValueError(f"{path} must hold exactly the tensors {', '.join(TENSORS)}")
            network = blank_networks()
            for name in TENSORS:
                stored, shape = file.get_slice(name), NETWORK[name].shape
                if stored.get_dtype() != "F32" or tuple(stored.get_shape()) != shape:
                    raise ValueError(f"{path}: {name} must be float32 of shape {shape}")
                network[name] = file.get_tensor(name)
                if not (np.abs(network[name]) <= MAX_WEIGHT).all():
                    raise ValueError(f"{path}: {name} has values that are not finite or are huge")
    except safetensors.SafetensorError as error:
        raise ValueError(f"{path} is damaged, or no safetensors file: {error}") from None
    return game, network
