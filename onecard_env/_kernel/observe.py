"""Reading a batch without changing it. Row i of the output is for game ``indices[i]``."""

from typing import Any

import numpy as np
from numba import int64

from .knowledge.history_encoder import encode_history
from .knowledge.vector_encoder import encode_mask, mask_bits
from .machine.compiler import kernel
from .machine.memory import call_encoder, record_viewer, row_address
from .machine.simd import copy_field
from .rules.state import seat_of, state_in

_one_card_hand_at = record_viewer(np.dtype([("counts", "u1", 52)]))
_uno_hand_at = record_viewer(np.dtype([("counts", "u1", 54)]))


@kernel
def write_observations(
    rows: Any, indices: Any, seats: Any, encoder: int, observations: Any, masks: Any
) -> None:
    for row in range(len(indices)):
        state, seat = state_in(rows, indices[row]), seats[row]
        legal = mask_bits(state, seat)
        call_encoder(encoder, state, seat, legal, row_address(observations, row))
        encode_mask(state, legal, row_address(masks, row))


@kernel
def write_histories(rows: Any, logs: Any, indices: Any, seats: Any, histories: Any) -> None:
    for row in range(len(indices)):
        state, address = state_in(rows, indices[row]), row_address(histories, row)
        encode_history(state, logs[indices[row]], seats[row], address, histories.shape[1])


@kernel
def write_hands(rows: Any, indices: Any, seats: Any, hands: Any) -> None:
    """Every hand, counted upward from ``seats[i]``."""
    for row in range(len(indices)):
        state, seat = state_in(rows, indices[row]), seats[row]
        for place in range(state.players):
            seat = seat if 0 <= seat < state.players else int64(0)
            address, counts = row_address(hands[row], place), seat_of(state, seat).counts
            if state.is_uno:
                copy_field(_uno_hand_at(address).counts, counts)
            else:
                copy_field(_one_card_hand_at(address).counts, counts)
            seat += 1
