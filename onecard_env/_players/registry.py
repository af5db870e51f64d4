"""The names of agents and of loaders: ours, and those that other installed packages register."""

import functools
import importlib.metadata
import pkgutil
import warnings
from typing import Any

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
        "search": "onecard_agents.search:PolicySearch",
        "sb3": "onecard_agents.training.saved_model:SavedModelAgent",
        "torch": "onecard_agents.training.saved_network:SavedNetworkAgent",
    },
}
# The strongest bundled network for each game, which "best" stands for in this release.
BEST = {"onecard": "champion", "uno": "champion-v2"}


class BundledName(str):
    """The name of a bundled agent that we chose, as a default. No run of that name can be meant."""


def agent_names() -> list[str]:
    """The bundled agents, and those that other installed packages register."""
    return sorted(registered_names(AGENTS))


def registered_names(group: str) -> set[str]:
    return {*BUNDLED[group], *_entry_points(group)}


def plain_name(text: str) -> str:
    return text.strip().lower().removesuffix("-v0")


@functools.cache
def _entry_points(group: str) -> dict[str, dict[str, str]]:
    """For each name, what it stands for and the package that says so."""
    claims: dict[str, dict[str, str]] = {}
    for point in importlib.metadata.entry_points(group=group):
        target = f"{point.module}:{point.attr or ''}"
        claims.setdefault(plain_name(point.name), {})[target] = getattr(point.dist, "name", "")
    return claims


def load_registered(group: str, name: str) -> Any:
    """A bundled name keeps its meaning. A name that two other packages claim is refused."""
    bundled = BUNDLED[group].get(name)
    claims = _entry_points(group).get(name, {})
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
