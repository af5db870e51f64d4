"""Keeping a batch's members in step with a `Pool`, while games are in play."""

from typing import Any

import numpy as np

from .._kernel.rules.state import NONE
from .._players.pool import Pool, agents_of, member_of
from .._players.runner import Runner


class PoolSeats:
    """A replaced member keeps its place in the batch until its last game has ended."""

    def __init__(self, pool: Pool) -> None:
        self.pool, self._version = pool, -1
        self._seated: dict[str, tuple[Any, int]] = {}  # by name: the agent, and its member's number
        self._name_of = np.zeros(0, np.int64)  # by member: an index into the pool's names

    def follow(self, batch: Runner, seed: int) -> None:
        """Take up the pool's changes. `seed` is for a new member that has chance of its own."""
        if self._version == self.pool._version:
            return
        version, weights = self.pool._version, self.pool.weights
        members, seated, name_of = list(batch.members), dict(self._seated), self._name_of.tolist()
        for index, (name, agent) in enumerate(agents_of(self.pool).items()):
            if name in seated and seated[name][0] is agent:
                continue
            in_use = {number for _, number in seated.values()} | set(np.unique(batch.lineups))
            number = min(set(range(len(members) + 1)) - in_use)
            members[number : number + 1] = [member_of(self.pool, name, batch.rules)]
            members[number].reseed(seed + number)
            seated[name], name_of[number : number + 1] = (agent, number), [index]
        shares = np.zeros(len(members))
        shares[[seated[name][1] for name in weights]] = list(weights.values())
        if batch.logs.shape[1] == 0 and any(member.interface.reads_history for member in members):
            batch.states["opening"]["turns"] = NONE  # the rounds in play have no whole history
            batch.keep_history()
        batch.draw_from(members, shares)
        self._seated, self._name_of, self._version = seated, np.array(name_of), version

    def opponents(self, batch: Runner) -> np.ndarray:
        """For each game and other seat, upward from the learner's: an index into the names."""
        return self._name_of[batch.lineups[:, 1:]]
