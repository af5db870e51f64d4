"""Colours, text and antialiased shapes."""

import functools
import unicodedata

from PIL import Image, ImageDraw, ImageFont

Colour = tuple[int, int, int]
Box = tuple[int, int, int, int]  # left, top, width, height
Font = ImageFont.FreeTypeFont | ImageFont.ImageFont

FELT = (24, 104, 72)
PANEL = (16, 76, 54)
NIGHT = (12, 36, 30)
WHITE = (255, 255, 255)
PALE = (184, 216, 200)
GREY = (176, 184, 180)
INK = (28, 28, 36)
GOLD = (255, 208, 72)
NAVY = (40, 64, 132)
RED = (212, 40, 44)
UNO_COLOURS = RED, (244, 184, 16), (56, 164, 64), (24, 108, 208)

OVERSAMPLE = 4  # Pillow draws shapes without smoothing, so they are drawn large and reduced

# Pillow's own font, the same on every machine, has little more than ASCII.
_WIDER_FONTS = (
    *("DejaVuSans.ttf", "NotoSans-Regular.ttf", "NotoSansCJK-Regular.ttc"),
    *("Arial Unicode.ttf", "arial.ttf", "msyh.ttc"),
)


@functools.lru_cache(maxsize=256)
def font(size: int, file: str | None = None) -> Font:
    return ImageFont.load_default(size) if file is None else ImageFont.truetype(file, size)


@functools.cache
def _installed_fonts() -> list[str]:
    found = []
    for file in _WIDER_FONTS:
        try:
            found.append(str(ImageFont.truetype(file).path))
        except OSError:
            continue
    return found


@functools.lru_cache(maxsize=4096)
def _has_glyph(file: str | None, character: str) -> bool:
    shape = font(16, file).getmask(character)
    missing = font(16, file).getmask("\U0010ffff")  # no font has this one
    return character.isascii() or (shape.size, bytes(shape)) != (missing.size, bytes(missing))


def _font_for(words: str) -> tuple[str | None, str]:
    """The font that has most of the characters, and the words without accents that it lacks."""
    if words.isascii():
        return None, words
    file = max([None, *_installed_fonts()], key=lambda f: sum(_has_glyph(f, c) for c in words))
    return file, "".join(
        each if _has_glyph(file, each) else unicodedata.normalize("NFKD", each)[0] for each in words
    )


@functools.lru_cache(maxsize=512)
def _text_mask(words: str, size: int, room: int) -> Image.Image:
    file, words = _font_for(words)
    face = font(size, file)
    if face.getlength(words) > room:
        words = words[: room // 3]
        while words and face.getlength(words + "...") > room:
            words = words[:-1]
        words += "..."
    mask = Image.new("L", (round(face.getlength(words)) + 2, 2 * size))
    ImageDraw.Draw(mask).text((1, size), words, 255, face, "lm")
    return mask


def write(
    canvas: Image.Image,
    at: tuple[int, int],
    words: str,
    size: int,
    colour: Colour = WHITE,
    align: float = 0,
    room: int = 2000,
) -> int:
    """Write a line, cut to `room` pixels, and return its width.

    The line is centred vertically on `at`. With `align` 0 it starts there, with 0.5 it is centred
    there, and with 1 it ends there.
    """
    mask = _text_mask(words, size, room)
    canvas.paste(colour, (at[0] - round(align * mask.width), at[1] - size), mask)
    return mask.width


@functools.lru_cache(maxsize=64)
def _rounded(width: int, height: int, radius: int) -> Image.Image:
    mask = Image.new("L", (width * OVERSAMPLE, height * OVERSAMPLE))
    corners = (0, 0, mask.width - 1, mask.height - 1)
    ImageDraw.Draw(mask).rounded_rectangle(corners, radius * OVERSAMPLE, 255)
    return mask.reduce(OVERSAMPLE)


def fill_rounded(
    canvas: Image.Image, box: Box, colour: Colour, radius: int = 12, grow: int = 0
) -> None:
    """Fill a rounded rectangle, `grow` pixels larger all round than `box`."""
    left, top, width, height = box
    mask = _rounded(width + 2 * grow, height + 2 * grow, radius + grow)
    canvas.paste(colour, (left - grow, top - grow), mask)


def paste_sprite(canvas: Image.Image, sprite: Image.Image, left: int, top: int) -> None:
    canvas.paste(sprite, (left, top), sprite)
