"""A hand of any size, laid out in the room that its seat has."""

import functools
from collections import Counter
from typing import NamedTuple

from PIL import Image

from ._faces import INDEX_HEIGHT, INDEX_WIDTH, face, height_of
from ._paint import GOLD, NIGHT, PALE, Box, fill_rounded, paste_sprite, write
from ._scene import Seat

_WIDTHS = (96, 84, 72, 60, 52, 46, 40, 36, 32)
_LIFT = 6  # pixels by which a playable card is raised
_NOTE = 16  # the height of a count of copies, or of the line for cards left out


class Layout(NamedTuple):
    width: int  # of a card
    columns: int
    rows: int
    row_step: int


@functools.lru_cache(maxsize=1024)
def layout(cards: int, width: int, height: int, counted: bool = False) -> Layout:
    """The largest cards that keep every corner index visible, or else as many small ones as fit."""
    for size in _WIDTHS:
        row_step = size * INDEX_HEIGHT // 100 + _LIFT + (_NOTE if counted else 0)
        columns = max(1, 1 + (width - size) * 100 // (size * INDEX_WIDTH + 100))
        spare = height - _LIFT - max(height_of(size), row_step)
        rows = 1 + spare // row_step
        if size <= width and columns * rows >= cards:
            rows = -(-cards // columns)
            row_step = min(height_of(size) + 2 * _LIFT, spare // max(rows - 1, 1))
            return Layout(size, -(-cards // rows), rows, row_step)
    return Layout(size, columns, max(rows, 1), row_step)


def _capacity(plan: Layout) -> int:
    return plan.columns * plan.rows


def draw_hand(canvas: Image.Image, box: Box, seat: Seat, game: str) -> None:
    """Draw each card. If they do not fit, draw copies once with a count; then leave cards out."""
    left, top, width, height = box
    if not seat.size:
        return
    known = seat.shown if seat.hand is None else seat.hand
    cards: list[int | None] = [*known, *[None] * (seat.size - len(known))]
    piles = [(card, 1) for card in cards]
    plan = layout(len(piles), width, height)
    if _capacity(plan) < len(piles) and known:
        folded = list(Counter(cards).items())
        tighter = layout(len(folded), width, height, counted=True)
        if _capacity(tighter) < len(folded):
            plan = layout(seat.size, width, height - _NOTE)  # leave room to say what is left out
            tighter = layout(seat.size, width, height - _NOTE, counted=True)
        if sum(copies for _, copies in folded[: _capacity(tighter)]) > _capacity(plan):
            piles = folded
            plan = tighter
        if left_out := sum(copies for _, copies in piles[_capacity(plan) :]):
            at = (left + width // 2, top + height - 5)
            write(canvas, at, f"and {left_out:,} more", 13, PALE, 0.5)
            height -= _NOTE

    card_height = height_of(plan.width)
    step = min(plan.width + 6, (width - plan.width) // max(plan.columns - 1, 1))
    left += (width - plan.width - step * (plan.columns - 1)) // 2
    top += (height + _LIFT - card_height - plan.row_step * (plan.rows - 1)) // 2
    for index, (card, copies) in enumerate(piles[: _capacity(plan)]):
        row, column = divmod(index, plan.columns)
        playable = card in seat.playable
        x = left + column * step
        y = top + row * plan.row_step - (_LIFT if playable else 0)
        if playable:
            fill_rounded(canvas, (x, y, plan.width, card_height), GOLD, plan.width // 10, grow=2)
        dimmed = seat.on_turn and seat.hand is not None and not playable
        paste_sprite(canvas, face(game, card, plan.width, dimmed), x, y)
        if copies > 1:
            y += plan.width * INDEX_HEIGHT // 100 + 1
            badge = min(step, 26)
            fill_rounded(canvas, (x, y, badge, _NOTE - 2), NIGHT, 4)
            words = f"x{copies}" if copies < 10 or badge > 20 else str(copies)
            write(canvas, (x + badge // 2, y + 7), words, 11, align=0.5)
