"""One game in the browser. Each change is saved before anyone sees it."""

import argparse
import asyncio
import dataclasses
import sys
import time
from pathlib import Path
from typing import Any

from onecard_env import Game, Record, View
from onecard_env._players.registry import AGENTS, BUNDLED
from onecard_env._state.seating import SEATING, StandIn
from onecard_env._support.text import printable
from onecard_env._table import prompt
from onecard_env._table.people import person_ids
from onecard_env._table.seats import Bot, distinct
from onecard_env._words.wording import move_words

from ._folder import split_game
from ._presence import Presence
from ._story import Story
from ._threads import in_thread

_SAVE_EVERY = 0.25  # seconds; quicker moves of agents are saved and shown together


class Table:
    """All that lasts is in the record at `path`, where a free seat has an empty name.

    Only the event loop changes the record, and only while it holds the lock. Threads get copies.
    """

    names: tuple[str, ...]
    agents: tuple[str | None, ...]
    hints: tuple[int, ...]
    people: tuple[str | None, ...]
    looked: tuple[bool, ...]
    stand_ins: tuple[StandIn, ...]

    def __init__(self, path: Path, bots: dict[str, Bot], options: argparse.Namespace) -> None:
        self.path = path
        self.series, self.number = split_game(path.stem)
        self.options = options
        self._known_bots = bots
        self._bots: dict[int, Bot] = {}  # by seat
        self._lock = asyncio.Lock()
        self._hinted = (-1, -1)  # the seat and the move of the last hint
        self.changed = asyncio.Event()  # it is set and replaced at each change
        self.playing: asyncio.Task[None] | None = None  # while agents are on turn
        self.reviews: dict[int, asyncio.Task[str]] = {}  # by seat
        self.has_failed = False
        self.names = ()
        record = _with_people(Record.load(path), path)
        self.presence = Presence(record.rules.players, options.away_after)
        self._show(record)

    @property
    def game(self) -> Game:
        return self.story.game

    @property
    def free_seats(self) -> list[int]:
        """Those that a person may still take."""
        return [] if self.game.is_over else [at for at, name in enumerate(self.names) if not name]

    @property
    def missing(self) -> int:
        """How many people the game waits for."""
        return sum(not self.agent_at(seat) for seat in self.free_seats)

    def agent_at(self, seat: int) -> str | None:
        """The agent that has the seat now, as its own or for a person."""
        standing_in = (one.agent for one in self.stand_ins if one.seat == seat and one.stop is None)
        return next(standing_in, self.agents[seat])

    def may_be_replaced(self, seat: int) -> bool:
        if self.game.is_over or self.agent_at(seat):
            return False
        return seat in self.free_seats or not self.presence.is_here(seat)

    async def join(self, person: str, names: dict[int, str]) -> int:
        """The person's seat: the one that they have, or the next free one with its name."""
        async with self._lock:
            if person not in self.people:
                if not self.free_seats:
                    raise ValueError("This table is full.")
                seat = self.free_seats[0]
                await self._change(
                    names=_replaced(self.names, seat, names[seat]),
                    people=_replaced(self.people, seat, person),
                    stand_ins=self._without_stand_in(seat),
                )
                self.presence.hear(seat)
        return self.people.index(person)

    async def look(self, seat: int) -> None:
        """Record that the seat's hand is about to be shown. From then on, the game counts."""
        if not (self.looked[seat] or self.missing):
            async with self._lock:
                await self._change(looked=_replaced(self.looked, seat, True))

    async def replace(self, seat: int, asker: int, agent: str) -> None:
        """Let an agent play for a person who is away, or who never came."""
        async with self._lock:
            if not 0 <= seat < len(self.names) or seat == asker or self.agent_at(asker):
                raise ValueError("You cannot give that seat to a bot.")
            if self.agent_at(seat):
                return
            if not self.may_be_replaced(seat):
                raise ValueError("That player is here.")
            start = len(self.record.actions)
            stand_in = StandIn(seat, agent, start, None, was_free=seat in self.free_seats)
            await self._change(stand_ins=(*self.stand_ins, stand_in))

    async def take_back(self, seat: int) -> None:
        async with self._lock:
            if self.agent_at(seat) and not self.game.is_over:
                await self._change(stand_ins=self._without_stand_in(seat))

    async def move(self, seat: int, turn: int, answer: str) -> None:
        """Make the seat's move number `turn`. A move that comes again changes nothing."""
        async with self._lock:
            if turn != self.story.moves_made[seat]:
                return
            view = self._view_on_turn(seat)
            offered = {move_words(view, action): action for action in view.legal_actions()}
            ahead = self.game.copy()
            ahead.step(offered[answer] if answer in offered else prompt.legal_action(answer, view))
            # Bundled agents answer at once, so their moves can share this one's save.
            agents = set(map(self.agent_at, range(len(self.names))))
            is_quick = agents <= {None, *BUNDLED[AGENTS]} and not self.options.delay
            self._show(await in_thread(self._play_on, ahead, _SAVE_EVERY if is_quick else 0))

    async def hint(self, seat: int) -> tuple[int, str]:
        """An action and its words. A hint is counted in the record before it is given."""
        if self.options.study:
            raise ValueError("A study gives no hints.")
        async with self._lock:
            hint: tuple[int, str] = await in_thread(prompt.hint, self._view_on_turn(seat))
            move = seat, self.story.moves_made[seat]
            if self._hinted != move:
                await self._change(hints=_replaced(self.hints, seat, self.hints[seat] + 1))
                self._hinted = move
        return hint

    def wake(self) -> None:
        """Let the agents move if it is their turn."""
        if self._is_agents_turn(self.game) and not (self.playing or self.has_failed):
            self.playing = asyncio.create_task(self._play_agents())

    def notify(self) -> None:
        """Let the pages that wait for news look again."""
        self.changed.set()
        self.changed = asyncio.Event()

    def _view_on_turn(self, seat: int) -> View:
        view = self.game.view(seat)
        if self.missing or self.agent_at(seat) or not view.legal_actions():
            raise ValueError("It is not your turn.")
        return view

    def _is_agents_turn(self, game: Game) -> bool:
        return not (game.is_over or self.missing) and bool(self.agent_at(game.current_player))

    def _without_stand_in(self, seat: int) -> tuple[StandIn, ...]:
        now = len(self.record.actions)
        return tuple(
            one._replace(stop=now) if one.seat == seat and one.stop is None else one
            for one in self.stand_ins
        )

    async def _change(self, **seating: Any) -> None:
        record = dataclasses.replace(self.record, **seating)
        await in_thread(record.save, self.path)
        if "stand_ins" in seating:
            self._bots = {}
        self._show(record)

    def _show(self, record: Record) -> None:
        """Catch up with what is saved."""
        has_new_names = record.names != self.names
        self.record = record
        for key in SEATING:
            setattr(self, key, getattr(record, key))
        if has_new_names:
            self.shown_names = [printable(name) for name in distinct(self.names)]
            labels = ["" if self.options.study else agent or "" for agent in self.agents]
            self.story = Story(record, self.shown_names, labels)
        self.story.catch_up(record)
        self.notify()

    async def _play_agents(self) -> None:
        delay = self.options.delay
        while self._is_agents_turn(self.game) and not self.has_failed:
            await asyncio.sleep(delay)
            async with self._lock:
                try:
                    seconds = 0 if delay else _SAVE_EVERY
                    self._show(await in_thread(self._play_on, self.game.copy(), seconds, 1))
                except (OSError, ValueError) as error:  # its words may hold paths or hidden cards
                    print(f"onecard: {self.path.name}: {error}", file=sys.stderr, flush=True)
                    self.has_failed = True
                    self.notify()
        self.playing = None

    def _play_on(self, game: Game, seconds: float, least: int = 0) -> Record:
        """Let agents make `least` moves, and more for some seconds. Then save."""
        bots = self._bots
        self._bots = {}  # after a failure they would know of unsaved moves
        deadline = time.monotonic() + seconds
        while self._is_agents_turn(game) and (least > 0 or time.monotonic() < deadline):
            bots = bots or self._seat_bots()
            game.step(bots[game.current_player].choose(game))
            least -= 1
        seating = {key: getattr(self, key) for key in SEATING}
        record = dataclasses.replace(Record.from_game(game), **seating)
        record.save(self.path)
        self._bots = bots
        return record

    def _seat_bots(self) -> dict[int, Bot]:
        """New agents, each asked about its earlier turns, so that it remembers its whole game."""
        labels = {seat: label for seat in range(len(self.names)) if (label := self.agent_at(seat))}
        if unknown := set(labels.values()) - self._known_bots.keys():
            raise ValueError(f"this game needs --bots with {printable(unknown.pop())}")
        game = self.record.game_after(0)
        bots = {seat: self._known_bots[label].seated(seat, game) for seat, label in labels.items()}
        for action in self.record.actions:
            if game.current_player in bots:
                bots[game.current_player].choose(game)
            game.step(action)
        return bots


def _with_people(record: Record, path: Path) -> Record:
    """A record of version 2 gets what it lacks. Its people are taken to have seen their hands."""
    people = person_ids(record, path)
    looked = record.looked or tuple(map(bool, people))
    return dataclasses.replace(
        record, people=people, looked=looked, stand_ins=record.stand_ins or ()
    )


def _replaced(values: tuple[Any, ...], seat: int, value: Any) -> tuple[Any, ...]:
    return (*values[:seat], value, *values[seat + 1 :])
