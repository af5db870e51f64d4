"""A run's agents as bytes, for another process to play."""

import secrets
from collections.abc import Callable
from typing import Any, NamedTuple

import cloudpickle

from onecard_env._engine.agent_folders import outdated_modules
from onecard_env.rules import Rules

from ._entrants import Entrant
from ._matches import Matches, Pairing


class Parcel(NamedTuple):
    token: str
    rules: Rules
    seed: int
    entrants: list[tuple[str, bytes]]
    pairings: list[Pairing]


_opened: dict[str, Matches] = {}


def pack(matches: Matches) -> Parcel:
    """Compiled agents travel with their weights, and names and paths as they are."""
    for module in outdated_modules():
        cloudpickle.register_pickle_by_value(module)
    entrants = []
    for entrant in matches.entrants:
        try:
            entrants.append((entrant.name, cloudpickle.dumps(entrant.compiled or entrant.spec)))
        except Exception as error:
            raise ValueError(
                f"agent {entrant.name} cannot be sent to other processes ({error}); "
                "name it as 'file.py:Thing', or use one worker"
            ) from error
    token = secrets.token_hex(16)
    return Parcel(token, matches.rules, matches.seed, entrants, list(matches.pairings))


def can_pack(matches: Matches) -> bool:
    try:
        pack(matches)
    except ValueError:
        return False
    return True


def unpack(parcel: Parcel, relocate: Callable[[Any], Any] = lambda spec: spec) -> Matches:
    """Load the agents, once in each process. `relocate` may point a path somewhere else."""
    if parcel.token not in _opened:
        entrants = []
        for name, pickled in parcel.entrants:
            try:
                spec = cloudpickle.loads(pickled)
            except Exception as error:
                raise ValueError(f"a worker cannot load agent {name}: {error}") from error
            entrants.append(Entrant(name, relocate(spec), parcel.rules))
        _opened.clear()
        _opened[parcel.token] = Matches(parcel.rules, parcel.seed, entrants, parcel.pairings)
    return _opened[parcel.token]
