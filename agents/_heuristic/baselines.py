"""The two simplest policies."""

from onecard_env._kernel.toolkit import (
    CARDLESS_ACTIONS,
    State,
    count_bits,
    kernel,
    lowest_bit,
    nth_bit,
    random_below,
    seat_of,
)


@kernel
def play_at_random(state: State, _parameters: int) -> int:
    own = seat_of(state, state.current_player)
    return nth_bit(state.legal, random_below(own, count_bits(state.legal)))


@kernel
def play_first_card(state: State, _parameters: int) -> int:
    return lowest_bit(state.legal & ~CARDLESS_ACTIONS or state.legal)
