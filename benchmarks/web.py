"""Measure the table in the browser: ``python -m benchmarks.web load`` or ``coverage``."""

import argparse
import asyncio
import contextlib
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import aiohttp
import numpy as np
import psutil

from onecard_agents.arena import compare
from onecard_agents.web._sittings import Group, Sitting
from onecard_agents.web.study import result_of
from onecard_env import Game, Record, make_agent, make_rules
from onecard_env._table.seats import Bot
from onecard_env._words.wording import move_words

_COMMAND = "import sys; from onecard_env.terminal.command import main; sys.exit(main())"


@contextlib.contextmanager
def server(folder, *flags, port=0, **keywords):
    """Run ``onecard --web`` on loopback. Yields its address and its process, and then kills it."""
    command = [sys.executable, "-c", _COMMAND, "--web", "--port", str(port), *flags]
    keywords |= {"cwd": folder, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **keywords) as process:
        try:
            address = process.stdout.readline().strip()
            assert address.startswith("http://"), address
            yield address, process
        finally:
            process.kill()


class Visitor:
    """Makes random moves in a study. A move lasts until the visitor is on turn again."""

    def __init__(self, number, think):
        self._rng = random.Random(number)
        self._think = think
        self._name = f"Visitor {number}"
        self.link = None
        self.seconds = []
        self.confirmed = {}  # by a game's link, the moves that the server said it had

    async def play(self, address, moves):
        timeout = aiohttp.ClientTimeout(60)
        async with aiohttp.ClientSession(address, raise_for_status=True, timeout=timeout) as http:

            async def ask(path, body=None):
                async with http.request("GET" if body is None else "POST", path, json=body) as got:
                    return await got.json()

            async def turn_after(state):
                while not (state["moves"] or state["isOver"]):
                    assert not state["hasFailed"]
                    state = await ask(f"/api/{self.link}/state?seen={state['version']}")
                return state

            self.link = self.link or (await ask("/api", {"name": self._name}))["link"]
            state = await turn_after(await ask(f"/api/{self.link}/state"))
            for _ in range(moves):
                while state["isOver"]:
                    self.link = (await ask(f"/api/{self.link}/next", {}))["link"]
                    state = await turn_after(await ask(f"/api/{self.link}/state"))
                await asyncio.sleep(self._rng.uniform(0, 2 * self._think))
                move = {"turn": state["turn"], "move": self._rng.choice(state["moves"])["name"]}
                start = time.perf_counter()
                state = await ask(f"/api/{self.link}/move", move)
                self.confirmed.setdefault(self.link, {})[move["turn"]] = move["move"]
                state = await turn_after(state)
                self.seconds.append(time.perf_counter() - start)


async def _crowd(visitors, address, moves, victim=None):
    """With a `victim`, that process is killed in the midst of play."""
    made = sum(len(each.seconds) for each in visitors)
    playing = asyncio.gather(
        *(each.play(address, moves) for each in visitors), return_exceptions=bool(victim)
    )
    halfway = made + len(visitors) * moves // 2
    while victim and not playing.done() and sum(len(each.seconds) for each in visitors) < halfway:
        await asyncio.sleep(0.01)
    if victim:
        victim.kill()
    await playing


def _check_records(folder, visitors):
    """Every record replays, with each confirmed move at its place. Returns their number."""
    records = {path.stem: Record.load(path) for path in folder.glob("*.json")}
    for link, confirmed in (each for visitor in visitors for each in visitor.confirmed.items()):
        name, seat, _ = link.rsplit("-", 2)
        steps = zip(records[name].replay(), records[name].actions, strict=False)
        own = [move_words(game, move) for game, move in steps if game.current_player == int(seat)]
        assert {turn: own[turn] for turn in confirmed} == confirmed
    return len(records)


def load(visitors=50, moves=40, think=0.5, game="onecard"):
    """Time the moves, kill the server in play, play on after a restart, and check the records."""
    crowd = [Visitor(number, think) for number in range(visitors)]
    with tempfile.TemporaryDirectory() as folder:
        flags = "--study", "games", "--game", game
        with server(folder, *flags) as (address, process):
            used = -sum(psutil.Process(process.pid).cpu_times()[:2])
            asyncio.run(_crowd(crowd, address, moves))
            used += sum(psutil.Process(process.pid).cpu_times()[:2])
            seconds = np.concatenate([each.seconds for each in crowd])
            asyncio.run(_crowd(crowd, address, 6, process))
        with server(folder, *flags) as (address, _):
            asyncio.run(_crowd(crowd, address, 3))
            records = _check_records(Path(folder, "games"), crowd)
    median, slow = np.percentile(1000 * seconds, [50, 95]).round().tolist()
    cpu = round(1000 * used / len(seconds), 1)
    return {"moves": len(seconds), "median ms": median, "p95 ms": slow, "CPU ms a move": cpu} | {
        "records replayed": records
    }


def coverage(repeats=200, playouts=32, game="onecard", player="random", against="heuristic"):
    """How often the intervals of 40 games, seated as in a study, hold the arena's win rate."""
    rules = make_rules(game, players=2 if game == "uno" else 4)
    [known] = compare([player], against=against, games=1_000_000, rules=rules, workers=1).results
    bot = Bot(against, rules)
    rng = np.random.default_rng(28)
    intervals = {"advantage": [], "plain": []}
    for _ in range(repeats):
        sittings = []
        for number in range(40):
            end = Game(rules, int(rng.integers(2**63)))
            seat = number % rules.players
            person = make_agent(player, int(rng.integers(2**63)))
            bots = [bot.seated(each, end) for each in range(rules.players)]
            while not end.is_over:
                mover = end.current_player
                end.step(person.act(end.view()) if mover == seat else bots[mover].choose(end))
            record = Record.from_game(end)
            sittings.append(Sitting(record, seat, len(record.actions), end))
        result = result_of(Group(player, (against,), rules), sittings, [], playouts)
        for kind, found in intervals.items():
            found.append(result[kind]["ci95"])
    figures = {"known": round(known.win_rate, 4)}
    for kind, found in intervals.items():
        low, high = np.array(found).T
        figures[f"{kind} covers"] = int(np.sum((low <= known.win_rate) & (known.win_rate <= high)))
        figures[f"{kind} margin"] = round(float(np.mean(high - low) / 2), 4)
    return figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, argument_default=argparse.SUPPRESS)
    parts = parser.add_subparsers(dest="part", required=True)
    for measure, flags in {
        load: {"visitors": int, "moves": int, "think": float, "game": str},
        coverage: {"repeats": int, "playouts": int, "game": str, "player": str, "against": str},
    }.items():
        part = parts.add_parser(measure.__name__, argument_default=argparse.SUPPRESS)
        for name, kind in flags.items():
            part.add_argument(f"--{name}", type=kind)
    given = vars(parser.parse_args())
    print(globals()[given.pop("part")](**given))
