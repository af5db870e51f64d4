"""What one seat knows."""

import pkgutil
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ._state.deals import complete_views
from ._state.facts import PublicFacts, cards_in, shown_hands
from ._state.observers import ONE_GAME, ObservationEncoder, default_observer, row_of
from ._state.packed_views import HEADER_BYTES, row_and_moves, row_start
from ._state.rows import dtype_for, fields_of
from ._support.seeding import seed_word
from .cards import DRAW
from .history import Event, require_history, round_events
from .rules import Rules

DEFAULT_NOISE = 0.02

# What turns a sampled row and its history into a `Game`. The game supplies it, so that this module
# need not import the one that imports it.
GameMaker = Callable[[Rules, np.ndarray, np.ndarray], Any]

__all__ = ["View"]


class View(PublicFacts):
    """A snapshot of all that one seat may know, from `Game.view`.

    It holds no other hand, no stock order and no seed, and no reference to its game.
    """

    __slots__ = ("_make_game", "_moves", "_packed")
    _make_game: "GameMaker"
    _moves: np.ndarray
    _packed: bytes

    def __init__(self) -> None:
        raise TypeError("a View comes from Game.view(seat)")

    if not TYPE_CHECKING:  # or else type checkers would accept any attribute

        def __getattr__(self, name: str) -> Any:
            """Unpack the row on first use. Many strategies never need it."""
            if name not in ("_rows", "_state", "_moves"):
                raise AttributeError(
                    f"'View' object has no attribute {name!r}", name=name, obj=self
                )
            layout = dtype_for(self._rules)
            self._rows, self._moves = row_and_moves(self._packed, layout.itemsize)
            self._state = np.ndarray(1, layout, self._rows)[0]
            return getattr(self, name)

    @property
    def seat(self) -> int:
        return self._packed[0]

    @property
    def hand(self) -> list[int]:
        """Sorted card ids, with duplicates repeated."""
        packed = self._packed
        start = HEADER_BYTES + packed[1]
        return list(packed[start : start + packed[2] + 256 * packed[3]])

    def legal_actions(self) -> list[int]:
        """Sorted. Empty after the end, and if this seat is not on turn."""
        packed = self._packed
        return list(packed[HEADER_BYTES : HEADER_BYTES + packed[1]])

    @property
    def unseen(self) -> list[int]:
        """The cards in the stock and the other hands, as sorted card ids."""
        return cards_in(self._state["hidden"] - self._state["seats"]["counts"][self.seat])

    @property
    def shown_hands(self) -> dict[int, list[int]]:
        """UNO: by seat, the cards that this seat's challenges showed, less those played since."""
        return shown_hands(self._state, self.seat)

    @property
    def history(self) -> list[Event]:
        """This round's public events, oldest first."""
        start = row_start(self._packed)
        moves = start + dtype_for(self._rules).itemsize
        return round_events(self._packed, start, self._rules.players, moves)

    def observation(
        self, observation: str = "vector", *, history: int = 0, canonical: bool | str = False
    ) -> Any:
        """What an environment with these keywords gives this seat: by default, float32 values."""
        is_default = observation == "vector" and type(history) is int and not history
        form = (
            default_observer(self._rules)
            if is_default and canonical is False
            else ObservationEncoder(self._rules, observation, history, canonical)
        )
        return row_of(self._observe(form)[0], 0)

    def action_mask(self, *, canonical: bool | str = False) -> np.ndarray:
        """An int8 vector with 1 for each legal action. After the end it allows the draw."""
        mask = np.zeros(self._rules.num_actions, np.int8)
        mask[[DRAW] if self.is_over else self.legal_actions()] = 1
        return mask if canonical is False else mask[self.real_actions(canonical=canonical)]

    def real_actions(self, *, canonical: bool | str = True) -> np.ndarray:
        """``[actions]``: the usual id of each action in this seat's canonical frame."""
        form = ObservationEncoder(self._rules, canonical=canonical)
        return row_of(form.real_actions(self._rows, ONE_GAME, ONE_GAME + self.seat), 0)

    def sample(
        self, seed: int | None = None, opponents: Any = None, *, noise: float = DEFAULT_NOISE
    ) -> Any:
        """A complete `Game` that agrees with this view, its hidden cards dealt afresh from `seed`.

        With `opponents`, a deal is as likely as it makes this round's moves by that agent. A list
        gives an agent for each other seat, upward from this one. `noise` is the share of their
        moves that are taken to be random, so that any play can be explained.
        """
        rows = self._rows.copy()
        fields_of(rows, self._rules)["logged"] = len(self._moves)
        seeds = np.array([seed_word(seed)])
        view = rows, self._moves[None], ONE_GAME + self.seat, seeds, np.zeros(1, bool)
        if opponents is None:
            complete_views(*view)
        else:
            # Agents stand above views, so their models are found by name, as the agents are.
            infer = pkgutil.resolve_name("onecard_env._inference.sampling:infer_deals")
            infer(self._rules, *view, opponents, noise)
        return self._make_game(self._rules, rows, self._moves)

    def _observe(self, observer: ObservationEncoder) -> tuple[Any, np.ndarray]:
        rows = self._rows
        if observer.history:
            require_history(self._state)
            rows = rows.copy()
            fields_of(rows, self._rules)["logged"] = len(self._moves)
        return observer.observe(rows, self._moves[None], ONE_GAME, ONE_GAME + self.seat)

    def __reduce__(self) -> tuple[Any, ...]:
        return unpack_view, (self._rules, self._packed, self._make_game)

    def __repr__(self) -> str:
        return f"<View of {self._rules.title} from seat {self.seat}, round {self.round}>"


def unpack_view(rules: Rules, packed: bytes, make_game: GameMaker) -> View:
    """The view for a string from `pack_views`."""
    view = object.__new__(View)
    view._rules = rules
    view._packed = packed
    view._make_game = make_game
    return view
