"""People at the server: who they are, where they are, what they are told, and how they count."""

import asyncio
import json
import re
import shutil
from pathlib import Path

import pytest
from serving import asynchronous, move_at, seat_people, site

from onecard_agents.review import review
from onecard_agents.web.study import main as study
from onecard_env import Game, OneCardRules, UnoRules, action_id

DATA = Path(__file__).parents[1] / "data" / "study"
DUEL = "--game uno -n 2 -c 3 --bots heuristic --seed 1"
STUDY = f"--study games {DUEL}"
# The release that wrote games-v2 gave Ann this link to her open game.
ANNS_LINK = "43a5c411def6e0aa-4-1-d3ac9e2c86289b912f56e4932419f9e6"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def results(capsys):
    def results_of(folder):
        assert study([str(folder), "--json", "--playouts", "16"]) == 0
        return json.loads(capsys.readouterr().out)

    return results_of


def counts(report):
    keys = "games", "abandoned", "stopped"
    return {each["person"]: tuple(each[key] for key in keys) for each in report["results"]}


async def table_for_two(web):
    ann = await web.post("", name="Ann", people=2)
    ben = await web.post("join", code=await web.new_code(), table=ann["table"], name="Ben")
    return ann, ben


async def play_together(web, *links):
    while not (states := [await web.ask(link, "state") for link in links])[0]["isOver"]:
        for link, state in zip(links, states, strict=True):
            if state["moves"]:
                move = {"turn": state["turn"], "move": state["moves"][0]["name"]}
                await web.ask(link, "move", move)


def fall_silent(web, link):
    game, seat, _ = link.rsplit("-", 2)
    web.lobby.table(game).presence._heard[int(seat)] -= 1000


@asynchronous
async def test_a_request_that_comes_twice_gives_the_same_seat():
    async with site(STUDY) as web:
        code = await web.new_code()
        first, second = await asyncio.gather(*(web.post("", code=code, name="Ann") for _ in "12"))
        assert first == second
        assert len(list(web.folder.glob("*.json"))) == 1
    async with site(DUEL) as web:
        fields = {"code": await web.new_code(), "people": 2, "request": "one"}
        ann = await web.post("", **fields)
        assert await web.post("", **fields) == ann
        assert await web.post("join", code=ann["code"], table=ann["table"]) == ann
        fields = {"code": await web.new_code(), "table": ann["table"]}
        ben = await web.post("join", **fields)
        assert ben["link"] != ann["link"]
        assert await web.post("join", **fields) == await web.post("enter", **fields) == ben
        stranger = await web.post("enter", code=await web.new_code(), table=ann["table"])
        assert (stranger["link"], stranger["hasRoom"]) == (None, False)


@asynchronous
async def test_a_code_leads_back_after_a_restart_and_the_host_can_look_it_up(capsys):
    async with site(STUDY) as web:
        ann = await web.post("", name="Ann")
        await web.play(ann["link"])
        second_game = await web.ask(ann["link"], "next", {})
    async with site(STUDY + " --bots first") as web:
        typed = ann["code"].upper().replace("-", " ").replace("0", "O")
        assert await web.post("enter", code=typed) == ann | second_game
        mistyped = ann["code"][:-1] + ("1" if ann["code"][-1] == "0" else "0")
        assert "not a code" in (await web.post("enter", 400, code=mistyped))["error"]
        await web.post("", 409, name=" ANN\u200b")
        assert (await web.post("", name="Ann", isNamesake=True))["table"] != ann["table"]
    assert study(["games", "--codes"]) == 0
    assert re.search(rf"Ann .* {ann['code']}\n", capsys.readouterr().out)


@asynchronous
async def test_those_whom_names_expects_meet_at_one_table():
    async with site("--names A,B") as web:
        codes = [await web.new_code() for _ in range(3)]
        seats = await asyncio.gather(*(web.post("enter", code=code) for code in codes))
        tables = [seat["table"] for seat in seats]
        shared = max(tables, key=tables.count)
        assert sorted(seat["name"] for seat in seats if seat["table"] == shared) == ["A", "B"]
        assert await web.post("enter", code=codes[0]) == seats[0]


@asynchronous
async def test_rows_are_people_and_not_spellings(results):
    async with site(DUEL) as web:
        for name in ("Ann", "Ann", "Ann\u200b", "", ""):
            await web.play((await web.post("", name=name))["link"])
        late = await web.post("")
        await web.play(late["link"])
        await web.play((await web.post("", code=late["code"], name="Cy"))["link"])
    found = counts(results("onecard-games"))
    assert found.pop("Cy") == (2, 0, 0)
    assert list(found.values()) == [(1, 0, 0)] * 5
    assert all(re.search(r" #[0-9a-f]{10}$", label) for label in found)


@asynchronous
async def test_a_game_counts_once_its_hand_was_asked_for_and_shown(results):
    async with site(STUDY) as web:
        await web.post("", name="Never came")
        await web.turn((await web.post("", name="Looked"))["link"])
        await web.play(link := (await web.post("", name="Done"))["link"])
        await web.ask(link, "next", {})
    report = results("games")
    assert counts(report) == {"Done": (1, 0, 0), "Looked": (1, 1, 0)}
    assert len(report["left_out"]) == 2
    async with site(DUEL) as web:  # the address alone deals a game that nobody asked for
        await web.turn((await web.post("enter", code=await web.new_code()))["link"])
    assert counts(results("onecard-games")) == {}


@asynchronous
async def test_a_bot_plays_for_one_who_is_away_and_its_moves_are_not_theirs(results):
    async with site(f"{DUEL} -r 3") as web:
        ann, ben = (each["link"] for each in await table_for_two(web))
        await web.ask(ben, "state")
        assert "is here" in (await web.ask(ann, "replace", {"seat": 1}, 400))["error"]
        fall_silent(web, ben)
        [other] = (await web.ask(ann, "state"))["company"]
        assert other == {"seat": 1, "place": "away", "hasBot": False, "mayBeReplaced": True}
        for _ in range(2):
            await web.ask(ann, "replace", {"seat": 1})
        await web.play(ann, 3)
    async with site(DUEL) as web:
        state = await web.ask(ben, "state")
        assert (state["isReplaced"], state["moves"]) == (True, [])
        await web.ask(ben, "replace", {"seat": 0}, 400)
        await web.ask(ben, "return", {})
        await play_together(web, ann, ben)
        record = web.record(ann)
    [stand_in] = record.stand_ins
    assert stand_in[:3] == (1, "heuristic", 0)
    assert 0 < stand_in.stop < len(record.actions)
    report = results("onecard-games")
    assert counts(report) == {"Ann": (1, 0, 0), "Ben": (1, 1, 0)}
    assert [each["against"] for each in report["results"]] == [["heuristic", "people"], ["people"]]
    judged = review(record, seat=1, deals=200, agent="first", opponents=None, workers=1).moves
    assert min(move.move for move in judged) > stand_in.stop


@asynchronous
async def test_a_bot_starts_for_one_who_has_not_come_and_they_take_over(results):
    async with site(f"{DUEL} -r 3") as web:
        ann = await web.post("", name="Ann", people=2)
        await web.ask(ann["link"], "replace", {"seat": 1})
        await web.play(ann["link"], 3)
        shutil.copy(web.path(ann["link"]), web.folder / "0 copy.json")
        assert results(web.folder)["results"][0]["against"] == ["heuristic"]
        ben = await web.post("join", code=await web.new_code(), table=ann["table"], name="Ben")
        await play_together(web, ann["link"], ben["link"])
    assert counts(results("onecard-games")) == {"Ann": (1, 0, 0), "Ben": (0, 0, 1)}


@asynchronous
async def test_the_others_are_told_of_play_again_and_of_a_new_table(results):
    async def place_of_ann(link):
        return (await web.ask(link, "state"))["company"][0]["place"]

    async with site(DUEL) as web:
        ann, ben = await table_for_two(web)
        await play_together(web, ann["link"], ben["link"])
        await web.ask((await web.ask(ann["link"], "next", {}))["link"], "state")
        assert await place_of_ann(ben["link"]) == "next"
        assert await web.post("enter", code=ben["code"]) == ben  # he has not asked for that game
        assert counts(results(web.folder))["Ben"] == (1, 0, 0)
        link = (await web.ask(ben["link"], "next", {}))["link"]
        assert await place_of_ann(link) == "here"
        await web.post("", code=ann["code"])
        assert await place_of_ann(link) == "elsewhere"


@asynchronous
async def test_a_study_of_version_2_gives_the_same_results_and_can_go_on(results):
    shutil.copytree(DATA / "games-v2", "games")
    report = results("games")
    assert [each.pop("person_id") for each in report["results"]] == [None] * 3
    assert report == json.loads((DATA / "results-v1.json").read_text())
    async with site(STUDY) as web:
        answer = await web.client.get(f"/seat/{ANNS_LINK}", allow_redirects=False)
        assert answer.headers["Location"] == f"../#seat={ANNS_LINK}"
        code = (await web.ask(ANNS_LINK, "person", {}))["code"]
        assert (await web.post("enter", code=code))["link"] == ANNS_LINK
        await web.post("", 409, name="Zoë")
        await web.play(ANNS_LINK)
        await web.play((await web.ask(ANNS_LINK, "next", {}))["link"])
    assert counts(results("games")) == {"Ann": (5, 0, 0), "Cy": (1, 1, 0), "Zoë": (2, 0, 0)}


async def news_after(web, game, *moves):
    links = seat_people(web, game, len(list(web.folder.glob("*.json"))))
    for move in moves:
        await move_at(web, links, game, action_id(move))
    states = [await web.ask(link, "state") for link in links]
    return [re.sub("[\u2068\u2069]", "", "; ".join(state["news"])) for state in states], states


@asynchronous
async def test_each_seat_gets_the_news_that_concern_it():
    hands = [["+4", "green 1"], ["red 7", "red 8"], ["red skip", "red 4"], ["red 1", "red 2"]]
    async with site() as web:

        def deal():
            stock = ["red 9", *["blue 1", "blue 2", "blue 3"] * 2]
            return Game.from_position(UnoRules.official(), hands, "green 5", stock=stock, seed=0)

        _, states = await news_after(web, deal())
        assert [move["isBluff"] for move in states[0]["moves"]] == [False, False, *[True] * 4]
        _, states = await news_after(web, deal(), "+4 red")
        assert [move["label"] for move in states[1]["moves"]] == ["Draw 4 cards", "Challenge"]

        news, _ = await news_after(web, deal(), "+4 red", "challenge", "red 7", "red skip")
        assert "P1 challenges, and it was a bluff; P0 shows the hand to P1; P0 draws 4" in news[0]
        assert "red 7" not in news[0]
        assert news[1:] == ["P1 plays -red 7", *["P2 plays -red skip; P3 is skipped"] * 2]

        game = Game.from_position(UnoRules.official(), hands, "red 5", stock=["red 9"], seed=0)
        news, _ = await news_after(web, game, "draw", "keep", "red 7")
        assert news[0] == "P0 draws 1 card: -red 9; P0 keeps the card"
        assert news[2] == ""


@asynchronous
async def test_a_refused_answer_to_an_attack_gets_the_true_rule():
    hands = [["spade Jack", "club 9"], ["club 4"], ["heart 3", "heart 7"]]
    game = Game.from_position(OneCardRules(players=3), hands, "spade 3", pending_draw=3, seed=0)
    async with site() as web:
        links = seat_people(web, game, 0)
        await move_at(web, links, game, action_id("spade Jack"))
        for card, rule in [("heart 3", "top card's suit or rank"), ("heart 7", "top card's suit.")]:
            assert (
                rule in (await web.ask(links[2], "move", {"turn": 0, "move": card}, 400))["error"]
            )
