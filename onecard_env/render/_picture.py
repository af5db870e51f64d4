"""A game as a picture: seats in a ring, with the piles between them."""

import io
from collections.abc import Iterable, Sequence

import numpy as np
from PIL import Image

from .._state.settings import rules_class_of
from .._support.validation import whole_number
from .._words.wording import (
    attack_words,
    counted,
    direction_words,
    house_rules,
    round_words,
    status_words,
)
from ..cards import COLOURS, card_id, card_name
from ._faces import direction_arrows, face, height_of
from ._hands import draw_hand
from ._paint import (
    FELT,
    GOLD,
    INK,
    NIGHT,
    PALE,
    PANEL,
    RED,
    UNO_COLOURS,
    WHITE,
    Box,
    fill_rounded,
    paste_sprite,
    write,
)
from ._scene import GameOrView, Seat, last_move_words, names_for, seats_of

WIDTH = 1280
HEIGHT = 720
_HEADER = 44
_GAP = 12
_SIDE = 232  # the height of the seats above, and of those below
_MIDDLE = (_HEADER + HEIGHT) // 2
_PILE = 98  # the width of the top card


def image(game: GameOrView, *, names: Iterable[str] | None = None) -> Image.Image:
    """The game as a Pillow image, which notebooks show inline.

    It has every hand of a `Game`, or what a `View` shows.
    """
    seated = names_for(game, names)
    canvas = Image.new("RGB", (WIDTH, HEIGHT), FELT)
    _draw_header(canvas, game, seated)
    _draw_piles(canvas, game)
    _draw_state(canvas, game, seated)
    for box, seat in zip(seat_boxes(len(seated)), seats_of(game, seated), strict=True):
        _draw_seat(canvas, box, seat, game.rules.game)
    return canvas


def picture(game: GameOrView, *, names: Iterable[str] | None = None) -> np.ndarray:
    """`image` as a uint8 array of shape (720, 1280, 3): the ``rgb_array`` frame."""
    return np.array(image(game, names=names))


def card_image(card: str | int | None, game: str = "onecard", *, width: int = 96) -> Image.Image:
    """One card as the pictures draw it, or with None its back: an RGBA image of 5 by 7."""
    name = rules_class_of(game).game
    number = None if card is None else card_id(card, name)
    return face(name, number, whole_number("width", width, 32, 512)).copy()


def _png(game: GameOrView) -> bytes:
    file = io.BytesIO()
    image(game).save(file, "PNG")
    return file.getvalue()


def seat_boxes(players: int) -> list[Box]:
    """Counter-clockwise from the bottom left. Beyond 16 seats, each side has two rows."""
    rows = 1 if players <= 16 else 2
    height = (_SIDE + _GAP) // rows - _GAP
    boxes = []
    for seats, is_below in [((players + 1) // 2, True), (players // 2, False)]:
        columns = -(-seats // rows)
        width = (WIDTH - _GAP) // columns - _GAP
        side_top = HEIGHT - _GAP - _SIDE if is_below else _HEADER + _GAP
        for index in range(seats):
            column, row = divmod(index, rows)
            left = _GAP + (column if is_below else columns - 1 - column) * (width + _GAP)
            boxes.append((left, side_top + row * (height + _GAP), width, height))
    return boxes


def _draw_header(canvas: Image.Image, game: GameOrView, names: Sequence[str]) -> None:
    canvas.paste(NIGHT, (0, 0, WIDTH, _HEADER))
    y = _HEADER // 2
    rules = game.rules
    x = 36 + write(canvas, (20, y), rules.title, 24)
    settings = ", ".join([round_words(rules, game.round), *house_rules(rules)])
    x += write(canvas, (x, y + 1), settings, 18, PALE)
    write(canvas, (WIDTH - 20, y + 1), last_move_words(game, names), 18, WHITE, 1, WIDTH - x - 60)


def _draw_piles(canvas: Image.Image, game: GameOrView) -> None:
    name = game.rules.game
    height = height_of(_PILE)
    top = _MIDDLE - height // 2 - 13
    stock = WIDTH // 2 - _PILE - 20
    discard = WIDTH // 2 + 20
    fill_rounded(canvas, (stock, top, _PILE, height), PANEL)
    for depth in reversed(range(min(game.stock_size, 3))):
        paste_sprite(canvas, face(name, None, _PILE), stock - 3 * depth, top)
    if game.colour:
        colour = UNO_COLOURS[COLOURS.index(game.colour)]
        fill_rounded(canvas, (discard, top, _PILE, height), colour, 10, grow=5)
    paste_sprite(canvas, face(name, game.top_card, _PILE), discard, top)
    captions = {stock: f"stock {game.stock_size:,}", discard: card_name(game.top_card, name)}
    for left, words in captions.items():
        write(canvas, (left + _PILE // 2, top + height + 18), words, 16, WHITE, 0.5)

    paste_sprite(canvas, direction_arrows(game.direction, 92), 364, _MIDDLE - 59)
    write(canvas, (410, top + height + 18), direction_words(game), 16, WHITE, 0.5)


def _draw_state(canvas: Image.Image, game: GameOrView, names: Sequence[str]) -> None:
    """Left of the piles, what the next card must answer. Right of them, the turn."""
    notices = []
    if game.pending_draw:
        notices.append((f"Attack: {attack_words(game)}", NIGHT, WHITE, RED))
    if game.colour:
        colour = UNO_COLOURS[COLOURS.index(game.colour)]
        ink = INK if game.colour == "yellow" else WHITE
        notices.append((f"Colour: {game.colour}", colour, ink, WHITE))
    for index, (words, fill, ink, edge) in enumerate(notices):
        y = _MIDDLE + 64 * index - 32 * (len(notices) - 1)
        fill_rounded(canvas, (28, y - 23, 296, 46), edge, 22, grow=3)
        fill_rounded(canvas, (28, y - 23, 296, 46), fill, 22)
        write(canvas, (176, y), words, 22 if len(words) < 27 else 18, ink, 0.5, 284)

    status = status_words(game, names)
    size = 32 if len(status) < 26 else 21
    write(canvas, (1024, _MIDDLE - 16), status, size, GOLD, 0.5, 470)
    progress = f"{counted(game.turns, 'turn')} played, {counted(game.discard_size)} discarded"
    write(canvas, (1024, _MIDDLE + 22), progress, 16, PALE, 0.5, 470)


def _draw_seat(canvas: Image.Image, box: Box, seat: Seat, game: str) -> None:
    left, top, width, height = box
    marked = seat.on_turn or seat.has_won
    if marked:
        fill_rounded(canvas, box, GOLD, grow=3)
    fill_rounded(canvas, box, NIGHT if marked else PANEL)
    facts = f"{counted(seat.size)}, score {seat.score:,}"
    colour = GOLD if marked else WHITE
    if width >= 400:
        taken = write(canvas, (left + width - 14, top + 22), facts, 18, PALE, 1)
        write(canvas, (left + 14, top + 22), seat.name, 22, colour, room=width - taken - 40)
        heading = 42
    else:
        size = 18 if height == _SIDE else 14
        write(canvas, (left + 8, top + size - 3), seat.name, size, colour, room=width - 16)
        write(canvas, (left + 8, top + 2 * size - 2), facts, size - 2, PALE, room=width - 16)
        heading = 2 * size + 8
    draw_hand(canvas, (left + 7, top + heading, width - 14, height - heading - 6), seat, game)
