"""The settings: their defaults, ranges and errors."""

import dataclasses
import pickle
import re

import numpy as np
import pytest
from playing import GAMES, finish

from onecard_env import Game, OneCardRules, UnoRules, make_rules


def test_defaults():
    shared = {"players": 4, "rounds": 1, "free_draw": False, "max_turns": None}
    assert OneCardRules().to_dict() == shared | {
        "game": "onecard", "initial_cards": 5, "decks": 2, "mixed_stacking": False,
    }  # fmt: skip
    assert UnoRules().to_dict() == shared | {
        "game": "uno", "initial_cards": 7, "decks": 1, "action_copies": 2, "target_score": None,
        "stacking": False,
    }  # fmt: skip


@pytest.mark.parametrize(
    ("rules", "cards"),
    [
        (OneCardRules(), 104),
        (UnoRules(), 108),
        (UnoRules(action_copies=1), 96),
        (UnoRules(decks=3), 324),
    ],
)
def test_pack_size_and_turn_limit(rules, cards):
    assert (rules.pack_size, rules.turn_limit) == (cards, 100 * cards)


@pytest.mark.parametrize(
    ("name", "field", "low", "high"),
    [
        ("onecard", "players", 2, 32),
        ("onecard", "decks", 1, 64),
        ("onecard", "rounds", 1, 1_000_000),
        ("onecard", "max_turns", 1, 2**62),
        ("uno", "players", 2, 10),
        ("uno", "decks", 1, 32),
        ("uno", "action_copies", 1, 2),
        ("uno", "rounds", 1, 1_000_000),
        ("uno", "target_score", 1, 1_000_000),
        ("uno", "max_turns", 1, 2**62),
    ],
)
def test_range(name, field, low, high):
    for value in (low, high):
        game = Game(make_rules(name, initial_cards=2, **{field: value}), 0)
        game.step(game.legal_actions()[0])
    for value in (low - 1, high + 1, -(10**30), 10**5000):
        with pytest.raises(ValueError, match=f"^{field} must be from {low} to {high:,}, not"):
            make_rules(name, **{field: value})


@pytest.mark.parametrize("name", GAMES)
@pytest.mark.parametrize(
    "value", [4.0, "4", True, None, [4], [[1], 2], np.array([4]), np.array(4.0), float("nan")]
)
def test_a_count_must_be_a_whole_number(name, value):
    with pytest.raises(TypeError, match=r"^players must be a whole number"):
        make_rules(name, players=value)


@pytest.mark.parametrize("value", [1, 0, "False", None])
def test_a_house_rule_must_be_a_bool(value):
    with pytest.raises(TypeError, match="free_draw must be True or False"):
        OneCardRules(free_draw=value)


def test_numpy_values_become_plain():
    rules = OneCardRules(players=np.int8(30), initial_cards=np.int8(9), decks=np.array(6))
    assert repr(dataclasses.replace(rules, free_draw=np.True_)) == repr(
        OneCardRules(30, 9, 6, free_draw=True)
    )


@pytest.mark.parametrize(
    ("name", "players", "most"), [("onecard", 3, 16), ("onecard", 17, 2), ("uno", 3, 25)]
)
def test_the_largest_deal(name, players, most):
    finish(Game(make_rules(name, players=players, decks=1, initial_cards=most), 0))
    with pytest.raises(ValueError, match="2 decks would do"):
        make_rules(name, players=players, decks=1, initial_cards=most + 1)


@pytest.mark.parametrize("name", GAMES)
@pytest.mark.parametrize("cards", [26, 51, 52, 200, 600])
def test_the_error_names_the_fewest_decks_that_would_do(name, cards):
    with pytest.raises(ValueError, match="decks would do") as error:
        make_rules(name, initial_cards=cards, decks=1)
    decks = int(re.search(r"(\d+) decks would do", str(error.value))[1])
    make_rules(name, initial_cards=cards, decks=decks)
    with pytest.raises(ValueError, match=f"{decks} decks would do"):
        make_rules(name, initial_cards=cards, decks=decks - 1)


@pytest.mark.parametrize("name", GAMES)
def test_a_deal_that_no_pack_allows(name):
    with pytest.raises(ValueError, match="deal fewer cards"):
        make_rules(name, initial_cards=100_000)
    for cards in (0, 10**18):
        with pytest.raises(ValueError, match="initial_cards must be from 1"):
            make_rules(name, initial_cards=cards)


@pytest.mark.parametrize(
    "rules",
    [
        OneCardRules(32, 102, 64, max_turns=2000),
        OneCardRules(2, 1662, 64, max_turns=2000),
        UnoRules(10, 243, 32, max_turns=2000),
        UnoRules(2, 1215, 32, max_turns=2000),
    ],
)
def test_the_largest_tables_play(rules):
    game = Game(rules, 0)
    finish(game)
    assert sum(game.hand_sizes) + game.stock_size + game.discard_size + 1 == rules.pack_size
    assert game.view(0).sample(0).hand_sizes == game.hand_sizes


def test_target_score_excludes_rounds():
    with pytest.raises(ValueError, match="leave rounds at 1"):
        UnoRules(target_score=500, rounds=2)


@pytest.mark.parametrize("name", GAMES)
def test_rules_are_frozen_values(name):
    rules = make_rules(name, players=3, free_draw=True)
    assert {rules, make_rules(**rules.to_dict()), pickle.loads(pickle.dumps(rules))} == {rules}
    with pytest.raises(dataclasses.FrozenInstanceError):
        rules.players = 5
    with pytest.raises(ValueError, match="players"):
        dataclasses.replace(rules, players=99)


def test_the_other_games_settings_are_refused():
    with pytest.raises(TypeError, match="no setting 'stacking'; did you mean 'mixed_stacking'"):
        OneCardRules(stacking=True)
    with pytest.raises(TypeError, match="no setting 'mixed_stacking'; did you mean 'stacking'"):
        UnoRules(mixed_stacking=True)


def test_names_of_games():
    for name in ("uno", " UNO ", "Uno-v0", " onecard_env:Uno-v0\r\n"):
        assert make_rules(name) == UnoRules()
    for name in ("One Card", "one_card", "OneCard-v0"):
        assert make_rules(name) == OneCardRules()
    for name in ("poker", "Uno-v1", "", None):
        with pytest.raises(ValueError, match="unknown game"):
            make_rules(name)
