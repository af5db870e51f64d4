"""The kernels behind `Game` and `View`. Each takes a batch of games and the index of one."""

from typing import Any

from .machine.bits import lowest_bit, without_lowest
from .machine.compiler import kernel
from .machine.memory import call_policy
from .rules.legal import find_legal_actions
from .rules.moves import log_move, step
from .rules.playout import ON_EVERY_TURN, is_legal
from .rules.rounds import note_opening, seed_game, start_game
from .rules.state import copy_into, seat_of, stack_game_buffer, state_in

PLAYED, LOG_FULL, REFUSED = 0, 1, 2


@kernel
def start(rows: Any, seed: Any) -> None:
    start_game(state_in(rows, 0), seed)


@kernel
def start_from_position(rows: Any, seed: Any) -> None:
    state = state_in(rows, 0)
    seed_game(state, seed)
    note_opening(state)
    find_legal_actions(state)


@kernel
def try_step(rows: Any, logs: Any, action: int) -> int:
    """Play the action and log it, or else change nothing."""
    state = state_in(rows, 0)
    if not is_legal(state, action):
        return REFUSED
    if state.logged >= logs.shape[1]:
        return LOG_FULL
    step(state, action)
    log_move(state, logs, 0)
    return PLAYED


@kernel
def ask_policy(rows: Any, policy: int, parameters: int, rng: Any) -> int:
    """A compiled agent's action in a view, with its random state in ``rng[0]`` and seed in [1].

    The caller checks that it is legal.
    """
    state = copy_into(stack_game_buffer(), state_in(rows, 0))
    is_asked = without_lowest(state.legal) | (parameters & ON_EVERY_TURN)
    if not is_asked:
        return lowest_bit(state.legal)
    seat = seat_of(state, state.current_player)
    seat.rng = rng[0]
    seat.rng_seed = rng[1]
    action = call_policy(policy, state, parameters)
    rng[0] = seat.rng
    return action
