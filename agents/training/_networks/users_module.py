"""A user's torch module: making it, calling it with checks, and its file."""

import base64
import contextlib
import os
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import nn

from onecard_env._players.batched import encoder_for
from onecard_env._players.by_value import pickled_by_value, unpickled, users_modules
from onecard_env._players.spec import AgentSpec, agent_label
from onecard_env._support.files import PathLike
from onecard_env.observation import observation_space

from ..._network.tensor_file import MODULE_KIND, TensorFormat, Tensors
from ..._network.weights_file import FILE_IN_RUN
from .spaces import RULES
from .state import arrays_of

_FORMAT = TensorFormat(MODULE_KIND, version=1, checked_since=1, max_mib=4096)
_PYTHON = "{}.{}".format(*sys.version_info)


class Blueprint:
    """A network's class, or a name for one, with the game that it is for. Making one runs code."""

    def __init__(self, network: Any, layout: str) -> None:
        self.make, self.layout, self.rules = AgentSpec.parse(network).source, layout, RULES[layout]
        plain = getattr(self.make, "func", self.make)  # of a partial
        self.name = agent_label(plain)
        if isinstance(self.make, nn.Module) or not callable(self.make):
            raise ValueError(
                f"a network is given as its class, and {self.name} is none; "
                "functools.partial can fill in its other arguments"
            )
        self.observer = encoder_for(plain, self.rules)
        self.options = {"observation": self.observer.kind, "history": self.observer.history}

    def build(self, weights: Tensors | None = None) -> nn.Module:
        """A new module. With `weights`, torch's global generator is left as it was."""
        seen = observation_space(self.rules, **self.options)  # type: ignore[arg-type]
        with self.blamed("__init__"), torch.random.fork_rng([], enabled=weights is not None):
            module = self.make(seen, spaces.Discrete(self.rules.num_actions))
        if not isinstance(module, nn.Module) or not list(module.parameters()):
            raise ValueError(f"the network {self.name} is no torch module with parameters")
        wanted = encoder_for(module, self.rules)
        if (wanted.kind, wanted.history) != tuple(self.options.values()):
            raise ValueError(
                f"the network {self.name} must have observation_options on its class, "
                "since they decide the space that it is made for"
            )
        if weights is not None:
            self.load(module, weights)
        return module.eval()

    def load(self, module: nn.Module, weights: Tensors) -> None:
        try:
            module.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        except RuntimeError as error:
            reason = " ".join(str(error).split())[:300]
            raise ValueError(f"the weights do not fit the network {self.name}: {reason}") from None

    @contextlib.contextmanager
    def blamed(self, method: str) -> Iterator[None]:
        """Turn whatever the user's code raises into one line, which names the user's last line."""
        try:
            yield
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)[2:]
            own = [frame for frame in frames if f"{os.sep}torch{os.sep}" not in frame.filename]
            place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
            reason = f"{type(error).__name__}: {str(error).partition(chr(10))[0]}"
            raise ValueError(f"{self.name}.{method} failed: {reason}{place}") from error

    def checked(self, tensor: Any, what: str, shape: tuple[int, ...]) -> torch.Tensor:
        if not isinstance(tensor, torch.Tensor) or not tensor.is_floating_point():
            kind = getattr(tensor, "dtype", type(tensor).__name__)
            raise ValueError(f"{self.name} must give {what} as a float tensor, not as {kind}")
        if tensor.shape != shape:
            given = tuple(tensor.shape)
            raise ValueError(f"{self.name} must give {what} of shape {shape}, not {given}")
        return tensor.float()

    def finite(self, tensor: torch.Tensor, what: str) -> torch.Tensor:
        if not tensor.isfinite().all():
            raise ValueError(f"{self.name} gave {what} with NaN or infinite values")
        return tensor

    def logits_and_values(
        self, module: nn.Module, observations: Any, masks: torch.Tensor
    ) -> tuple[torch.Tensor, Any]:
        with self.blamed("forward"):
            results = module(observations, masks)
        if not isinstance(results, tuple | list) or len(results) != 2:
            raise ValueError(f"{self.name}.forward must return two things: logits and values")
        return self.checked(results[0], "logits", tuple(masks.shape)), results[1]

    def code(self) -> str:
        """The class by value, so that an edit or a move of its file leaves a run as it was."""
        try:
            return base64.b64encode(pickled_by_value(self.make, users_modules())).decode()
        except Exception as error:  # whatever pickling the class's globals raises
            raise ValueError(f"the network {self.name} cannot be saved: {error}") from error


def tensors_on(device: torch.device, arrays: Any) -> Any:
    """An array, a dict of them, or None, as the module gets it."""
    if isinstance(arrays, dict):
        return {name: tensors_on(device, array) for name, array in arrays.items()}
    return None if arrays is None else torch.from_numpy(np.ascontiguousarray(arrays)).to(device)


def save_module(
    path: PathLike, blueprint: Blueprint, code: str, module: nn.Module, mixes: bool
) -> None:
    facts = {"layout": blueprint.layout, "python": _PYTHON, "code": code}
    facts["play"] = "mixed" if mixes else "best"
    _FORMAT.save(path, blueprint.rules.game, arrays_of(module), facts)


def load_module_weights(path: PathLike) -> tuple[dict[str, str], Tensors]:
    """The facts and the weights of a file or a run's folder. This runs no code."""
    stored = _FORMAT.load(Path(path) / FILE_IN_RUN if os.path.isdir(path) else Path(path))
    return stored.facts, stored.tensors


def load_module(path: PathLike, network: Any = None) -> tuple[Blueprint, nn.Module, bool]:
    """The last result says if its play is mixed. Without `network`, this runs the stored code."""
    facts, weights = load_module_weights(path)
    if network is None:
        way_out = f"name its class, as in 'torch:{path}+mine.py:Net'"
        if facts["python"] != _PYTHON:
            raise ValueError(f"{path} holds code for Python {facts['python']}; {way_out}")
        try:
            network = unpickled(base64.b64decode(facts["code"]))
        except Exception as error:  # unpickling can raise anything
            raise ValueError(f"cannot load the code in {path} ({error}); {way_out}") from error
    blueprint = Blueprint(network, facts["layout"])
    return blueprint, blueprint.build(weights), facts.get("play") == "mixed"
