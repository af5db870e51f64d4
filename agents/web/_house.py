"""All tables of a server: who sits where, their files, and the links that lead to them."""

import argparse
import asyncio
import hmac
import secrets
import time
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from onecard_env import Game, Record
from onecard_env._inference.models import require_short_game
from onecard_env._players.registry import AGENTS, BUNDLED
from onecard_env._players.spec import AgentSpec
from onecard_env._support.files import write_atomically
from onecard_env._table.seats import Bot, distinct

from ._table import Table, in_thread

MAX_NAME, MAX_OPEN_TABLES, MAX_RECORDS = 40, 1_000, 50_000
_IDLE_SECONDS = 300  # after which a table leaves memory; its link still opens it


class House:
    """The same people play a *series* of games, each in the record ``<series>-<number>.json``.

    A link names a game and a seat, and is signed with the folder's key. So links outlive the
    server, and no record holds one.
    """

    def __init__(self, options: argparse.Namespace) -> None:
        self.options, self.rules, specs = options, options.rules, options.bots or ["best"]
        require_short_game(self.rules, 1, "a game in the browser can be reviewed")
        self.folder = Path(options.study or "onecard-games").expanduser().resolve()
        self._names = dict(enumerate(map(checked_name, options.names or [])))
        self.people = min(len(self._names) or 1, self.rules.players - len(specs))  # by default
        if self.people < 1 and not options.study:
            raise ValueError("--bots fills all seats, and leaves none for a visitor")
        # Seating them now shows a fault to the host, and not to a visitor.
        bots = [Bot(spec, self.rules).seated(0, Game(self.rules, 0)) for spec in specs]
        self.lineup = [bot.label for bot in bots]
        if len(set(self.lineup)) < len(
            {AgentSpec.parse(spec).fixed_name(self.rules) for spec in specs}
        ):
            raise ValueError("two of --bots have paths that end alike, so rename one")
        bundled = [Bot(name, self.rules) for name in BUNDLED[AGENTS]]  # for games of earlier runs
        self._bots = {bot.label: bot for bot in [*bundled, *bots]}
        self._tables: dict[str, Table] = {}
        self._dealing = asyncio.Lock()

        self.folder.mkdir(parents=True, exist_ok=True)
        for leftover in self.folder.glob(".*.partial.json"):  # of a server that was killed
            leftover.unlink()
        (key := self.folder / ".key").touch(0o600)
        if not key.stat().st_size:
            write_atomically(key, secrets.token_hex(32))
        self._key = key.read_bytes()
        self._saved = {path.stem for path in self.folder.glob("*.json")}
        self._earlier = 0 if options.study else len(self._saved)

    def signed(self, text: str) -> str:
        return hmac.digest(self._key, text.encode(errors="replace"), "sha256").hex()[:32]

    def link(self, game: str, seat: int | str) -> str:
        """In an invitation, the seat is "join"."""
        return f"{game}-{seat}-{self.signed(f'{game}-{seat}')}"

    def find(self, link: str) -> tuple[Table, str]:
        """The table and the seat of a link. Raises FileNotFoundError for any other text."""
        game, _, seat = link.rpartition("-")[0].rpartition("-")
        if not (link.isascii() and hmac.compare_digest(link, self.link(game, seat))):
            raise FileNotFoundError
        if game not in self._tables:
            self._tables[game] = Table(self.folder / f"{game}.json", self._bots, self.options)
        self._tables[game].last_visit = time.monotonic()
        return self._tables[game], seat

    async def start(self, name: str, people: int) -> str:
        """The link to the first game of a new series, for the person who asked for it."""
        async with self._dealing:
            if not self.options.study:
                names = [name or self._names.get(0) or "Player 1"]
                return self.link(await self._deal(f"{secrets.token_hex(8)}-1", names, people), 0)
            name = name or f"Visitor {secrets.token_hex(3)}"
            series = self.signed("visitor " + unicodedata.normalize("NFKC", name).casefold())[:16]
            if f"{series}-1" in self._saved:  # results go by name
                raise ValueError("That name is taken. Open your earlier link, or choose another.")
            visitors = sum(game.endswith("-1") for game in self._saved)
            return await self._deal_in_study(f"{series}-1", name, visitors)

    async def follow(self, table: Table, seat: int) -> str:
        """The link to the next game of the same people. Only the first to ask has it dealt."""
        series, number = table.path.stem.split("-")
        game, people = f"{series}-{int(number) + 1}", table.agents.count(None)
        async with self._dealing:
            if not self.options.study:
                return self.link(await self._deal(game, table.names[:people], people), seat)
            opponents, last = list(dict.fromkeys(self.lineup)), table.agents[seat - 1]
            step = (opponents.index(last) if last in opponents else 0) * self.rules.players + seat
            await self._deal_in_study(game, table.names[seat], step + 1)
        return self.link(game, self.find(self.link(game, "join"))[0].agents.index(None))

    async def _deal_in_study(self, game: str, name: str, step: int) -> str:
        """Each step moves one seat on, and after the last seat to the next agent."""
        opponents, players = list(dict.fromkeys(self.lineup)), self.rules.players
        label, seat = opponents[step // players % len(opponents)], step % players
        await self._deal(game, [name], 1, [label], seat)
        return self.link(game, seat)

    async def _deal(
        self, game: str, names: list[str], people: int, lineup: Sequence[str] = (), first: int = 0
    ) -> str:
        """People sit from seat `first` on, and then agents. The first agent fills spare seats."""
        if game in self._saved:
            return game
        for name, table in list(self._tables.items()):
            if not table.playing and time.monotonic() - table.last_visit > _IDLE_SECONDS:
                del self._tables[name]
        if len(self._tables) >= MAX_OPEN_TABLES or len(self._saved) >= MAX_RECORDS:
            raise ValueError("The server has no room for another game now.")
        players, lineup = self.rules.players, lineup or self.lineup
        if not 1 <= people <= players:
            raise ValueError(f"A table seats 1 to {players} people.")
        agents = [*[None] * people, *([lineup[0]] * players + [*lineup])[len(lineup) + people :]]
        bots = [self._names.get(at) or f"Bot {at - people + 1}" for at in range(people, players)]
        names = names + [""] * (people - len(names)) + distinct(names + bots)[len(names) :]
        names, agents = names[-first:] + names[:-first], agents[-first:] + agents[:-first]
        # --seed deals the first table as in the terminal. Later ones must not repeat its cards.
        seed, number = self.options.seed, len(self._saved) - self._earlier
        if seed is not None and (number or self.options.study):
            seed = int.from_bytes(hmac.digest(b"%d" % seed, b"%d" % number, "sha256")[:8])
        record = Record.from_game(Game(self.rules, seed), names, agents=agents, hints=[0] * players)
        await in_thread(record.save, self.folder / f"{game}.json")
        self._saved.add(game)
        self.find(self.link(game, first))  # it counts as open from now on
        return game


def checked_name(name: str) -> str:
    if len(name := " ".join(name.split())) > MAX_NAME:
        raise ValueError(f"A name may have at most {MAX_NAME} characters.")
    return name
