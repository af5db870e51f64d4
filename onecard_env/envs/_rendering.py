"""The environments' render modes."""

import warnings
from collections.abc import Callable
from typing import Any

from .._support.validation import choice
from ..game import Game

METADATA: dict[str, Any] = {"render_modes": ["ansi", "human", "rgb_array"], "render_fps": 2}


def render_mode_of(mode: str | None) -> str | None:
    return None if mode is None else choice("render_mode", mode, METADATA["render_modes"])


def render_game(game_at: Callable[[int], Game], index: int, mode: str | None) -> Any:
    if mode is None:
        warnings.warn("render() needs a render_mode, given on creation", stacklevel=3)
        return None
    from .. import render  # it loads Pillow

    if mode == "rgb_array":
        return render.picture(game_at(index))
    text = render.text(game_at(index))
    if mode == "ansi":
        return text
    print(text)
    return None
