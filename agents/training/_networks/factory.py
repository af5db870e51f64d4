"""Making a user's torch module from its stored code, and the file that holds both."""

import base64
import dataclasses
import functools
import inspect
import json
import sys
from collections.abc import Mapping
from typing import Any

from gymnasium import spaces
from torch import nn

from onecard_env._players.batched import encoder_for
from onecard_env._players.spec import agent_label
from onecard_env._support.files import PathLike
from onecard_env.observation import observation_space

from ..._network.module_file import (
    ANY_PYTHON,
    FRAMES,
    MODULES,
    frame_of,
    is_mlp,
    read_module_file,
    temperature_of,
)
from ..._network.tensor_file import TensorFile, Tensors
from .._blame import blamed
from .._descriptions import arguments_of, is_object
from ..mlp import MLP
from .random_state import own_random_state
from .spaces import RULES
from .state import load_arrays
from .stored_code import loaded, stored

_PYTHON = "{}.{}".format(*sys.version_info)


@dataclasses.dataclass(frozen=True)
class NetworkFactory:
    """A network's class with its arguments, as stored code, and the game that it is for."""

    code: bytes
    name: str
    layout: str
    options: Mapping[str, Any]  # its `observation_options`, whole
    arguments: Mapping[str, Any]  # those of its keywords that JSON can hold
    is_bundled: bool

    @classmethod
    def of(cls, network: Any, layout: str) -> "NetworkFactory":
        """This runs the network's code, to see what it observes."""
        plain = getattr(network, "func", network)  # of a partial
        name = agent_label(plain)
        if isinstance(network, nn.Module) or not callable(network):
            raise ValueError(
                f"a network is given as its class, and {name} is none; "
                "functools.partial can fill in its other arguments"
            )
        try:
            code = stored(network)
        except Exception as error:  # whatever pickling the class's globals raises
            raise ValueError(f"the network {name} cannot be saved: {error}") from error
        arguments = {
            key: each for key, each in arguments_of(network).items() if not is_object(each)
        }
        factory = cls(code, name, layout, _options_of(plain, layout), arguments, plain is MLP)
        return dataclasses.replace(factory, options=_options_of(factory.copy(), layout))

    def in_frame(self, canonical: bool | str) -> "NetworkFactory":
        return dataclasses.replace(self, options={**self.options, "canonical": canonical})

    def build(self, network: Any) -> nn.Module:
        """A new module from this class, or from whatever else makes one."""
        rules = RULES[self.layout]
        with blamed(f"{self.name}.__init__"):
            module = network(
                observation_space(rules, **self.options), spaces.Discrete(rules.num_actions)
            )
        if not isinstance(module, nn.Module):
            raise ValueError(f"the network {self.name} is no torch module")
        for part in module.modules():
            if isinstance(part, nn.TransformerEncoder):
                part.use_nested_tensor = False  # it would zero the padding, but only in play
        return module

    def copy(self, weights: Tensors | None = None, seed: int = 0) -> nn.Module:
        """A module from the stored code, in eval mode. It shares nothing with any other."""
        with own_random_state(seed):
            with blamed(f"loading {self.name}"):
                network = loaded(self.code)
            module = uncompiled(self.build(network))
        if weights is not None:
            self.load(module, weights)
            module.observation_options = dict(self.options)  # type: ignore[assignment]
        for part in module.modules():
            part.training = False
        return module

    def load(self, module: nn.Module, weights: Tensors) -> None:
        try:
            load_arrays(module, weights)
        except RuntimeError as error:
            reason = " ".join(str(error).split())[:300]
            raise ValueError(f"the weights do not fit the network {self.name}: {reason}") from None

    def save(self, path: PathLike, weights: Tensors, temperature: float) -> None:
        facts = {
            "layout": self.layout,
            "frame": _frame_name(self.options["canonical"]),
            "temperature": str(float(temperature)),
            "python": ANY_PYTHON if self.is_bundled else _PYTHON,
            "arguments": base64.b64encode(json.dumps(self.arguments).encode()).decode(),
        }
        if not self.is_bundled:
            facts["code"] = base64.b64encode(self.code).decode()
        MODULES.save(path, RULES[self.layout].game, weights, facts)

    def require_frame_of(self, file: TensorFile, path: PathLike) -> None:
        """Observations have the same shape in each frame, so the weights alone would fit."""
        if bool(frame_of(file)) != bool(self.options["canonical"]):
            raise ValueError(
                f"{path} was trained with canonical={frame_of(file)!r}, "
                f"and {self.name} has canonical={self.options['canonical']!r}"
            )


def uncompiled(module: nn.Module) -> nn.Module:
    """The module itself, or the one that ``torch.compile`` has wrapped in it."""
    return dict(module.named_children()).get("_orig_mod", module)


def load_module(path: PathLike, network: Any = None) -> tuple[NetworkFactory, Tensors, float]:
    """The last result is its temperature. Without `network`, this runs the stored code."""
    file = read_module_file(path)
    if network is None and is_mlp(file.facts):
        network = MLP
    if network is None:
        way_out = f"name its class, as in 'torch:{path}+mine.py:Net'"
        if file.facts["python"] != _PYTHON:
            raise ValueError(f"{path} holds code for Python {file.facts['python']}; {way_out}")
        try:
            network = loaded(base64.b64decode(file.facts["code"]))
        except Exception as error:  # unpickling can raise anything
            raise ValueError(f"cannot load the code in {path} ({error}); {way_out}") from error
    elif isinstance(network, type):
        arguments = json.loads(base64.b64decode(file.facts.get("arguments", "")) or "{}")
        taken = arguments.keys() & inspect.signature(network).parameters
        network = functools.partial(network, **{name: arguments[name] for name in taken})
    factory = NetworkFactory.of(network, file.facts["layout"])
    factory.require_frame_of(file, path)
    return factory.in_frame(frame_of(file)), file.tensors, temperature_of(file)


def _options_of(network: Any, layout: str) -> dict[str, Any]:
    return dict(encoder_for(network, RULES[layout]).options)


def _frame_name(canonical: bool | str) -> str:
    return next(name for name, value in FRAMES.items() if value == canonical)
