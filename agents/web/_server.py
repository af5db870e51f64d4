"""The table's HTTP requests. The page uses only relative addresses, so any path prefix will do."""

import asyncio
import contextlib
import functools
import re
import secrets
import sys
from typing import Any

from aiohttp import web

from onecard_env import RecordError
from onecard_env._players.registry import BundledName

from ..review._board import page_files
from ..review._page import Links, page
from ..review._review import Reviewer
from ._addresses import Addresses
from ._keys import ID_DIGITS, NoSuchGame
from ._lobby import Lobby, NameInUse, Place
from ._setup import MAX_NAME, checked_name
from ._states import REVIEW, move_data, rules_data, state_of
from ._threads import in_thread

MAX_REQUEST = 1024  # bytes in a body
_MAX_HEADER = 2**20  # bytes. All ports of a host share cookies, so we get those of other programs.
_SCRIPTS = ("connection", "people", "keyboard", "rules", "forms", "company", "game", "start")
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_FOREIGN = "Open the address that the server printed. Behind a proxy, it needs --public-url."


class Server:
    def __init__(self, lobby: Lobby, addresses: Addresses) -> None:
        self._lobby = lobby
        self._keys = lobby.keys
        self._addresses = addresses
        self._files = page_files(__package__, "table", _SCRIPTS)
        self._reviewing = asyncio.Lock()
        # A page asks several times before it would count as away.
        self._poll_seconds = min(lobby.setup.options.away_after / 4, 15)
        self.app = web.Application(
            middlewares=[web.middleware(functools.partial(self._guard))],
            client_max_size=MAX_REQUEST,
            handler_args={"max_field_size": _MAX_HEADER},
        )
        for prefix in {"", addresses.prefix}:  # some proxies take the prefix off, and some do not
            self.app.add_routes(self._routes(prefix))
        if addresses.prefix:
            self.app.router.add_get(addresses.prefix, self._add_slash)

    def _routes(self, prefix: str) -> list[web.RouteDef]:
        return [
            web.get(prefix + "/", self._file),
            web.get(prefix + "/table.{kind:css|js}", self._file),
            web.get(prefix + "/seat/{link}", self._earlier_address),
            web.get(prefix + "/api", self._about),
            web.post(prefix + "/api", self._start),
            web.post(prefix + "/api/enter", self._enter),
            web.post(prefix + "/api/join", self._join),
            web.route("*", prefix + "/api/{link}/{verb}", self._at_seat),
            web.get(prefix + "/record/{link}", self._record),
            web.get(prefix + "/review/{link}", self._review),
        ]

    async def _guard(self, request: web.Request, handler: Any) -> Any:
        """Refuse other sites' requests. Turn a handler's data into JSON, and errors into words."""
        headers = request.headers
        try:
            if not self._addresses.allow(headers.get("Host", ""), headers.get("Origin")):
                raise web.HTTPForbidden(reason=_FOREIGN)
            answer = await handler(request)
            response = web.json_response(answer) if type(answer) is dict else answer
        except web.HTTPException as error:
            response = _refusal(error.status, error.reason)
        except NoSuchGame:
            response = _refusal(404, "This link leads to no game.")
        except ConnectionError:
            response = _refusal(400, "The request was cut off.")
        except (OSError, RecordError) as error:  # its words are for the host
            print(f"onecard: {error}", file=sys.stderr, flush=True)
            response = _refusal(500, "The server cannot read or save this game.")
        except ValueError as error:
            response = _refusal(409 if isinstance(error, NameInUse) else 400, str(error))
        response.headers.update(_HEADERS | dict(response.headers))
        return response

    async def _file(self, request: web.Request) -> web.Response:
        kind = request.match_info.get("kind", "html")
        return web.Response(text=self._files[kind], content_type=_TYPES[kind])

    async def _add_slash(self, request: web.Request) -> web.Response:
        return _redirect(f"{self._addresses.prefix}/?{request.rel_url.raw_query_string}")

    async def _earlier_address(self, request: web.Request) -> web.Response:
        """People hold such addresses, of a seat or an invitation, for games of version 2."""
        link = request.match_info["link"]
        if invitation := re.fullmatch(r"([0-9a-f]+)-[0-9]+-join-[0-9a-f]+", link):
            return _redirect(f"../?table={invitation[1]}")
        self._keys.seat_of(link)
        return _redirect(f"../#seat={link}")

    async def _about(self, _: web.Request) -> Any:
        setup = self._lobby.setup
        addresses = self._addresses
        return {
            "id": self._keys.signed("folder"),
            "title": setup.rules.title,
            "players": setup.rules.players,
            "isStudy": self._lobby.is_study,
            "longestName": MAX_NAME,
            "publicUrl": addresses.public_url,
            "networkUrl": None if addresses.is_loopback else addresses.own_url,
            "pollSeconds": self._poll_seconds,
            "newCode": self._keys.new_code(),  # a page has it before it signs up, so it can retry
        }

    async def _start(self, request: web.Request) -> Any:
        code, name, people, request_id, is_namesake = await _fields(
            request,
            code=self._keys.new_code(),
            name="",
            people=self._lobby.setup.people,
            request=secrets.token_hex(),
            isNamesake=False,
        )
        person = self._keys.person_of(code)
        if self._lobby.is_study:
            place = await self._lobby.sign_up(person, checked_name(name), is_namesake)
        else:
            place = await self._lobby.start(person, checked_name(name), people, request_id)
        return self._person_data(person) | self._place_data(place)

    async def _enter(self, request: web.Request) -> Any:
        """A person's seat. Without one, the answer says who sits at the table that they ask for."""
        code, series = await _fields(request, code="", table="")
        person = self._keys.person_of(code)
        place = await self._lobby.enter(person, series)
        answer = self._person_data(person) | self._place_data(place)
        if place is None and not self._lobby.is_study:
            table = self._lobby.last_table(series)
            seated = [name for name, each in zip(table.names, table.people, strict=True) if each]
            answer |= {"seated": seated, "hasRoom": bool(table.free_seats)}
        return answer

    async def _join(self, request: web.Request) -> Any:
        code, series, name = await _fields(request, code="", table="", name="")
        person = self._keys.person_of(code)
        place = await self._lobby.join(person, series, checked_name(name))
        return self._person_data(person) | self._place_data(place)

    def _person_data(self, person: str) -> dict[str, Any]:
        return {"code": self._keys.code(person), "name": self._lobby.name_of(person)}

    def _place_data(self, place: Place | None) -> dict[str, Any]:
        if place is None:
            return {"link": None}
        table, seat = place
        link = self._keys.link(table.path.stem, seat)
        return {"link": link, "table": table.series, "number": table.number}

    def _place(self, request: web.Request, purpose: str = "") -> Place:
        game, seat = self._keys.seat_of(request.match_info["link"], purpose)
        return Place(self._lobby.table(game), seat)

    async def _at_seat(self, request: web.Request) -> Any:
        place = self._place(request)
        table, seat = place
        match request.method, request.match_info["verb"]:
            case "GET", "rules":
                return rules_data(table.game.rules)
            case "GET", "state":
                return await self._next_state(place, request)
            case "POST", "move":
                turn, move = await _fields(request, turn=-1, move="")
                table.presence.hear(seat)
                await self._state(place)
                await table.move(seat, turn, move)
                return await self._state(place)
            case "POST", "hint":
                view = table.game.view(seat)
                action, words = await table.hint(seat)
                return {"hint": words, "move": move_data(view, action)}
            case "POST", "replace":
                [other] = await _fields(request, seat=-1)
                await table.replace(other, seat, self._lobby.setup.lineup[0])
                return await self._state(place)
            case "POST", "return":
                await table.take_back(seat)
                return await self._state(place)
            case "POST", "next":
                if not table.game.is_over:
                    raise ValueError("The game is not over.")
                return self._place_data(await self._lobby.follow(place))
            case "POST", "person" if len(person := table.people[seat] or "") > ID_DIGITS:
                # In a game of version 2, a person had nothing but this link.
                return self._person_data(person) | self._place_data(place)
        raise web.HTTPNotFound

    async def _state(self, place: Place) -> dict[str, Any]:
        table, seat = place
        if not self._lobby.is_unasked(place):
            await table.look(seat)
        table.wake()
        return state_of(table, seat, self._keys)

    async def _next_state(self, place: Place, request: web.Request) -> dict[str, Any]:
        """With ``?seen=VERSION``, the answer waits a while for another version."""
        table, seat = place
        was_here = table.presence.is_here(seat)
        table.presence.hear(seat)
        if not was_here:
            table.notify()
        seen = request.query.get("seen")
        if seen is None:  # a reload tries the agents again
            table.has_failed = False
        state = await self._state(place)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(self._poll_seconds):
                while state["version"] == seen:
                    await table.changed.wait()
                    state = state_of(table, seat, self._keys)
        return await self._state(place)

    async def _record(self, request: web.Request) -> web.Response:
        table, _ = self._place(request, REVIEW)
        saving = {"Content-Disposition": f'attachment; filename="{table.path.name}"'}
        return web.json_response(text=table.record.to_json(), headers=saving)

    async def _review(self, request: web.Request) -> web.Response:
        table, seat = place = self._place(request, REVIEW)
        if seat not in table.reviews:
            table.reviews[seat] = asyncio.create_task(self._review_page(place))
        policy = {"Content-Security-Policy": "frame-ancestors 'none'"}  # the page states the rest
        text = await table.reviews[seat]
        return web.Response(text=text, content_type="text/html", headers=policy)

    async def _review_page(self, place: Place) -> str:
        """Reviews take turns on one core, so that play goes on."""
        table, seat = place
        loop = asyncio.get_running_loop()
        links = Links(
            back=f"../?table={table.series}",
            record=f"../record/{self._keys.link(table.path.stem, seat, REVIEW)}",
            command=f"onecard-review {table.path.name} --seat {seat}",
        )

        def stop_with_the_server(_share: float) -> None:
            if loop.is_closed():
                raise InterruptedError

        def judge() -> str:
            best = BundledName("best")
            reviewer = Reviewer(table.record, seat, None, best, best, seed=0, workers=1)
            review = reviewer.run(stop_with_the_server)
            return page(review.record, review.seats, review.moves, review.agent, links)

        async with self._reviewing:
            text: str = await in_thread(judge)
        return text


def _refusal(status: int, words: str) -> web.Response:
    return web.json_response({"error": words}, status=status)


def _redirect(address: str) -> web.Response:
    return web.Response(status=302, headers={"Location": address})


async def _fields(request: web.Request, /, **defaults: Any) -> list[Any]:
    """The values in a JSON body, which has only these keys, with the types of their defaults."""
    types = {key: type(default) for key, default in defaults.items()}
    body = None
    with contextlib.suppress(ValueError, RecursionError, LookupError):
        body = await request.json()
    if not isinstance(body, dict) or any(type(body[key]) is not types.get(key) for key in body):
        raise ValueError(f"Expected a JSON object with {' and '.join(defaults)}.")
    return list((defaults | body).values())
