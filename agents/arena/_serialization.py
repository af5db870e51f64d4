"""A run's agents as bytes, for another process to play."""

import secrets
from collections.abc import Callable
from typing import Any, NamedTuple

import cloudpickle

from onecard_env._play.agent_folders import outdated_modules

from ._settings import Settings


class Parcel(NamedTuple):
    """What another process needs to make the same `Matches`."""

    token: str
    kind: Callable[..., Any]
    settings: Settings
    agents: list[tuple[str, bytes]]

    def unpack(self, relocate: Callable[[Any], Any] = lambda spec: spec) -> Any:
        """`relocate` may point a path somewhere else."""
        agents = []
        for name, pickled in self.agents:
            try:
                agents.append((name, relocate(cloudpickle.loads(pickled))))
            except Exception as error:
                raise ValueError(f"a worker cannot load agent {name}: {error}") from error
        matches = self.kind(self.settings, agents)
        matches.load_kernel()
        return matches


def pack(matches: Any, absent: frozenset[int]) -> Parcel:
    """Compiled agents travel with their weights, and names and paths as they are."""
    agents = []
    for number, entrant in enumerate(matches.entrants):
        spec = None if number in absent else entrant.compiled or entrant.spec
        way_out = "name it as 'file.py:Thing', or use one worker"
        agents.append((entrant.name, pickled_agent(entrant.name, spec, way_out)))
    return Parcel(secrets.token_hex(16), type(matches), matches.settings, agents)


def pickled_agent(name: str, spec: Any, way_out: str) -> bytes:
    for module in outdated_modules():
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(spec))
    except Exception as error:
        raise ValueError(
            f"agent {name} cannot be sent to other processes ({error}); {way_out}"
        ) from error
