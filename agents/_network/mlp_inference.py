"""The forward pass of ``training/mlp.py`` for one position, and the policy that plays by it.

Its parameters are a `HEADER`, and then the layers in their order. A layer computes its outputs in
*chunks* of 64, which stay in registers. Each chunk has a row of biases, and then a row of weights
for each input. Most inputs are zero, and their rows are never read.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numba import float32, int64

from onecard_env._kernel.machine.bits import lowest_bit, without_lowest
from onecard_env._kernel.machine.compiler import inline, kernel, subroutine
from onecard_env._kernel.machine.memory import address_of, record_maker, record_viewer
from onecard_env._kernel.machine.simd import above, load, load_at, multiply_add, store
from onecard_env._kernel.observations.frame import (
    RANKS,
    SUITS,
    SYMMETRY,
    find_frame_at,
    inverse,
    map_action,
    map_actions,
)
from onecard_env._kernel.observations.vector_layout import CARD_UNIT, OBSERVATION
from onecard_env._kernel.rules.state import LANES, State
from onecard_env._state.observers import KERNELS, SIZES

from .scores import choose, new_scores, scores_at

MAX_WIDTH = 1024  # it also holds the longest input
SEATS = 4  # whose hand sizes are also given one-hot
SUMMARIES = SUITS + RANKS + SEATS * CARD_UNIT  # inputs after the observation

HEADER = np.dtype(
    [
        ("symmetries", "u1", 2 * SYMMETRY.itemsize),  # as `find_frame` takes them
        ("temperature", "f8"),
        ("chunks", "i8"),  # of a hidden layer
        ("blocks", "i8"),
    ],
    align=True,
)
HEADER_BYTES = HEADER.itemsize + -HEADER.itemsize % 64
_ROW_BYTES = 4 * LANES
_header_at = record_viewer(HEADER)
_row_at = record_viewer(np.dtype([("values", "f4", LANES)]))
_new_units = record_maker(np.dtype([("values", "f4", MAX_WIDTH)]))
_new_active = record_maker(np.dtype([("units", "u2", MAX_WIDTH)]))


class Kernels(NamedTuple):
    policy: Any
    scorer: Any


@subroutine
def _apply_layer(
    layer: int, inputs: Any, count: int, is_rectified: bool, outputs: Any, chunks: int, adds: bool
) -> int:
    """Set the outputs from `count` inputs, or add to them. Returns the next layer's address."""
    active = _new_active().units
    found = 0
    for first in range(0, count, LANES):
        values = load_at(inputs.values, first, LANES)
        units = above(values, 0) if is_rectified else above(values * values, 0)
        while units:
            active[found] = first + lowest_bit(units)
            found += 1
            units = without_lowest(units)
    for chunk in range(chunks):
        layer &= -64  # it changes nothing, but without it a GPU would load single bytes
        out = _row_at(address_of(outputs) + _ROW_BYTES * chunk)
        sums = load(_row_at(layer).values, LANES)
        if adds:
            sums = sums + load(out.values, LANES)
        for entry in range(found):
            unit = int64(active[entry])
            weights = load(_row_at(layer + _ROW_BYTES * (1 + unit)).values, LANES)
            sums = multiply_add(weights, inputs.values[unit], sums)
        store(out.values, sums)
        layer += _ROW_BYTES * (1 + count)
    return layer


@subroutine
def _forward(parameters: int, units: Any, count: int) -> None:
    """Replace `count` inputs by the logits."""
    header = _header_at(parameters & -64)
    chunks = header.chunks
    width = LANES * chunks
    hidden = _new_units()
    layer = _apply_layer(parameters + HEADER_BYTES, units, count, False, hidden, chunks, False)
    for _ in range(header.blocks):
        layer = _apply_layer(layer, hidden, width, True, units, chunks, False)
        layer = _apply_layer(layer, units, width, True, hidden, chunks, True)
    _apply_layer(layer, hidden, width, True, units, int64(1), False)


@inline
def _add_summaries(values: Any, first: int, end: int, seen: Any) -> None:
    """`MLP.summaries` from index `first` on, and then zeros up to `end`."""
    for index in range(first, end):
        values[index] = 0
    for suit in range(SUITS):
        for rank in range(RANKS):
            half = seen.hand[RANKS * suit + rank] * float32(0.5)
            values[first + suit] += half
            values[first + SUITS + rank] += half
    for place in range(SEATS):
        size = int64(CARD_UNIT * (seen.hand_sizes[place - 1] if place else seen.hand_size))
        if 1 <= size <= CARD_UNIT:
            values[first + SUITS + RANKS + CARD_UNIT * place + size - 1] = 1


@subroutine
def _take_logits(state: State, logits: Any, frame: int, scores: Any) -> int:
    """From canonical actions to real ones. Of equal moves, the best is the first in the frame."""
    actions = map_actions(inverse(frame), state.legal)
    best = lowest_bit(actions)
    while actions:
        action = lowest_bit(actions)
        scores.of[map_action(frame, action)] = logits.values[action]
        best = action if logits.values[action] > logits.values[best] else best
        actions = without_lowest(actions)
    return map_action(frame, best)


@functools.cache
def kernels_for(kind: str, layout: str) -> Kernels:
    """Each form of observation has its own, so that a GPU needs no call by address."""
    encode, relabel = KERNELS[kind, layout]
    observation_at = record_viewer(OBSERVATION[layout])  # with which the extended form begins
    observed = SIZES[kind, layout]
    inputs = LANES * math.ceil((observed + SUMMARIES) / LANES)

    @kernel
    def score_by_mlp(state: State, address: int) -> int:
        scores = scores_at(address)
        seat = int64(state.current_player)
        frame = find_frame_at(state, seat, scores.parameters)
        units = _new_units()
        encode(state, seat, state.legal, address_of(units))
        relabel(state, frame, inverse(frame), address_of(units))
        seen = observation_at(address_of(units))
        _add_summaries(units.values, int64(observed), int64(inputs), seen)
        _forward(scores.parameters, units, int64(inputs))
        scores.temperature = _header_at(scores.parameters).temperature
        return _take_logits(state, units, frame, scores)

    @kernel
    def play_mlp(state: State, parameters: int) -> int:
        scores = new_scores()
        scores.parameters = parameters
        return choose(state, scores, score_by_mlp(state, address_of(scores)))

    return Kernels(play_mlp, score_by_mlp)
