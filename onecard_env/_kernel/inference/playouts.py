"""What a move is worth on one deal: play it, play on, and look at the result."""

from typing import Any

import numpy as np
from numba import int64

from ..machine.compiler import inline, kernel, subroutine
from ..rules.playout import GAME_END, ROUND_END, play_until, policy_action
from ..rules.rounds import win_share
from ..rules.state import State, copy_into, seat_of, stack_game_buffer, state_in

# Each agent is the address of a compiled policy, and that of its parameters.
PLAYERS = np.dtype(
    [
        ("player", "i8", 2),  # plays every seat to the end of the round
        ("finisher", "i8", 2),  # plays the later rounds; if zero, the margin stands for them
    ]
)
# Roughly what a point of margin adds to the chance of winning a game of several rounds.
_ONE_CARD_POINT = 1 / 25
_UNO_POINT = 1 / 600


@inline
def _outcome(deal: State, end: State, is_whole_game: bool) -> float:
    """The win share of the deal's seat on turn, or else the worth of its margin in the round."""
    mover = int64(deal.current_player)
    if is_whole_game or (deal.target_score == 0 and deal.round == deal.rounds):
        return win_share(end, mover)
    margin = 0
    for other in range(end.players):
        margin += seat_of(end, mover).round_points - seat_of(end, other).round_points
    return margin / (end.players - 1) * (_UNO_POINT if end.is_uno else _ONE_CARD_POINT)


@subroutine
def play_move(deal: State, action: int, players: Any) -> float:
    """The outcome of the move, with compiled `PLAYERS`. The deal stays as it is."""
    state = copy_into(stack_game_buffer(), deal)
    play_until(state, action, players.player[0], players.player[1], int64(ROUND_END))
    if players.finisher[0] and not state.is_over:
        action = policy_action(state, players.finisher[0], players.finisher[1])
        play_until(state, action, players.finisher[0], players.finisher[1], int64(GAME_END))
    return _outcome(deal, state, players.finisher[0] != 0)


@kernel
def play_moves(deals: Any, indices: Any, actions: Any, players: Any, outcomes: Any) -> None:
    """`play_move` for each action, in the deal of its index."""
    for entry in range(len(indices)):
        outcomes[entry] = play_move(state_in(deals, indices[entry]), actions[entry], players[0])


@kernel
def write_outcomes(deals: Any, indices: Any, ends: Any, is_whole_game: bool, outcomes: Any) -> None:
    """The same for games that were played on elsewhere: row i of `ends` is for entry i."""
    for entry in range(len(indices)):
        deal = state_in(deals, indices[entry])
        outcomes[entry] = _outcome(deal, state_in(ends, entry), is_whole_game)
