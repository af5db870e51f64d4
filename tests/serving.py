"""The table's server in this process, over HTTP on loopback."""

import asyncio
import contextlib
import functools
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

from aiohttp.test_utils import TestClient as Client
from aiohttp.test_utils import TestServer as Listener
from aiohttp.web import AppRunner, SockSite

from onecard_agents.web._addresses import Addresses
from onecard_agents.web._lobby import Lobby
from onecard_agents.web._server import Server
from onecard_agents.web._setup import Setup
from onecard_env import Record
from onecard_env._words.wording import move_words
from onecard_env.terminal._options import parse


class Site:
    def __init__(self, lobby, client):
        self.lobby = lobby
        self.client = client
        self.folder = lobby.folder.path

    async def send(self, path, body=None, **keywords):
        method = "GET" if body is None else "POST"
        response = await self.client.request(method, path, json=body, **keywords)
        return response.status, await response.read()

    async def ask(self, link, verb, body=None, status=200):
        got, text = await self.send(f"/api/{link}/{verb}" if link else "/api", body)
        assert got == status, text
        return json.loads(text)

    async def start(self, **body):
        return (await self.ask("", "", body))["link"]

    async def post(self, path, status=200, **body):
        got, text = await self.send(f"/api/{path}".rstrip("/"), body)
        assert got == status, text
        return json.loads(text)

    async def new_code(self):
        return (await self.ask("", ""))["newCode"]

    async def turn(self, link):
        state = await self.ask(link, "state")
        while not (state["moves"] or state["isOver"] or state["hasFailed"]):
            state = await self.ask(link, f"state?seen={state['version']}")
        return state

    async def play(self, link, moves=10_000):
        while (state := await self.turn(link))["moves"] and (moves := moves - 1) >= 0:
            await self.ask(link, "move", {"turn": state["turn"], "move": state["moves"][0]["name"]})
        return state

    def path(self, link):
        return self.folder / f"{link.rsplit('-', 2)[0]}.json"

    def record(self, link):
        return Record.load(self.path(link))


def _app_for(flags, folder):
    with contextlib.chdir(folder):
        options = parse(["--web", *flags.split()])
        setup = Setup(options)
    setup.folder.mkdir(exist_ok=True)
    lobby = Lobby(setup)
    return lobby, Server(lobby, Addresses(public_url=options.public_url)).app


@contextlib.asynccontextmanager
async def site(flags=""):
    lobby, app = _app_for(flags, ".")
    async with Client(Listener(app)) as client:
        yield Site(lobby, client)


@contextlib.contextmanager
def in_background(folder, flags="", port=0):
    """A server in a thread, which starts sooner than a process. Yields its address and lobby."""
    lobby, app = _app_for(flags, folder)
    stop = threading.Event()

    async def serve():
        runner = AppRunner(app, shutdown_timeout=0.01)
        await runner.setup()
        await SockSite(runner, listener).start()
        await asyncio.to_thread(stop.wait)
        await runner.cleanup()

    with socket.create_server(("127.0.0.1", port)) as listener, ThreadPoolExecutor(1) as thread:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        serving = thread.submit(asyncio.run, serve())
        try:
            yield address, lobby
        finally:
            stop.set()
            serving.result()


def asynchronous(test):
    @functools.wraps(test)
    def run(*arguments, **keywords):
        asyncio.run(asyncio.wait_for(test(*arguments, **keywords), 300))

    return run


def seat_people(web, game, number):
    """A table of people only, at this game. Returns each seat's link."""
    players, name = game.rules.players, f"{number:016x}-1"
    names = [f"P{seat}" for seat in range(players)]
    record = Record.from_game(game, names, agents=[None] * players, hints=[0] * players)
    record.save(web.folder / f"{name}.json")
    return [web.lobby.keys.link(name, seat) for seat in range(players)]


async def move_at(web, links, game, action):
    link = links[game.current_player]
    turn = (await web.ask(link, "state"))["turn"]
    await web.ask(link, "move", {"turn": turn, "move": move_words(game, action)})
    game.step(action)
