"""Whom the learner meets: fixed agents, or a `Pool` that may hold the learner and its past."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from onecard_env import Pool
from onecard_env._support.seeding import stream

from ..._network.tensor_file import Tensors
from .._settings import LEAGUE, SELF, Settings

SNAPSHOTS = 12  # each joins the league with the weight 1
_LEAGUE_WEIGHTS = {SELF: 16, "heuristic": 2, "aggressive": 1, "defensive": 1}
_STREAM = 2  # its part of the training stream


class Opponents:
    """`chosen` is what an environment takes as ``opponents=``, and `pool` is that if it is a pool.

    `learner` has the members `live`, `snapshot` and `agent_from` of a `Trainee`. `objects` are the
    agents that the settings only name. The league takes a snapshot every `spacing` updates.
    """

    def __init__(
        self, settings: Settings, objects: Mapping[str, Any], learner: Any, spacing: int
    ) -> None:
        self._seed, self._learner, self._spacing = settings.seed, learner, spacing
        self._is_league, self._past = settings.opponents == (LEAGUE,), list[Tensors]()
        names, weights = settings.opponents, settings.weights
        if self._is_league:
            names, weights = tuple(_LEAGUE_WEIGHTS), tuple(_LEAGUE_WEIGHTS.values())
        agents = [learner.live if name == SELF else objects.get(name, name) for name in names]
        self.chosen: Any = agents if agents[1:] else agents[0]
        if weights is not None:
            by_name = dict(zip(names, agents, strict=True))
            self.chosen = Pool(by_name, dict(zip(names, weights, strict=True)))
        self.pool: Pool | None = self.chosen if isinstance(self.chosen, Pool) else None
        self._name = ", ".join(names)

    @property
    def names(self) -> list[str]:
        return [self._name] if self.pool is None else self.pool.names

    def after_update(self, updates: int) -> None:
        """Offer a snapshot if one is due. Reservoir sampling keeps a uniform sample of them all."""
        number, rest = divmod(updates, self._spacing)
        if self._is_league and not rest:
            rng = np.random.default_rng(stream("training", self._seed, _STREAM, updates))
            slot = number if number < SNAPSHOTS else int(rng.integers(number + 1))
            if slot < SNAPSHOTS:
                self._seat(slot, self._learner.snapshot())

    def _seat(self, slot: int, snapshot: Tensors) -> None:
        assert self.pool is not None
        self._past[slot : slot + 1], name = [snapshot], f"snapshot {slot + 1}"
        self.pool.add(name, self._learner.agent_from(snapshot), self.pool.weights.get(name, 1))

    def state(self) -> Tensors:
        """The snapshots' weights, stacked. Slots not yet in use repeat the last."""
        if not self._is_league:
            return {}
        past = self._past or [self._learner.snapshot()]
        past = past + past[-1:] * (SNAPSHOTS - len(past))
        return {f"league.{name}": np.stack([each[name] for each in past]) for name in past[0]}

    def restore(self, tensors: Mapping[str, np.ndarray], updates: int) -> None:
        stacks = {name[7:]: tensors[name] for name in tensors if name.startswith("league.")}
        for slot in range(min(updates // self._spacing + 1, SNAPSHOTS) if stacks else 0):
            self._seat(slot, {name: stack[slot] for name, stack in stacks.items()})
