"""The bundled MLP as a compiled network, from the file that its run saved."""

from typing import Any

import numpy as np

from onecard_env._kernel.rules.state import LANES
from onecard_env._state.observers import SIZES, ObservationEncoder
from onecard_env._state.rows import aligned_zeros
from onecard_env._support.files import PathLike
from onecard_env.rules import Rules

from .features import ACTIONS
from .mlp_inference import HEADER, HEADER_BYTES, MAX_WIDTH, SUMMARIES, kernels_for
from .module_file import frame_of, read_module_file, temperature_of
from .situation import game_of_layout
from .tensor_file import Tensors
from .weights_file import require_tensor

_KINDS = ("vector", "extended")
_NEVER = -1e30  # the logit of a challenge, for a network that was trained without them


class CompiledMlp:
    """It has the members of `CompiledScorer`."""

    search_temperature = 1.0

    def __init__(self, path: PathLike) -> None:
        file = read_module_file(path)
        self.game = file.game
        try:
            self._layout = file.facts["layout"]
            self._frame = frame_of(file)
            self._temperature = temperature_of(file)
            self._width, inputs = file.tensors["first.weight"].shape
            self._kind = {_torch_inputs(kind, self._layout): kind for kind in _KINDS}[inputs]
            is_sound = game_of_layout(self._layout) == self.game and 0 <= self._temperature <= 1
        except (KeyError, ValueError):
            is_sound = False
        if not (is_sound and self._frame and self._width):
            raise ValueError(f"{path} is damaged: its label or its first layer is not that of mlp")
        if self._width > MAX_WIDTH:
            raise ValueError(
                f"{path} has a width of {self._width:,}, and a compiled network at most "
                f"{MAX_WIDTH:,}; write 'torch:{path}'"
            )
        self._blocks = sum(name.endswith(".1.weight") for name in file.tensors)
        self._layers = self._packed_layers(path, file.tensors)
        self._bound: dict[bytes, np.ndarray] = {}  # the parameters, by their symmetries

    def _packed_layers(self, path: PathLike, tensors: Tensors) -> np.ndarray:
        width = self._width
        blocks = [f"blocks.{block}.{part}" for block in range(self._blocks) for part in (1, 3)]
        shapes = {
            "first": (width, _torch_inputs(self._kind, self._layout)),
            **dict.fromkeys(blocks, (width, width)),
            "policy": (ACTIONS[self._layout], width),
        }
        layers = []
        for name, shape in shapes.items():
            weights = require_tensor(path, tensors, f"{name}.weight", shape)
            biases = require_tensor(path, tensors, f"{name}.bias", shape[:1])
            if name == "policy":
                biases = np.pad(biases, (0, LANES - len(biases)), constant_values=_NEVER)
            layers.append(_in_chunks(weights, biases))
        return np.concatenate(layers)

    @property
    def policy(self) -> Any:
        return kernels_for(self._kind, self._layout).policy

    @property
    def scorer(self) -> Any:
        return kernels_for(self._kind, self._layout).scorer

    def parameters(self, rules: Rules) -> np.ndarray:
        """They hold no address, so a GPU can take a copy."""
        symmetries = ObservationEncoder(rules, canonical=self._frame).symmetries.tobytes()
        if symmetries not in self._bound:
            parameters = aligned_zeros((HEADER_BYTES + self._layers.nbytes,), np.uint8)
            header = parameters[: HEADER.itemsize].view(HEADER)
            header["symmetries"] = np.frombuffer(symmetries, np.uint8)
            header["temperature"] = self._temperature
            header["chunks"] = -(-self._width // LANES)
            header["blocks"] = self._blocks
            parameters[HEADER_BYTES:] = self._layers.view(np.uint8)
            self._bound.setdefault(symmetries, parameters)  # another thread's may be in use
        return self._bound[symmetries]

    def score_observations(self, observations: np.ndarray, layout: str) -> np.ndarray:
        raise ValueError("this network needs the frame, which observations lack: give it views")

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_bound": {}}


def _torch_inputs(kind: str, layout: str) -> int:
    """The module pads its inputs to a multiple of 8."""
    count = SIZES[kind, layout] + SUMMARIES
    return count + -count % 8


def _in_chunks(weights: np.ndarray, biases: np.ndarray) -> np.ndarray:
    """A layer as the kernel reads it, from torch's ``[outputs, inputs]``."""
    outputs, inputs = weights.shape
    rows = np.zeros((1 + inputs + -inputs % LANES, outputs + -outputs % LANES), np.float32)
    rows[0, : len(biases)] = biases
    rows[1 : 1 + inputs, :outputs] = weights.T
    return rows.reshape(len(rows), -1, LANES).swapaxes(0, 1).ravel()
