"""Keeping a batch's members in step with a `Pool`, while games are in play."""

import itertools
from collections.abc import Callable

import numpy as np

from .._kernel.rules.state import NONE
from .._players.player import Player
from .._players.pool import Pool, agents_of, member_of
from .._players.runner import Runner
from .._players.spec import AgentSpec


class PoolSeats:
    """A replaced member keeps its place in the batch until its last game has ended."""

    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self.name_of = np.zeros(0, np.int64)  # by member: an index into the pool's names
        self.check: Callable[[Player], None] | None = None  # it may refuse a new member
        self._version = -1
        self._seated: dict[str, tuple[AgentSpec, int]] = {}  # by name, with the member's number

    @property
    def has_changed(self) -> bool:
        return self._version != self.pool._version

    def newcomers(self) -> dict[str, AgentSpec]:
        """The pool's members that have no place in the batch yet."""
        return {
            name: spec
            for name, spec in agents_of(self.pool).items()
            if name not in self._seated or self._seated[name][0] is not spec
        }

    def follow(self, batch: Runner, seed: int) -> None:
        """Take up the pool's changes. `seed` is for a new member that has chance of its own."""
        if self._version == self.pool._version:
            return
        version = self.pool._version
        weights = self.pool.weights
        members = list(batch.members)
        seated = dict(self._seated)
        name_of = self.name_of.tolist()
        if newcomers := self.newcomers():
            in_use = {number for _, number in seated.values()} | {*np.unique(batch.lineups)}
            free_numbers = (number for number in itertools.count() if number not in in_use)
            places = {name: place for place, name in enumerate(weights)}
            for (name, spec), number in zip(newcomers.items(), free_numbers, strict=False):
                member = member_of(self.pool, name, batch.rules)
                if self.check is not None:
                    self.check(member)
                member.reseed(seed + number)
                members[number : number + 1] = [member]
                name_of[number : number + 1] = [places[name]]
                seated[name] = spec, number
        shares = np.zeros(len(members))
        shares[[seated[name][1] for name in weights]] = list(weights.values())
        if batch.logs.shape[1] == 0 and any(member.interface.reads_history for member in members):
            batch.states["opening"]["turns"] = NONE  # the rounds in play have no whole history
            batch.keep_history()
        batch.draw_from(members, shares)
        self._seated = seated
        self.name_of = np.array(name_of)
        self._version = version

    def opponents(self, batch: Runner) -> np.ndarray:
        """``[games, players - 1]``, upward from the learner's seat: indices into the names."""
        return self.name_of[batch.lineups[:, 1:]]
