"""What the vector environments on arrays and on tensors have in common."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from numpy.lib.stride_tricks import as_strided

from .._support.validation import choice
from ..batch import GameBatch
from ..game import Game
from ._episodes import Episodes
from ._keywords import reset_options
from ._rendering import METADATA, render_game, render_mode_of
from ._seeding import SeedsItsDeals, game_seeds
from ._start_positions import positions_by_index

_MODES = {mode.name.lower(): mode for mode in AutoresetMode}


class ResetRequest(NamedTuple):
    """The checked arguments of a reset."""

    seeds: Sequence[int | None] | None  # one for each game
    chosen: np.ndarray | None  # [games] bools; None chooses all
    games: dict[int, Any] | None  # start positions, by index


def autoreset_mode_of(mode: Any) -> AutoresetMode:
    if isinstance(mode, AutoresetMode) or mode in [known.value for known in AutoresetMode]:
        return AutoresetMode(mode)
    return _MODES[choice("autoreset_mode", mode, list(_MODES))]


class VectorBase(SeedsItsDeals, VectorEnv[Any, Any, Any]):
    def __init__(
        self,
        game: str,
        num_envs: int,
        autoreset_mode: AutoresetMode,
        threads: int,
        render_mode: str | None,
        settings: dict[str, Any],
    ) -> None:
        self.autoreset_mode = autoreset_mode
        self.metadata = METADATA | {"autoreset_mode": autoreset_mode}
        self.render_mode = render_mode_of(render_mode)
        own_keywords = ("autoreset_mode", "device", "threads")
        self._batch = Episodes(game, num_envs, threads, own_keywords, **settings)
        self.rules = self._batch.rules
        self.num_envs = len(self._batch.rows)
        self.single_observation_space = self._batch.observation_space()
        self.single_action_space = self._batch.action_space()
        self.observation_space = _stacked(self.single_observation_space, self.num_envs)
        self.action_space = spaces.MultiDiscrete(np.full(self.num_envs, self.rules.num_actions))

    def game(self, index: int) -> Game:
        """A copy of one game in play. It shows every hand, so it is not for the learner."""
        return self._batch.game_in_play(index)

    def games(self) -> GameBatch:
        """A copy of all games in play, hidden cards included."""
        return self._batch.games_in_play()

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """What this method or attribute of a single environment gives, for each game."""
        if name in ("action_masks", "suggest", "render"):
            results = getattr(self, name)(*args, **kwargs)
            return (None,) * self.num_envs if results is None else tuple(results)
        if name == "game":
            return tuple(map(self.game, range(self.num_envs)))
        shared = getattr(self, f"single_{name}" if name.endswith("_space") else name)
        return (shared,) * self.num_envs

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def render(self) -> tuple[Any, ...] | None:
        frames = [render_game(self.game, index, self.render_mode) for index in range(self.num_envs)]
        return tuple(frames) if self.render_mode in ("ansi", "rgb_array") else None

    def _reset_request(self, seed: Any, options: Any) -> ResetRequest:
        given = reset_options(options, ["games", "reset_mask"], stacklevel=4)
        chosen = given.get("reset_mask")
        if chosen is not None:
            chosen = np.asarray(chosen.cpu() if hasattr(chosen, "cpu") else chosen)
            if chosen.shape != (self.num_envs,) or chosen.dtype != bool:
                raise ValueError(f"reset_mask must hold {self.num_envs} bools, one a game")
        games = given.get("games")
        if games is not None:
            games = positions_by_index(games, self.num_envs)
        seeds = None if seed is None else game_seeds(seed, self.num_envs)
        return ResetRequest(seeds, chosen, games)


def _stacked(single: Any, count: int) -> Any:
    """``batch_space(single, count)``, with bounds that take no memory for each game."""
    if isinstance(single, spaces.Dict):
        return spaces.Dict([(name, _stacked(part, count)) for name, part in single.items()])
    stacked = spaces.Box(single.low[None], single.high[None], dtype=single.dtype)
    stacked._shape = shape = (count, *single.shape)
    for bound in ("low", "high", "bounded_below", "bounded_above"):
        row = getattr(stacked, bound)
        setattr(stacked, bound, as_strided(row, shape, (0, *row.strides[1:])))
    return stacked
