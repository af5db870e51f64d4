"""The server in this process, over HTTP on loopback."""

import asyncio
import json
import random
import socket
import subprocess
import sys
from collections import Counter
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playing import GAMES, positions, random_action
from serving import asynchronous, move_at, seat_people, site

from benchmarks.web import Visitor, load, server
from onecard_agents.web import _lobby
from onecard_env import DRAW, KEEP, Game, Record, UnoRules
from onecard_env.terminal.command import main

AGENTS = """
import random, threading
release = threading.Event()

class Remembers:
    def __init__(self, seed):
        self.rng, self.asked = random.Random(seed), 0
    def act(self, view):
        self.asked += 1
        legal = view.legal_actions()
        return legal[(self.asked + self.rng.randrange(9)) % len(legal)]

one_object = Remembers(0)

def slow(view):
    if view.seat == 3:
        assert release.wait(60)
    return view.legal_actions()[0]

def fails(view):
    if not release.is_set():
        raise RuntimeError(f"my secret hand is {view.hand}")
    return view.legal_actions()[0]
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("web_agents.py").write_text(AGENTS)
    yield
    sys.modules.pop("web_agents", None)


async def all_sent(web, link):
    refused = {"turn": (await web.ask(link, "state"))["turn"], "move": "challenge me"}
    asked = [("state", None), ("rules", None), ("hint", {}), ("move", refused)]
    asked += [("next", {})]
    return [await web.send(f"/api/{link}/{verb}", body) for verb, body in asked]


def knowledge(game, seat):
    view = game.view(seat)
    facts = view.hand_sizes, view.current_player, view.legal_actions(), view.scores, view.round
    return view.hand, view.history, view.shown_hands, facts


@pytest.mark.parametrize("name", GAMES)
@asynchronous
async def test_changing_only_hidden_cards_changes_no_byte_sent_to_a_seat(name):
    """Two deals of what a seat cannot see are played alike, for as long as it cannot tell."""
    rng, compared, differing = random.Random(0), 0, 0
    async with site() as web:
        for number, game in enumerate(positions(name, 8, every=25, limit=60)):
            if game.is_over or game.drawn_card is not None:
                continue
            seat = rng.randrange(game.rules.players)
            twins = [game.view(seat).sample(seed) for seed in (1, 2)]
            links = [seat_people(web, twin, 2 * number + at) for at, twin in enumerate(twins)]
            differing += len({tuple(twin.hand(int(seat == 0))) for twin in twins}) - 1
            for _ in range(5):
                one, other = [await all_sent(web, each[seat]) for each in links]
                assert one == other
                compared += 1
                common = sorted({*twins[0].legal_actions()} & {*twins[1].legal_actions()})
                if not common:
                    break
                action = rng.choice(common)
                for twin, each in zip(twins, links, strict=True):
                    await move_at(web, each, twin, action)
                    if twin.drawn_card is not None and twin.current_player != seat:
                        await move_at(web, each, twin, KEEP)
                if twins[0].is_over or knowledge(twins[0], seat) != knowledge(twins[1], seat):
                    break
    assert compared > 25
    assert differing > 8


@asynchronous
async def test_a_kept_card_looks_like_one_that_did_not_fit_also_while_its_owner_thinks():
    async with site() as web:
        hands, sent = [["blue 1"], ["blue 2"]], []
        for number, card in enumerate(["red 6", "green 6"]):
            game = Game.from_position(
                UnoRules(players=2), hands, "red 5", stock=[card], seed=number
            )
            links = seat_people(web, game, number)
            before = await all_sent(web, links[1])
            await move_at(web, links, game, DRAW)
            if card == "red 6":
                assert await all_sent(web, links[1]) == before
                assert (await web.ask(links[0], "state"))["lines"][-1].endswith("-red 6")
                await move_at(web, links, game, KEEP)
            sent.append(await all_sent(web, links[1]))
        assert sent[0] == sent[1]


@pytest.mark.parametrize("name", GAMES)
@asynchronous
async def test_under_any_rules_the_moves_on_offer_are_the_legal_ones(name):
    rng = random.Random(1)
    async with site() as web:
        for number, game in enumerate(positions(name, 12, seed=1, every=1000, limit=5)):
            links = seat_people(web, game := game.copy(), number)
            assert (await web.ask(links[0], "rules"))["values"] == game.rules.to_dict()
            for _ in range(12):
                if not game.is_over:
                    offered = (await web.ask(links[game.current_player], "state"))["moves"]
                    assert len({move["name"] for move in offered}) == len(game.legal_actions())
                    await move_at(web, links, game, random_action(game, rng))
            assert web.record(links[0]).actions == Record.from_game(game).actions


@pytest.mark.parametrize(
    "flags", ["--game UnoTiny-v0", "--game uno --draw-ends-turn --no-reshuffle"]
)
@asynchronous
async def test_best_plays_small_packs_and_house_rules(flags):
    async with site(f"{flags} --seed 0") as web:
        assert (await web.play(link := await web.start()))["isOver"]
        assert (await web.ask(link, "rules"))["values"]["reshuffle"] is False


@asynchronous
async def test_the_seed_comes_only_with_the_record_at_the_end():
    async with site("--seed 987654321987") as web:
        link = await web.start()
        await web.turn(link)
        assert b"987654321987" not in b"".join(text for _, text in await all_sent(web, link))
        assert (await web.send(f"/record/{link}"))[0] == 404
        ending = (await web.play(link))["ending"]["link"]
        await web.ask(ending, "next", {}, 404)  # the review's address may be sent to anyone
        record = Record.from_json((await web.send(f"/record/{ending}"))[1].decode())
        assert (record.seed, record.hints) == (987654321987, (1, 0, 0, 0))
        assert record.agents == (None, "champion", "champion", "champion")
        following = [(await web.ask(link, "next", {}))["link"] for _ in range(2)]
        assert following[0] == following[1]
        assert web.record(following[0]).seed != record.seed


@asynchronous
async def test_a_move_or_a_hint_that_is_sent_many_times_counts_once():
    async with site("--free-draw --seed 3") as web:
        await web.turn(link := await web.start())
        await asyncio.gather(*(web.ask(link, "hint", {}) for _ in range(3)))
        move = {"turn": 0, "move": "draw"}
        await asyncio.gather(*(web.ask(link, "move", move) for _ in range(5)))
        state = await web.turn(link)
        assert await web.ask(link, "move", move) == state
        assert (state["turn"], web.record(link).hints[0]) == (1, 1)


@pytest.mark.parametrize("bot", ["random", "web_agents:Remembers", "web_agents:one_object"])
@asynchronous
async def test_restarts_change_no_move(bot):
    flags = f"--game uno -n 3 --seed 8 --bots {bot}"
    async with site(flags) as web:
        await web.play(link := await web.start())
        unbroken = web.record(link)
    async with site(flags) as web:
        state = await web.play(link := await web.start(), 2)
    for moves in (1, 3, 10_000):
        async with site(flags) as web:
            assert await web.ask(link, "state") == state
            state = await web.play(link, moves)
    assert web.record(link) == unbroken


@asynchronous
async def test_a_move_that_cannot_be_saved_is_not_made(monkeypatch):
    def full_disk(*_):
        raise OSError("no space on /secret/path")

    async with site("--seed 8 --bots random") as web:
        await web.play(link := await web.start())
        unbroken = web.record(link)
    async with site("--seed 8 --bots random") as web:
        state = await web.play(link := await web.start(), 1)
        with monkeypatch.context() as patch:
            patch.setattr(Record, "save", full_disk)
            move = {"turn": 1, "move": state["moves"][0]["name"]}
            assert "secret" not in (await web.ask(link, "move", move, 500))["error"]
        assert await web.ask(link, "state") == state
        await web.play(link)
        assert web.record(link) == unbroken


@asynchronous
async def test_slow_agents_hold_up_only_their_own_tables():
    async with site("--bots first,first,web_agents:slow") as web:
        stuck = [await web.start() for _ in range(50)]
        for link in stuck:
            if moves := (await web.ask(link, "state"))["moves"]:
                await web.ask(link, "move", {"turn": 0, "move": moves[0]["name"]})
        links = seat_people(web, game := Game(UnoRules(players=2), 0), 0)
        for _ in range(5):
            await move_at(web, links, game, game.legal_actions()[0])
        assert sum(table.playing is not None for table in web.lobby._tables.values()) > 33
        sys.modules["web_agents"].release.set()
        for link in stuck:
            assert (await web.turn(link))["moves"]


@asynchronous
async def test_an_agents_failure_is_told_only_to_the_host_and_a_reload_tries_again(capsys):
    async with site("--bots web_agents:fails") as web:
        state = await web.play(link := await web.start())
        assert state["hasFailed"]
        assert "secret" not in json.dumps(state)
        assert "my secret hand" in capsys.readouterr().err
        sys.modules["web_agents"].release.set()
        assert (await web.play(link))["isOver"]


@asynchronous
async def test_an_agent_that_a_record_names_is_not_loaded(capsys):
    async with site("--bots web_agents:Remembers") as web:
        link = await web.start()
    del sys.modules["web_agents"]
    async with site() as web:
        assert (await web.play(link))["hasFailed"]
    assert "needs --bots with web_agents:Remembers" in capsys.readouterr().err
    assert "web_agents" not in sys.modules


@asynchronous
async def test_each_guest_gets_a_link_that_nobody_else_is_sent():
    async with site() as web:
        started = await web.post("", name="Ann", people=3)
        host = started["link"]
        assert (await web.ask(host, "state"))["board"]["hands"] == {}
        await web.ask(host, "move", {"turn": 0, "move": "draw"}, 400)
        codes = [await web.new_code() for _ in range(3)]
        joins = (
            web.post("join", code=code, table=started["table"], name=name)
            for code, name in zip(codes, ["Ann", "Ann\u200b"], strict=False)
        )
        guests = [answer["link"] for answer in await asyncio.gather(*joins)]
        refusal = await web.post("join", 400, code=codes[2], table=started["table"])
        assert "full" in refusal["error"]
        names = (await web.ask(host, "state"))["names"]
        assert [name.replace("\u200b", "") for name in names] == ["Ann", "Ann 2", "Ann 3", "Bot 1"]
        known = (
            b"".join(text for _, text in await all_sent(web, host)) + web.path(host).read_bytes()
        )
        assert not any(guest[-32:].encode() in known for guest in guests)
        assert not any(code.replace("-", "")[-14:].encode() in known for code in codes)
        await web.ask(guests[0], "person", {}, 404)
        for wrong in (host.replace("-1-0-", "-1-1-"), host[:-1], "é", "..%2F.key"):
            await web.ask(wrong, "state", status=404)


@asynchronous
async def test_other_sites_and_bad_requests_are_refused(monkeypatch):
    async with site() as web:
        port = web.client.port
        for headers, status in [
            ({"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}, 200),
            ({"Host": f"example.invalid:{port}"}, 403),
            ({"Host": f"127.0.0.1.example.invalid:{port}"}, 403),
            ({"Origin": "http://example.invalid"}, 403),
            ({"Origin": f"http://127.0.0.1:{port + 1}"}, 403),
            ({"Origin": "null"}, 403),
        ]:
            assert (await web.send("/api", {}, headers=headers))[0] == status
        bodies = [{"bots": "web_agents:slow"}, {"name": "x" * 41}, {"name": 1}, [], {"people": 0}]
        for body in [*bodies, {"people": 5}, {"people": True}, {"seed": 1}]:
            await web.ask("", "", body, 400)
        await web.ask("", "", {"name": "x" * 2000}, 413)
        assert (await web.client.post("/api", data=b"\xff{")).status == 400
        assert (await web.send("/table.py"))[0] == 404

        monkeypatch.setattr(_lobby, "MAX_OPEN_TABLES", 2)
        link = await web.start()
        assert "no room" in (await web.ask("", "", {}, 400))["error"]
        state = await web.turn(link)
        monkeypatch.setattr(_lobby, "_IDLE_SECONDS", -1)
        await web.start()
        assert await web.ask(link, "state") == state
        assert len(list(web.folder.glob("*.json"))) == 3


@asynchronous
async def test_a_public_address_is_answered_and_other_names_are_still_refused():
    async with site("--public-url HTTPS://Cards.Example:443/my/table") as web:
        for path, headers, status in [
            ("/api", {"Host": "cards.example", "Origin": "https://cards.example"}, 200),
            ("/my/table/api", {"Origin": "https://cards.example"}, 200),
            ("/api", {"Host": "other.example", "Origin": "https://cards.example"}, 403),
            ("/api", {"Host": "cards.example", "Origin": "https://other.example"}, 403),
        ]:
            assert (await web.send(path, {}, headers=headers))[0] == status
        assert (await web.ask("", ""))["publicUrl"] == "https://cards.example/my/table/"
        answer = await web.client.get("/my/table?table=ab", allow_redirects=False)
        assert answer.headers["Location"] == "/my/table/?table=ab"
        assert (await web.send("/", headers={"Cookie": "other=" + "x" * 60_000}))[0] == 200


@asynchronous
async def test_a_study_balances_seats_and_agents_and_gives_no_hints():
    flags = "--study games -n 3 -c 2 --bots first,heuristic --seed 1"
    async with site(flags) as web:
        links = [await web.start(name=name) for name in ("Ann", "Ben")]
        assert [web.record(link).agents.index(None) for link in links] == [0, 1]
        await web.turn(link := links[1])
        await web.ask(link, "hint", {}, 400)
        await web.ask(link, "next", {}, 400)
    met, seeds = Counter(), set()
    for _ in range(6):
        async with site(flags) as web:
            assert "heuristic" not in json.dumps((await web.turn(link)) | {"ending": None})
            state = await web.play(link)
            record = web.record(link)
            assert {None, *state["ending"]["agents"]} == set(record.agents)
            assert record.names[state["seat"]] == "Ben"
            met[state["seat"], *set(record.agents) - {None}] += 1
            seeds.add(record.seed)
            link = (await web.ask(link, "next", {}))["link"]
    assert met == {(seat, bot): 1 for seat in range(3) for bot in ("first", "heuristic")}
    assert len(seeds) == 6


@pytest.mark.parametrize(
    ("flags", "status", "cause"),
    [
        ("--port 0", 2, "--port needs --web"),
        ("--web --public-url example.org", 2, "expected an address such as https://"),
        ("--web --record game.json", 2, "--record does not go with --web"),
        ("--study games --show-hands", 2, "--show-hands does not go with --study"),
        ("--web --port 0 --bots nobody", 1, "unknown agent"),
        ("--web --port 0 -n 3 --bots first,first,first", 1, "none for a visitor"),
        ("--web --port 0 --rounds 101", 1, "at most 100 rounds"),
    ],
)
def test_bad_flags_get_one_line_and_make_no_folder(flags, status, cause, capsys):
    try:
        assert main(flags.split()) == status
    except SystemExit as stop:
        assert stop.code == status  # noqa: PT017
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not any(Path(name).exists() for name in ("games", "onecard-games"))


@pytest.mark.slow
def test_fifty_visitors_lose_no_move_when_the_server_is_killed():
    figures = load(visitors=50, moves=4, think=0)
    assert figures["moves"] == 200
    assert figures["records replayed"] >= 50


@pytest.mark.slow
def test_a_second_server_is_refused_and_a_busy_one_stops_quietly(tmp_path, capsys):
    flags = "--study", "games", "--game", "uno", "-n", "2", "--bots", "first"
    with server(tmp_path, *flags, stderr=subprocess.PIPE) as (address, process):
        assert main([*flags, "--port", "0"]) == 1
        assert "another server is using" in capsys.readouterr().err
        with socket.create_connection(("127.0.0.1", urlsplit(address).port)) as connection:
            connection.sendall(b"no HTTP\r\n\r\n")
            assert b" 400 " in connection.recv(100)

        async def stop_in_play():
            visitors = [Visitor(number, think=0) for number in range(20)]
            playing = [asyncio.create_task(each.play(address, 10_000)) for each in visitors]
            while sum(len(each.seconds) for each in visitors) < 40:
                assert not any(task.done() for task in playing)
                await asyncio.sleep(0.01)
            process.terminate()
            await asyncio.gather(*playing, return_exceptions=True)

        asyncio.run(stop_in_play())
        assert process.wait(120) == 130
        assert process.stderr.read().splitlines()[2:] == ["onecard: interrupted"]
