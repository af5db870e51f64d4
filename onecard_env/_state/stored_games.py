"""A game's row and log as plain values by name, which stay readable when the row changes.

A field that a stored game lacks keeps its value from `blank_row`. A field that no longer exists is
dropped. So adding or moving a field needs no new version.
"""

from typing import Any

import numpy as np

from ..rules import Rules
from .rows import blank_row, empty_log, fields_of

Fields = dict[str, Any]


def _record(*groups: tuple[str, Any]) -> np.dtype:
    fields = [(name, kind) for names, kind in groups for name in names.split()]
    return np.dtype(fields, align=True)


# Version 1 stored the bytes themselves, in this layout. It must never change.
_MOVE_V1 = _record(("seat action drawer", "i1"), ("ended_round", "?"), ("drawn reshuffled", "<i2"))
_STATE_V1 = _record(
    ("legal playable", "<i8"), ("rng", "<u8"), ("turns", "<i8"), ("move", _MOVE_V1),
    ("stock_size stock_ordered discard_size pending_draw", "<i2"),
    ("current_player direction top_card suit attack_rank", "i1"),
    ("deciding", "?"), ("drawn_card", "i1"),
    ("is_over truncated was_reshuffled is_uno free_draw stacking", "?"),
    ("players decks", "i1"), ("keeps_whole_log", "?"), ("turn_limit", "<i8"),
    ("rounds target_score", "<i4"), ("initial_cards pack_size", "<i2"),
    ("starter first_top_card", "i1"), ("unobserved", "?"), ("round", "<i4"), ("winners", "<i8"),
    ("seed", "<u8"), ("logged round_start", "<i8"), ("hidden copies", "(64,)u1"),
)  # fmt: skip
_SEAT_V1 = _record(
    ("held score paid", "<i8"), ("rng rng_seed", "<u8"), ("round_points", "<i4"),
    ("size drawn_since_reshuffle", "<i2"), ("lacks_suit", "(4,)<f4"), ("lacks_rank", "(16,)<f4"),
    ("ruled_out counts", "(64,)u1"), ("known_elsewhere", "(54,)u1"), ("cut_card", "<i2"),
    ("absent_at_reshuffle", "<i8"),
)  # fmt: skip


def named_fields(records: Any) -> Fields:
    """A record, or an array of them, as nested dicts and lists."""
    return {
        name: named_fields(records[name])
        if records.dtype[name].base.names
        else records[name].tolist()
        for name in records.dtype.names
        if name not in ("gap", "padding") and records[name].size
    }


def row_from(fields: Fields, rules: Rules) -> np.ndarray:
    if (fields["players"], fields["pack_size"]) != (rules.players, rules.pack_size):
        raise ValueError("this pickled Game does not fit its rules")
    rows = blank_row(rules).copy()
    _fill(fields_of(rows, rules), fields)
    return rows


def log_from(fields: Fields) -> np.ndarray:
    logs = empty_log(1, len(fields.get("action", ())))
    _fill(logs[0], fields)
    return logs


def from_version_1(
    rules: Rules, rows: np.ndarray, logs: np.ndarray, start: np.ndarray | None, first_move: int
) -> Fields:
    """What a version 1 pickle holds, in the form of version 2."""
    parts = [("state", _STATE_V1), ("seats", _SEAT_V1, (rules.players,))]
    layout = np.dtype([*parts, ("stock", "u1", (rules.pack_size,))])

    def named(row: np.ndarray) -> Fields:
        if row.size < layout.itemsize:
            raise ValueError("this pickled Game does not fit its rules")
        fields = named_fields(np.frombuffer(row.tobytes(), layout, 1)[0])
        return {**fields.pop("state"), **fields}

    state = named(rows)
    return {
        "rules": rules,
        "state": state,
        "moves": named_fields(logs[0, : state["logged"]]),
        "start": None if start is None else named(start),
        "first_move": first_move,
    }


def _fill(records: Any, fields: Fields) -> None:
    for name in fields.keys() & records.dtype.names:
        if isinstance(fields[name], dict):
            _fill(records[name], fields[name])
        else:
            records[name] = fields[name]
