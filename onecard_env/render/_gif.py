"""A record as an animated GIF, written a frame at a time so that memory stays flat."""

import functools
import itertools
import numbers

import numpy as np
from PIL import GifImagePlugin, Image

from .._support.files import PathLike, check_output, replacing
from .._support.validation import whole_number
from ..records import Record
from ._paint import FELT, GOLD, GREY, INK, NAVY, NIGHT, PALE, PANEL, UNO_COLOURS, WHITE
from ._picture import HEIGHT, WIDTH, image

MAX_MOVES = 5_000
_LAST_FRAME_MS = 3_000
_UNCHANGED = 255  # the transparent index, beyond the palette's colours
_KEEP_FRAME = 1  # GIF's disposal method that draws the next frame over this one


def gif(
    record: Record,
    path: PathLike,
    *,
    seat: int | None = None,
    start: int = 0,
    stop: int | None = None,
    fps: float = 1.5,
    width: int = WIDTH,
) -> None:
    """Write a looping GIF of the game after `start` moves, and after each move up to `stop`.

    With `seat`, it shows only what that seat sees. It takes at most 5,000 moves.
    """
    if not isinstance(record, Record):
        raise TypeError(
            f"a GIF is made from a Record, not from a {type(record).__name__}; "
            "see Record.from_game and Record.load"
        )
    moves = len(record.actions)
    start = whole_number("start", start, 0, moves)
    stop = moves if stop is None else whole_number("stop", stop, start, moves)
    if stop - start > MAX_MOVES:
        raise ValueError(
            f"a GIF takes at most {MAX_MOVES:,} moves, not {stop - start:,}; "
            "choose a part with start and stop"
        )
    if isinstance(fps, bool) or not isinstance(fps, numbers.Real) or not 0.1 <= float(fps) <= 50:
        raise ValueError(f"fps must be a number from 0.1 to 50, not {fps!r}")
    width = whole_number("width", width, 160, WIDTH)
    size = (width, width * HEIGHT // WIDTH)
    pause = round(100 / float(fps)) * 10

    check_output(path, "a GIF", "GIF8")
    game = record.game_after(start)

    def frame() -> Image.Image:
        drawn = image(game if seat is None else game.view(seat), names=record.names)
        reduced = drawn.resize(size, Image.Resampling.HAMMING)
        return reduced.quantize(palette=_palette(), dither=Image.Dither.NONE)

    with replacing(path) as scratch, scratch.open("wb") as file:
        file.writelines(GifImagePlugin.getheader(frame(), info={"loop": 0})[0])
        shown = np.full(size[::-1], _UNCHANGED, np.uint8)
        for move in range(start, stop + 1):
            pixels = np.asarray(frame())
            changes = Image.fromarray(np.where(pixels == shown, _UNCHANGED, pixels))
            duration = pause if move < stop else max(pause, _LAST_FRAME_MS)
            file.writelines(
                GifImagePlugin.getdata(
                    changes, duration=duration, disposal=_KEEP_FRAME, transparency=_UNCHANGED
                )
            )
            shown = pixels
            if move < stop:
                game.step(record.actions[move])
        file.write(b";")


@functools.cache
def _palette() -> Image.Image:
    """The picture's colours and the blends at their edges. One palette keeps frames steady."""
    pairs = [
        *itertools.product((WHITE, PALE, GOLD), (FELT, PANEL, NIGHT)),
        *itertools.product((*UNO_COLOURS, NAVY, GOLD, GREY), (WHITE, INK)),
        *itertools.product(UNO_COLOURS, (GREY, FELT)),
        (WHITE, INK),
    ]
    blends = np.concatenate([np.linspace(one, other, 7) for one, other in pairs])
    palette = Image.new("P", (1, 1))
    palette.putpalette(blends.round().astype(np.uint8).tobytes())
    return palette
