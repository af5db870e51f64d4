"""The environments' render modes."""

import warnings
from typing import Any

from .._support.validation import choice
from ._episodes import Episodes

METADATA: dict[str, Any] = {"render_modes": ["ansi", "human", "rgb_array"], "render_fps": 2}


def render_mode_of(mode: str | None) -> str | None:
    return None if mode is None else choice("render_mode", mode, METADATA["render_modes"])


def render_game(batch: Episodes, index: int, mode: str | None) -> Any:
    if mode is None:
        warnings.warn("render() needs a render_mode, given on creation", stacklevel=3)
        return None
    from .. import render  # it loads Pillow

    if mode == "rgb_array":
        return render.picture(batch.game_in_play(index))
    text = render.text(batch.game_in_play(index))
    if mode == "ansi":
        return text
    print(text)
    return None
