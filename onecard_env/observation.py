"""Reading an observation: its space, its named slices, and a decoder."""

import functools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from ._kernel.observations.compact_layout import MOST_SHOWN, NO_SUIT
from ._kernel.observations.history_encoder import KINDS as HISTORY_KINDS
from ._state.observers import SIZES, SLICES_OF, ObservationEncoder
from .cards import CHALLENGE
from .rules import Rules, make_rules

__all__ = ["HISTORY_KINDS", "decode_observation", "observation_slices", "observation_space"]

_SHARES = ("turns_used", "lacks_suit", "lacks_rank", "own_lacks_suit", "own_lacks_rank")
_ONE_HOT_ROWS = ("move_kind", "move_suit", "move_rank", "suit_met", "rank_met")
_HISTORY_HIGH = (len(HISTORY_KINDS) - 1, 31, CHALLENGE, 255)


def observation_slices(
    game: str | Rules = "onecard", observation: str = "vector"
) -> dict[str, slice]:
    """Where each named part lies. `game` is "onecard", "uno", an environment's id, or rules."""
    observer = _observer(game, observation)
    return _slices(observer.kind, observer.layout)


def observation_space(
    game: str | Rules = "onecard",
    observation: str = "vector",
    history: int = 0,
    canonical: bool | str = False,
) -> Any:
    """A `Box`, or with a history a `Dict`. Of the settings, only UNO's `challenge` changes it.

    Its attribute ``canonical`` tells a saved model which frame it was trained in.
    """
    observer = _observer(game, observation, history, canonical)
    low, high = _bounds(observer.kind, observer.layout).astype(observer.dtype)
    space: Any = spaces.Box(low, high, dtype=low.dtype)
    space.canonical = observer.canonical
    if observer.history:
        highest = np.tile(np.array(_HISTORY_HIGH, np.uint8), (observer.history, 1))
        events = spaces.Box(0 * highest, highest, dtype=np.uint8)
        space = spaces.Dict(observation=space, history=events)
        space.canonical = observer.canonical
    return space


def decode_observation(observation: Any) -> dict[str, Any]:
    """One observation's parts by name, in cards and points. Its length tells its form.

    "hand", "unseen" and "shown_hands" become sorted card ids with duplicates repeated, "legal" the
    legal actions, and a one-hot part its index. The opponents' parts leave out empty seats.
    """
    if isinstance(observation, Mapping):
        observation = observation["observation"]
    values = np.asarray(observation, np.float64)
    forms = {(size,): form for form, size in SIZES.items()}
    if values.shape not in forms:
        *sizes, last = (str(size) for (size,) in forms)
        raise ValueError(
            f"an observation is a vector of {', '.join(sizes)} or {last} values, not {values.shape}"
        )
    kind, layout = forms[values.shape]
    slices = _slices(kind, layout)
    low, high = _bounds(kind, layout)
    inside = (low <= values) & (values <= high)
    if not inside.all():
        name = next(name for name, where in slices.items() if not inside[where].all())
        raise ValueError(f"this is no observation as the game gives it: {name} is out of bounds")
    parts = {
        part.name: values[slices[part.name]].reshape(part.shape) * part.unit
        for part in SLICES_OF[kind][layout]
    }
    decoded = _decode_compact(parts, layout) if kind == "compact" else _decode_vector(parts)
    if "direction" in decoded:
        decoded["direction"] = 1 if decoded["direction"] else -1
    for name in ("hand", "unseen"):
        decoded[name] = _repeated(decoded[name])
    for name in decoded.keys() & ("hand_sizes", "score_gaps", "lacks_suit"):
        decoded[name] = decoded[name][: decoded["players"] - 1]
    return decoded


def _decode_vector(parts: dict[str, np.ndarray]) -> dict[str, Any]:
    parts["unseen"] *= parts["decks"]
    decoded: dict[str, Any] = {
        name: (part if name in _SHARES else np.rint(part).astype(int)).tolist()
        for name, part in parts.items()
    }
    decoded["legal"] = _repeated(decoded["legal"])
    for name in decoded.keys() & ("shown_hands", "proved_colours"):
        decoded[name] = list(map(_repeated, decoded[name]))
    for name in decoded.keys() & ("suit", "colour_before", "attack_rank"):
        first = 2 if name == "attack_rank" else 0
        decoded[name] = first + int(parts[name].argmax()) if parts[name].any() else None
    for name in decoded.keys() & _ONE_HOT_ROWS:
        decoded[name] = [int(row.argmax()) if row.any() else None for row in parts[name]]
    for name in ("free_draw", "stacking"):
        decoded[name] = bool(decoded[name])
    decoded["top_rank"] = rank = int(parts["top_rank"].argmax())
    decoded["top_card"] = 13 * (decoded["suit"] or 0) + rank if rank < 13 else 39 + rank
    return decoded


def _decode_compact(parts: dict[str, np.ndarray], layout: str) -> dict[str, Any]:
    decoded: dict[str, Any] = {name: part.astype(int).tolist() for name, part in parts.items()}
    for name in ("score", "best_other_score"):
        high, low = decoded[name]
        decoded[name] = (256 * high + low) * (-1 if layout == "onecard" else 1)
    for name in decoded.keys() & ("suit", "colour_before"):
        decoded[name] = None if decoded[name] == NO_SUIT else decoded[name]
    if layout == "onecard":
        decoded["attack_rank"] = decoded["attack_rank"] or None
    else:
        decoded["drawn_card"] = decoded["drawn_card"] - 1 if decoded["drawn_card"] else None
    if "shown_hands" in decoded:
        previous, following = np.divmod(decoded["shown_hands"], MOST_SHOWN + 1)
        both = following, following if decoded["players"] == 2 else previous
        decoded["shown_hands"] = [_repeated(counts.tolist()) for counts in both]
    return decoded


def _repeated(counts: list[int]) -> list[int]:
    return [index for index, copies in enumerate(counts) for _ in range(copies)]


def _observer(game: str | Rules, *options: Any) -> ObservationEncoder:
    return ObservationEncoder(game if isinstance(game, Rules) else make_rules(game), *options)


def _slices(kind: str, layout: str) -> dict[str, slice]:
    slices = {}
    start = 0
    for part in SLICES_OF[kind][layout]:
        slices[part.name] = slice(start, start := start + math.prod(part.shape))
    return slices


@functools.cache
def _bounds(kind: str, layout: str) -> np.ndarray:
    parts = SLICES_OF[kind][layout]
    sizes = [math.prod(part.shape) for part in parts]
    return np.repeat([(part.low, part.high) for part in parts], sizes, axis=0).T
