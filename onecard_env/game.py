"""One game, with every card in sight."""

import pkgutil
import threading
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ._kernel import single
from ._kernel.rules.state import MAX_PLAYERS
from ._state import positions
from ._state.errors import IllegalAction, action_number, refusal
from ._state.facts import PublicFacts
from ._state.observers import ONE_GAME
from ._state.packed_views import pack_views
from ._state.positions import Cards
from ._state.rows import FIRST_LOG, blank_row, empty_log, fields_of, longer_log
from ._state.settings import checked_rules
from ._state.stored_games import from_version_1, log_from, named_fields, row_from
from ._support.seeding import seed_word
from ._support.validation import boolean
from .cards import CHALLENGE, KEEP
from .history import Event, forget_history, move_events
from .rules import OneCardRules, Rules
from .view import View, unpack_view

__all__ = ["Game", "IllegalAction"]

_PICKLE_VERSION = 2
_SEATS = [ONE_GAME + seat for seat in range(MAX_PLAYERS)]


class Game(PublicFacts):
    """A game of One Card or UNO. The same rules, seed and actions always give the same game.

    It logs its moves, 8 bytes each, for `Record`. With ``record=False`` it keeps only the round
    in play, so that a game of any length takes the same memory. Threads that share a game take
    turns with it.
    """

    __slots__ = ("_first_move", "_lock", "_logs", "_start")
    _logs: np.ndarray
    _start: np.ndarray | None  # the row that it began with, unless it was dealt from its seed
    _first_move: int  # log entries before this one are history from before _start

    def __init__(
        self, rules: Rules | None = None, seed: int | None = None, *, record: bool = True
    ) -> None:
        rules = checked_rules(OneCardRules() if rules is None else rules)
        self._attach(rules, blank_row(rules).copy(), empty_log(1, FIRST_LOG), None, 0)
        self._state["keeps_whole_log"] = boolean("record", record)
        single.start(self._rows, seed_word(seed))

    @classmethod
    def from_position(
        cls,
        rules: Rules,
        hands: Iterable[Cards],
        top: str | int,
        current_player: int = 0,
        direction: int = 1,
        pending_draw: int = 0,
        attack_rank: int | None = None,
        colour: str | None = None,
        round: int = 1,
        scores: Iterable[int] | None = None,
        stock: Cards | None = None,
        discard: Cards | None = None,
        seed: int | None = None,
        *,
        drawn_card: str | int | None = None,
        turns: int = 0,
        starter: int | None = None,
        colour_before: str | None = None,
        shown_hands: Mapping[int, Cards] | None = None,
    ) -> "Game":
        """A game that goes on from a position. Cards are names or ids.

        `stock` lists the next cards drawn, in order; every card not mentioned is shuffled beneath
        it. `attack_rank` is by default the top card's. `starter` led this round, by default the
        current player. `colour_before` and `shown_hands` are as in the current player's `View`.
        An impossible position raises ValueError.
        """
        rows = blank_row(checked_rules(rules)).copy()
        state = fields_of(rows, rules)
        positions.place_cards(state, rules, hands, top, stock, discard)
        positions.set_attack(state, rules, pending_draw, attack_rank)
        positions.set_progress(state, rules, round, scores, turns)
        positions.set_turn(state, rules, current_player, direction, starter, drawn_card)
        positions.set_colour(state, rules, colour)
        positions.set_challenges(state, rules, colour_before, shown_hands)
        single.start_from_position(rows, seed_word(seed))
        if state["legal"] == 1 << KEEP:
            raise ValueError("drawn_card is not playable, so the turn would have passed")
        return cls._continuing(rules, rows, empty_log(1, 0)[0])

    @property
    def seed(self) -> int:
        """The seed of the shuffles, also when it was left to chance."""
        return int(self._state["seed"])

    def hand(self, seat: int) -> list[int]:
        """Sorted card ids, with duplicates repeated."""
        return self._hand(self._checked_seat(seat))

    def view(self, seat: int | None = None) -> View:
        """All that this seat, by default the one on turn, may know now."""
        viewer = self.current_player if seat is None else self._checked_seat(seat)
        with self._lock:
            [packed] = pack_views(self._rows, self._logs, ONE_GAME, _SEATS[viewer])
        return unpack_view(self._rules, packed, Game._continuing)

    def step(self, action: int) -> None:
        """Play the current player's action, or raise `IllegalAction` and change nothing."""
        if type(action) is not int:
            action = action_number(action)
        number = action if 0 <= action <= CHALLENGE else -1
        with self._lock:
            while (status := single.try_step(self._rows, self._logs, number)) == single.LOG_FULL:
                self._logs = longer_log(self._logs)
            if status == single.REFUSED:
                raise refusal(self, action)

    @property
    def last_events(self) -> list[Event]:
        """What the table saw of the last step, also when that step ended a round."""
        if not (self._state["logged"] > self._first_move or self._state["move"]["ended_round"]):
            return []
        return list(move_events(int(np.frombuffer(self._state["move"], np.int64)[0])))

    def copy(self) -> "Game":
        """An independent game with the same future shuffles."""
        with self._lock:
            rows = self._rows.copy()
            log = self._logs[:, : self._state["logged"]]
            # A whole log only grows, so the copy shares it. Its part is full, so it takes a log
            # of its own at its first step.
            log = log if self._state["keeps_whole_log"] else log.copy()
        game = object.__new__(type(self))
        game._attach(self._rules, rows, log, self._start, self._first_move)
        return game

    __copy__ = copy

    def __deepcopy__(self, _memo: Any) -> "Game":
        return self.copy()

    def __getstate__(self) -> tuple[int, dict[str, Any]]:
        game = self.copy()
        start = self._start
        return _PICKLE_VERSION, {
            "rules": self._rules,
            "state": named_fields(game._state),
            "moves": named_fields(game._logs[0]),
            "start": None if start is None else named_fields(fields_of(start, self._rules)),
            "first_move": self._first_move,
        }

    def __setstate__(self, saved: tuple[Any, ...]) -> None:
        if saved[0] > _PICKLE_VERSION:
            raise ValueError(f"this Game was pickled by a newer release (format {saved[0]})")
        stored = from_version_1(*saved[1:]) if saved[0] == 1 else saved[1]
        rules = stored["rules"]
        rows = row_from(stored["state"], rules)
        log = log_from(stored["moves"])
        start = None if stored["start"] is None else row_from(stored["start"], rules)
        self._attach(rules, rows, log, start, stored["first_move"])

    def __repr__(self) -> str:
        stage = "over" if self.is_over else f"seat {self.current_player} on turn"
        return f"<Game of {self._rules.title}, round {self.round}, {stage}>"

    def _repr_png_(self) -> bytes:
        """The picture that a notebook shows."""
        return bytes(pkgutil.resolve_name("onecard_env.render:_png")(self))

    def _attach(
        self,
        rules: Rules,
        rows: np.ndarray,
        logs: np.ndarray,
        start: np.ndarray | None,
        first_move: int,
    ) -> None:
        self._rules = rules
        self._rows = rows
        self._logs = logs
        self._start = start
        self._first_move = first_move
        self._state = fields_of(rows, rules)
        self._lock = threading.RLock()

    @classmethod
    def _in_batch(
        cls,
        rules: Rules,
        rows: np.ndarray,
        logs: np.ndarray,
        index: int,
        start: np.ndarray | None = None,
        first_move: int = 0,
    ) -> "Game":
        """A copy of game `index`. From a batch without logs, it has no history of this round."""
        row = rows[index : index + 1].copy()
        if logs.shape[1] == 0:
            forget_history(fields_of(row, rules))
            return cls._continuing(rules, row, logs[index], recorded=False)
        game = object.__new__(cls)
        logged = fields_of(row, rules)["logged"]
        game._attach(rules, row, logs[index : index + 1, :logged].copy(), start, first_move)
        return game

    @classmethod
    def _continuing(
        cls, rules: Rules, rows: np.ndarray, history: np.ndarray, recorded: bool = True
    ) -> "Game":
        """A game that starts from `rows`, after the moves in `history`."""
        logs = empty_log(1, len(history) + FIRST_LOG)
        logs[0, : len(history)] = history
        state = fields_of(rows, rules)
        state["keeps_whole_log"] = recorded
        state["logged"] = len(history)
        game = object.__new__(cls)
        game._attach(rules, rows, logs, rows.copy(), len(history))
        return game

    def _actions(self) -> list[int]:
        """Every action since the start."""
        if not self._state["keeps_whole_log"]:
            raise ValueError("this game keeps no record of its moves; make it with record=True")
        actions: list[int] = self._logs["action"][
            0, self._first_move : self._state["logged"]
        ].tolist()
        return actions

    def _start_position(self) -> dict[str, Any] | None:
        """Keywords for `from_position`, less rules and seed; None if dealt from its seed."""
        if self._start is None:
            return None
        start = self._in_batch(self._rules, self._start, self._logs, 0)
        if start.is_over:
            raise ValueError(
                "this game comes from a sample that had ended, so it has no moves to record"
            )
        plain = ("current_player", "direction", "pending_draw", "attack_rank", "colour", "round")
        return {
            "hands": [start.hand(seat) for seat in range(self._rules.players)],
            "top": start.top_card,
            "stock": positions.ordered_stock(start._state),
            "starter": int(start._state["starter"]),
            **({"colour_before": start.colour_before} if start.colour_before else {}),
            **{
                name: getattr(start, name)
                for name in (*plain, "scores", "discard", "drawn_card", "turns")
            },
        }
