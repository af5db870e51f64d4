"""The canonical frames of a batch, and its arrays in those frames. Row i has ``frames[i]``."""

from typing import Any

from .machine.compiler import kernel
from .machine.memory import call_encoder, row_address
from .observations.frame import find_frame, inverse, map_action
from .observations.relabelling import list_real_actions, relabel_hand, relabel_history, relabel_mask
from .rules.state import state_in


@kernel
def find_frames(rows: Any, indices: Any, seats: Any, symmetries: Any, frames: Any) -> None:
    for row in range(len(indices)):
        frames[row] = find_frame(state_in(rows, indices[row]), seats[row], symmetries)


@kernel
def relabel_observations(
    rows: Any, indices: Any, frames: Any, relabeller: int, observations: Any, masks: Any
) -> None:
    for row in range(len(indices)):
        state, frame = state_in(rows, indices[row]), frames[row]
        call_encoder(relabeller, state, frame, inverse(frame), row_address(observations, row))
        relabel_mask(state, frame, row_address(masks, row))


@kernel
def relabel_masks(rows: Any, frames: Any, masks: Any) -> None:
    for row in range(len(frames)):
        relabel_mask(state_in(rows, row), frames[row], row_address(masks, row))


@kernel
def relabel_histories(frames: Any, histories: Any) -> None:
    for row in range(len(frames)):
        relabel_history(inverse(frames[row]), row_address(histories, row), histories.shape[1])


@kernel
def relabel_hands(frames: Any, hands: Any) -> None:
    for row in range(len(frames)):
        for place in range(hands.shape[1]):
            relabel_hand(frames[row], row_address(hands[row], place))


@kernel
def write_real_actions(frames: Any, real_actions: Any) -> None:
    for row in range(len(frames)):
        list_real_actions(frames[row], real_actions[row])


@kernel
def to_real(frames: Any, actions: Any) -> None:
    for row in range(len(frames)):
        actions[row] = map_action(frames[row], actions[row])


@kernel
def to_canonical(frames: Any, actions: Any) -> None:
    for row in range(len(frames)):
        actions[row] = map_action(inverse(frames[row]), actions[row])
