"""Work that must grow no faster than its input."""

import time
import tracemalloc

from playing import finish, snapshot

from onecard_env import Game, OneCardRules, Record, make_agent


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


def slowest_sample(rules):
    """CPU seconds for each card of the pack."""
    game, agent, slowest = Game(rules, 1), make_agent("aggressive"), 0
    game.view().sample(0)
    for move in range(3500):
        if move % 250 == 0:
            view, started = game.view(), time.thread_time()
            view.sample(0)
            slowest = max(slowest, time.thread_time() - started)
        if not game.is_over:
            game.step(agent.act(game.view()))
    return slowest / rules.pack_size


def test_a_sample_of_the_largest_pack_costs_about_as_much_a_card_as_a_small_one():
    assert slowest_sample(OneCardRules(32, 102, 64)) < 10 * slowest_sample(OneCardRules(16, 24, 8))
