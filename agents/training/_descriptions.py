"""How the settings describe an agent, a class or an argument, and what such a text stands for."""

import dataclasses
import functools
import hashlib
import os
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from onecard_env import Pool
from onecard_env._players.pool import given_specs
from onecard_env._players.registry import BundledName, agent_names, plain_name
from onecard_env._players.saved_files import FILE_IN_RUN
from onecard_env._players.spec import AgentSpec, agent_label

_OBJECT = re.compile(r"<.*>", re.DOTALL)  # text in angle brackets only describes something


def is_object(description: Any) -> bool:
    """Whether any part of it stands for an object that only Python can give again."""
    if isinstance(description, dict | list):
        parts = description.values() if isinstance(description, dict) else description
        return any(map(is_object, parts))
    return isinstance(description, str) and bool(_OBJECT.fullmatch(description))


def describe(value: Any) -> Any:
    """The value itself as far as JSON can hold it, and otherwise text in angle brackets."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        return [describe(each) for each in value]
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        return {key: describe(each) for key, each in value.items()}
    return f"<{_text_of(value)}>"


def _text_of(value: Any) -> str:
    if isinstance(value, Pool):
        specs = given_specs(value)
        members = [f"{describe_agent(specs[name])}={each}" for name, each in value.weights.items()]
        return f"Pool of {', '.join(members)}"
    if isinstance(value, functools.partial):
        return f"{agent_label(value.func)} with {arguments_of(value)}"
    if hasattr(value, "__name__"):
        return str(value.__name__)
    if hasattr(value, "tolist"):  # an array or a tensor
        return f"array {hashlib.sha256(repr(value.tolist()).encode()).hexdigest()[:12]}"
    if dataclasses.is_dataclass(value):
        return f"{type(value).__name__} with {describe(vars(value))}"
    if isinstance(value, set | frozenset):
        return str(sorted(map(repr, value)))
    return re.sub(r" at 0x\w+", "", " ".join(repr(value).split())).strip("<>")[:200]


def arguments_of(function: Any) -> dict[str, Any]:
    """Those that a partial fills in. Positional ones stand under their index."""
    if not isinstance(function, functools.partial):
        return {}
    positional = {str(index): f"<{describe(each)}>" for index, each in enumerate(function.args)}
    return positional | {name: describe(each) for name, each in function.keywords.items()}


def describe_code(given: Any) -> str:
    """A name as it was typed, or else that of the class or function."""
    return f"<{_text_of(given)}>" if isinstance(given, functools.partial) else agent_label(given)


def describe_agent(given: Any) -> str:
    """Names in one spelling, and saved weights by a path that holds in any working folder."""
    spec = AgentSpec.parse(given)
    if not spec.is_named:
        has_parts = isinstance(spec.given, Pool | functools.partial)
        return f"<{_text_of(spec.given) if has_parts else spec.label}>"
    if (
        name := plain_name(spec.label).removeprefix("bundled:")
    ) in agent_names() and not spec.files:
        return name
    return spec.label if spec.folder or spec.module else absolute(spec.label)


def absolute(description: str) -> str:
    """The same text for all spellings of a name's paths."""

    def of_path(path: str) -> str:
        return os.path.abspath(path).removesuffix(os.sep + FILE_IN_RUN)

    spec = AgentSpec.parse(description)
    return spec.respelled(of_path) if any(map(os.path.exists, spec.files)) else description


def runs_code(description: str) -> bool:
    return is_object(description) or AgentSpec.parse(description).runs_code


def agent_for(description: str, objects: Mapping[str, Any]) -> Any:
    """A bundled name was checked when it was given, so no run that is made later can take it."""
    if description in objects:
        return objects[description]
    return BundledName(description) if description in agent_names() else description
