"""A network's weights as a file."""

from pathlib import Path

import numpy as np

from onecard_env._players.saved_files import weights_file
from onecard_env._support.files import PathLike

from .belief import BELIEF_TENSORS, CARD_TENSORS
from .inference import NETWORK, TENSORS, blank_networks
from .tensor_file import TensorFormat, Tensors

_FORMAT = TensorFormat("network", version=3, checked_since=3, max_mib=1)
# Version 1 holds `TENSORS`. Later ones add the temperatures, and may add each group of this table.
_OPTIONAL = {
    "reads_challenge": ["first_challenge"],
    "reads_history": ["first_history", *BELIEF_TENSORS],
    "reads_cards": ["first_cards", *CARD_TENSORS],
}
MAX_WEIGHT = 1e6  # so that no score overflows


def optional_tensors(network: np.ndarray) -> list[str]:
    """The names of the weights that this network has beyond `TENSORS`."""
    return [name for flag, names in _OPTIONAL.items() if network[flag][0] for name in names]


def tensors_of(network: np.ndarray) -> Tensors:
    """Those that an array of one `NETWORK` uses. `network_of` undoes this."""
    names = [*TENSORS, *["temperatures"] * network["temperatures"].any().item()]
    return {name: network[name][0] for name in names + optional_tensors(network)} | _mark(network)


def _mark(network: np.ndarray) -> Tensors:
    """A tensor whose presence says that the network mixes at every size of table."""
    return {"explores": np.ones((), np.float32)} if network["explores"][0] else {}


def network_of(tensors: Tensors) -> np.ndarray:
    network = blank_networks()
    for flag, names in _OPTIONAL.items():
        network[flag] = names[0] in tensors
    for name, tensor in tensors.items():
        network[name] = tensor
    return network


def save_network(path: PathLike, game: str, network: np.ndarray) -> None:
    """Write an array of one `NETWORK`."""
    tensors = {name: network[name][0] for name in _names(network, _FORMAT.version)}
    _FORMAT.save(path, game, tensors | _mark(network))


def _names(network: np.ndarray, version: int) -> list[str]:
    return TENSORS if version == 1 else [*TENSORS, "temperatures", *optional_tensors(network)]


def load_network(path: PathLike) -> tuple[str, np.ndarray]:
    """The game and the weights in a file, or in a training run's folder."""
    path = Path(weights_file(path))
    game, version, tensors, _ = _FORMAT.load(path)
    network = blank_networks()
    network["explores"] = tensors.pop("explores", None) is not None
    for flag, names in _OPTIONAL.items():
        network[flag] = game == "uno" and not tensors.keys().isdisjoint(names)
    network["reads_history"] |= network["reads_cards"]
    if tensors.keys() != set(names := _names(network, version)):
        raise ValueError(f"{path} must hold exactly the tensors {', '.join(names)}")
    for name in tensors:
        network[name] = require_tensor(path, tensors, name, NETWORK[name].shape)
    if (network["temperatures"] < 0).any():
        raise ValueError(f"{path}: temperatures must not be negative")
    return game, network


def require_tensor(
    path: PathLike, tensors: Tensors, name: str, shape: tuple[int, ...]
) -> np.ndarray:
    tensor = tensors.get(name)
    if tensor is None or (tensor.dtype, tensor.shape) != (np.float32, shape):
        raise ValueError(f"{path}: {name} must be float32 of shape {shape}")
    if not (np.abs(tensor) <= MAX_WEIGHT).all():
        raise ValueError(f"{path}: {name} has values that are not finite or are huge")
    return tensor
