"""Games saved as JSON, and played again."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from .._state.seating import StandIn, checked_seating
from .._support.files import PathLike, read_text, write_atomically
from .._support.validation import whole_number
from ..game import Game, IllegalAction
from ..rules import Rules
from . import _format as record_format
from ._format import MAX_BYTES, place, standing

__all__ = ["Record", "RecordError"]


class RecordError(ValueError):
    """A record cannot be made, saved or read. The message says where and why."""


@dataclass(frozen=True, repr=False)
class Record:
    """A game, finished or not, as its start and its moves. It comes from `from_game` or `load`."""

    rules: Rules
    seed: int
    actions: tuple[int, ...]
    names: tuple[str, ...] | None
    _position: dict[str, Any] | None = field(hash=False)  # None for a game dealt from its seed
    _end: dict[str, Any] = field(hash=False)
    # By seat: its agent, or None for a person, and the moves for which it took a hint.
    agents: tuple[str | None, ...] | None = field(default=None, compare=False)
    hints: tuple[int, ...] | None = field(default=None, compare=False)
    # From the browser. By seat: its person's id, and whether they were shown their hand.
    people: tuple[str | None, ...] | None = field(default=None, compare=False)
    looked: tuple[bool, ...] | None = field(default=None, compare=False)
    stand_ins: tuple[StandIn, ...] | None = field(default=None, compare=False)

    @classmethod
    def from_game(
        cls,
        game: Game,
        names: Iterable[str] | None = None,
        *,
        agents: Iterable[str | None] | None = None,
        hints: Iterable[int] | None = None,
    ) -> "Record":
        """The game so far. `names`, `agents` and `hints` have an entry for each seat, if given."""
        if not isinstance(game, Game):
            raise TypeError(f"a record is made from a Game, not from a {type(game).__name__}")
        given = {"names": names, "agents": agents, "hints": hints}
        seating = {key: checked_seating(key, value, game.rules) for key, value in given.items()}
        try:
            actions = tuple(game._actions())
            position = game._start_position()
        except ValueError as error:
            raise RecordError(str(error)) from None
        end = standing(game)
        return cls(game.rules, game.seed, actions, _position=position, _end=end, **seating)

    @classmethod
    def from_json(cls, text: str) -> "Record":
        """Read a record, and check that its moves are legal and lead to the end that it states."""
        try:
            record = cls(**record_format.parse(text))
            with place("position"):
                game = record.game_after(0)
            for number, action in enumerate(record.actions, 1):
                try:
                    game.step(action)
                except IllegalAction as error:
                    raise ValueError(f"move {number:,}: {error}") from None
            record_format.compare_ends(record._end, standing(game), record.rules)
        except ValueError as error:
            raise RecordError(str(error)) from None
        return record

    @classmethod
    def load(cls, path: PathLike) -> "Record":
        """`from_json` for a file. One that cannot be opened raises OSError."""
        try:
            text = read_text(path, MAX_BYTES)
        except ValueError as error:
            raise RecordError(str(error)) from None
        try:
            return cls.from_json(text)
        except RecordError as error:
            raise RecordError(f"{path}: {error}") from None

    def to_json(self) -> str:
        if len(self.actions) > record_format.MAX_MOVES:
            raise RecordError(record_format.too_long(len(self.actions)))
        return record_format.write(vars(self))

    def save(self, path: PathLike) -> None:
        """Write the file whole or not at all, in place of any that is there."""
        write_atomically(path, self.to_json())

    def game_after(self, moves: int | None = None) -> Game:
        """A game that stands after this many moves, by default all, and can be played on."""
        if moves is not None:
            moves = whole_number("moves", moves, 0, len(self.actions))
        if self._position is None:
            game = Game(self.rules, self.seed)
        else:
            game = Game.from_position(self.rules, seed=self.seed, **self._position)
        for action in self.actions[:moves]:
            game.step(action)
        return game

    def replay(self) -> Iterator[Game]:
        """The game at its start and after each move, each an independent copy."""
        game = self.game_after(0)
        yield game.copy()
        for action in self.actions:
            game.step(action)
            yield game.copy()

    def __repr__(self) -> str:
        return (
            f"<Record of {self.rules.title}: {self.rules.players} players, "
            f"{len(self.actions):,} moves, {'finished' if self._end['is_over'] else 'unfinished'}>"
        )
