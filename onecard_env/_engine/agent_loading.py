"""Finding the agent that a name, a path or ``module:Thing`` stands for."""

import functools
import hashlib
import importlib
import importlib.machinery
import importlib.metadata
import importlib.util
import os
import sys
from pathlib import Path
from typing import Any

from .._support.validation import suggestion


def agent_label(spec: Any) -> str:
    """What to call an agent in a message."""
    if isinstance(spec, str | os.PathLike):
        return str(spec)
    return str(getattr(spec, "__name__", type(spec).__name__))


@functools.cache
def entry_points(group: str) -> dict[str, importlib.metadata.EntryPoint]:
    return {point.name.lower(): point for point in importlib.metadata.entry_points(group=group)}


def resolve_agent(spec: Any) -> Any:
    """The class, factory, function or object that `spec` stands for."""
    if not isinstance(spec, str | os.PathLike):
        return spec
    text = str(spec).strip()
    names, loaders = entry_points("onecard_env.agents"), entry_points("onecard_env.loaders")
    name = text.lower().removesuffix("-v0")
    if isinstance(spec, str) and name in names:
        return names[name].load()
    prefix, _, rest = text.partition(":")
    if rest and prefix.lower() in loaders:
        return functools.partial(loaders[prefix.lower()].load(), os.path.expanduser(rest))

    path = Path(os.path.expanduser(text))
    source, _, attribute = text.rpartition(":")
    if source and all(map(str.isidentifier, attribute.split("."))) and not os.path.exists(path):
        return _attribute(_import(source), source, attribute)
    if path.suffix.lower() == ".zip":
        raise ValueError(f"loading an SB3 model unpickles it; if you trust it, write 'sb3:{text}'")
    if path.suffix.lower() == ".py":
        raise ValueError(f"name the agent in the file, as in '{text}:MyAgent'")
    if text and (os.path.exists(path) or path.suffix.lower() == ".safetensors" or os.sep in text):
        return functools.partial(loaders["safetensors"].load(), path)
    if not names:
        raise ValueError(f"unknown agent {text!r}: install onecard-env to register its agents")
    raise ValueError(
        f"unknown agent {text!r}; {suggestion(text, names)} "
        "(or give the path of saved weights, or 'module:Thing')"
    )


def _import(source: str) -> Any:
    try:
        if source.lower().endswith(".py"):
            return _import_file(Path(source).expanduser().resolve())
        # Unlike ``python -m``, an installed command does not look in the working folder.
        package = source.partition(".")[0]
        is_here = os.path.isdir(package) or os.path.isfile(f"{package}.py")
        if is_here and package not in sys.modules and importlib.util.find_spec(package) is None:
            sys.path.append(os.getcwd())
        return importlib.import_module(source)
    except (Exception, SystemExit) as error:
        raise ValueError(f"cannot load {source}: {type(error).__name__}: {error}") from error


def _import_file(path: Path) -> Any:
    """Run a file as a module, once for each content. Its folder's modules can be imported."""
    source = path.read_bytes()
    name = "_onecard_agent_" + hashlib.sha256(os.fsencode(path) + source).hexdigest()[:16]
    if name not in sys.modules:
        module = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(name, None))
        module.__file__ = str(path)
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))
        sys.modules[name] = module
        try:
            exec(compile(source, path, "exec"), module.__dict__)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _attribute(module: Any, source: str, attribute: str) -> Any:
    try:
        return functools.reduce(getattr, attribute.split("."), module)
    except AttributeError:
        public = [name for name in vars(module) if not name.startswith("_")]
        hint = suggestion(attribute, public) if public else "it defines nothing"
        raise ValueError(f"{source} has no {attribute!r}; {hint}") from None
