"""The table's HTTP server."""

import argparse
import asyncio
import contextlib
import functools
import ipaddress
import socket
import sys
from typing import Any

from aiohttp import web

from onecard_env import Game, Record, RecordError, card_name
from onecard_env._state.settings import settings_of
from onecard_env._table import prompt

from ..review._board import page_files
from ..review._review import Reviewer
from ._house import MAX_NAME, House, checked_name
from ._table import Table, in_thread

MAX_REQUEST = 1024  # bytes in a body
_POLL_SECONDS = 20
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def serve(options: argparse.Namespace) -> None:
    """Run ``onecard --web`` until it is interrupted."""
    host, port = options.host or "127.0.0.1", 8000 if options.port is None else options.port
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.create_server((host, port), family=family) as listener:
        house, (address, port, *_) = House(options), listener.getsockname()
        with contextlib.suppress(ValueError):  # this compiles what a first visitor would wait for
            prompt.hint(Game(house.rules, 0).view())
        host = socket.gethostname() if ipaddress.ip_address(address).is_unspecified else host
        server = Server(house, host, ipaddress.ip_address(address).is_loopback)
        print(f"http://{f'[{host}]' if ':' in host else host}:{port}/", flush=True)
        print(f"Open that address. Games are saved in {house.folder}", file=sys.stderr, flush=True)
        web.run_app(server.app, sock=listener, shutdown_timeout=1, print=None, handle_signals=False)
    raise KeyboardInterrupt  # nothing else ends `run_app`, which swallows it


class Server:
    """`host` is the one name, besides localhost and numeric addresses, that it answers to."""

    def __init__(self, house: House, host: str = "localhost", is_loopback: bool = True) -> None:
        self._house, self._host, self._is_loopback = house, host.lower(), is_loopback
        self._files, self._reviewing = page_files(__package__, "table"), asyncio.Lock()
        guard = web.middleware(functools.partial(self._guard))
        self.app = web.Application(middlewares=[guard], client_max_size=MAX_REQUEST)
        for path in ("/", "/seat/{link}", "/table.{kind:css|js}"):
            self.app.router.add_get(path, self._file)
        self.app.router.add_get("/api", self._about)
        self.app.router.add_post("/api", self._start)
        self.app.router.add_route("*", "/api/{link}/{verb}", self._at_table)

    async def _guard(self, request: web.Request, handler: Any) -> Any:
        """Refuse other sites' requests. Turn a handler's data into JSON, and errors into words."""
        host, origin = request.headers.get("Host", ""), request.headers.get("Origin")
        try:
            if not self._is_ours(host) or origin not in (None, f"http://{host}", f"https://{host}"):
                raise web.HTTPForbidden(reason="Open the address that the server printed.")
            status, answer = 200, await handler(request)
        except web.HTTPException as error:
            status, answer = error.status, {"error": error.reason}
        except FileNotFoundError:
            status, answer = 404, {"error": "This link leads to no game."}
        except (OSError, RecordError) as error:  # its words are for the host
            print(f"onecard: {error}", file=sys.stderr, flush=True)
            status, answer = 500, {"error": "The server cannot read or save this game."}
        except ValueError as error:
            status, answer = 400, {"error": str(error)}
        response = web.json_response(answer, status=status) if type(answer) is dict else answer
        response.headers.update(_HEADERS | dict(response.headers))
        return response

    def _is_ours(self, host: str) -> bool:
        """Another site can point its own name at this machine, but cannot own a numeric address."""
        name = (host[1:].partition("]") if host[:1] == "[" else host.partition(":"))[0].lower()
        with contextlib.suppress(ValueError):
            return ipaddress.ip_address(name).is_loopback or not self._is_loopback
        return name in ("localhost", self._host)

    async def _file(self, request: web.Request) -> web.Response:
        kind = request.match_info.get("kind", "html")
        return web.Response(text=self._files[kind], content_type=_TYPES[kind])

    async def _about(self, _: web.Request) -> Any:
        house = self._house
        return {
            "id": house.signed(f"house {house.rules} {house.lineup} {house.people}"),
            "title": house.rules.title,
            "players": house.rules.players,
            "isStudy": bool(house.options.study),
            "longestName": MAX_NAME,
        }

    async def _start(self, request: web.Request) -> Any:
        name, people = await _fields(request, name="", people=self._house.people)
        return {"link": await self._house.start(checked_name(name), people)}

    async def _at_table(self, request: web.Request) -> Any:
        house, verb = self._house, request.match_info["verb"]
        table, place = house.find(request.match_info["link"])
        if place == "join":
            if (request.method, verb) != ("POST", "join"):
                raise ValueError("Take a seat first.")
            [name] = await _fields(request, name="")
            return {"link": house.link(table.path.stem, await table.join(checked_name(name)))}
        seat = int(place)
        match request.method, verb:
            case "GET", "rules":
                return self._rules(table)
            case "GET", "state":  # with ?seen=VERSION, the answer waits a while for another
                table.has_failed &= "seen" in request.query  # a reload tries the agents again
                table.wake()
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(_POLL_SECONDS):
                        await table.wait(seat, request.query.get("seen", ""))
                return table.state(seat)
            case "POST", "move":
                await table.move(seat, *await _fields(request, turn=-1, move=""))
                table.wake()
                return table.state(seat)
            case "POST", "hint":
                return {"hint": await table.hint(seat)}
            case _, "next" | "record" | "review" if not table.game.is_over:
                raise ValueError("The game is not over.")
            case "POST", "next":
                return {"link": await house.follow(table, seat)}
            case "GET", "record":
                saving = {"Content-Disposition": f'attachment; filename="{table.path.name}"'}
                return web.json_response(text=table.record.to_json(), headers=saving)
            case "GET", "review":
                if seat not in table.reviews:
                    table.reviews[seat] = asyncio.create_task(self._review(table.record, seat))
                page = await table.reviews[seat]  # it states a policy of its own
                policy = {"Content-Security-Policy": "frame-ancestors 'none'"}
                return web.Response(text=page, content_type="text/html", headers=policy)
        raise web.HTTPNotFound

    def _rules(self, table: Table) -> Any:
        rules, game = table.game.rules, table.path.stem
        return {
            "title": rules.title,
            "number": int(game.partition("-")[2]),
            "cards": [card_name(card, rules.game) for card in range(len(rules.pack))],
            "values": rules.to_dict(),
            "settings": [(one.name, one.default, one.meaning) for one in settings_of(type(rules))],
            "invitation": self._house.link(game, "join") if "" in table.names else None,
        }

    async def _review(self, record: Record, seat: int) -> str:
        """Reviews take turns on one core, so that play goes on."""
        # A report of progress to a closed loop raises, which ends the review with the server.
        report = functools.partial(asyncio.get_running_loop().call_soon_threadsafe, float)
        async with self._reviewing:
            reviewer = await in_thread(Reviewer, record, seat, None, "best", "best", 0, 1)
            return await in_thread(lambda: reviewer.run(report).to_html())


async def _fields(request: web.Request, **defaults: Any) -> list[Any]:
    """The values in a JSON body, which has only these keys, with the types of their defaults."""
    body, types = None, {key: type(default) for key, default in defaults.items()}
    with contextlib.suppress(ValueError, RecursionError, LookupError):
        body = await request.json()
    if not isinstance(body, dict) or any(type(body[key]) is not types.get(key) for key in body):
        raise ValueError(f"Expected a JSON object with {' and '.join(defaults)}.")
    return list((defaults | body).values())
