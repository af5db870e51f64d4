"""A game as each seat is told it: the log, and what happened to that seat since its last move."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from onecard_env import DRAW, Game, Record
from onecard_env._table.narration import Line

from ..review._board import PageNarrator

_LOG_LINES = 100  # the last ones that a seat is sent


class _Entry(NamedTuple):
    line: Line
    concerns: frozenset[int]  # the seats in whose news it stands
    ends_round: bool = False


class Story:
    """`game` is the position after the moves that were told."""

    def __init__(self, record: Record, names: Sequence[str], labels: Sequence[str]) -> None:
        self.game = record.game_after(0)
        self._narrator = PageNarrator(self.game, names)
        self._entries = _with_skips(self._narrator.opening(labels))
        # Counted by seat, since a count of all moves would tell who has kept a playable card.
        self.moves_made = [0] * len(names)
        self._turn_starts = [0] * len(names)  # by seat, the first entry of its last turn
        self._last_mover = self.game.current_player
        self._before_draw = self.game, 0  # the game, and the number of entries

    def catch_up(self, record: Record) -> None:
        for action in record.actions[sum(self.moves_made) :]:
            self._tell(action)

    def game_for(self, seat: int) -> Game:
        return self._known_to(seat)[0]

    def told_to(self, seat: int) -> dict[str, Any]:
        """The part of a state that is in sentences."""
        _, end = self._known_to(seat)
        start = self._turn_starts[seat]
        recent = self._entries[start:end]
        return {
            "lines": _words(self._entries[:end], seat)[-_LOG_LINES:],
            "newLines": len(_words(recent, seat)),
            "news": _words([entry for entry in recent if seat in entry.concerns], seat),
            "roundEnd": _words([entry for entry in recent if entry.ends_round], seat),
        }

    def _known_to(self, seat: int) -> tuple[Game, int]:
        if self.game.drawn_card is not None and self.game.current_player != seat:
            return self._before_draw  # a pause after a draw would show that the card fits
        return self.game, len(self._entries)

    def _tell(self, action: int) -> None:
        game = self.game
        mover = game.current_player
        round_before = game.round
        concerned = {mover}
        if game.pending_draw:  # an attacker learns what came of it
            concerned.add(self._last_mover)
        self._last_mover = mover
        if game.drawn_card is None:
            self._turn_starts[mover] = len(self._entries)
        if action == DRAW:
            self._before_draw = game.copy(), len(self._entries)

        lines = self._narrator.step(action)
        self.moves_made[mover] += 1
        if game.is_over or game.round != round_before:
            blank = [line.full for line in lines].index("")  # the next deal or the scores follow it
            everyone = frozenset(range(game.rules.players))
            self._entries += [_Entry(line, everyone, not game.is_over) for line in lines[:blank]]
            self._entries += _with_skips(lines[blank:])
            return
        concerned |= {line.skipped for line in lines if line.skipped is not None}
        concerned |= {event.seat for event in game.last_events if event.seat is not None}
        if game.pending_draw:
            concerned.add(game.current_player)
        self._entries += [_Entry(line, frozenset(concerned)) for line in lines]


def _with_skips(lines: Sequence[Line]) -> list[_Entry]:
    """Entries that are news only to a seat that they skip."""
    return [
        _Entry(line, frozenset([] if line.skipped is None else [line.skipped])) for line in lines
    ]


def _words(entries: Sequence[_Entry], seat: int) -> list[str]:
    told = (line.full if line.reader == seat else line.public for line, _, _ in entries)
    return [words.strip() for words in told if words]
