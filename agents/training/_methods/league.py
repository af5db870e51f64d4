"""Whom the learner meets: fixed agents, or a `Pool` that may hold the learner and its past."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from onecard_env import Pool
from onecard_env._players.pool import given_specs
from onecard_env._players.spec import AgentSpec
from onecard_env._support.seeding import stream

from ..._network.tensor_file import Tensors
from .._descriptions import agent_for, describe_agent, runs_code
from .._networks.actor_critic import ActorCritic
from .._networks.state import prefixed, under
from .._settings import LEAGUE, SELF, Objects, Settings

SNAPSHOTS = 12  # each joins the league with the weight 1
PREFIX = "league."  # of its tensors in a checkpoint
_MEMBERS = PREFIX + "members"
_LEAGUE_WEIGHTS = {SELF: 16.0, "heuristic": 2.0, "aggressive": 1.0, "defensive": 1.0}
_STREAM = 2  # its part of the training stream


class Opponents:
    """`chosen` is what an environment takes as ``opponents=``, and `pool` is that if it is a pool.

    The league takes a snapshot of the networks every `spacing` updates.
    """

    def __init__(
        self, settings: Settings, objects: Objects, networks: ActorCritic, spacing: int
    ) -> None:
        self._seed = settings.seed
        self._objects = objects
        self._networks = networks
        self._spacing = spacing
        self._is_league = settings.opponents == (LEAGUE,)
        opponents = settings.opponents
        weights = settings.weights
        if self._is_league:
            opponents = tuple(_LEAGUE_WEIGHTS)
            weights = tuple(_LEAGUE_WEIGHTS.values())
        self._name = ", ".join(opponents)
        known = {**objects.agents, SELF: networks.live}
        agents = [agent_for(each, known) for each in opponents]
        self.chosen: Any = agents if agents[1:] else agents[0]
        self.pool: Pool | None = None
        if weights is not None:
            names = settings.names or opponents
            self._first_weights = dict(zip(names, weights, strict=True))
            self.chosen = self.pool = objects.pool or Pool(
                dict(zip(names, agents, strict=True)), self._first_weights
            )
            self._first_members = {name: given_specs(self.pool)[name] for name in names}

    @property
    def names(self) -> list[str]:
        """Those that the environment's ``info["opponents"]`` points to."""
        return self.chosen.names if isinstance(self.chosen, Pool) else [self._name]

    def after_update(self, updates: int) -> None:
        """Offer a snapshot if one is due. Reservoir sampling keeps a uniform sample of them all."""
        number, rest = divmod(updates, self._spacing)
        if self._is_league and not rest:
            rng = np.random.default_rng(stream("training", self._seed, _STREAM, updates))
            slot = number if number < SNAPSHOTS else int(rng.integers(number + 1))
            if slot < SNAPSHOTS:
                self._seat(slot, self._networks.snapshot())

    def _seat(self, slot: int, snapshot: Tensors) -> None:
        assert self.pool is not None
        name = f"snapshot {slot + 1}"
        self.pool.add(name, self._networks.agent_from(snapshot), self.pool.weights.get(name, 1))

    def state(self) -> Tensors:
        """The pool as it is now: a list of its members in JSON, and the weights of snapshots."""
        if self.pool is None:
            return {}
        weights = self.pool.weights
        members = []
        tensors: Tensors = {}
        for index, (name, spec) in enumerate(given_specs(self.pool).items()):
            member: dict[str, Any] = {"name": name, "weight": weights[name]}
            if spec is self._first_members.get(name):
                member["is_first"] = True
            elif (snapshot := self._networks.snapshot_in(spec.given)) is not None:
                tensors |= prefixed(f"{PREFIX}{index}.", snapshot)
            else:
                member |= {"agent": describe_agent(spec), "global": self._global_name(spec)}
            members.append(member)
        return tensors | {_MEMBERS: np.frombuffer(json.dumps(members).encode(), np.uint8)}

    def restore(self, tensors: Mapping[str, np.ndarray], updates: int) -> None:
        if _MEMBERS in tensors:
            self._restore_members(json.loads(tensors[_MEMBERS].tobytes()), tensors)
        elif stacks := under(PREFIX, tensors):  # up to version 2, the league's 12 snapshots
            for slot in range(min(updates // self._spacing + 1, SNAPSHOTS)):
                self._seat(slot, {name: stack[slot] for name, stack in stacks.items()})

    def _restore_members(self, members: list[Any], tensors: Mapping[str, np.ndarray]) -> None:
        weights = {member["name"]: member["weight"] for member in members}
        given = self._objects.pool
        if self.pool is None or (given and given.weights not in (self._first_weights, weights)):
            raise ValueError(f"the run's pool is {weights}, which a resume cannot change")
        for index, member in enumerate(members):
            if "agent" in member:
                self.pool.add(member["name"], self._added_agent(member))
            elif "is_first" not in member:
                snapshot = under(f"{PREFIX}{index}.", tensors)
                self.pool.add(member["name"], self._networks.agent_from(snapshot))
        self.pool.set_weights(weights)

    def _added_agent(self, member: Mapping[str, Any]) -> Any:
        """One that a callback added. A checkpoint holds no code, so that must be given again."""
        name = member["name"]
        agent = member["agent"]
        if name in self._objects.members:
            return self._objects.members[name]
        if not runs_code(agent):
            return agent_for(agent, {})
        if member["global"] in self._globals():
            return self._globals()[member["global"]]
        raise ValueError(
            f"the callback added {agent} to the pool, which is code; give it again, with "
            f"--members '{name}=AGENT', or with members={{{name!r}: agent}} in Python"
        )

    def _global_name(self, spec: AgentSpec) -> str | None:
        return next((name for name, each in self._globals().items() if each is spec.given), None)

    def _globals(self) -> Mapping[str, Any]:
        """Those of the callback, which the user gives again."""
        return getattr(self._objects.callback, "__globals__", {})
