"""Work that must grow no faster than its input."""

import tracemalloc

from playing import finish, snapshot

from onecard_env import Game, OneCardRules, Record


def replayed(rounds):
    """The positions of a game, and the bytes that each takes."""
    finish(game := Game(OneCardRules(rounds=rounds), 0))
    record = Record.from_game(game)
    tracemalloc.start()
    try:
        positions = list(record.replay())
        return positions, tracemalloc.get_traced_memory()[0] / len(positions)
    finally:
        tracemalloc.stop()


def test_a_position_of_a_replay_takes_the_same_memory_in_a_long_game():
    assert replayed(60)[1] < 1.2 * replayed(6)[1]


def test_positions_that_share_a_log_stay_independent():
    positions, _ = replayed(3)
    before = [(snapshot(game), Record.from_game(game)) for game in positions]
    for seed, game in enumerate(positions[::2]):
        finish(game, seed)
    assert [(snapshot(game), Record.from_game(game)) for game in positions[1::2]] == before[1::2]
