"""An environment's games, and all that can be read from them without playing."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from .._kernel import canonical
from .._kernel.cpu import write_masks
from .._kernel.observe import write_hands
from .._players.pool import Pool
from .._players.runner import Runner
from .._support.validation import boolean, whole_number
from ..batch import GameBatch
from ..game import Game
from ..observation import observation_space
from ..records import Record
from ._arrays import OutputBuffers
from ._keywords import EnvKeywords, encoder_for, lineup_of, write_config
from ._pool_seats import PoolSeats

MAX_ENVS = 2**22


class EpisodeState(Runner):
    """A batch of games in which a caller plays one seat, or all of them.

    Callers hold `lock` while they use it. `in_play` is false until the first reset, and while
    the games are half changed.
    """

    # What `_prepare_process` makes. Slots stay out of a pickle, and they leave fewer than 30
    # attributes in the dict, beyond which CPython takes longer to find each.
    __slots__ = ("indices", "lock", "named_policies", "new")

    def __init__(self, rules: Any, games: int, given: EnvKeywords) -> None:
        games = whole_number("the number of environments", games, 1, MAX_ENVS)
        self.plays_all = given.opponents is None
        self.show_hands = boolean("show_hands", given.show_hands)
        self.observer = encoder_for(rules, given)
        self.pooled = PoolSeats(given.opponents) if isinstance(given.opponents, Pool) else None
        lineup = lineup_of(None if self.pooled else given.opponents, rules.players)
        record = boolean("record", given.record)
        super().__init__(rules, games, lineup, record, self.observer.nbytes)
        write_config(self.config, rules, given)
        self.illegal_action = given.illegal_action.strip().lower()
        self.frames: np.ndarray | None = None  # with `canonical`, those of the last observations
        self.in_play = False
        if self.observer.history:
            self.keep_history()
        self.follow_pool()

    def _prepare_process(self) -> None:
        """Make what a pickle leaves out."""
        self.lock = threading.RLock()
        self.config["encoder"] = self.observer.encoder
        self.new = OutputBuffers(self.rules, len(self.rows), self.observer, self.show_hands)
        self.indices = np.arange(len(self.rows))
        self.named_policies: dict[str, tuple[int, int, np.ndarray]] = {}  # for `suggest`

    def __getstate__(self) -> dict[str, Any]:
        with self.lock:
            return super().__getstate__()

    def __setstate__(self, saved: dict[str, Any]) -> None:
        super().__setstate__(saved)
        self._prepare_process()

    def follow_pool(self) -> None:
        if self.pooled:
            self.pooled.follow(self, int(self.episodes["next_seed"][0]) >> 32)

    def require_play(self) -> None:
        if not self.in_play:
            raise ResetNeeded("no game is in play: call reset() first")

    def observation_space(self) -> Any:
        return observation_space(self.rules, **self.observer.options)

    def action_space(self) -> Any:
        """A saved model keeps its space, and so can act as it did in training."""
        space: Any = spaces.Discrete(self.rules.num_actions)
        space.illegal_action = self.illegal_action
        space.canonical = self.observer.canonical
        return space

    def game(self, index: int) -> Game:
        self._forget_origins([index])
        return super().game(index)

    def game_in_play(self, index: int) -> Game:
        with self.lock:
            self.require_play()
            return self.game(whole_number("index", index, 0, len(self.rows) - 1))

    def games_in_play(self) -> GameBatch:
        with self.lock:
            self.require_play()
            self._forget_origins(self.indices)
            return self.games[:]

    def _forget_origins(self, indices: Sequence[int] | np.ndarray) -> None:
        """A game that was dealt begins at its seed, though its row once held a start position."""
        for index in np.compress(~self.episodes["from_position"][indices], indices).tolist():
            self.games._set_origin(index)

    def ended(self) -> np.ndarray:
        """``[games]`` bools."""
        ended: np.ndarray = self.episodes["terminated"] | self.episodes["truncated"]
        return ended

    def ending_info(self, index: int) -> dict[str, Any]:
        """What an episode's last step adds to its info."""
        return {"record": Record.from_game(self.game(index))} if self.record else {}

    def seats(self) -> np.ndarray:
        """``[games]``: whose observation each game gives."""
        return self.episodes["seat"].astype(np.int64)

    def masks(self) -> np.ndarray:
        """``[games, actions]``"""
        with self.lock:
            self.require_play()
            masks = self.new.empty["action_mask"]()
            write_masks(self.rows, self.episodes, masks)
            if self.frames is not None:
                canonical.relabel_masks(self.rows, self.frames, masks)
            return masks

    def with_history(self, observations: np.ndarray, out: np.ndarray | None = None) -> Any:
        """The dict of ``[games, size]`` observations and ``[games, events, 4]`` histories."""
        out = self.new.empty["history"]() if out is None else out
        self.observer.histories(self.rows, self.logs, self.indices, self.seats(), self.frames, out)
        return {"observation": observations, "history": out}

    def hands(self, indices: np.ndarray, seats: np.ndarray, out: Any = None) -> np.ndarray:
        """``[n, players, cards]``: the hands in these games, upward from these seats."""
        if out is None:
            out = np.empty((len(indices), *self.new.forms["hands"][0][1:]), np.uint8)
        write_hands(self.rows, indices, seats, out)
        if self.frames is not None:
            is_all = indices is self.indices
            frames = self.frames if is_all else self.observer.frames(self.rows, indices, seats)
            canonical.relabel_hands(frames, out)
        return out

    def real_actions(self, out: np.ndarray | None = None) -> np.ndarray:
        """``[games, actions]``: the usual id of each canonical action."""
        out = self.new.empty["real_actions"]() if out is None else out
        canonical.write_real_actions(self.frames, out)
        return out

    def observe_again(self, indices: np.ndarray, observations: Any, infos: Any) -> None:
        """After these games have restarted, renew all but their basic observations and masks."""
        seats = self.seats()[indices]
        infos["seat"][indices] = seats
        if self.observer.history:
            frames = None if self.frames is None else self.frames[indices]
            histories = self.observer.histories(self.rows, self.logs, indices, seats, frames)
            observations["history"][indices] = histories
        if self.show_hands:
            infos["hands"][indices] = self.hands(indices, seats)
        if self.frames is not None:
            infos["real_actions"][indices] = self.observer.real_actions(self.rows, indices, seats)
        if self.pooled:
            infos["opponents"][:] = self.pooled.opponents(self)

    def _enter_frames(self, observations: np.ndarray, masks: np.ndarray) -> None:
        """Find each game's canonical frame, and turn these usual arrays into it."""
        self.frames = self.episodes["frame"] = self._relabel(self.indices, observations, masks)

    def _relabel(self, indices: np.ndarray, observations: np.ndarray, masks: np.ndarray) -> Any:
        """The same for arrays with a row for each of these games. Returns their frames."""
        frames: Any = self.observer.frames(self.rows, indices, self.seats()[indices])
        self.observer.relabel(self.rows, indices, frames, observations, masks)
        return frames
