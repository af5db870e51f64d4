"""Playing cards, drawn from shapes so that no image or symbol font is needed."""

import functools
import math
from collections.abc import Sequence

from PIL import Image, ImageDraw

from ..cards import COLOURS, KINDS, RANKS, SUITS, WILD, WILD_DRAW_FOUR
from ._paint import GOLD, GREY, INK, NAVY, OVERSAMPLE, RED, UNO_COLOURS, WHITE, Colour, font

# A card is 100 units wide. Its corner index lies within the first INDEX_WIDTH by INDEX_HEIGHT.
HEIGHT = 140
INDEX_WIDTH = 44
INDEX_HEIGHT = 80
_SMALL = 72  # pixels; a narrower card has a large index and one pip

Points = list[tuple[float, float]]

_SIDES = {rows: [(x, y) for x in (-1, 1) for y in rows] for rows in [(-1, 1), (-1, 0, 1)]}
_EIGHT = [(x, y) for x in (-1, 1) for y in (-1, -1 / 3, 1 / 3, 1)]
_PIPS: dict[str, Sequence[tuple[float, float]]] = {
    "2": [(0, -1), (0, 1)],
    "3": [(0, -1), (0, 0), (0, 1)],
    "4": _SIDES[-1, 1],
    "5": [*_SIDES[-1, 1], (0, 0)],
    "6": _SIDES[-1, 0, 1],
    "7": [*_SIDES[-1, 0, 1], (0, -0.5)],
    "8": [*_SIDES[-1, 0, 1], (0, -0.5), (0, 0.5)],
    "9": [*_EIGHT, (0, 0)],
    "10": [*_EIGHT, (0, -2 / 3), (0, 2 / 3)],
}
_HEADWEAR: dict[str, Points] = {
    "Jack": [(-1, 0.6), (-0.8, -0.2), (0.2, -0.5), (1.1, -0.9), (0.7, -0.1), (1, 0.6)],
    "Queen": [
        *[(-0.8, 0.6), (-1, -0.4), (-0.6, 0), (-0.5, -0.7), (-0.2, -0.1), (0, -0.9)],
        *[(0.2, -0.1), (0.5, -0.7), (0.6, 0), (1, -0.4), (0.8, 0.6)],
    ],
    "King": [(-0.9, 0.6), (-1, -0.7), (-0.45, 0), (0, -0.9), (0.45, 0), (1, -0.7), (0.9, 0.6)],
}


def _circle(x: float, y: float, radius: float, start: int = 0, end: int = 360) -> Points:
    angles = map(math.radians, range(start, end + 1, 6))
    return [(x + radius * math.cos(angle), y + radius * math.sin(angle)) for angle in angles]


def _turned(points: Points, degrees: float) -> Points:
    cos = math.cos(math.radians(degrees))
    sin = math.sin(math.radians(degrees))
    return [(x * cos - y * sin, x * sin + y * cos) for x, y in points]


def _oval(points: Points) -> Points:
    return _turned([(0.62 * x, y) for x, y in points], 25)


# Shapes are lists of polygons within a radius of 1.
_HEART = [*_circle(-0.46, -0.42, 0.48, 138, 348), *_circle(0.46, -0.42, 0.48, 192, 402), (0, 0.95)]
_STEM: Points = [(0, 0), (0.1, 0.65), (0.36, 1), (-0.36, 1), (-0.1, 0.65)]
_SUIT_SHAPES: dict[str, list[Points]] = {
    "spade": [[(0.95 * x, -0.88 * y - 0.16) for x, y in _HEART], _STEM],
    "heart": [_HEART],
    "diamond": [[(0, -1), (0.78, 0), (0, 1), (-0.78, 0)]],
    "club": [
        *(_circle(x, y, 0.43) for x, y in [(0, -0.55), (-0.52, 0.2), (0.52, 0.2)]),
        _circle(0, 0, 0.25),
        _STEM,
    ],
}
_ARROW: Points = [
    *[(-0.45, -0.52), (0.35, -0.52), (0.35, -0.82), (1.05, -0.34)],
    *[(0.35, 0.14), (0.35, -0.16), (-0.75, -0.16)],
]
_ICONS: dict[str, list[Points]] = {
    "skip": [
        _circle(0, 0, 0.95) + _circle(0, 0, 0.68)[::-1],
        _turned([(-0.8, -0.13), (0.8, -0.13), (0.8, 0.13), (-0.8, 0.13)], -45),
    ],
    "reverse": [_turned(_ARROW, -50), _turned(_ARROW, 130)],
}


class _Drawing:
    """An oversampled drawing, in units of a hundredth of its width."""

    def __init__(self, width: int, height: int) -> None:
        self._image = Image.new("RGBA", (width * OVERSAMPLE, height * OVERSAMPLE))
        self._draw = ImageDraw.Draw(self._image)
        self._unit = width * OVERSAMPLE / 100

    def fill(self, colour: Colour, inset: float) -> None:
        edge = inset * self._unit
        corners = (edge, edge, self._image.width - 1 - edge, self._image.height - 1 - edge)
        self._draw.rounded_rectangle(corners, max(10 - inset, 4) * self._unit, colour)

    def shape(self, shape: list[Points], x: float, y: float, size: float, colour: Colour) -> None:
        """A negative `size` draws it upside down."""
        for polygon in shape:
            points = [
                ((x + a * size) * self._unit, (y + b * size) * self._unit) for a, b in polygon
            ]
            self._draw.polygon(points, colour)

    def label(self, words: str, x: float, y: float, size: float, colour: Colour) -> None:
        pixels = round(size * self._unit * (0.8 if len(words) > 1 else 1))
        at = (x * self._unit, y * self._unit)
        self._draw.text(at, words, colour, font(pixels), "mm", stroke_width=round(pixels / 36))

    def finished(self) -> Image.Image:
        return self._image.reduce(OVERSAMPLE)


def height_of(width: int) -> int:
    return width * HEIGHT // 100


@functools.lru_cache(maxsize=2048)
def face(game: str, card: int | None, width: int, dimmed: bool = False) -> Image.Image:
    """A card's face, or with None its back. The image is shared, so it must not be changed."""
    if dimmed:
        bright = face(game, card, width)
        dim = Image.blend(bright, Image.new("RGBA", bright.size, INK), 0.28)
        dim.putalpha(bright.getchannel("A"))
        return dim
    drawing = _Drawing(width, height_of(width))
    drawing.fill(GREY, 0)
    drawing.fill(WHITE, 100 / width)
    if card is None:
        _back(drawing)
    elif game == "uno":
        _uno_face(drawing, card, width < _SMALL)
    else:
        _french_face(drawing, card, width < _SMALL)
    return drawing.finished()


def _back(drawing: _Drawing) -> None:
    drawing.fill(NAVY, 6)
    for size, colour in [(42, WHITE), (38, NAVY), (22, GOLD)]:
        drawing.shape(_SUIT_SHAPES["diamond"], 50, 70, size, colour)


def _french_face(drawing: _Drawing, card: int, small: bool) -> None:
    suit = SUITS[card // 13]
    rank = RANKS[card % 13]
    pip = _SUIT_SHAPES[suit]
    colour = RED if suit in ("heart", "diamond") else INK
    index = rank if rank in _PIPS else rank[0]
    if small:
        drawing.label(index, 23, 25, 44, colour)
        drawing.shape(pip, 23, 62, 15, colour)
        drawing.shape(pip, 68, 106, 23, colour)
        return
    drawing.label(index, 14, 17, 26, colour)
    drawing.shape(pip, 14, 37, 6.5, colour)
    drawing.label(index, 86, 123, 26, colour)
    drawing.shape(pip, 86, 103, 6.5, colour)
    if rank in _PIPS:
        for x, y in _PIPS[rank]:
            drawing.shape(pip, 50 + 14 * x, 70 + 39 * y, -9.5 if y > 0 else 9.5, colour)
    elif rank in _HEADWEAR:
        drawing.shape([_HEADWEAR[rank]], 50, 42, 20, GOLD)
        drawing.label(index, 50, 76, 48, colour)
        drawing.shape(pip, 50, 110, 11, colour)
    else:
        drawing.shape(pip, 50, 70, 26, colour)


def _uno_face(drawing: _Drawing, card: int, small: bool) -> None:
    colour = INK if card >= WILD else UNO_COLOURS[card // 13]
    wild_mark = "+4" if card == WILD_DRAW_FOUR else "W"
    kind = wild_mark if card >= WILD else KINDS[card % 13].replace("draw two", "+2")
    ink = INK if card < WILD and COLOURS[card // 13] == "yellow" else WHITE

    def mark(x: float, y: float, size: float, paint: Colour) -> None:
        if kind in _ICONS:
            drawing.shape(_ICONS[kind], x, y, 0.4 * size, paint)
        else:
            drawing.label(kind, x, y, size * (0.8 if kind == "W" else 1), paint)

    drawing.fill(colour, 4)
    x, y, size = (67, 98, 35) if small else (50, 72, 50)
    drawing.shape([_oval(_circle(0, 0, 1))], x, y, size, WHITE)
    if card >= WILD:
        for quarter, paint in enumerate(UNO_COLOURS):
            wedge = [(0, 0), *_circle(0, 0, 0.92, 90 * quarter, 90 * quarter + 90)]
            drawing.shape([_oval(wedge)], x, y, size, paint)
    else:
        mark(x, y, 1.15 * size, colour)
    # The colour's initial is for readers who cannot tell the colours apart.
    initial = "" if card >= WILD else COLOURS[card // 13][0].upper()
    if small:
        mark(24, 26, 43, ink)
        drawing.label(initial, 24, 62, 28, ink)
    else:
        mark(19, 20, 28, ink)
        mark(81, 121, 28, ink)
        drawing.label(initial, 14, 43, 15, ink)


@functools.cache
def direction_arrows(direction: int, width: int) -> Image.Image:
    """Two arrows in a ring, counter-clockwise for +1."""
    arc = _circle(0, 0, 0.82, 24, 150) + _circle(0, 0, 0.64, 24, 150)[::-1]
    head = _turned([(0.48, 0.02), (0.98, 0.02), (0.7, -0.42)], 24)
    ring = [_turned(part, turn) for part in (arc, head) for turn in (0, 180)]
    drawing = _Drawing(width, width)
    drawing.shape([[(direction * x, y) for x, y in part] for part in ring], 50, 50, 50, WHITE)
    return drawing.finished()
