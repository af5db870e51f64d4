"""The memory of one game. It is one row of bytes, so a batch is one array and a copy is quick.

    +---------+--------+-----+----------+-------------+---------+-----+-----------+---------+
    | STATE   | SEAT 0 | ... | SEAT n-1 | stock       | SHOWN 0 | ... | SHOWN n-1 | padding |
    +---------+--------+-----+----------+-------------+---------+-----+-----------+---------+
      the turn,  a hand, its score, and   a byte for    what challenges have shown  to a whole
      settings,  the evidence about it    each card     of each hand; only with     cache line
      the game                            of the pack   the rule `challenge`

Kernels reach the parts through `state_in`, `seat_of`, `stock_of` and `shown_of`. Python reaches
them through `row_dtype`. Fields may be added or moved, because stored games name their fields.
"""

import functools
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import int64, types, uint64
from numba.extending import intrinsic

from ...rules import _MAX_PACK, OneCardRules, UnoRules, _settings
from ..machine.bits import either
from ..machine.compiler import inline
from ..machine.memory import (
    address_of,
    check_index,
    copy_bytes,
    element_pointer,
    record_maker,
    record_viewer,
    row_address,
)

MAX_PLAYERS = 32
MAX_PACK = _MAX_PACK
CARDS = 54
LANES = 64  # per-card arrays are padded to a vector register
NONE = -1  # no card, rank or action

State = Any  # Numba records have no Python type
Seat = Any

MOVE = np.dtype(
    [
        ("seat", "i1"),
        ("action", "i1"),
        ("drawer", "i1"),  # who drew; NONE marks a move that only named the opening colour
        ("ended_round", "?"),
        ("drawn", "i2"),
        ("reshuffled", "i2"),  # cards that the draw shuffled into a new stock
    ],
    align=True,
)


# How the round began, or the position that the game started from. Direction 0 means unknown.
# Turns are NONE if the moves since then were not logged.
OPENING = np.dtype(
    [
        ("turns", "i8"),
        ("pending_draw", "i2"),
        *((name, "i1") for name in ("suit", "attack_rank", "suit_before", "direction")),
        ("current_player", "i1"),
        ("deciding", "?"),
        ("naming_colour", "?"),
    ],
    align=True,
)


def _padded(fields: list[Any]) -> np.dtype:
    """A record that fills whole cache lines."""
    spare = -np.dtype(fields, align=True).itemsize % 64
    return np.dtype([*fields, ("padding", "u1", spare)] if spare else fields, align=True)


def offset_of(record: Any, name: str) -> int:
    return int(record.fields[name][1])


# Each rule that is either on or off. One Card's mixed_stacking is "stacking" here.
SWITCHES = tuple(
    dict.fromkeys(
        setting.kernel_name
        for rules in (OneCardRules, UnoRules)
        for setting in _settings(rules)
        if setting.is_switch
    )
)

STATE = _padded(
    [
        # The turn.
        ("legal", "i8"),  # the set of actions open to the current player
        ("playable", "i8"),  # the set of cards that fit the top card, whoever holds them
        ("rng", "u8"),  # shuffles this round
        ("turns", "i8"),  # taken this round
        ("move", MOVE),  # the last one
        ("stock_size", "i2"),
        ("stock_ordered", "i2"),  # how many cards at the stock's end come out in order
        ("discard_size", "i2"),
        ("pending_draw", "i2"),
        ("current_player", "i1"),
        ("direction", "i1"),
        ("top_card", "i1"),
        ("suit", "i1"),  # in force: the top card's, or the colour named with a wild
        ("attack_rank", "i1"),  # rank index of the pending attack's last card
        ("deciding", "?"),  # UNO: the current player may play or keep drawn_card
        ("drawn_card", "i1"),
        ("suit_before", "i1"),  # while a wild draw four can be challenged; otherwise NONE
        ("naming_colour", "?"),  # a wild was turned up, and ``suit`` means nothing yet
        ("is_over", "?"),
        ("truncated", "?"),
        ("was_reshuffled", "?"),  # this round
        ("was_challenged", "?"),  # this round; until then every `SHOWN` is zero
        # The settings.
        ("is_uno", "?"),
        *((name, "?") for name in SWITCHES),
        ("players", "i1"),
        ("decks", "i1"),  # with `cards`: as many usual decks as have that many copies of a card
        ("absent_colours", "u1"),  # of the eight actions of the wilds, those that the pack forbids
        ("initial_cards", "i2"),
        ("pack_size", "i2"),
        ("rounds", "i4"),
        ("target_score", "i4"),  # 0 for none
        ("turn_limit", "i8"),
        # The game.
        ("starter", "i1"),  # of this round
        ("first_top_card", "i1"),  # of this round
        ("unobserved", "?"),  # nobody will read an observation, so its estimates are not kept
        ("keeps_whole_log", "?"),  # otherwise each round's log replaces the last
        ("round", "i4"),
        ("seed", "u8"),
        ("logged", "i8"),  # moves in the log
        ("round_start", "i8"),  # where this round begins in the log
        ("hidden", "u1", LANES),  # copies of each card in the stock or in any hand
        # What most moves do not read.
        ("copies", "u1", LANES),  # of each card in the pack
        ("opening", OPENING),
        ("winners", "i8"),  # a set of seats
        ("refused_action", "i8"),  # see `IllegalPolicyMove`
    ]
)

SEAT = _padded(
    [
        ("lacks_rank", "f4", 16),  # public evidence, as is ruled_out: see evidence.py
        ("lacks_suit", "f4", 4),
        ("recent_moves", "i8", 2),  # public: see recent_moves.py
        ("ruled_out", "u1", LANES),
        # One cache line has these and the suits of ruled_out: all that another seat's move reads.
        ("held", "i8"),  # the set of cards in the hand
        ("score", "i8"),
        ("rng", "u8"),  # a compiled agent's choices
        ("round_points", "i4"),  # from the last round that ended
        ("size", "i2"),
        ("drawn_since_reshuffle", "i2"),
        ("counts", "u1", LANES),  # copies of each card in the hand
        # What most moves do not read.
        ("known_elsewhere", "u1", CARDS),  # copies that a reshuffle showed to be in other hands
        ("cut_card", "i2"),
        ("absent_at_reshuffle", "i8"),  # the set of cards that no other hand held then
        ("paid", "i8"),  # the part of the score that an environment has given as reward
        ("rng_seed", "u8"),
    ]
)

# Only a neighbour can challenge, so a hand has two possible viewers: see `side_of`.
SHOWN = np.dtype(
    [
        ("counts", "u1", (2, LANES)),  # the cards that each of them saw, less those played since
        ("proved_suits", "u1"),  # public: the set of colours that a bluff proved to be held
    ]
)

_HEADER_BYTES = STATE.itemsize
_SEAT_BYTES = SEAT.itemsize
_SHOWN_BYTES = SHOWN.itemsize
HOT_STATE_BYTES = offset_of(STATE, "copies")
HOT_SEAT_BYTES = offset_of(SEAT, "known_elsewhere")
_STATE_TYPE = numba.from_dtype(STATE)
_SEAT_TYPE = numba.from_dtype(SEAT)
_WORD = ir.IntType(64)


@functools.cache
def row_dtype(players: int, pack_size: int, challenge: bool = False) -> np.dtype:
    """One whole game, for Python: the fields of `STATE`, then "seats", "stock" and "shown"."""
    header = [(name, STATE[name]) for name in STATE.names or () if name != "padding"]
    gap = ("gap", "u1", STATE.itemsize - np.dtype(header, align=True).itemsize)
    parts = [("seats", SEAT, (players,)), ("stock", "u1", pack_size)]
    return _padded([*header, gap, *parts, ("shown", SHOWN, (players * challenge,))])


def _setting(context: Any, builder: Any, state: Any, name: str) -> Any:
    pointer = element_pointer(builder, state, _WORD(_STATE_TYPE.offset(name)))
    value_type = context.get_value_type(_STATE_TYPE.typeof(name))
    return builder.sext(builder.load(builder.bitcast(pointer, value_type.as_pointer())), _WORD)


def _after_seats(builder: Any, state: Any, seats: Any) -> Any:
    offset = builder.add(_WORD(_HEADER_BYTES), builder.mul(seats, _WORD(_SEAT_BYTES)))
    return element_pointer(builder, state, offset)


@intrinsic
def seat_of(_typing: Any, state: Any, seat: Any) -> Any:
    """The `SEAT` record with this number."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        check_index(context, builder, args[1], _setting(context, builder, args[0], "players"))
        return builder.bitcast(_after_seats(builder, *args), context.get_value_type(_SEAT_TYPE))

    return _SEAT_TYPE(state, types.int64), emit


@intrinsic
def stock_of(_typing: Any, state: Any) -> Any:
    """An array with room for the pack, whose first ``stock_size`` cards are the stock."""
    array_type = types.Array(types.uint8, 1, "C")

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        stock = context.make_array(array_type)(context, builder)
        context.populate_array(
            stock,
            data=_after_seats(builder, args[0], _setting(context, builder, args[0], "players")),
            shape=[_setting(context, builder, args[0], "pack_size")],
            strides=[_WORD(1)],
            itemsize=_WORD(1),
            meminfo=None,
        )
        return stock._getvalue()

    return array_type(state), emit


state_at = record_viewer(STATE)
_shown_at = record_viewer(SHOWN)
stack_game_buffer = record_maker(
    np.dtype([("bytes", "u1", row_dtype(MAX_PLAYERS, MAX_PACK, True).itemsize)])
)


@inline
def state_in(rows: Any, index: int) -> State:
    return state_at(row_address(rows, index))


@inline
def _end_of_stock(state: State) -> int:
    return _HEADER_BYTES + _SEAT_BYTES * state.players + state.pack_size


@inline
def shown_of(state: State, seat: int) -> Any:
    """This seat's `SHOWN` record. It exists only if ``state.challenge``."""
    return _shown_at(address_of(state) + _end_of_stock(state) + _SHOWN_BYTES * seat)


def side_between(players: int, holder: int, viewer: int) -> int:
    """The viewer's row in the holder's `SHOWN`: 0 for the seat above, 1 below, else NONE."""
    if viewer == (0 if holder == players - 1 else holder + 1):
        return 0
    return 1 if holder == (0 if viewer == players - 1 else viewer + 1) else NONE


_side_between = inline(side_between)


@inline
def side_of(state: State, holder: int, viewer: int) -> int:
    return _side_between(state.players, holder, viewer)


@inline
def copy_into(buffer: Any, state: State) -> State:
    """Copy a game into the stack space from `stack_game_buffer`, or over another game."""
    copy_bytes(buffer, state, _end_of_stock(state) + _SHOWN_BYTES * state.players * state.challenge)
    return state_at(address_of(buffer))


@inline
def seat_ahead(state: State, seat: int, places: int) -> int:
    """The seat so many places on in the direction of play, from -2 to 2."""
    seat += places * state.direction
    circle = state.players * (-state.direction if places < 0 else state.direction)
    return int64(either(uint64(seat) < uint64(state.players), seat, seat - circle))


@inline
def seat_after(state: State, seat: int) -> int:
    return seat_ahead(state, int64(seat), 1)


@inline
def seat_before(state: State, seat: int) -> int:
    return seat_ahead(state, int64(seat), -1)
