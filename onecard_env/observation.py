"""Reading an observation: its space, its named slices, and a decoder."""

import functools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from ._engine.observers import layout_of
from ._kernel.knowledge.vector_layout import SIZE, SLICES
from .rules import Rules, make_rules

__all__ = ["decode_observation", "observation_slices", "observation_space"]

_SHARES = ("turns_used", "lacks_suit", "lacks_rank")


def observation_slices(game: str | Rules = "onecard") -> dict[str, slice]:
    """Where each named part lies in the observation of "onecard" or "uno"."""
    slices, start = {}, 0
    for part in SLICES[_layout(game)]:
        slices[part.name] = slice(start, start := start + math.prod(part.shape))
    return slices


def observation_space(game: str | Rules = "onecard") -> spaces.Box:
    """The same for every setting of a game, so that one policy plays any table."""
    low, high = _bounds(_layout(game))
    return spaces.Box(low.astype(np.float32), high.astype(np.float32), dtype=np.float32)


def _layout(game: str | Rules) -> str:
    return layout_of(game if isinstance(game, Rules) else make_rules(game))


@functools.cache
def _bounds(game: str) -> np.ndarray:
    sizes = [math.prod(part.shape) for part in SLICES[game]]
    return np.repeat([(part.low, part.high) for part in SLICES[game]], sizes, axis=0).T


def decode_observation(observation: Any) -> dict[str, Any]:
    """One observation's parts by name, in cards and points; its length tells the game.

    "hand" and "unseen" become sorted card ids with duplicates repeated, "legal" the legal actions,
    and a one-hot part its index. The opponents' parts leave out empty seats.
    """
    if isinstance(observation, Mapping):  # PettingZoo's
        observation = observation["observation"]
    values = np.asarray(observation, np.float64)
    game = next((game for game, size in SIZE.items() if values.shape == (size,)), None)
    if game is None:
        sizes = " or ".join(map(str, SIZE.values()))
        raise ValueError(f"an observation is a vector of {sizes} values, not {values.shape}")
    slices, (low, high) = observation_slices(game.replace("-challenge", "official")), _bounds(game)
    inside = (low <= values) & (values <= high)
    if not inside.all():
        name = next(name for name, where in slices.items() if not inside[where].all())
        raise ValueError(f"this is no observation as the game gives it: {name} is out of bounds")
    parts = {
        part.name: values[slices[part.name]].reshape(part.shape) * part.unit
        for part in SLICES[game]
    }
    parts["unseen"] *= parts["decks"]
    decoded: dict[str, Any] = {
        name: (part if name in _SHARES else np.rint(part).astype(int)).tolist()
        for name, part in parts.items()
    }
    for name in ("hand", "unseen", "legal"):
        decoded[name] = _repeated(decoded[name])
    for name in decoded.keys() & ("shown_hands", "proved_colours"):
        decoded[name] = list(map(_repeated, decoded[name]))
    for name in decoded.keys() & ("suit", "top_rank", "colour_before"):
        decoded[name] = int(parts[name].argmax()) if parts[name].any() else None
    for name in ("free_draw", "stacking"):
        decoded[name] = bool(decoded[name])
    for name in ("hand_sizes", "score_gaps", "lacks_suit"):
        decoded[name] = decoded[name][: decoded["players"] - 1]
    if game == "onecard":
        attack = parts["attack_rank"]
        decoded["attack_rank"] = 2 + int(attack.argmax()) if attack.any() else None
    suit, rank = decoded["suit"], decoded["top_rank"]
    decoded["top_card"] = 13 * suit + rank if rank < 13 else 39 + rank
    return decoded


def _repeated(counts: list[int]) -> list[int]:
    return [index for index, copies in enumerate(counts) for _ in range(copies)]
