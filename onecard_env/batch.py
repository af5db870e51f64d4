"""Many games at once, for search and for your own loops."""

import pkgutil
from collections.abc import Iterable
from typing import Any

import numpy as np

from ._kernel import games as kernels
from ._kernel.observe import write_hands
from ._kernel.rules.state import MOVE
from ._state.deals import complete_views
from ._state.errors import IllegalAction, action_array, refusal
from ._state.observers import ObservationEncoder, in_real_cards
from ._state.rows import aligned_empty, blank_row, dtype_for, empty_log, longer_log, masks_of
from ._state.settings import checked_rules
from ._support.seeding import game_seeds, seed_word, stream
from ._support.validation import whole_number
from .cards import DRAW
from .game import Game
from .history import forget_history, require_history
from .rules import Rules
from .view import DEFAULT_NOISE, View

__all__ = ["GameBatch"]

MAX_BYTES = 8 * 2**30
_SPARE_MOVES = 8  # in the logs of a copy, which is often stepped only once


class GameBatch:
    """Games with the same rules, each with its history. Make one with `deal` or `of`.

    ``games[indices]`` and `repeat` give copies. Every array has one row for each game.
    With a `device`, such as "cuda", the arrays are torch tensors there.
    """

    rules: Rules
    device: Any = None
    _rows: np.ndarray  # [games, bytes], for the kernels
    _states: np.ndarray  # the same memory, with the fields by name
    _logs: np.ndarray  # [games, room for moves]; the environments may keep none
    _origins: np.ndarray | None  # where each game's record begins; None for samples
    _are_views: bool  # their hidden cards are not dealt yet

    def __init__(self) -> None:
        raise TypeError("a GameBatch comes from GameBatch.deal(...) or GameBatch.of(...)")

    @classmethod
    def deal(
        cls, rules: Rules, count: int, seed: int | None = None, *, device: Any = None
    ) -> "GameBatch":
        """New games. They are the first games of a vector environment with this seed."""
        count = whole_number("count", count, 1)
        games = blank_batch(checked_rules(rules), count, _SPARE_MOVES)
        games._states["keeps_whole_log"] = True
        kernels.deal_games(games._rows, game_seeds(seed, count))
        return games._moved_to(device)

    @classmethod
    def of(cls, games: Iterable[Game | View], *, device: Any = None) -> "GameBatch":
        """Copies of these games, or the views of seats on turn, which `sample` makes into games."""
        if isinstance(games, Game | View):
            raise TypeError("GameBatch.of takes a list, as in GameBatch.of([game])")
        given = [each.copy() if isinstance(each, Game) else each for each in games]
        _check_members(given)
        logs = [each._moves if isinstance(each, View) else each._logs[0] for each in given]
        batch = blank_batch(given[0].rules, len(given), max(map(len, logs)) + _SPARE_MOVES)
        for index, (each, log) in enumerate(zip(given, logs, strict=True)):
            batch._rows[index] = each._rows[0]
            batch._logs[index, : len(log)] = log
            if isinstance(each, Game):
                batch._set_origin(index, each._start, each._first_move)
        batch._states["logged"] = list(map(len, logs))
        batch._are_views = isinstance(given[0], View)
        return batch._moved_to(device)

    def to(self, device: Any) -> "GameBatch":
        """A copy on this torch device, or with None in NumPy's arrays."""
        return self[:]._moved_to(device)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, indices: Any) -> "GameBatch":
        """Copies of the games that a number, a slice, a list of numbers or a mask selects."""
        if not isinstance(indices, slice):
            indices = np.asarray(indices)
            if indices.ndim > 1 or (indices.size and indices.dtype.kind not in "iub"):
                raise IndexError("index a GameBatch by whole numbers or a mask, in one dimension")
            indices = np.atleast_1d(indices) if indices.size else slice(0)
        return self._copies(np.arange(len(self))[indices])

    def repeat(self, times: Any) -> "GameBatch":
        """Each game so many times in a row. `times` is a number, or ``[games]`` numbers."""
        if np.ndim(times) == 0:
            total = len(self) * whole_number("times", times, 0)
        else:
            times = np.asarray(times)
            if times.shape != (len(self),) or times.dtype.kind not in "iu" or (times < 0).any():
                raise ValueError(f"times must be one whole number from 0, or {len(self)} of them")
            total = int(times.sum(dtype=float))
        check_size(self.rules, total, 0)
        return self._copies(np.arange(len(self)).repeat(np.asarray(times, np.int64)))

    def game(self, index: int) -> Game:
        """A copy of one game."""
        index = self._checked_index(index)
        if self._origins is not None:
            return Game._in_batch(self.rules, self._rows, self._logs, index, *self._origins[index])
        history = self._logs[index, : self._states["logged"][index]]
        return Game._continuing(self.rules, self._rows[index : index + 1].copy(), history)

    @property
    def current_player(self) -> np.ndarray:
        """``[games]``: the seat on turn; after the end, the last to move."""
        return self._states["current_player"].astype(np.int64)

    @property
    def is_over(self) -> np.ndarray:
        """``[games]`` bools."""
        return self._states["is_over"].copy()

    @property
    def win_shares(self) -> np.ndarray:
        """``[games, players]``: 1/k for each of k winners. All are 0 until the end."""
        wins = (self._states["winners"][:, None] >> np.arange(self.rules.players)) & 1
        return np.asarray(wins / np.maximum(wins.sum(axis=1, keepdims=True), 1))

    def step(self, actions: Any, *, canonical: bool | str = False) -> None:
        """Play ``[games]`` actions, in place. A game that is over ignores its action.

        If any action is illegal, this raises `IllegalAction` and changes nothing.
        """
        self._require_games()
        checked = action_array(actions, len(self))
        if canonical is not False:
            checked = in_real_cards(checked, self.real_actions(canonical=canonical))
        for index in self._illegal(np.arange(len(self)), checked)[:1].tolist():
            raise IllegalAction(f"game {index}: {refusal(self.game(index), int(checked[index]))}")
        self._reserve_log(self._longest_log() + 2)
        kernels.step_games(self._rows, self._logs, checked)

    def observe(
        self,
        observation: str = "vector",
        *,
        history: int = 0,
        canonical: bool | str = False,
        seat: Any = None,
    ) -> Any:
        """``[games, size]``, as an environment with these keywords gives it.

        `seat` is a number, or ``[games]`` numbers. By default it is each game's seat on turn.
        """
        encoder = ObservationEncoder(self.rules, observation, history, canonical)
        check_size(self.rules, len(self), encoder.nbytes)
        if encoder.history:
            require_history(self._states)
        return encoder.observe(self._rows, self._logs, np.arange(len(self)), self._seats(seat))[0]

    def masks(self, *, canonical: bool | str = False) -> np.ndarray:
        """``[games, actions]`` of int8, with 1 for each legal action. The end allows the draw."""
        legal = np.where(self._states["is_over"], 1 << DRAW, self._states["legal"])
        masks = masks_of(legal, self.rules)
        if canonical is False:
            return masks
        return np.take_along_axis(masks, self.real_actions(canonical=canonical), axis=1)

    def real_actions(self, *, canonical: bool | str = True) -> np.ndarray:
        """``[games, actions]``: the usual id of each action in the frame of the seat on turn."""
        encoder = ObservationEncoder(self.rules, canonical=canonical)
        return encoder.real_actions(self._rows, np.arange(len(self)), self.current_player)

    def hands(self, seat: Any = None) -> np.ndarray:
        """``[games, players, cards]``: the copies of each card in each hand, upward from `seat`."""
        self._require_games()
        hands = np.empty((len(self), self.rules.players, len(self.rules.pack)), np.uint8)
        write_hands(self._rows, np.arange(len(self)), self._seats(seat), hands)
        return hands

    def sample(
        self, seed: int | None = None, opponents: Any = None, *, noise: float = DEFAULT_NOISE
    ) -> "GameBatch":
        """New games, in which the cards that the seat on turn cannot see are dealt anew.

        Each has the distribution of `View.sample`, whose arguments these are. Equal views that
        stand in a row, as after `repeat`, share most of the work.
        """
        seeds = stream("sample", int(seed_word(seed))).generate_state(len(self), np.uint64)
        deals, is_repeat = self._views()
        views = deals._rows, deals._logs, deals.current_player, seeds, is_repeat
        if opponents is None:
            complete_views(*views)
        else:
            infer = pkgutil.resolve_name("onecard_env._inference.sampling:infer_deals")
            infer(self.rules, *views, opponents, noise)
        return deals

    def play_out(self, agent: Any) -> None:
        """Play every game to its end, in place. `agent` plays all seats; a list has one for each.

        It is asked only about games in play. Its chance follows from the games' seeds.
        """
        self._require_games()
        # Agents stand above games, so they are found by name.
        pkgutil.resolve_name("onecard_env._players.runner:play_out")(self, agent)

    def __copy__(self) -> "GameBatch":
        return self[:]

    def __deepcopy__(self, _memo: Any) -> "GameBatch":
        return self[:]

    def __reduce__(self) -> tuple[Any, ...]:
        """As its games, whose pickles open in later releases."""
        return GameBatch.of, ([self.game(index) for index in range(len(self))],)

    def __repr__(self) -> str:
        return f"<GameBatch of {len(self):,} games of {self.rules.title}>"

    @classmethod
    def _over(
        cls, rules: Rules, rows: np.ndarray, logs: np.ndarray, origins: np.ndarray | None = None
    ) -> "GameBatch":
        """A batch in this memory."""
        games = object.__new__(cls)
        games.rules = rules
        games._rows = rows
        games._states = rows.view(dtype_for(rules))[:, 0]
        games._logs = logs
        games._origins = origins
        games._are_views = False
        return games

    def _moved_to(self, device: Any) -> "GameBatch":
        """Tensors stand above arrays, so they are found by name. That loads torch."""
        if device is None:
            return self
        moved: GameBatch = pkgutil.resolve_name("onecard_env._tensor_batch:on_device")(self, device)
        return moved

    def _checked_index(self, index: int) -> int:
        self._require_games()
        return whole_number("index", index, 0, len(self) - 1)

    def _set_origin(self, index: int, start: np.ndarray | None = None, first_move: int = 0) -> None:
        """Note where a game's record begins, as `Game` keeps it. By default that is its seed."""
        if self._origins is not None:
            self._origins[index] = start, first_move

    def _copies(self, indices: np.ndarray) -> "GameBatch":
        moves = int(self._states["logged"].take(indices).max(initial=0))
        check_size(self.rules, len(indices), (moves + _SPARE_MOVES) * MOVE.itemsize)
        rows = aligned_empty((len(indices), self._rows.shape[1]))
        self._rows.take(indices, axis=0, out=rows, mode="clip")  # "raise" would copy twice
        logs = empty_log(len(indices), moves + _SPARE_MOVES)
        logs.view(np.int64)[:, :moves] = self._logs.view(np.int64)[indices, :moves]
        origins = None if self._origins is None else self._origins[indices]
        copies = self._over(self.rules, rows, logs, origins)
        copies._are_views = self._are_views
        if self._logs.shape[1] == 0:
            forget_history(copies._states)
        return copies

    def _views(self) -> tuple["GameBatch", np.ndarray]:
        """What the seats on turn know, and for each whether it equals the one before it."""
        rows = aligned_empty(self._rows.shape)
        logs = empty_log(len(self), self._longest_log() + _SPARE_MOVES)
        is_repeat = np.empty(len(self), bool)
        kernels.write_views(self._rows, self._logs, rows, logs, is_repeat)
        return self._over(self.rules, rows, logs), is_repeat

    def _illegal(self, indices: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """The places in `actions` that are illegal in the games `indices`."""
        found = np.empty(len(indices), np.int64)
        return found[: kernels.find_illegal(self._rows, indices, actions, found)]

    def _longest_log(self) -> int:
        return int(self._states["logged"].max(initial=0))

    def _reserve_log(self, moves: int) -> None:
        """Make room for so many moves in each game's log, if logs are kept."""
        while 0 < self._logs.shape[1] < moves:
            if 2 * self._logs.nbytes > MAX_BYTES:
                raise ValueError("the logs of these games need more than the limit of 8 GiB")
            self._logs = longer_log(self._logs)

    def _seats(self, seat: Any) -> np.ndarray:
        if seat is None:
            return self.current_player
        seats = np.asarray(seat)
        last = self.rules.players - 1
        is_shaped = seats.shape in ((), (len(self),)) and seats.dtype.kind in "iu"
        if not is_shaped or ((seats < 0) | (seats > last)).any():
            raise ValueError(f"seat must be a number from 0 to {last}, or {len(self)} of them")
        if self._are_views and (seats != self.current_player.tolist()).any():
            self._require_games()
        return np.broadcast_to(seats, len(self)).astype(np.int64)

    def _require_games(self) -> None:
        if self._are_views:
            raise ValueError("these are views, whose hidden cards are not dealt: call sample(seed)")


def blank_batch(rules: Rules, count: int, moves: int) -> GameBatch:
    """Games that are not dealt yet, with room for so many moves in their logs."""
    check_size(rules, count, moves * MOVE.itemsize)
    rows = aligned_empty((count, dtype_for(rules).itemsize))
    rows[:] = blank_row(rules)
    origins = np.empty(count, object)
    origins.fill(())  # from the seed
    return GameBatch._over(rules, rows, empty_log(count, moves), origins)


def joined(batches: list[GameBatch]) -> GameBatch:
    """Copies of the games of several batches with the same rules, as samples."""
    rules = batches[0].rules
    moves = max(each._longest_log() for each in batches)
    whole = blank_batch(rules, sum(map(len, batches)), moves + _SPARE_MOVES)
    first = 0
    for each in batches:
        each._require_games()
        logged = each._longest_log()
        whole._rows[first : first + len(each)] = each._rows
        whole._logs[first : first + len(each), :logged] = each._logs[:, :logged]
        first += len(each)
    whole._origins = None
    return whole


def check_size(rules: Rules, games: int, extra_bytes: int) -> None:
    """Refuse a batch whose rows, with so many more bytes for each, would pass the limit."""
    if games * (dtype_for(rules).itemsize + extra_bytes) > MAX_BYTES:
        raise ValueError(f"{games:,} games with these rules need more than the limit of 8 GiB")


def _check_members(given: list[Any]) -> None:
    if not given:
        raise ValueError("GameBatch.of needs at least one game")
    first = given[0]
    for index, each in enumerate(given):
        if not isinstance(each, Game | View) or isinstance(each, View) != isinstance(first, View):
            kind = type(each).__name__
            raise TypeError(f"a batch is made of Games, or of Views, but entry {index} is a {kind}")
        if each.rules != first.rules:
            raise ValueError(f"entry {index} has {each.rules}, but entry 0 has {first.rules}")
        if isinstance(each, View) and each.seat != each.current_player:
            raise ValueError(f"entry {index} is the view of seat {each.seat}, which is not on turn")
