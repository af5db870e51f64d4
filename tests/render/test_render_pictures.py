"""Text, pictures and GIFs of the table."""

import io

import gymnasium
import numpy as np
import pytest
from PIL import Image, ImageSequence
from playing import ENV_IDS, GAMES, midgame, positions

from onecard_env import Game, OneCardRules, Record, UnoRules, action_id, make_rules, render
from onecard_env.cards import COLOURS
from onecard_env.render import _gif, _hands
from onecard_env.render._faces import INDEX_HEIGHT, INDEX_WIDTH, face
from onecard_env.render._paint import UNO_COLOURS
from onecard_env.render._picture import seat_boxes

HANDS = [["spade 2", "heart 9"], ["club 4"], ["diamond King"]]


def position(hands=HANDS, top="spade 2", **changes):
    return Game.from_position(OneCardRules(players=3, rounds=3), hands, top, seed=0, **changes)


def test_text_of_a_game_and_of_a_view():
    game = position(pending_draw=2)
    assert render.text(game, names=["Ann", "\x1b[2J", ""]).splitlines() == [
        "One Card | Round 1 of 3",
        "Top card: spade 2 | stock 99 | discard 0 | direction +1",
        "Pending attack: 2 cards, from a 2",
        "> Ann      score 0  2 cards  spade 2*, heart 9",
        r"  \x1b[2J  score 0  1 card   club 4",
        "  Seat 2   score 0  1 card   diamond King",
        "Ann to play.",
    ]
    seen = render.text(game.view(1))
    assert "club 4" in seen
    assert "heart 9" not in seen


@pytest.mark.parametrize("name", GAMES)
def test_every_table_is_drawn_at_one_size(name):
    for game in positions(name, 10, every=150):
        for table in (game, game.view(0)):
            frame = render.picture(table)
            assert (frame.shape, frame.dtype) == ((720, 1280, 3), np.uint8)


@pytest.mark.parametrize(
    "change",
    [
        {"top": "spade 3"},
        {"direction": -1},
        {"pending_draw": 2},
        {"current_player": 1},
        {"scores": [0, -1, -2]},
        {"round": 3},
        {"hands": [*HANDS[:2], ["diamond Queen"]]},
    ],
    ids=lambda change: next(iter(change)),
)
def test_each_fact_shows(change):
    base = {"round": 2, "scores": [0, -1, -1]}
    assert render.image(position(**base)) == render.image(position(**base))
    assert render.image(position(**base)) != render.image(position(**base | change))


def test_a_views_picture_ignores_hidden_cards():
    other = position([HANDS[0], HANDS[2], HANDS[1]])
    assert render.image(position().view(0)) == render.image(other.view(0))


def test_a_challenge_and_the_hand_that_it_shows():
    def challenged(card):
        hands, rules = [["r5"], ["g4", "y1"], ["g9", card]], UnoRules.official(players=3)
        position = {"colour": "red", "colour_before": "green", "pending_draw": 4}
        game = Game.from_position(
            rules, hands, "+4", seed=0, stock=["r1", "r2", "r3", "r4"], **position
        )
        assert "4 cards, played on green" in render.text(game)
        game.step(action_id("challenge"))
        return game

    one, other = challenged("b1"), challenged("b2")
    lines = render.text(one.view(0)).splitlines()
    assert lines[0].endswith("official rules")
    assert lines[-2].endswith("6 cards  shown: green 9, blue 1")
    assert lines[-1].startswith("Seat 0 challenges, and it was a bluff; Seat 2 draws 4 cards")
    assert render.image(one.view(0)) != render.image(other.view(0))
    assert render.image(one.view(1)) == render.image(other.view(1))


def test_an_opening_wild_has_no_colour_and_makes_no_card_playable():
    rules = UnoRules.official(players=2)
    text = render.text(Game.from_position(rules, [["wild", "r1"], ["g1"]], "wild", seed=0))
    assert "colour: to be named" in text
    assert "*" not in text


def test_a_cards_image_is_the_callers_own():
    image = render.card_image("red 5", "UNO", width=50)
    assert (image.size, image.mode) == ((50, 70), "RGBA")
    image.paste(0, (0, 0, 50, 70))
    assert (
        image != render.card_image(5, "uno", width=50) != render.card_image(None, "uno", width=50)
    )


@pytest.mark.parametrize("colour", COLOURS)
def test_the_colour_named_with_a_wild_shows(colour):
    game = Game.from_position(UnoRules(players=2), [["wild", "r1"], ["g1"]], "b5", seed=0)
    game.step(action_id(f"wild {colour}"))
    between_the_seats = render.picture(game)[300:460]
    areas = [(between_the_seats == paint).all(axis=2).sum() for paint in UNO_COLOURS]
    assert COLOURS[np.argmax(areas)] == colour
    assert f"colour: {colour}" in render.text(game)


@pytest.mark.parametrize("name", GAMES)
@pytest.mark.parametrize("width", [32, 96])
def test_every_card_has_its_own_corner(name, width):
    corner = (0, 0, width * INDEX_WIDTH // 100, width * INDEX_HEIGHT // 100)
    cards = [None, *range(len(make_rules(name).pack))]
    assert len({face(name, card, width).crop(corner).tobytes() for card in cards}) == len(cards)


def test_forty_cards_at_a_table_of_ten_all_keep_their_corners_in_sight(monkeypatch):
    stamped = []
    monkeypatch.setattr(
        _hands, "paste_sprite", lambda _, card, x, y: stamped.append((x, y, *card.size))
    )
    hands = [list(range(40)), *[[40 + seat] for seat in range(9)]]
    render.image(Game.from_position(OneCardRules(players=10), hands, "spade 5", seed=0))
    assert len(stamped) == 49
    left, top, room_across, room_down = seat_boxes(10)[0]
    for index, (x, y, width, height) in enumerate(stamped[:40]):
        assert width >= 36
        assert left <= x <= left + room_across - width
        assert top <= y <= top + room_down - height
        for later_x, later_y, *_ in stamped[index + 1 : 40]:
            assert (
                later_x - x >= width * INDEX_WIDTH // 100
                or later_y - y >= width * INDEX_HEIGHT // 100
            )


def test_seats_never_overlap():
    for players in range(2, 33):
        covered = np.zeros((720, 1280), np.uint8)
        for left, top, width, height in (boxes := seat_boxes(players)):
            covered[top : top + height, left : left + width] += 1
        assert len(boxes) == players
        assert np.count_nonzero(covered) == sum(width * height for *_, width, height in boxes)


def test_a_huge_hand_and_a_long_name_stay_in_their_seat():
    game = Game(OneCardRules(players=4, decks=64, initial_cards=800), 0)
    idle = (game.current_player + 1) % 4
    names = ["Zoë李雷\x00" * 30 if seat == idle else "" for seat in range(4)]
    differs = (render.picture(game) != render.picture(game, names=names)).any(axis=2)
    left, top, width, height = seat_boxes(4)[idle]
    assert differs.sum() == differs[top : top + height, left : left + width].sum() > 0


@pytest.mark.parametrize("name", GAMES)
def test_environment_frames_and_notebooks_show_the_game(name):
    env = gymnasium.make(ENV_IDS[name], render_mode="rgb_array")
    _, info = env.reset(seed=0)
    first = env.render()
    kept = first.copy()
    env.step(info["action_mask"].argmax())
    inline = Image.open(io.BytesIO(env.unwrapped.game._repr_png_()))
    assert np.array_equal(env.render(), inline)
    assert not np.array_equal(first, inline)
    assert np.array_equal(first, kept)


@pytest.mark.parametrize("name", GAMES)
def test_a_gif_has_the_picture_of_each_move(tmp_path, name):
    record = Record.from_game(midgame(name), ["A", "B", "C", "D"])
    render.gif(record, tmp_path / "game.gif", seat=1, start=3, stop=7, fps=4)
    with Image.open(tmp_path / "game.gif") as animation:
        assert (animation.n_frames, animation.info["loop"]) == (5, 0)
        for move, frame in enumerate(ImageSequence.Iterator(animation), 3):
            drawn = render.picture(record.game_after(move).view(1), names=record.names)
            assert np.abs(np.array(frame.convert("RGB"), np.int16) - drawn).max() < 80
            assert frame.info["duration"] == (250 if move < 7 else 3000)


def test_a_gif_replaces_only_a_gif(tmp_path):
    record = Record.from_game(Game(seed=0))
    record.save(tmp_path / "game.json")
    with pytest.raises(ValueError, match="is not a GIF"):
        render.gif(record, tmp_path / "game.json")
    for _ in range(2):
        render.gif(record, tmp_path / "game.gif", width=160)


def test_a_gif_can_be_narrower(tmp_path):
    render.gif(Record.from_game(Game(seed=0)), tmp_path / "game.gif", width=640)
    with Image.open(tmp_path / "game.gif") as animation:
        assert (animation.size, animation.n_frames) == ((640, 360), 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stop": 13}, "stop must be from 0 to 12"),
        ({"stop": 2, "seat": 4}, "seat must be from 0 to 3"),
        ({"stop": 2, "fps": 0}, "fps must be"),
        ({"stop": 2, "width": 10}, "width must be"),
        ({}, "at most 10 moves"),
    ],
)
def test_a_refused_gif_leaves_the_old_file(tmp_path, monkeypatch, options, message):
    monkeypatch.setattr(_gif, "MAX_MOVES", 10)
    (path := tmp_path / "game.gif").write_text("GIF89a")
    with pytest.raises(ValueError, match=message):
        render.gif(Record.from_game(midgame("uno")), path, **options)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["GIF89a"]
