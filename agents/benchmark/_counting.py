"""Environments and games that charge each action to a budget.

A step's cost follows from its shape, so counting never reads a tensor or waits for a GPU.
"""

import itertools
import sys
import threading
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from gymnasium.vector import VectorEnv

from onecard_env._players.pool import Pool, given_specs
from onecard_env._players.registry import AGENTS, BUNDLED
from onecard_env._players.spec import AgentSpec
from onecard_env._support.validation import whole_number

from ._tasks import TRAINING, UNSEEDED, derived_seed

OWN = "self"  # among a run's opponents: any agent that is not rule-based
_BUNDLED_NAMES = {target: name for name, target in BUNDLED[AGENTS].items()}


class BudgetSpent(RuntimeError):
    """A step was refused, since it would pass the budget. No game has changed."""


class Meter:
    """The decisions of one run, over all its environments and threads."""

    def __init__(self, budget: int, seed: int) -> None:
        self.budget = budget
        self.seed = seed
        self.decisions = 0
        self.largest_step = 1
        self.env_numbers = itertools.count()
        self.opponents: set[str] = set()
        self.is_closed = False
        self._lock = threading.Lock()

    @property
    def is_spent(self) -> bool:
        """Whether there is no room for a step of the largest environment."""
        return self.decisions + self.largest_step > self.budget

    def charged(self, cost: int, step: Callable[[], Any]) -> Any:
        """Take the step if it fits. One that raises has cost its decisions too."""
        if (cuda := cuda_in_use()) and cuda.is_current_stream_capturing():
            raise ValueError("a CUDA graph would repeat this step uncounted: step outside of it")
        with self._lock:
            if self.is_closed:
                raise BudgetSpent("this run has ended, and takes no further step")
            if self.is_spent or self.decisions + cost > self.budget:
                raise BudgetSpent(
                    f"the budget of {self.budget:,} decisions has no room for this step: "
                    f"{self.decisions:,} are spent"
                )
            self.decisions += cost
        return step()


def cuda_in_use() -> Any:
    """``torch.cuda`` if this process has used a GPU, or else None."""
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    return cuda if cuda and cuda.is_initialized() else None


def allowed_name(agent: Any) -> str:
    """A rule-based agent's name, or `OWN`. The champions and search are refused."""
    spec = AgentSpec.parse(agent)
    kind = spec.source if isinstance(spec.source, type) else type(spec.source)
    name = _BUNDLED_NAMES.get(f"{kind.__module__}:{kind.__name__}")
    if name and kind.__module__ == "onecard_agents.heuristics":
        return name
    if name or spec.inner or kind.__module__.startswith("onecard_agents.search"):
        raise ValueError(
            f"a task cannot be trained with {spec.label}, whose skill comes from games that were "
            "not counted; use the rule-based agents or your own"
        )
    return OWN


class CountedEnvs(VectorEnv[Any, Any, Any]):
    """A task's vector environment. It is no wrapper, so that `unwrapped` counts too."""

    def __init__(self, envs: Any, opponents: Any, meter: Meter) -> None:
        self._envs = envs
        self._meter = meter
        self._opponents = opponents
        self._members: list[Any] | None = None
        self._seats = 1
        self._first_seed: int | None = derived_seed(meter.seed, UNSEEDED, next(meter.env_numbers))
        self.rules = envs.rules
        self.device = getattr(envs, "device", None)
        self.num_envs = envs.num_envs
        self.metadata = envs.metadata
        self.autoreset_mode = envs.autoreset_mode
        self.render_mode = envs.render_mode
        self.observation_space = envs.observation_space
        self.action_space = envs.action_space
        self.single_observation_space = envs.single_observation_space
        self.single_action_space = envs.single_action_space
        self.action_masks = envs.action_masks
        self._check_opponents()

    @property
    def cost(self) -> int:
        """The decisions of a step: one for each game, and each seat that the user's agents hold."""
        return int(self.num_envs * self._seats)

    def _check_opponents(self) -> None:
        """A pool can change at any time. Once it has held an own agent, all its seats count."""
        opponents = self._opponents
        if isinstance(opponents, Pool):
            members = list(given_specs(opponents).values())
        elif self._members is None:
            members = list(opponents) if isinstance(opponents, list | tuple) else [opponents]
        else:
            return
        if members == self._members:
            return
        names = [OWN if each is None else allowed_name(each) for each in members]
        if isinstance(opponents, list | tuple):
            self._seats = 1 + names.count(OWN)
        elif OWN in names and opponents is not None:
            self._seats = self.rules.players
        meter = self._meter
        if self.cost > meter.budget:
            raise ValueError(f"one step would cost {self.cost:,} decisions, more than the budget")
        meter.largest_step = max(meter.largest_step, self.cost)
        meter.opponents.update(names)
        self._members = members

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        """A seed chooses among the run's training deals. Without one, the run's seed does."""
        self._check_opponents()
        games = options.get("games") if isinstance(options, dict) else None
        if games is not None and any(game is not None for game in games):
            raise ValueError("a task's games begin with a deal, so leave out the start positions")
        if np.ndim(seed) and all(each is None for each in seed):
            seed = None
        if seed is None:
            seed = self._first_seed
        elif np.ndim(seed):
            seed = [each if each is None else self._training_seed(each) for each in seed]
        else:
            seed = self._training_seed(seed)
        result = self._envs.reset(seed=seed, options=options)
        self._first_seed = None
        return result

    def _training_seed(self, seed: Any) -> int:
        return derived_seed(self._meter.seed, TRAINING, whole_number("seed", seed, 0, 2**64 - 1))

    def step(self, actions: Any, *, out: Any = None) -> Any:
        self._check_opponents()
        return self._meter.charged(self.cost, lambda: self._envs.step(actions, out=out))

    def suggest(self, agent: Any) -> Any:
        allowed_name(agent)
        return self._envs.suggest(agent)

    def games(self) -> "CountedGames":
        """A copy of the games in play, for search. Its steps count too."""
        return CountedGames(self._envs.games(), self._meter)

    def game(self, index: int) -> NoReturn:
        raise ValueError("a Game would play uncounted: use envs.games()[index], which counts")

    def render(self) -> Any:
        return self._envs.render()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a copy of a task's environments would play uncounted: make more instead")


class CountedGames:
    """A `GameBatch` whose `step` costs one decision for each game, ended or not."""

    _FREE = (
        *("rules", "device", "current_player", "is_over", "win_shares"),
        *("observe", "masks", "real_actions", "hands"),
    )

    def __init__(self, games: Any, meter: Meter) -> None:
        self._games = games
        self._meter = meter

    def __getattr__(self, name: str) -> Any:
        if name not in self._FREE:
            raise AttributeError(f"a task's games have no {name!r}; play them with step")
        return getattr(self._games, name)

    def __len__(self) -> int:
        return len(self._games)

    def __getitem__(self, indices: Any) -> "CountedGames":
        return CountedGames(self._games[indices], self._meter)

    def repeat(self, times: Any) -> "CountedGames":
        return CountedGames(self._games.repeat(times), self._meter)

    def to(self, device: Any) -> "CountedGames":
        return CountedGames(self._games.to(device), self._meter)

    def sample(self, seed: int | None = None) -> "CountedGames":
        return CountedGames(self._games.sample(seed), self._meter)

    def step(self, actions: Any, *, canonical: bool | str = False) -> None:
        self._meter.charged(len(self), lambda: self._games.step(actions, canonical=canonical))

    def __reduce__(self) -> NoReturn:
        raise TypeError("copy a task's games with games[:], which counts too")
