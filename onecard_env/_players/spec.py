"""Finding the agent that a name, a path or ``module:Thing`` stands for."""

import functools
import importlib
import importlib.metadata
import importlib.util
import os
import pkgutil
import sys
import warnings
from pathlib import Path
from typing import Any

from .._support.validation import suggestion
from ..rules import Rules
from .files import drop_proxies, import_file

AGENTS, LOADERS = "onecard_env.agents", "onecard_env.loaders"  # groups of entry points
# These are also our own entry points. Here they work without the installed metadata.
BUNDLED = {
    AGENTS: {
        "random": "onecard_agents.heuristics:RandomAgent",
        "first": "onecard_agents.heuristics:FirstAgent",
        "aggressive": "onecard_agents.heuristics:AggressiveAgent",
        "defensive": "onecard_agents.heuristics:DefensiveAgent",
        "heuristic": "onecard_agents.heuristics:HeuristicAgent",
        "best": "onecard_agents.neural:BestAgent",
        "champion": "onecard_agents.neural:ChampionAgent",
        "champion-v1": "onecard_agents.neural:ChampionV1Agent",
        "champion-v2": "onecard_agents.neural:ChampionV2Agent",
        "search": "onecard_agents.search:SearchAgent",
        "search-v1": "onecard_agents.search:SearchV1Agent",
    },
    LOADERS: {
        "safetensors": "onecard_agents.neural:NetworkAgent",
        "lbr": "onecard_agents.search:LocalBestResponse",
        "sb3": "onecard_agents.training.saved_model:SavedModelAgent",
        "torch": "onecard_agents.training.saved_network:SavedNetworkAgent",
    },
}
# The strongest bundled network for each game, which "best" stands for in this release.
BEST = {"onecard": "champion", "uno": "champion-v2"}


def fixed_name(spec: Any, rules: Rules) -> str:
    """What to call an agent in a report or a record: "best" becomes the network that it plays."""
    label = agent_label(spec).strip()
    if not isinstance(spec, str):
        kind = spec if isinstance(spec, type) else type(spec)
        is_best = f"{kind.__module__}:{kind.__name__}" == BUNDLED[AGENTS]["best"]
        return BEST[rules.game] if is_best else label
    loader, colon, name = label.rpartition(":")
    if _plain_name(name) == "best" and loader.lower() in ("", "lbr"):
        return loader + colon + BEST[rules.game]
    return label


def agent_label(spec: Any) -> str:
    """What to call an agent in a message."""
    if isinstance(spec, str | os.PathLike):
        return str(spec)
    return str(getattr(spec, "__name__", type(spec).__name__))


def registered_names(group: str) -> set[str]:
    return {*BUNDLED[group], *_entry_points(group)}


def _plain_name(text: str) -> str:
    return text.strip().lower().removesuffix("-v0")


@functools.cache
def _entry_points(group: str) -> dict[str, dict[str, str]]:
    """For each name, what it stands for and the package that says so."""
    claims: dict[str, dict[str, str]] = {}
    for point in importlib.metadata.entry_points(group=group):
        target = f"{point.module}:{point.attr or ''}"
        claims.setdefault(_plain_name(point.name), {})[target] = getattr(point.dist, "name", "")
    return claims


def _load_registered(group: str, name: str) -> Any:
    """A bundled name keeps its meaning. A name that two other packages claim is refused."""
    bundled, claims = BUNDLED[group].get(name), _entry_points(group).get(name, {})
    rivals = sorted(f"{claims[target]} ({target})" for target in claims if target != bundled)
    if bundled and rivals:
        warnings.warn(
            f"{name!r} is a bundled name, so its registration by {' and '.join(rivals)} is ignored",
            stacklevel=4,
        )
    elif len(rivals) > 1:
        raise ValueError(
            f"the name {name!r} is registered by {' and by '.join(rivals)}; "
            "uninstall one, or write 'module:Thing'"
        )
    if bundled:
        return pkgutil.resolve_name(bundled)
    try:
        return pkgutil.resolve_name(next(iter(claims)))
    except (Exception, SystemExit) as error:
        reason = f"{type(error).__name__}: {error}"
        raise ValueError(f"cannot load {name!r} from {rivals[0]}: {reason}") from error


def is_bundled(spec: Any) -> bool:
    """Whether `spec` is a bundled name or the path of weights, which run none of a user's code."""
    if not isinstance(spec, str | os.PathLike):
        return False
    text = str(spec).strip()
    if isinstance(spec, str) and _plain_name(text) in registered_names(AGENTS):
        return _plain_name(text) in BUNDLED[AGENTS]
    is_weights = text.lower().startswith("safetensors:") or os.path.exists(os.path.expanduser(text))
    return is_weights or ":" not in text


def resolve_agent(spec: Any) -> Any:
    """The class, factory, function or object that `spec` stands for."""
    if not isinstance(spec, str | os.PathLike):
        return spec
    text, names = str(spec).strip(), registered_names(AGENTS)
    if isinstance(spec, str) and _plain_name(text) in names:
        return _load_registered(AGENTS, _plain_name(text))
    prefix, _, rest = text.partition(":")
    if rest and prefix.lower() in registered_names(LOADERS):
        loader = _load_registered(LOADERS, prefix.lower())
        return functools.partial(loader, os.path.expanduser(rest))

    path = Path(os.path.expanduser(text))
    source, _, attribute = text.rpartition(":")
    if source and all(map(str.isidentifier, attribute.split("."))) and not os.path.exists(path):
        return _attribute(_import(source), source, attribute)
    if path.suffix.lower() == ".zip":
        raise ValueError(f"loading an SB3 model unpickles it; if you trust it, write 'sb3:{text}'")
    if path.suffix.lower() == ".py":
        raise ValueError(f"name the agent in the file, as in '{text}:MyAgent'")
    if text and (os.path.exists(path) or path.suffix.lower() == ".safetensors" or os.sep in text):
        return functools.partial(_load_registered(LOADERS, "safetensors"), path)
    raise ValueError(
        f"unknown agent {text!r}; {suggestion(text, names)} "
        "(or give the path of saved weights, or 'module:Thing')"
    )


def _import(source: str) -> Any:
    try:
        if source.lower().endswith(".py"):
            return import_file(Path(source).expanduser().resolve())
        drop_proxies()
        # Unlike ``python -m``, an installed command does not look in the working folder.
        package = source.partition(".")[0]
        is_here = os.path.isdir(package) or os.path.isfile(f"{package}.py")
        if is_here and package not in sys.modules and importlib.util.find_spec(package) is None:
            sys.path.append(os.getcwd())
        return importlib.import_module(source)
    except (Exception, SystemExit) as error:
        raise ValueError(f"cannot load {source}: {type(error).__name__}: {error}") from error


def _attribute(module: Any, source: str, attribute: str) -> Any:
    try:
        return functools.reduce(getattr, attribute.split("."), module)
    except AttributeError:
        public = [name for name in vars(module) if not name.startswith("_")]
        hint = suggestion(attribute, public) if public else "it defines nothing"
        raise ValueError(f"{source} has no {attribute!r}; {hint}") from None
