"""A record as an animated GIF, written a frame at a time so that memory stays flat."""

import functools
import itertools
import numbers

import numpy as np
from PIL import GifImagePlugin, Image, ImageChops

from .._files import PathLike, replacing
from ..records import Record
from ..rules import _whole_number
from ._paint import FELT, GOLD, GREY, INK, NAVY, NIGHT, PALE, PANEL, UNO_COLOURS, WHITE
from ._picture import HEIGHT, WIDTH, image

MAX_MOVES = 5_000
_LAST_FRAME_MS = 3_000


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
    """Write a looping GIF of the table after `start` moves, and after each move up to `stop`.

    With `seat`, it shows only what that seat sees. It takes at most 5,000 moves.
    """
    if not isinstance(record, Record):
        raise TypeError(
            f"a GIF is made from a Record, not from a {type(record).__name__}; "
            "see Record.from_game and Record.load"
        )
    moves = len(record.actions)
    start = _whole_number("start", start, 0, moves)
    stop = moves if stop is None else _whole_number("stop", stop, start, moves)
    if stop - start > MAX_MOVES:
        raise ValueError(
            f"a GIF takes at most {MAX_MOVES:,} moves, not {stop - start:,}; "
            "choose a part with start and stop"
        )
    if isinstance(fps, bool) or not isinstance(fps, numbers.Real) or not 0.1 <= float(fps) <= 50:
        raise ValueError(f"fps must be a number from 0.1 to 50, not {fps!r}")
    width = _whole_number("width", width, 160, WIDTH)
    size, pause = (width, width * HEIGHT // WIDTH), round(100 / float(fps)) * 10

    game = record.game_after(start)

    def frame() -> Image.Image:
        drawn = image(game if seat is None else game.view(seat), names=record.names)
        return drawn.resize(size, Image.Resampling.HAMMING)

    with replacing(path) as scratch, scratch.open("wb") as file:
        previous = None
        for move in range(start, stop + 1):
            current = frame()
            changed = (0, 0, *size)
            if previous is not None:
                changed = ImageChops.difference(previous, current).getbbox() or (0, 0, 1, 1)
            patch = current.crop(changed).quantize(palette=_palette(), dither=Image.Dither.NONE)
            if previous is None:
                file.writelines(GifImagePlugin.getheader(patch, info={"loop": 0})[0])
            duration = pause if move < stop else max(pause, _LAST_FRAME_MS)
            chunks = GifImagePlugin.getdata(patch, changed[:2], duration=duration, disposal=1)
            file.writelines(chunks)
            chunks.clear()  # Pillow leaves them to the cycle collector
            if move < stop:
                game.step(record.actions[move])
            previous = current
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
    blends = np.concatenate([np.linspace(one, other, 8) for one, other in pairs])
    palette = Image.new("P", (1, 1))
    palette.putpalette(blends.round().astype(np.uint8).tobytes())
    return palette
