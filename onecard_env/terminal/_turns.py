"""Taking turns at the terminal: whom to ask for each move, and who may read each line."""

import argparse
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence

from .._support.text import printable
from .._table import prompt
from .._table.narration import Line, Narrator
from .._table.seats import Bot
from ..cards import CHALLENGE
from ..game import Game
from ._board import board
from ._screen import Screen

Log = Callable[[Iterable[str]], None]


class Quit(Exception):
    """A player asked to stop."""


class Turns:
    def __init__(
        self,
        game: Game,
        names: Sequence[str],
        people: set[int],
        screen: Screen,
        log: Log,
        options: argparse.Namespace,
    ) -> None:
        self._game = game
        self._people = people
        self._screen = screen
        self._log = log
        self._names = [printable(name) for name in names]
        screen.names = self._names
        self._narrator = Narrator(game, self._names)
        self._show_hands = options.show_hands
        self._delay = options.delay
        self._has_no_secrets = self._show_hands or not people
        self._is_shared = len(people) > 1 and screen.is_terminal and not self._show_hands
        self.hints = [0] * len(names)  # by seat, the moves for which it took a hint
        # While several people share the screen:
        self._viewer: int | None = None  # whose hand is on it
        self._recent: deque[str] = deque(maxlen=10)  # public lines, shown again after a clear
        self._unread: dict[int, tuple[int, str]] = {}  # by seat: the round, and a private line

    def open(self, players: Sequence[str]) -> None:
        self._tell(self._narrator.opening(players))

    def take_turn(self, bot: Bot | None) -> None:
        """Let the agent move, or with None the person on turn."""
        if bot is not None:
            self.show_move(bot.choose(self._game))
            return
        game = self._game
        seat = self._game.current_player
        if self._is_shared and self._viewer != seat:
            self._ask(f"{self._names[seat]}, press Enter to see your hand.")
            self._viewer = seat
        drawn_in, words = self._unread.pop(seat, (None, ""))
        if drawn_in == game.round:
            self._screen.say(f"On your last turn: {words}")
        self._show_board()
        action = self._choose()
        turn = game.round, game.turns
        lines = self._narrator.step(action)
        if not self._is_shared or turn == (game.round, game.turns):
            self._tell(lines)
        elif action == CHALLENGE:  # it failed, and the hand is shown before the screen is passed on
            self._tell(lines)
            self._ask(f"{self._names[seat]}, only you may see this. Press Enter.")
            self._clear()
        else:
            self._clear()
            self._tell(lines)

    def show_move(self, action: int) -> None:
        """Make a move that no person here chose."""
        if self._show_hands and not self._people:
            self._show_board()
        if self._delay:
            sys.stdout.flush()
            time.sleep(self._delay)
        self._tell(self._narrator.step(action))

    def _ask(self, question: str) -> str:
        answer = self._screen.ask(question)
        if answer.lower() in ("quit", "exit"):
            raise Quit
        return answer

    def _choose(self) -> int:
        """Ask the person on turn, until the answer is a legal move."""
        view = self._game.view()
        name = self._names[self._game.current_player]
        earlier_hints = self.hints[view.seat]
        while True:
            answer = self._ask(f"{name}, {prompt.request(view)}:")
            try:
                if answer.lower() in ("", "help", "?"):
                    words = prompt.help_words(view)
                elif answer.lower() == "hint":
                    _, words = prompt.hint(view)
                    self.hints[view.seat] = earlier_hints + 1
                else:
                    return prompt.legal_action(answer, view)
            except ValueError as error:
                words = str(error)
            self._screen.say(words)

    def _show_board(self) -> None:
        shown = self._game if self._show_hands else self._game.view()
        for line in board(shown, self._names, self._screen.width, self._screen.is_styled):
            self._screen.say(line)

    def _clear(self) -> None:
        self._screen.clear()
        self._viewer = None
        for words in self._recent:
            self._screen.say(words)

    def _tell(self, lines: Sequence[Line]) -> None:
        self._log(line.full for line in lines)
        for line in lines:
            words = line.full if self._has_no_secrets else line.public
            if line.reader is not None and line.reader in self._people:
                if self._is_shared and line.reader != self._viewer:
                    self._unread[line.reader] = self._game.round, line.full
                else:
                    words = line.full
            if words is not None:
                self._screen.say(words)
            if line.public is not None:
                self._recent.append(line.public)
        for line in lines:
            if line.skipped is not None and line.skipped in self._people:
                name = self._names[line.skipped]
                self._ask(f"{name}, you are skipped. Press Enter.")
