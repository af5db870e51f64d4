"""Reading a batch without changing it. Row i of the output is for game ``indices[i]``."""

from typing import Any

import numpy as np
from numba import int64

from .machine.compiler import kernel
from .machine.memory import call_encoder, prefetch, record_viewer, row_address
from .machine.simd import copy_field
from .observations.history_encoder import encode_history
from .observations.vector_encoder import encode_mask, mask_bits
from .rules.state import SEAT, STATE, offset_of, seat_of, state_in

_one_card_hand_at = record_viewer(np.dtype([("counts", "u1", 52)]))
_uno_hand_at = record_viewer(np.dtype([("counts", "u1", 54)]))
_PLAYERS = offset_of(STATE, "players")
_SEAT_BYTES = SEAT.itemsize
_FIRST_HAND = STATE.itemsize + offset_of(SEAT, "counts")


@kernel
def write_observations(
    rows: Any, indices: Any, seats: Any, encoder: int, observations: Any, masks: Any
) -> None:
    for row in range(len(indices)):
        state = state_in(rows, indices[row])
        seat = seats[row]
        legal = mask_bits(state, seat)
        call_encoder(encoder, state, seat, legal, row_address(observations, row))
        encode_mask(masks, row, legal)


@kernel
def write_histories(rows: Any, logs: Any, indices: Any, seats: Any, histories: Any) -> None:
    for row in range(len(indices)):
        far = indices[min(row + 6, len(indices) - 1)]
        near = indices[min(row + 3, len(indices) - 1)]
        prefetch(row_address(rows, far), 128)
        moves = state_in(rows, near).logged
        newest = min(moves, histories.shape[1])
        prefetch(row_address(logs, near) + 8 * (moves - newest), 8 * newest + 63)
        state = state_in(rows, indices[row])
        address = row_address(histories, row)
        encode_history(state, logs[indices[row]], seats[row], address, histories.shape[1])


@kernel
def write_hands(rows: Any, indices: Any, seats: Any, hands: Any) -> None:
    """Every hand, counted upward from ``seats[i]``."""
    for row in range(len(indices)):
        state = state_in(rows, indices[row])
        seat = seats[row]
        ahead = row_address(rows, indices[min(row + 4, len(indices) - 1)])
        prefetch(ahead + _PLAYERS, 1)
        for place in range(state.players):
            prefetch(ahead + _FIRST_HAND + _SEAT_BYTES * place, 1)
            seat = seat if 0 <= seat < state.players else int64(0)
            address = row_address(hands[row], place)
            counts = seat_of(state, seat).counts
            if state.is_uno:
                copy_field(_uno_hand_at(address).counts, counts)
            else:
                copy_field(_one_card_hand_at(address).counts, counts)
            seat += 1
