"""One game in the browser: what each seat is sent, and moves that are saved before they show."""

import argparse
import asyncio
import concurrent.futures
import hashlib
import json
import sys
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from onecard_env import DRAW, Game, Record, action_card
from onecard_env._players.registry import AGENTS, BUNDLED
from onecard_env._support.text import printable
from onecard_env._table import prompt
from onecard_env._table.narration import Narrator
from onecard_env._table.seats import Bot, distinct
from onecard_env._words import wording

from ..review._board import board_data

_LINES = 100  # the last ones that a seat is sent
_SAVE_EVERY = 0.25  # seconds; quicker moves of agents are saved and shown together


async def in_thread(function: Callable[..., Any], *arguments: Any) -> Any:
    """Each call has its own thread: a slow agent would fill a pool, and delay the server's end."""
    future: concurrent.futures.Future[Any] = concurrent.futures.Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)


class Table:
    """All that lasts is in the record at `path`, where a free seat has an empty name.

    Only the event loop changes the game. Threads get copies of it.
    """

    def __init__(self, path: Path, bots: dict[str, Bot], options: argparse.Namespace) -> None:
        self.path, self._known_bots, self._options = path, bots, options
        self._lock, self._changed = asyncio.Lock(), asyncio.Event()
        self._bots: dict[int, Bot] = {}
        self._hinted = (-1, -1)  # the seat and the move of the last hint
        self.playing: asyncio.Task[None] | None = None  # while agents are on turn
        self.reviews: dict[int, asyncio.Task[str]] = {}  # by seat
        self.has_failed, self.last_visit = False, time.monotonic()
        self._begin(Record.load(path))

    def _begin(self, record: Record) -> None:
        self.game, self.names = record.game_after(0), list(record.names or ())
        self.agents, self._hints = list(record.agents or ()), list(record.hints or ())
        self._shown_names = [printable(name) for name in distinct(self.names)]
        self._narrator = Narrator(self.game, self._shown_names)
        labels = ["" if self._options.study else agent or "" for agent in self.agents]
        self._lines = self._narrator.opening(labels)
        # Counted by seat, since a count of all moves would tell who has kept a playable card.
        self._moves_made = [0] * len(self.names)
        self._news = [0] * len(self.names)  # by seat, the first line of its last turn
        self._show(record)

    def state(self, seat: int) -> dict[str, Any]:
        """All that this seat is sent. It holds a digest of itself as `version`."""
        game, end, names = self.game, len(self._lines), self._shown_names
        if game.drawn_card is not None and game.current_player != seat:
            game, end = self._before_draw  # a pause after a draw would show that the card fits
        view, missing = game.view(seat), self.names.count("")
        is_naming, status = wording.is_naming_colour(view), wording.status_words(view, names)
        moves = [
            {"name": wording.move_words(view, one), "card": None if is_naming else action_card(one)}
            for one in view.legal_actions()
        ]
        if missing:
            moves, status = [], f"Waiting for {wording.counted(missing, 'more player')}"
        elif moves:
            status = f"{names[seat]}, {prompt.request(view).replace('NaN draw', 'draw')}"
        told = [line.full if line.reader == seat else line.public for line in self._lines[:end]]
        state = {
            "seat": seat,
            "names": names,
            "board": board_data(game if self._options.show_hands or game.is_over else view),
            "status": status,
            "lines": list(filter(None, told))[-_LINES:],
            "news": sum(map(bool, told[self._news[seat] :])),
            "turn": self._moves_made[seat],
            "moves": moves,
            "isWaiting": bool(missing),
            "isOver": game.is_over,
            "hasFailed": self.has_failed,
        }
        return state | {"version": hashlib.sha256(json.dumps(state).encode()).hexdigest()[:16]}

    async def wait(self, seat: int, seen: str) -> None:
        """Until the seat's state has another version."""
        while self.state(seat)["version"] == seen:
            await self._changed.wait()

    async def join(self, name: str) -> int:
        """Give the next free seat to a person."""
        async with self._lock:
            if "" not in self.names:
                raise ValueError("This table is full.")
            seat, names = self.names.index(""), list(self.names)
            taken = name and name in names
            names[seat] = f"{name} {seat + 1}" if taken else name or f"Player {seat + 1}"
            self._begin(await in_thread(self._save, self.game.copy(), names, self._hints))
        return seat

    async def move(self, seat: int, turn: int, answer: str) -> None:
        """Make the seat's move number `turn`. A move that comes again changes nothing."""
        async with self._lock:
            if turn == self._moves_made[seat]:
                view, ahead = self._view(seat), self.game.copy()
                offered = {wording.move_words(view, one): one for one in view.legal_actions()}
                ahead.step(
                    offered[answer] if answer in offered else prompt.legal_action(answer, view)
                )
                # Bundled agents answer at once, so their moves can share this one's save.
                is_quick = {*self.agents} <= {None, *BUNDLED[AGENTS]} and not self._options.delay
                self._show(await in_thread(self._play_on, ahead, _SAVE_EVERY * is_quick))

    async def hint(self, seat: int) -> str:
        """A hint is counted in the record before it is given."""
        if self._options.study:
            raise ValueError("A study gives no hints.")
        async with self._lock:
            words: str = await in_thread(prompt.hint, self._view(seat))
            if self._hinted != (move := (seat, self._moves_made[seat])):
                hints = [count + (each == seat) for each, count in enumerate(self._hints)]
                self.record = await in_thread(self._save, self.game.copy(), self.names, hints)
                self._hints, self._hinted = hints, move
        return words

    def wake(self) -> None:
        """Let the agents move if it is their turn."""
        if self._is_agents_turn(self.game) and not (self.playing or self.has_failed):
            self.playing = asyncio.create_task(self._play_agents())

    def _view(self, seat: int) -> Any:
        if "" in self.names or not (view := self.game.view(seat)).legal_actions():
            raise ValueError("It is not your turn.")
        return view

    def _is_agents_turn(self, game: Game) -> bool:
        return not game.is_over and "" not in self.names and bool(self.agents[game.current_player])

    def _save(self, game: Game, names: Sequence[str], hints: Sequence[int]) -> Record:
        record = Record.from_game(game, names, agents=self.agents, hints=hints)
        record.save(self.path)
        return record

    def _show(self, record: Record) -> None:
        """Catch up with what is saved."""
        for action in record.actions[sum(self._moves_made) :]:
            mover = self.game.current_player
            if self.game.drawn_card is None:
                self._news[mover] = len(self._lines)
            if action == DRAW:
                self._before_draw = self.game.copy(), len(self._lines)
            self._moves_made[mover] += 1
            self._lines += self._narrator.step(action)
        self._changed.set()
        self.record, self._changed = record, asyncio.Event()

    async def _play_agents(self) -> None:
        while self._is_agents_turn(self.game) and not self.has_failed:
            await asyncio.sleep(delay := self._options.delay)
            try:
                seconds = 0 if delay else _SAVE_EVERY
                self._show(await in_thread(self._play_on, self.game.copy(), seconds, 1))
            except (OSError, ValueError) as error:  # its words may hold paths or the agent's cards
                print(f"onecard: {self.path.name}: {error}", file=sys.stderr, flush=True)
                self.has_failed = True
                self._show(self.record)
        self.playing = None

    def _play_on(self, game: Game, seconds: float, least: int = 0) -> Record:
        """Let agents make `least` moves, and more for some seconds. Then save."""
        bots, self._bots = self._bots, {}  # after a failure they would know of unsaved moves
        deadline = time.monotonic() + seconds
        while self._is_agents_turn(game) and (least > 0 or time.monotonic() < deadline):
            bots, least = bots or self._seat_bots(), least - 1
            game.step(bots[game.current_player].choose(game))
        record, self._bots = self._save(game, self.names, self._hints), bots
        return record

    def _seat_bots(self) -> dict[int, Bot]:
        """New agents, each asked about its earlier turns, so that it remembers its whole game."""
        if unknown := {*self.agents} - {None, *self._known_bots}:
            raise ValueError(f"this game needs --bots with {printable(str(unknown.pop()))}")
        game, seats = self.record.game_after(0), enumerate(self.agents)
        bots = {seat: self._known_bots[name].seated(seat, game) for seat, name in seats if name}
        for action in self.record.actions:
            if game.current_player in bots:
                bots[game.current_player].choose(game)
            game.step(action)
        return bots
