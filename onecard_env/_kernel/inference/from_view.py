"""A chain of deals for one seat's view. It never sees the true deal."""

from typing import Any

import numpy as np
from numba import boolean, int64

from ..knowledge.sampling import agrees_with_verdicts, resample
from ..machine.compiler import inline, kernel, subroutine
from ..machine.memory import call_policy, clear, record_viewer
from ..machine.rng import derive, random_word
from ..rules.rounds import seed_game
from ..rules.state import (
    CARDS,
    MAX_PACK,
    NONE,
    State,
    copy_into,
    seat_of,
    stack_game_buffer,
    state_in,
)
from .chain import adopt_outcomes, is_consistent, set_noise, start_chain, sweep, write_deal
from .replay import (
    FORCED,
    REPLAY,
    WITNESSES,
    Replay,
    model_action,
    position_of,
    rescore,
)

_PURPOSE = -4  # of the seed
# The burn-in starts with a model that is mostly noise, so that the first deal is soon forgotten.
_STAGES = 8
_SWEEPS_A_STAGE = 24
_FIRST_NOISE = 0.6
_MAX_REPAIR_SWEEPS = 1000
_replay_at = record_viewer(REPLAY)


@inline
def _fill(replay: Replay, seat: int, end: int, skipped: int, card: int) -> None:
    """Put the card in the seat's oldest empty slot after `skipped` of them, or in its newest.

    It passes over the slots of a witness that needs all its room for other cards.
    """
    full = 0
    for witness in range(WITNESSES):
        is_owed = replay.witnessed[witness, card] < replay.fewest[witness, card]
        is_spare = replay.witnessed[witness, card] < replay.most[witness, card]
        full |= (not (is_owed or (is_spare and replay.room[witness] > 0))) << witness
    chosen = 0
    for index in range(end):
        slot = replay.slots[index]
        if slot.seat == seat and slot.card == NONE:
            chosen = index
            skipped = skipped - 1
            if skipped < 0 and not slot.witnesses & full:
                break
    replay.slots[chosen].card = card
    for witness in range(WITNESSES):
        if replay.slots[chosen].witnesses >> witness & 1:
            replay.room[witness] -= replay.witnessed[witness, card] >= replay.fewest[witness, card]
            replay.witnessed[witness, card] += 1


@subroutine
def first_deal(replay: Replay, deal: State) -> None:
    """Fill the slots so that they lead to the hands of `deal`, as the evidence orders a hand."""
    clear(replay.witnessed)
    clear(replay.room)
    for witness in range(WITNESSES):
        for card in range(CARDS):
            replay.room[witness] -= replay.fewest[witness, card]
        for index in range(replay.slot_count):
            replay.room[witness] += replay.slots[index].witnesses >> witness & 1
            replay.slots[index].card = NONE
    for index in range(replay.decision_count):
        decision = replay.decisions[index]
        position = position_of(replay, index)
        seat = int64(decision.seat)
        card = int64(decision.card)
        if card != NONE:
            age = MAX_PACK if position.deciding else seat_of(position, seat).ruled_out[card]
            _fill(replay, seat, int64(decision.slots), int64(age), card)
        decision.seed = random_word(replay)
    for seat in range(deal.players):
        if seat == replay.viewer:
            continue
        hand = seat_of(deal, seat)
        end = replay.slot_count
        newest = int64(deal.drawn_card if deal.deciding and seat == deal.current_player else NONE)
        if newest != NONE:
            _fill(replay, seat, end, int64(MAX_PACK), newest)
        for age in range(min(hand.size, 255) + 1):
            for card in range(CARDS):
                if min(hand.ruled_out[card], hand.size) == age:
                    for _ in range(int64(hand.counts[card]) - (card == newest)):
                        _fill(replay, seat, end, int64(0), card)


@subroutine
def _score_afresh(replay: Replay, players: int) -> None:
    """Find each decision's outcome, and whether a policy uses chance."""
    for seat in range(players):
        rescore(replay, seat, int64(0), replay.decision_count, boolean(True), -np.inf)
        adopt_outcomes(replay, seat, int64(0), replay.decision_count)
    for index in range(replay.decision_count):
        if replay.decisions[index].outcome > FORCED:
            replay.uses_chance |= model_action(replay, index, replay.decisions[index].seed)[1]


@subroutine
def _burn_in(replay: Replay, view: State, seed: Any) -> None:
    """Start a chain on a replay that has been built, and run it until it forgets its start."""
    deal = copy_into(stack_game_buffer(), view)
    noise = replay.noise
    replay.rng = derive(seed, _PURPOSE)
    replay.uses_chance = False
    resample(deal, replay.viewer, seed)
    first_deal(replay, deal)
    start_chain(replay, deal)
    for stage in range(_STAGES):
        cooling = min(1.0, stage / (_STAGES - 3))
        set_noise(replay, max(noise, _FIRST_NOISE * (noise / _FIRST_NOISE) ** cooling))
        _score_afresh(replay, int64(deal.players))
        for _ in range(_SWEEPS_A_STAGE):
            sweep(replay)
    for _ in range(_MAX_REPAIR_SWEEPS):
        if is_consistent(replay):
            break
        sweep(replay)


@kernel
def deal_from_chain(deal: State, address: int) -> int:
    """Make a view into a complete game, one sweep after the last. A new chain takes its `seed`."""
    replay = _replay_at(address)
    view = copy_into(stack_game_buffer(), deal)
    if replay.dealt % replay.chain_length == 0:
        _burn_in(replay, view, deal.seed)
    replay.dealt += 1
    sweep(replay)
    seed_game(deal, random_word(replay))
    write_deal(replay, deal)
    if not (is_consistent(replay) and agrees_with_verdicts(deal)):
        replay.has_missed = True
        resample(copy_into(deal, view), replay.viewer, random_word(replay))
    return replay.dealt


@kernel
def deal_rows(views: Any, viewer: int, seeds: Any, dealer: int, address: int) -> None:
    """Make each row into a complete game, with `deal_from_chain` if that is given."""
    for index in range(len(views)):
        deal = state_in(views, index)
        deal.seed = seeds[index]
        if dealer:
            call_policy(dealer, deal, address)
        else:
            resample(deal, viewer, seeds[index])
