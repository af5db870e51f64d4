"""The advantage estimate of one finished game's win share. docs/search.md derives it.

The chain starts at the true deal, which is itself a sample of the posterior. So each of its deals
is one too, however slowly it mixes. Cards that an opponent knows of, from a reshuffle or a
challenge, keep their true places: that conditions on more, and leaves the estimate unbiased.
"""

from typing import Any

from numba import boolean, int64

from ...cards import CHALLENGE, DRAW, KEEP
from ..machine.compiler import inline, kernel, subroutine
from ..machine.rng import derive, random_word
from ..rules.moves import log_move, step
from ..rules.playout import GAME_END, is_legal, play_until, policy_action
from ..rules.rounds import seed_game, start_game, win_share
from ..rules.state import (
    CARDS,
    NONE,
    State,
    copy_into,
    seat_before,
    seat_of,
    stack_game_buffer,
    state_in,
)
from .chain import set_noise, start_chain, sweep, write_deal
from .replay import (
    FORCED,
    Replay,
    act_out,
    add_decision,
    add_move,
    begin,
    has_room,
    may_keep,
    model_action,
    position_of,
)

_PURPOSE = -1000  # of a game's seed, less the entrant's seat
PLAYOUTS_A_BASELINE_GAME = 16
_MAX_SEED_TRIES = 10_000


@inline
def _opponents_move(replay: Replay, state: State) -> int:
    return policy_action(state, replay.policies[0], replay.parameters[0])


@inline
def _play_out(replay: Replay, state: State, action: int) -> float:
    play_until(state, action, replay.policies[0], replay.parameters[0], int64(GAME_END))
    return win_share(state, replay.viewer)


@subroutine
def _baseline(replay: Replay, blank: State, games: int) -> float:
    """The mean win share of a seat when the opponent plays them all: 1/n, but for truncation."""
    buffer = stack_game_buffer()
    finished = 0
    replay.uses_chance = False
    for _ in range(games):
        state = copy_into(buffer, blank)
        start_game(state, random_word(replay))
        _play_out(replay, state, _opponents_move(replay, state))
        finished += not state.truncated
        for seat in range(state.players):
            replay.uses_chance |= seat_of(state, seat).rng != seat_of(state, seat).rng_seed
    return finished / games / blank.players


@subroutine
def _start_at_true_deal(replay: Replay, state: State) -> None:
    for index in range(replay.slot_count):
        replay.slots[index].card = replay.slots[index].true_card
    for index in range(replay.decision_count):
        decision = replay.decisions[index]
        decision.seed = decision.true_seed
        decision.outcome = FORCED
    start_chain(replay, state)


@subroutine
def _advantage(replay: Replay, state: State, action: int, playouts: int) -> float:
    """What the action gains over the opponent's own move. NONE is a forfeit, which wins nothing."""
    buffer = stack_game_buffer()
    other_buffer = stack_game_buffer()
    probe = copy_into(buffer, state)
    own = seat_of(probe, replay.viewer)
    seed = own.rng = random_word(replay)
    usual = _opponents_move(replay, probe)
    is_certain = own.rng == seed
    if is_certain and usual == action:
        return 0.0

    _start_at_true_deal(replay, state)
    total = 0.0
    for _ in range(playouts):
        deal = copy_into(buffer, state)
        seed_game(deal, random_word(replay))
        if not is_certain:
            usual = _opponents_move(replay, deal)
        if usual != action:
            sweep(replay)
            write_deal(replay, deal)
            if action != NONE:
                total += _play_out(replay, copy_into(other_buffer, deal), action)
            total -= _play_out(replay, deal, usual)
    return total / playouts


@inline
def _fill_slots(replay: Replay, first: int, state: State, seat: int, before: Any) -> int:
    """Put the cards that the hand has gained since `before` in the slots from `first` on."""
    hand = seat_of(state, seat)
    index = first
    newest = state.drawn_card if state.deciding and seat == state.current_player else NONE
    for card in range(CARDS):
        for _ in range(int64(hand.counts[card]) - int64(before.counts[card]) - (card == newest)):
            replay.slots[index].true_card = card
            index += 1
    if newest != NONE:
        replay.slots[index].true_card = newest
    return index + (newest != NONE)


@inline
def _pin(replay: Replay, seat: int) -> None:
    for index in range(replay.slot_count):
        slot = replay.slots[index]
        slot.allowed = 1 << slot.true_card if slot.seat == seat else slot.allowed


@subroutine
def _restart(replay: Replay, state: State, blank: State, is_dealt: bool) -> None:
    """Begin the replay at the true hands. They can change only if they were just dealt."""
    begin(replay, state)
    filled = 0
    for seat in range(state.players):
        if seat != replay.viewer:
            filled = _fill_slots(replay, filled, state, seat, seat_of(blank, seat))
            if not is_dealt:
                _pin(replay, seat)


@subroutine
def _draw_true_seed(replay: Replay, index: int) -> None:
    """Draw the decision's random numbers, given that with the true hand they led to its move."""
    decision = replay.decisions[index]
    from_the_game = seat_of(position_of(replay, index), decision.seat).rng
    for _ in range(_MAX_SEED_TRIES):
        action, used_chance = model_action(replay, index, decision.seed)
        if action == decision.action:
            return
        if not used_chance:
            break
        decision.seed = random_word(replay)
    decision.seed = from_the_game  # for a move so rare that no try made it
    if model_action(replay, index, decision.seed)[0] != decision.action:
        raise ValueError("the moves of a game are not those of this opponent")


@subroutine
def _follow(replay: Replay, before: State, state: State, blank: State) -> None:
    """Add the move that led from `before` to `state`. It uses up `before`."""
    move = state.move
    mover = int64(before.current_player)
    ran_out = state.draw_until_playable and move.action == DRAW and state.stock_size == 0
    if move.ended_round or move.reshuffled or ran_out or not has_room(replay, move):
        _restart(replay, state, blank, move.ended_round)
        return
    if move.action == CHALLENGE:
        _pin(replay, int64(seat_before(before, mover)))
    first_decision = replay.decision_count
    first_slot = replay.slot_count
    add_move(replay, before, move)
    if replay.slot_count > first_slot:
        drawer = int64(move.drawer)
        _fill_slots(replay, first_slot, state, drawer, seat_of(before, drawer))
    if mover != replay.viewer:
        if replay.policies[mover]:  # a batched policy has probabilities instead
            _draw_true_seed(replay, first_decision)
        if may_keep(before, move) and not state.deciding:  # another card might have been kept
            act_out(before, int64(DRAW), int64(move.drawn), boolean(False))
            before.logged = state.logged
            add_decision(replay, before, mover, int64(KEEP))
    for index in range(first_decision, replay.decision_count):
        replay.decisions[index].true_seed = replay.decisions[index].seed


@kernel
def estimate_win_share(
    replays: Any, blanks: Any, seed: Any, seat: int, actions: Any, playouts: int
) -> float:
    """For the entrant in `seat` of the game with this seed and these moves."""
    replay = replays[0]
    blank = state_in(blanks, 0)
    state = copy_into(stack_game_buffer(), blank)
    buffer = stack_game_buffer()
    replay.viewer = seat
    replay.rng = derive(seed, _PURPOSE - seat)
    set_noise(replay, 0.0)
    estimate = _baseline(replay, blank, playouts // PLAYOUTS_A_BASELINE_GAME + 1)
    start_game(state, seed)
    _restart(replay, state, blank, boolean(True))
    for index in range(len(actions)):
        action = int64(actions[index])
        if not is_legal(state, action):
            raise ValueError("the moves of a game do not fit its seed")
        if state.current_player == seat:
            estimate += _advantage(replay, state, action, playouts)
        before = copy_into(buffer, state)
        step(state, action)
        _follow(replay, before, state, blank)
    if state.is_over:
        return estimate
    if state.current_player != seat:
        raise ValueError("the moves of a game may stop early only at the entrant's turn")
    return estimate + _advantage(replay, state, int64(NONE), playouts)


@kernel
def replay_true_deal(
    replays: Any, blanks: Any, seed: Any, seat: int, actions: Any, rows: Any, logs: Any
) -> None:
    """Play these legal moves into a blank batch of one game, and start a chain where they end."""
    replay = replays[0]
    blank = state_in(blanks, 0)
    state = state_in(rows, 0)
    buffer = stack_game_buffer()
    replay.viewer = seat
    replay.rng = derive(derive(seed, _PURPOSE - seat), len(actions))
    start_game(state, seed)
    _restart(replay, state, blank, boolean(True))
    for index in range(len(actions)):
        before = copy_into(buffer, state)
        step(state, int64(actions[index]))
        log_move(state, logs, 0)
        _follow(replay, before, state, blank)
    _start_at_true_deal(replay, state)
