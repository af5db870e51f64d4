"""Playing a game on with compiled policies. Every move that a policy returns is checked."""

from numba import uint64

from ..machine.bits import has_bit, lowest_bit, without_lowest
from ..machine.compiler import inline, subroutine
from ..machine.interrupts import check_interrupts
from ..machine.memory import call_policy
from .moves import step
from .state import State

GAME_END, ROUND_END = -1, -2  # where `play_until` may stop, besides at a seat's turn
# A policy is asked only when there is a choice, unless this is added to its parameters' address.
ON_EVERY_TURN = 1


class IllegalPolicyMove(Exception):
    """A compiled policy returned the illegal action that is now in ``state.refused_action``."""


@inline
def is_among(actions: int, action: int) -> bool:
    """`has_bit` for a number that comes from outside, and may be of any size."""
    return uint64(action) < uint64(64) and has_bit(actions, action)


@inline
def is_legal(state: State, action: int) -> bool:
    return is_among(state.legal, action)


@inline
def policy_action(state: State, policy: int, parameters: int) -> int:
    """The move of the policy at this address."""
    is_asked = without_lowest(state.legal) | (parameters & ON_EVERY_TURN)
    if not is_asked:
        return lowest_bit(state.legal)
    action = call_policy(policy, state, parameters)
    if not is_legal(state, action):
        state.refused_action = action
        raise IllegalPolicyMove("its compiled policy chose an illegal move")
    return action


@inline
def hear_interrupts(state: State) -> None:
    """For loops to call after each move: checks at each round's end, and in very long rounds."""
    if state.move.ended_round | (state.turns & 1023 == 1023):
        check_interrupts()


@subroutine
def play_until(state: State, action: int, policy: int, parameters: int, stop: int) -> None:
    """Play `action`, and then the policy in every seat, until the game ends or `stop` comes.

    `stop` is a seat whose turn it is, `ROUND_END` or `GAME_END`.
    """
    while True:
        step(state, action)
        hear_interrupts(state)
        if state.is_over | (state.current_player == stop):
            return
        if state.move.ended_round & (stop == ROUND_END):
            return
        action = policy_action(state, policy, parameters)
