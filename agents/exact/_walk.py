"""Walking every history of a game in which seat 0 starts. The other half is its mirror image.

A history is a *path*: the bytes of its moves, as `_kernel/rules/chance.py` spells them. What is
kept of the tree is its sequence form. A *sequence* is an information set with one of its actions.
Sequences 0 and 1 are the empty ones of the two seats.
"""

from typing import Any

import numpy as np
from numba import int64, uint64

from onecard_env._kernel.knowledge.evidence import shown_cards
from onecard_env._kernel.machine.bits import (
    count_bits,
    has_bit,
    lowest_bit,
    nth_bit,
    without_lowest,
)
from onecard_env._kernel.machine.compiler import inline, kernel, subroutine
from onecard_env._kernel.machine.memory import copy_bytes
from onecard_env._kernel.machine.rng import derive, random_below
from onecard_env._kernel.rules.chance import CARD, DEAL, count_next_cards, try_move
from onecard_env._kernel.rules.moves import log_move
from onecard_env._kernel.rules.state import (
    CARDS,
    NONE,
    State,
    copy_into,
    seat_of,
    stack_game_buffer,
    state_in,
)
from onecard_env.cards import KEEP

# Only those with a choice are kept, each after the one that leads to it.
INFORMATION_SET = np.dtype(
    [
        ("recall", "u8"),  # a hash of all that the seat has seen
        ("view", "u8"),  # and of what its `View` holds, which forgets the order of its draws
        ("legal", "i8"),
        ("chance", "f8"),  # the sum over its histories
        ("parent", "i4"),  # the seat's last sequence
        ("first", "i4"),  # of its own sequences
        ("length", "i2"),  # of its path, which is that of one of its histories
        ("count", "i1"),  # of its actions
        ("seat", "i1"),
    ],
    align=True,
)
ENDING = np.dtype([("chance", "f8"), ("sequences", "i4", 2), ("winners", "i1")], align=True)
# The walk's stack has one of these for each byte of the path, which is chosen from its options.
NODE = np.dtype(
    [
        ("options", "i8"),  # the set of actions or cards still to try
        ("start", "i8"),  # where in the path the last move begins
        ("sequence", "i8"),  # that of the next action to try, or NONE if it is the only one
        ("chance", "f8"),
        ("sequences", "i8", 2),
        ("recall", "u8", 2),
        ("counts", "i2", CARDS),  # the cards that may come
        ("is_chance", "?"),
    ],
    align=True,
)
WALK = np.dtype(
    [("rng", "u8"), *((n, "i8") for n in ("depth", "nodes", "sets", "sequences", "endings"))]
)
_NODE_BYTES = NODE.itemsize


@subroutine
def _view_key(state: State, viewer: int, moves: Any) -> Any:
    """A hash of the viewer's `View`, which is the same in the mirror image."""
    own = seat_of(state, viewer)
    other = seat_of(state, 1 - viewer)
    drawn = state.drawn_card if viewer == state.current_player else NONE
    key = derive(derive(state.first_top_card, viewer == state.starter), drawn)
    key = derive(derive(key, own.cut_card), other.cut_card)
    for card in range(CARDS):
        if state.copies[card]:
            shown = shown_cards(state, 1 - viewer, viewer, card) << 8
            shown |= shown_cards(state, viewer, 1 - viewer, card)
            key = derive(key, shown << 16 | int64(state.hidden[card]) << 8 | own.counts[card])
    for index in range(len(moves)):
        move = moves[index]
        seats = 2 * (move.seat == viewer) + (move.drawn > 0 and move.drawer == viewer)
        key = derive(key, int64(move.drawn) << 16 | seats << 8 | move.action)
    return key


@kernel
def key_of_view(rows: Any, viewer: int, moves: Any) -> Any:
    return _view_key(state_in(rows, 0), viewer, moves)


@inline
def _handful(before: State, move: Any) -> int:
    """How many of this move's last cards reach a hand together with the next one, in no order."""
    drawn = len(move) - 1
    if move[0] >= DEAL:
        drawn = drawn % before.initial_cards if drawn < 2 * before.initial_cards else 0
    elif before.draw_until_playable and not before.pending_draw:
        drawn = 0
    return int64(drawn)


@subroutine
def _card_chance(before: State, move: Any, counts: Any, card: int) -> float:
    """The factors of a handful's cards multiply to its chance, in whichever order it comes."""
    total = 0
    copies = 1
    handful = _handful(before, move)
    for each in range(CARDS):
        total += counts[each]
    for index in range(len(move) - handful, len(move)):
        copies += move[index] == CARD + card
    return counts[card] / total * (handful + 1) / copies


@inline
def _random_card(walk: Any, counts: Any) -> int:
    place = random_below(walk, int64(counts.sum()))
    card = 0
    while place >= counts[card]:
        place -= counts[card]
        card += 1
    return card


@kernel
def estimate_nodes(walks: Any, rows: Any, path: Any, counts: Any, games: int) -> float:
    """Knuth's estimate: each history of a random game stands for one over its chance of them.

    A game that seat 0 does not start adds nothing, so it goes on until one has added something.
    """
    total = 0.0
    tried = 0
    before = state_in(rows, 1)
    buffer = stack_game_buffer()
    while tried < games or total == 0:
        tried += 1
        copy_into(before, state_in(rows, 0))
        weight = 1.0
        path[0] = DEAL
        length = 1
        while not before.is_over:
            state = copy_into(buffer, before)
            move = path[:length]
            starters = try_move(state, move)
            if not starters:  # the move needs one more card
                count_next_cards(before, move, counts)
                card = _random_card(walks[0], counts)
                weight /= _card_chance(before, move, counts, card)
                path[length] = CARD + card
                length += 1
                continue
            if not has_bit(starters, 0):
                break
            total += weight
            options = count_bits(state.legal)
            if not options or total == np.inf:
                break
            path[0] = nth_bit(state.legal, random_below(walks[0], options))
            length = 1
            weight *= options
            copy_into(before, state)
    return total / tried


@inline
def _enter_decision(walk: Any, node: Any, state: State, view: Any, path: Any, tree: Any) -> None:
    """Find the node's information set in the hash table, or add it."""
    sets, paths, table, _ = tree
    seat = int64(state.current_player)
    place = int64(node.recall[seat] % uint64(len(table)))
    while table[place] and sets[table[place] - 1].recall != node.recall[seat]:
        place = (place + 1) % len(table)
    if not table[place]:
        new = sets[walk.sets]
        new.recall = node.recall[seat]
        new.view = view
        new.legal = state.legal
        new.seat = seat
        new.parent = node.sequences[seat]
        new.first = walk.sequences
        new.length = len(path)
        new.count = count_bits(state.legal)
        for index in range(len(path)):
            paths[walk.sets, index] = path[index]
        walk.sequences += new.count
        table[place] = walk.sets = walk.sets + 1
    sets[table[place] - 1].chance += node.chance
    node.sequence = sets[table[place] - 1].first


@inline
def _enter_history(walk: Any, node: Any, state: State, logs: Any, path: Any, tree: Any) -> None:
    walk.nodes += 1
    node.options = state.legal
    node.sequence = NONE
    node.is_chance = False
    if state.is_over:
        ending = tree[3][walk.endings]
        ending.chance = node.chance
        ending.winners = state.winners
        for seat in range(2):
            ending.sequences[seat] = node.sequences[seat]
        walk.endings += 1
        return
    if node.start:
        log_move(state, logs, 0)
    mover_view = uint64(0)
    for seat in range(2):
        view = _view_key(state, seat, logs[0][: state.logged])
        mover_view = view if seat == state.current_player else mover_view
        if path[node.start] != KEEP or seat == state.move.seat:  # the other cannot see a keep
            node.recall[seat] = derive(node.recall[seat], view)
    if without_lowest(state.legal):
        _enter_decision(walk, node, state, mover_view, path, tree)


@kernel
def walk_on(walks: Any, nodes: Any, rows: Any, logs: Any, path: Any, tree: Any, until: int) -> None:
    """Go on, depth first, to the end or `until` so many nodes. Row i is the game at node i."""
    walk = walks[0]
    while walk.depth >= 0 and walk.nodes < until:
        depth = walk.depth
        node = nodes[walk.depth]
        if not node.options:
            walk.depth -= 1
            continue
        option = lowest_bit(node.options)
        child = nodes[depth + 1]
        node.options = without_lowest(node.options)
        copy_bytes(child, node, _NODE_BYTES)
        if node.is_chance:
            so_far = path[node.start : depth]
            child.chance *= _card_chance(state_in(rows, node.start), so_far, node.counts, option)
            path[depth] = CARD + option
        else:
            child.start = depth
            path[depth] = option if depth else DEAL
            if node.sequence != NONE:
                child.sequences[state_in(rows, depth).current_player] = node.sequence
                node.sequence += 1
        before = state_in(rows, child.start)
        move = path[child.start : depth + 1]
        state = copy_into(state_in(rows, depth + 1), before)
        starters = try_move(state, move)
        if not starters:
            count_next_cards(before, move, child.counts)
            child.options = 0
            child.is_chance = True
            for card in range(option if _handful(before, move) else 0, CARDS):  # sorted
                child.options |= (child.counts[card] > 0) << card
        elif starters & 1:
            child.chance *= 1 if child.start else 2 / count_bits(starters)
            _enter_history(walk, child, state, logs, path[: depth + 1], tree)
        else:
            continue
        walk.depth += 1


@kernel
def replay(paths: Any, lengths: Any, seats: Any, turn: int, rows: Any, logs: Any, out: Any) -> None:
    """Play each path into its row, to its end or to its seat's `turn`, which counts from 0.

    `out` gets the action that the path takes there, or NONE at its end.
    """
    for index in range(len(paths)):
        path = paths[index][: lengths[index]]
        state = state_in(rows, index)
        start = 0
        turns = 0
        out[index] = NONE
        while start < len(path):
            if start and state.current_player == seats[index]:
                if turns == turn:
                    out[index] = path[start]
                    break
                turns += 1
            end = start + 1
            while end < len(path) and path[end] >= CARD:
                end += 1
            try_move(state, path[start:end])
            if start:
                log_move(state, logs, index)
            start = end
