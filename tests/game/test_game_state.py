"""Seeds, copies, pickles, and actions that a `Game` refuses."""

import copy
import pickle
import random
from pathlib import Path

import numpy as np
import pytest
from pins import pinned_file
from playing import GAMES, finish, hands_of, midgame, random_action, snapshot

from onecard_env import Game, IllegalAction, OneCardRules, Record, UnoRules, action_name, make_rules

pytestmark = pytest.mark.parametrize("name", GAMES)


def test_the_seed_decides_the_game(name):
    rules = make_rules(name)
    seeds = [0, 1, 2**32, 2**63, 2**64 - 1, 2**64, 2**200, None, None]
    games = [Game(rules, seed) for seed in seeds]
    assert len({str(hands_of(game)) for game in games}) == len(seeds)
    for game in games:
        twin = Game(rules, np.uint64(game.seed))
        assert finish(twin) == finish(game)
        assert snapshot(twin) == snapshot(game)


@pytest.mark.parametrize("seed", [-1, 1.5, "1", True])
def test_bad_seeds(name, seed):
    with pytest.raises((TypeError, ValueError), match="seed must be"):
        Game(make_rules(name), seed)


def test_rules_must_be_an_instance(name):
    for rules in (name, type(make_rules(name)), 4):
        with pytest.raises(TypeError, match="OneCardRules or UnoRules instance"):
            Game(rules)


@pytest.mark.parametrize(
    "clone", [Game.copy, copy.copy, copy.deepcopy, lambda game: pickle.loads(pickle.dumps(game))]
)
def test_a_copy_is_independent_and_has_the_same_future(name, clone):
    game = midgame(name, rounds=4)
    before, twin = snapshot(game), clone(game)
    assert snapshot(twin) == before
    actions = finish(twin)
    assert len(actions) > 128, "long enough for the log to grow"
    assert snapshot(game) == before
    assert finish(game) == actions
    assert snapshot(game) == snapshot(twin)


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_pickle_still_opens(name, version):
    game = midgame(name, rounds=2)
    path = Path(__file__).parents[1] / "data" / "pickles" / f"{name}-game-v{version}.pickle"
    stored = pickle.loads(pinned_file(path, pickle.dumps(game, 4)))
    assert snapshot(stored) == snapshot(game)
    assert finish(stored) == finish(game)
    assert Record.from_game(stored) == Record.from_game(game)


def test_a_pickle_opens_after_fields_were_added_or_removed(name):
    game = midgame(name)
    version, stored = game.__getstate__()
    del stored["state"]["suit_before"], stored["state"]["seats"]["recent_moves"]
    stored["state"]["retired"] = 7
    (opened := Game.__new__(Game)).__setstate__((version, stored))
    assert snapshot(opened) == snapshot(game)


def test_a_pickle_of_another_format_is_refused(name):
    game = midgame(name)
    with pytest.raises(ValueError, match="newer release"):
        game.__setstate__((3, "anything"))
    version, stored = game.__getstate__()
    with pytest.raises(ValueError, match="does not fit"):
        game.__setstate__((version, stored | {"rules": make_rules(name, players=9)}))


def test_a_refused_action_changes_nothing(name):
    game = midgame(name)
    untouched, legal = game.copy(), game.legal_actions()
    for action in [*range(-2, 130), 2**63, 2**64 + legal[0], -(10**30)]:
        if action not in legal:
            with pytest.raises(IllegalAction) as error:
                game.step(action)
            assert all(f"{move} ({action_name(move, name)})" in str(error.value) for move in legal)
    for action in (float(legal[0]), True, None, "draw", legal[:1], np.array(legal[:1])):
        with pytest.raises(TypeError, match="one whole number"):
            game.step(action)
    assert isinstance(error.value, ValueError)
    assert pickle.dumps(game) == pickle.dumps(untouched)


@pytest.mark.parametrize("convert", [np.int8, np.uint64, np.array])
def test_numpy_actions(name, convert):
    game, twin = midgame(name), midgame(name)
    twin.step(convert(game.legal_actions()[0]))
    game.step(game.legal_actions()[0])
    assert snapshot(game) == snapshot(twin)


def test_nothing_is_legal_after_the_end(name):
    game = midgame(name)
    finish(game)
    assert game.legal_actions() == []
    with pytest.raises(IllegalAction, match="the game is over"):
        game.step(52)


def test_seats_are_checked(name):
    game = midgame(name)
    for method in (game.hand, game.view):
        for seat in (-1, 4, True, "0"):
            with pytest.raises((TypeError, ValueError), match="seat must be"):
                method(seat)


def test_facts_are_plain_and_read_only(name):
    game = midgame(name)
    before = snapshot(game)
    assert "np." not in repr(before)
    game.hand(0).clear()
    game.scores.clear()
    with pytest.raises(AttributeError):
        game.top_card = 0
    assert snapshot(game) == before


def test_a_game_without_a_record_plays_alike_in_bounded_memory(name):
    rules = {"onecard": OneCardRules, "uno": UnoRules}[name](initial_cards=2, rounds=150)
    whole, lean, rng = Game(rules, 3), Game(rules, 3, record=False), random.Random(0)
    while not whole.is_over:
        action = random_action(whole, rng)
        whole.step(action)
        lean.step(action)
        assert lean.last_events == whole.last_events
    assert snapshot(lean) == snapshot(whole)
    assert 4 * len(pickle.dumps(lean)) < len(pickle.dumps(whole))
