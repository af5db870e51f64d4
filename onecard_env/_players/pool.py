"""A population of opponents, from which each seat draws one at each deal."""

import argparse
import math
import os
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

from .._support.commands import real
from .._support.validation import suggestion
from ..rules import Rules
from .compiled import is_compiled
from .making import is_factory, make_agent
from .player import Player
from .spec import AgentSpec, agent_label

MAX_MEMBERS = 4096


class Pool:
    """Opponents by name, for ``opponents=`` and for the arena's ``against``.

    `members` is a dict or a list of anything that `make_agent` takes. A member is drawn with a
    probability in proportion to its weight, which is 1 unless `weights` gives it. Every change
    counts from the next deal, in all environments of this process that use the pool.
    """

    def __init__(
        self, members: Mapping[str, Any] | Iterable[Any], weights: Mapping[str, float] | None = None
    ) -> None:
        if isinstance(members, str | os.PathLike) or not isinstance(members, Iterable):
            raise TypeError(f"a pool is made of a dict or a list of agents, not of {members!r}")
        self._specs: dict[str, AgentSpec] = {}
        self._given: dict[str, AgentSpec] = {}  # as they were before they were loaded
        self._weights: dict[str, float] = {}
        self._served: set[Rules] = set()  # a new member must be able to play these
        self._version = 0
        is_named = isinstance(members, Mapping)
        for each in members:
            name = each if is_named else agent_label(each)
            if name in self._specs:
                raise ValueError(f"two members are called {name!r}; name them in a dict")
            self.add(name, members[each] if is_named else each)  # type: ignore[index]
        self.set_weights({} if weights is None else weights)

    @property
    def names(self) -> list[str]:
        """In the order of joining. ``info["opponents"]`` holds indices into this list."""
        return list(self._specs)

    @property
    def weights(self) -> dict[str, float]:
        return dict(self._weights)

    def add(self, name: str, agent: Any, weight: float = 1.0) -> None:
        """Add a member, or replace the one of that name. A file is read now."""
        if not isinstance(name, str):
            raise TypeError(f"a member's name must be text, not {name!r}")
        if name not in self._specs and len(self._specs) == MAX_MEMBERS:
            raise ValueError(f"a pool has at most {MAX_MEMBERS:,} members; replace one instead")
        weight = _checked_weight(name, weight)
        if not weight:
            checked_weights(self._weights | {name: weight})
        given = AgentSpec.parse(agent)
        made = make_agent(given, 0)
        is_kept = is_factory(given.source) and is_compiled(made)
        spec = given.standing_for(made if is_kept else given.source)
        for rules in self._served:
            Player(spec, rules, name)
        self._specs[name] = spec
        self._given[name] = given
        self._weights[name] = weight
        self._version += 1

    def set_weights(self, weights: Mapping[str, float]) -> None:
        """Change the weights of these members. One of weight 0 is never drawn."""
        if not isinstance(weights, Mapping):
            raise TypeError(f"weights must be a dict of numbers by name, not {weights!r}")
        for name in weights.keys() - self._specs.keys():
            raise ValueError(
                f"the pool has no member {name!r}; {suggestion(str(name), self.names)}"
            )
        self._weights = checked_weights({**self._weights, **weights})
        self._version += 1

    def __len__(self) -> int:
        return len(self._specs)

    def __deepcopy__(self, _memo: Any) -> "Pool":
        """Gymnasium copies an environment's keywords, and changes must still reach it."""
        return self

    def __repr__(self) -> str:
        return f"<Pool of {', '.join(self._specs)}>"


def agents_of(pool: Pool) -> dict[str, AgentSpec]:
    """The members by name, as they were loaded."""
    return dict(pool._specs)


def given_specs(pool: Pool) -> dict[str, AgentSpec]:
    """The members by name, as they were given."""
    return dict(pool._given)


def member_of(pool: Pool, name: str, rules: Rules) -> Player:
    member = Player(pool._specs[name], rules, name)
    pool._served.add(rules)
    return member


def weighted(member: Any) -> tuple[Any, float]:
    """From "AGENT=WEIGHT", or an agent alone."""
    if not isinstance(member, str) or "=" not in member or os.path.exists(member):
        return member, 1.0
    agent, _, weight = member.rpartition("=")
    try:
        return agent, real(weight)
    except argparse.ArgumentTypeError as error:
        raise ValueError(f"the weight of {agent}: {error}") from None


def checked_weights(weights: Mapping[str, Any]) -> dict[str, float]:
    checked = {name: _checked_weight(name, weight) for name, weight in weights.items()}
    if not any(checked.values()):
        raise ValueError("a pool needs a member with a weight above 0")
    return checked


def _checked_weight(name: str, weight: Any) -> float:
    if not (isinstance(weight, Real) and 0 <= float(weight) < math.inf):
        raise ValueError(f"the weight of {name!r} must be a number from 0 up, not {weight!r}")
    return float(weight)
