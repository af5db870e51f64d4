"""All tables of a server: it deals their games, and leads each person to their seat."""

import asyncio
import dataclasses
import hmac
import itertools
from collections.abc import Sequence
from typing import NamedTuple

from onecard_env import Game, Record
from onecard_env._support.text import visible

from ._folder import Folder
from ._keys import Keys, NoSuchGame
from ._presence import AT_ANOTHER_TABLE, AT_NEXT_GAME
from ._setup import Setup
from ._table import Table
from ._threads import in_thread

MAX_OPEN_TABLES = 1_000
MAX_RECORDS = 50_000
_IDLE_SECONDS = 300  # after which a table leaves memory; its file still opens it


class NameInUse(ValueError):
    """A new visitor of a study gives the name of an earlier one."""


class Place(NamedTuple):
    table: Table
    seat: int


class _Holder(NamedTuple):
    """Who has a seat in a new game. With neither a person nor an agent, the seat is free."""

    name: str = ""
    person: str | None = None
    agent: str | None = None


class Lobby:
    """Every way to a seat may be taken twice, with the same result: an answer can get lost."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.is_study = bool(setup.options.study)
        self.keys = Keys.create(setup.folder)
        self.folder = Folder(setup.folder)
        self._tables: dict[str, Table] = {}
        self._dealing = asyncio.Lock()
        self._earlier_records = 0 if self.is_study else self.folder.records

    def table(self, game: str) -> Table:
        if game not in self._tables:
            try:
                table = Table(self.folder.file(game), self.setup.bots, self.setup.options)
            except FileNotFoundError:
                raise NoSuchGame from None
            self._tables[game] = table
        return self._tables[game]

    def last_table(self, series: str) -> Table:
        if series not in self.folder.last_numbers:
            raise NoSuchGame
        return self.table(self.folder.last_game(series))

    def name_of(self, person: str) -> str:
        visitor = self.folder.visitors.get(person)
        return visitor.name if visitor else ""

    async def enter(self, person: str, series: str = "") -> Place | None:
        """The person's seat in a series, if they have one.

        Without a series it is their last seat. Outside a study, a newcomer is then given one.
        """
        if self.is_study:
            return self._return_to(person, person) if person in self.folder.last_numbers else None
        if series:
            return self._return_to(person, series)
        visitor = self.folder.visitors.get(person)
        if visitor and self._is_as_set_up(self.last_table(visitor.series)):
            return self._return_to(person, visitor.series)
        if self.setup.people == 1:
            return await self._open(person, self._first_series(person), "", 1)
        async with self._dealing:  # those whom --names expects meet at one table
            series = self._series_with_room(person)
            await self._deal(f"{series}-1", self._holders([_Holder()] * self.setup.people))
            return await self.join(person, series, "")

    def is_unasked(self, place: Place) -> bool:
        """Whether this is the game that a newcomer gets without asking for one."""
        table, seat = place
        return table.path.stem == f"{self._first_series(table.people[seat] or '')}-1"

    async def start(self, person: str, name: str, people: int, request: str) -> Place:
        """A seat at a new table. The same `request` gives the same table."""
        if not 1 <= people <= self.setup.rules.players:
            raise ValueError(f"A table seats 1 to {self.setup.rules.players} people.")
        return await self._open(person, self.keys.signed(f"{person} {request}")[:16], name, people)

    async def sign_up(self, person: str, name: str, is_namesake: bool) -> Place | None:
        """A visitor's seat in a study. Their series is named by their id."""
        async with self._dealing:
            if person not in self.folder.last_numbers:
                names = (visible(each.name).casefold() for each in self.folder.visitors.values())
                if visible(name).casefold() in names and name and not is_namesake:
                    raise NameInUse("Somebody has already played here under that name.")
                visitor = _Holder(name or f"Visitor {person[:6]}", person)
                await self._deal_in_study(f"{person}-1", visitor, len(self.folder.last_numbers))
        return self._return_to(person, person)

    async def join(self, person: str, series: str, name: str) -> Place:
        table = self.last_table(series)
        names = {seat: self._name_for(person, name, seat) for seat in range(len(table.names))}
        return self._sit(Place(table, await table.join(person, names)))

    async def follow(self, place: Place) -> Place:
        """The seat in the next game of the same people. Only the first to ask has it dealt."""
        table, seat = place
        holders = list(map(_Holder, table.names, table.people))
        game = f"{table.series}-{table.number + 1}"
        async with self._dealing:
            if self.is_study:
                await self._deal_in_study(game, holders[seat], self._step_of(place) + 1)
            else:
                await self._deal(game, self._holders(holders[: table.agents.count(None)]))
        table.presence.leave(seat, AT_NEXT_GAME)
        table.notify()
        following = self.last_table(table.series)
        return self._sit(Place(following, following.people.index(table.people[seat])))

    def _return_to(self, person: str, series: str) -> Place | None:
        """A game that another player has had dealt waits until this person asks for it."""
        table = self.last_table(series)
        if person not in table.people:
            return None
        place = Place(table, table.people.index(person))
        while table.number > 1 and not table.looked[place.seat] and not self.is_study:
            if not self.folder.file(earlier := f"{series}-{table.number - 1}").exists():
                break
            table = self.table(earlier)
            if person not in table.people or table.missing:
                break
            place = Place(table, place.seat)
        return self._sit(place)

    def _sit(self, place: Place) -> Place:
        """Note where the person is, and tell the table that they leave."""
        table, seat = place
        person = table.people[seat] or ""
        for other in self._tables.values():
            if person in other.people and other.series != table.series:
                other.presence.leave(other.people.index(person), AT_ANOTHER_TABLE)
                other.notify()
        self.folder.note_visit(person, table.names[seat], table.series)
        table.presence.hear(seat)
        return place

    def _is_as_set_up(self, table: Table) -> bool:
        has_our_agents = set(table.agents) <= {None, *self.setup.lineup}
        has_the_people = table.agents.count(None) >= self.setup.people
        return table.game.rules == self.setup.rules and has_our_agents and has_the_people

    def _first_series(self, owner: str) -> str:
        setup = self.setup
        return self.keys.signed(f"first {owner} {setup.rules} {setup.lineup} {setup.names}")[:16]

    def _series_with_room(self, person: str) -> str:
        def has_room(series: str) -> bool:
            if series not in self.folder.last_numbers:
                return True
            table = self.last_table(series)
            return person in table.people or bool(table.free_seats)

        return next(filter(has_room, (self._first_series(f"all {n}") for n in itertools.count())))

    def _name_for(self, person: str, name: str, seat: int) -> str:
        return name or self.setup.names.get(seat) or self.name_of(person) or f"Player {seat + 1}"

    async def _open(self, person: str, series: str, name: str, people: int) -> Place:
        host = _Holder(self._name_for(person, name, 0), person)
        async with self._dealing:
            await self._deal(f"{series}-1", self._holders([host, *[_Holder()] * (people - 1)]))
        return self._sit(Place(self.last_table(series), 0))

    def _holders(self, people: Sequence[_Holder], lineup: Sequence[str] = ()) -> list[_Holder]:
        """People take the first seats, and the lineup the last. Its first agent fills the rest."""
        players = self.setup.rules.players
        lineup = lineup or self.setup.lineup
        agents = ([lineup[0]] * players + list(lineup))[-players:]
        bots = [
            _Holder(self.setup.names.get(seat) or f"Bot {number}", agent=agents[seat])
            for number, seat in enumerate(range(len(people), players), 1)
        ]
        return [*people, *bots]

    def _step_of(self, place: Place) -> int:
        opponents = list(dict.fromkeys(self.setup.lineup))
        opponent = place.table.agents[place.seat - 1]
        rounds_of_seats = opponents.index(opponent) if opponent in opponents else 0
        return rounds_of_seats * self.setup.rules.players + place.seat

    async def _deal_in_study(self, game: str, visitor: _Holder, step: int) -> None:
        """Each step moves one seat on, and after the last seat to the next agent."""
        opponents = list(dict.fromkeys(self.setup.lineup))
        rounds_of_seats, seat = divmod(step, self.setup.rules.players)
        holders = self._holders([visitor], [opponents[rounds_of_seats % len(opponents)]])
        await self._deal(game, holders[-seat:] + holders[:-seat])

    async def _deal(self, game: str, holders: Sequence[_Holder]) -> None:
        """Deal a game, unless it is there already."""
        if self.folder.file(game).exists():
            return
        for name, table in list(self._tables.items()):
            if not table.playing and table.presence.silent_seconds > _IDLE_SECONDS:
                del self._tables[name]
        if len(self._tables) >= MAX_OPEN_TABLES or self.folder.records >= MAX_RECORDS:
            raise ValueError("The server has no room for another game now.")
        names, people, agents = zip(*holders, strict=True)
        seats = len(holders)
        deal = Game(self.setup.rules, self._next_seed())
        record = Record.from_game(deal, names, agents=agents, hints=[0] * seats)
        record = dataclasses.replace(record, people=people, looked=(False,) * seats)
        await in_thread(record.save, self.folder.file(game))
        self.folder.add_game(game)
        self.table(game)  # it counts as open from now on

    def _next_seed(self) -> int | None:
        """--seed deals the first table as in the terminal. Later ones must not repeat its cards."""
        seed: int | None = self.setup.options.seed
        number = self.folder.records - self._earlier_records
        if seed is None or not (number or self.is_study):
            return seed
        return int.from_bytes(hmac.digest(b"%d" % seed, b"%d" % number, "sha256")[:8])
