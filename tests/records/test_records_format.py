"""Saving games, playing them again, and refusing damaged records."""

import json
import random
import re
from pathlib import Path

import gymnasium
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playing import ENV_IDS, GAMES, finish, hands_of, midgame, positions, public_facts, snapshot

from onecard_env import Game, Record, RecordError, aec_env, make_rules
from onecard_env.records import _format as record_format

DATA = Path(__file__).parents[1] / "data" / "records"
DEALT, PLACED = (
    (DATA / f"v1-{name}.json").read_text("utf-8") for name in ("onecard", "uno-position")
)
seeded = settings(max_examples=400, derandomize=True, deadline=None, database=None)


def changed(text=DEALT, **fields):
    return json.dumps(json.loads(text) | fields)


def through_json(game):
    return Record.from_json(Record.from_game(game).to_json())


def test_version_1_records_open():
    dealt = Record.load(DATA / "v1-onecard.json")
    assert (dealt.seed, dealt.names) == (1, ("Ann", "Zoë", "李雷", "Dev"))
    assert (dealt.game_after().scores, dealt.game_after().winners) == ([-4, -7, -6, 0], [3])
    placed = Record.load(DATA / "v1-uno-position.json")
    assert placed.game_after(1).colour == "green"
    assert (placed.game_after().scores, placed.game_after().winners) == ([20, 0], [0])
    assert (dealt.agents, dealt.hints) == (None, None)
    assert [Record.from_json(each.to_json()) for each in (dealt, placed)] == [dealt, placed]


def test_version_2_records_say_who_held_each_seat():
    record = Record.load(DATA / "v2-onecard.json")
    assert record.agents == (None, None, "champion", "bots/dev.py:play")
    assert record.hints == (2, 0, 0, 0)
    text = (DATA / "v2-onecard.json").read_text("utf-8")
    assert record.to_json() == text.replace('"version": 2', '"version": 3')


def test_version_3_records_say_who_the_people_were_and_when_a_bot_stood_in():
    text = (DATA / "v3-uno.json").read_text("utf-8")
    record = Record.from_json(text)
    assert (record.people, record.looked) == (("0123456789", "abcdef0123"), (True, False))
    assert record.stand_ins == ((1, "heuristic", 2, None, False),)
    assert record.to_json() == text
    for fields, cause in [
        ({"people": ["Ann", None]}, "people: a person's id"),
        ({"looked": [1, 0]}, "looked: each must be True or False"),
        ({"stand_ins": [{"seat": 1}]}, "stand_ins: each must be an object with seat, agent"),
    ]:
        with pytest.raises(RecordError, match=cause):
            Record.from_json(json.dumps(json.loads(text) | fields))


@pytest.mark.parametrize("name", GAMES)
def test_any_game_replays_to_the_same_place_and_future(name):
    for game in positions(name, 30, every=41):
        again, original = through_json(game).game_after(), game.copy()
        assert snapshot(again) == snapshot(original)
        for _ in range(30):
            for action in original.legal_actions()[:1]:
                original.step(action)
                again.step(action)
        assert snapshot(again) == snapshot(original)


@pytest.mark.parametrize("name", GAMES)
def test_sampled_games_replay(name):
    rng = random.Random(0)
    for seed, game in enumerate(positions(name, 40, seed=1, every=23)):
        if game.is_over:
            continue
        sample = game.view(seed % game.rules.players).sample(seed)
        for _ in range(80):
            if not sample.is_over:
                sample.step(rng.choice(sample.legal_actions()))
        again = through_json(sample).game_after()
        assert hands_of(again) == hands_of(sample)
        assert public_facts(again) | {"round_points": 0} == public_facts(sample) | {
            "round_points": 0
        }


def test_replay_gives_every_position_as_its_own_game():
    game = Game(make_rules("uno", rounds=2), 3)
    actions = finish(game.copy())
    expected = [snapshot(game)]
    for action in actions:
        game.step(action)
        expected.append(snapshot(game))
    record = Record.from_game(game)
    assert [snapshot(each) for each in list(record.replay())] == expected
    assert snapshot(record.game_after(5)) == expected[5]
    with pytest.raises(ValueError, match="moves must be from 0"):
        record.game_after(len(actions) + 1)


@pytest.mark.parametrize("name", GAMES)
def test_the_environments_give_records(name):
    env = gymnasium.make(ENV_IDS[name], record=True, rounds=2)
    _, info = env.reset(seed=0)
    while "record" not in info:
        *_, info = env.step(info["action_mask"].argmax())
    assert snapshot(Record.from_json(info["record"].to_json()).game_after()) == snapshot(
        env.unwrapped.game
    )

    vector = gymnasium.make_vec(ENV_IDS[name], num_envs=3, record=True)
    _, info = vector.reset(seed=0)
    while "record" not in info:
        *_, info = vector.step(info["action_mask"].argmax(axis=1))
    assert Record.from_json(info["record"][info["_record"]][0].to_json()).game_after().is_over

    aec = aec_env(ENV_IDS[name], record=True)
    aec.reset(seed=0)
    while not (last := aec.last())[2]:
        aec.step(last[0]["action_mask"].argmax())
    assert Record.from_json(last[4]["record"].to_json()).game_after().is_over


def test_a_game_without_its_moves_is_refused():
    with pytest.raises(RecordError, match="record=True"):
        Record.from_game(Game(record=False))


def test_any_names_and_the_largest_seed_survive_a_file(tmp_path):
    names = ('a, "b"', "\x1b[31m\n", "\udc80", "")
    record = Record.from_game(Game(seed=2**64 - 1), names)
    record.save(tmp_path / "game.json")
    assert Record.load(tmp_path / "game.json") == record
    assert [path.name for path in tmp_path.iterdir()] == ["game.json"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_record_saved_by_an_editor_opens(tmp_path, encoding):
    text = DEALT.replace('"heart 2"', '" 2 of HEARTS "').replace("\n", "\r\n")
    (tmp_path / "game.json").write_bytes(text.encode(encoding))
    assert Record.load(tmp_path / "game.json") == Record.from_json(DEALT)


MOVES = json.loads(DEALT)["moves"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        ("[]", "not a game record"),
        (DEALT.replace('"1"', "9" * 5000), "far too long"),
        ("[" * 100_000, "nested too deeply"),
        (DEALT[:400], r"line \d+, column \d+: the record is cut off"),
        (DEALT.replace('"seed"', '"version": 1, "seed"'), '"version" is given twice'),
        (changed(version=4, more=1), "version 4.*install a newer release"),
        (changed(agents=[None]), "agents: "),
        (changed(agents=[None, None, None, 1]), "agents: .*must be text"),
        (changed(hints=[0, 0, 0, -1]), "hints: "),
        (changed(move=[]), "did you mean 'moves'"),
        (changed(rules={"player": 3}), "rules: .*did you mean 'players'"),
        (changed(seed="one"), "seed: "),
        (changed(names=["Ann"]), "names: "),
        (changed(moves=[*MOVES[:2], "haert 10"]), "move 3: .*did you mean 'heart 10'"),
        (changed(moves=[*MOVES[:2], "club 9"]), "move 3: .*not legal"),
        (changed(moves=[*MOVES, "draw"]), "move 29: the game is over"),
        (changed(moves=MOVES[:-1]), "end: .*moves are missing"),
        (changed(PLACED, position={"hands": [["red 0"], ["red 0"]], "top": "red 1"}), "position: "),
    ],
    ids=lambda value: value[:24],
)
def test_damage_is_reported_with_its_place(tmp_path, text, message):
    path = tmp_path / "game.json"
    path.write_text(text, "utf-8")
    with pytest.raises(RecordError, match=f"^{re.escape(str(path))}: .*{message}"):
        Record.load(path)


def test_limits_are_refused_and_the_old_file_stays(tmp_path, monkeypatch):
    path = tmp_path / "game.json"
    path.write_text(DEALT, "utf-8")
    monkeypatch.setattr(record_format, "MAX_MOVES", 5)
    with pytest.raises(RecordError, match="at most 5 moves"):
        Record.from_game(midgame("uno")).save(path)
    with pytest.raises(RecordError, match="at most 5 moves, and this game has 28"):
        Record.load(path)
    monkeypatch.setattr("onecard_env.records.MAX_BYTES", 100)
    with pytest.raises(RecordError, match="limit of 100 bytes"):
        Record.load(path)


@pytest.mark.parametrize("text", [DEALT, PLACED], ids=["dealt", "placed"])
def test_a_record_cut_anywhere_says_so(text):
    for length in range(1, len(text.rstrip())):
        with pytest.raises(RecordError, match=r"line \d+, column \d+: the record is cut off"):
            Record.from_json(text[:length])


def assert_refused_or_sound(text):
    """A damaged record gets one harmless line, unless it still is a record of some game."""
    message = None
    try:
        record = Record.from_json(text)
    except RecordError as error:
        message = str(error)
    if message is None:
        assert Record.from_json(record.to_json()) == record
        assert hands_of(record.game_after()) == record._end["hands"]
    else:
        assert message.isprintable()
        assert len(message) < 500
        assert re.match(r'(line|move) \d|not a game record|[a-z ]+: |".*twice', message)


@seeded
@given(
    st.sampled_from([DEALT, PLACED]),
    st.integers(0, 2**32),
    st.text('019-.e"{}[],: \\\x1b', max_size=3),
)
def test_damaged_text(text, seed, inserted):
    rng = random.Random(seed)
    at = rng.randrange(len(text))
    assert_refused_or_sound(text[:at] + inserted + text[at + rng.randrange(4) :])


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-2, 70)
    | st.sampled_from([2**15, 2**31, 2**63, -(2**70), "red 5", "wild", "draw", "uno", "\x1b[2J"])
    | st.floats(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=4,
)


@seeded
@given(st.sampled_from([DEALT, PLACED]), st.integers(0, 2**32), VALUES)
def test_damaged_values(text, seed, value):
    rng, document = random.Random(seed), json.loads(text)
    child, depth = document, rng.choice([1, 2, 2, 2, 3, 4])
    for _ in range(depth):
        if child and isinstance(child, dict | list):
            parent = child
            key = rng.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
            child = parent[key]
    if rng.random() < 0.15:
        del parent[key]
    else:
        parent[key] = value
    assert_refused_or_sound(json.dumps(document))


def test_losing_any_one_move_is_noticed():
    for index in range(len(MOVES)):
        with pytest.raises(RecordError, match=r"^(move \d+|end): "):
            Record.from_json(changed(moves=MOVES[:index] + MOVES[index + 1 :]))
