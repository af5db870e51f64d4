"""The parts of the kernel that compiled agents are built from.

`onecard_agents` imports them from here, never from `_kernel`, so the kernel is free to change.
"""

# ruff: noqa: F401

from .knowledge.evidence import SUIT_LANE, shown_cards
from .knowledge.recent_moves import JUST_DRAWN, RECENT_MOVES, UNDER_ATTACK, recent_move
from .knowledge.sampling import redact, resample
from .knowledge.vector_encoder import (
    challenge_observation_at,
    encode,
    encode_challenge,
    one_card_observation_at,
    uno_observation_at,
)
from .knowledge.vector_layout import (
    BEHIND,
    CARD_UNIT,
    NEIGHBOURS,
    OPPONENTS,
    PLAYER_UNIT,
    SIZE,
)
from .machine.bits import count_bits, either, has_bit, lowest_bit, nth_bit, without_lowest
from .machine.compiler import inline, kernel, subroutine
from .machine.interrupts import check_interrupts, run_cancellable
from .machine.memory import (
    address_of,
    call_policy,
    clear,
    copy_bytes,
    keep_out_of_line,
    policy_address,
    record_maker,
    record_viewer,
    row_address,
)
from .machine.rng import derive, random_below, random_fraction, random_word, scale_word
from .machine.simd import (
    above,
    load,
    load_at,
    maximum,
    multiply_add,
    only,
    store,
    store_row,
    total,
)
from .rules.card_sets import (
    ALL_CARDS,
    CARD_OF_ACTION,
    CARDLESS_ACTIONS,
    DEFENCES,
    DRAW_TWO,
    LIKENESS,
    ONE_RANK,
    ONE_SUIT,
    RANK_OF_CARD,
    SKIP,
    SUIT_OF_ACTION,
    SUITED_CARDS,
    THREE,
    TWO,
    UNO_POINTS,
    WILDS,
    cards_like,
    cards_of_suit,
    ranks_among,
    suits_among,
)
from .rules.chance import CARD, DEAL, count_next_cards, try_move
from .rules.effects import (
    ATTACKING,
    CANCELLING,
    REVERSING,
    SKIPPING,
    effect_of,
    skips_next,
)
from .rules.legal import playable_on
from .rules.moves import log_move
from .rules.playout import GAME_END, ROUND_END, IllegalPolicyMove, play_until, policy_action
from .rules.rounds import start_game, win_share
from .rules.state import (
    CARDS,
    LANES,
    MAX_PACK,
    MAX_PLAYERS,
    NONE,
    STATE,
    Seat,
    State,
    copy_into,
    seat_after,
    seat_before,
    seat_of,
    shown_of,
    stack_game_buffer,
    state_in,
)
