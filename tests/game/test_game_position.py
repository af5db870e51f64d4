"""`Game.from_position`: what it sets, and what it refuses."""

import itertools
from collections import Counter

import numpy as np
import pytest
from playing import GAMES, hands_of, positions, public_facts

from onecard_env import DRAW, Game, OneCardRules, UnoRules, card_id

ONE_CARD = {"rules": OneCardRules(players=2), "hands": [["club 4"], ["club 5"]], "top": "spade 9"}
UNO = {"rules": UnoRules(players=2), "hands": [["green 9"], ["green 1"]], "top": "red 5"}


@pytest.mark.parametrize("name", GAMES)
def test_every_position_that_play_reaches_is_accepted(name):
    plain = ("current_player", "direction", "pending_draw", "attack_rank", "colour", "round")
    attacks = 0
    for game in positions(name, games=25, every=3, limit=120):
        if game.is_over:
            continue
        given = {
            key: getattr(game, key)
            for key in (*plain, "scores", "discard", "turns", "colour_before")
        }
        twin = Game.from_position(
            game.rules, hands_of(game), game.top_card, drawn_card=game.drawn_card, **given
        )
        assert public_facts(twin) == public_facts(game) | {"round_points": twin.round_points}
        assert (hands_of(twin), twin.legal_actions()) == (hands_of(game), game.legal_actions())
        attacks += game.pending_draw > 0
    assert attacks


def test_cards_by_name_or_id_in_any_collection():
    hands = (("HEART 9", "2 of spades", 0), np.array([5, 4]))
    game = Game.from_position(OneCardRules(players=2), hands, np.int64(3), discard=iter([7]))
    assert (hands_of(game), game.top_card, game.discard) == ([[0, 0, 20], [4, 5]], 3, [7])
    assert game.stock_size == 104 - 7


def draws(seed, count):
    rules, stock = OneCardRules(players=2, free_draw=True), ["heart 6", "diamond 8", "heart 4"]
    game = Game.from_position(**ONE_CARD | {"rules": rules}, stock=stock, seed=seed)
    for _ in range(count):
        seat = game.current_player
        before = Counter(game.hand(seat))
        game.step(DRAW)
        yield from Counter(game.hand(seat)) - before


def test_the_listed_stock_comes_first_and_the_seed_shuffles_the_rest():
    first, again, other = list(draws(1, 12)), list(draws(1, 12)), list(draws(2, 12))
    assert first[:3] == other[:3] == [card_id(card) for card in ("h6", "d8", "h4")]
    assert first == again != other


def test_the_attack_rank_is_by_default_the_top_cards():
    assert Game.from_position(**ONE_CARD | {"top": "spade 3"}, pending_draw=6).attack_rank == 3


@pytest.mark.parametrize(
    ("base", "change", "message"),
    [
        (ONE_CARD, {"hands": [["club 4"]]}, "1 entries, for 2 players"),
        (ONE_CARD, {"hands": [["club 4"], []]}, "seat 1 has no cards"),
        (ONE_CARD, {"hands": [["spade 9"], ["spade 9"]]}, "spade 9 is used 3 times"),
        (ONE_CARD, {"stock": ["club 4"], "discard": ["club 4"]}, "club 4 is used 3 times"),
        (ONE_CARD, {"stock": itertools.repeat(0)}, "stock has more entries"),
        (ONE_CARD, {"top": "red 5"}, "no One Card card"),
        (ONE_CARD, {"top": 52}, "from 0 to 51"),
        (ONE_CARD, {"current_player": 2}, "current_player must be from 0 to 1"),
        (ONE_CARD, {"starter": -1}, "starter must be"),
        (ONE_CARD, {"direction": 0}, "direction must be 1 or -1"),
        (ONE_CARD, {"direction": True}, "direction must be 1 or -1"),
        (ONE_CARD, {"pending_draw": -2}, "pending_draw must be at least 0"),
        (ONE_CARD, {"pending_draw": 2}, "no attack can be pending on spade 9"),
        (ONE_CARD, {"top": "spade 2", "pending_draw": 3}, "cannot make 3 pending"),
        (ONE_CARD, {"top": "spade 2", "pending_draw": 10**9}, "cannot make"),
        (ONE_CARD, {"top": "spade 2", "pending_draw": 3, "attack_rank": 3}, "attack_rank=3"),
        (ONE_CARD, {"top": "spade Jack", "pending_draw": 2}, "give attack_rank"),
        (ONE_CARD, {"top": "spade Jack", "pending_draw": 4, "attack_rank": 4}, "from 2 to 3"),
        (ONE_CARD, {"attack_rank": 2}, "only to a pending attack"),
        (ONE_CARD, {"colour": "red"}, "colour belongs to UNO"),
        (ONE_CARD, {"drawn_card": "club 4"}, "only to UNO"),
        (ONE_CARD, {"round": 2}, "round must be from 1 to 1"),
        (ONE_CARD, {"turns": 10_400}, "turns must be"),
        (ONE_CARD, {"scores": [1, 0]}, "a score must be"),
        (ONE_CARD, {"scores": [0]}, "scores has 1 entries"),
        (ONE_CARD, {"seed": -1}, "seed must be"),
        (UNO, {"hands": [["red 0"], ["red 0"]]}, "the pack has 1"),
        (UNO, {"top": "wild"}, "give the colour in force"),
        (UNO, {"top": "wild", "colour": "gren"}, "did you mean 'green'"),
        (UNO, {"colour": "blue"}, "blue cannot be in force on red 5"),
        (UNO, {"top": "red draw two", "pending_draw": 4}, "cannot make 4 pending"),
        (UNO, {"top": "red skip", "pending_draw": 2}, "no attack can be pending"),
        (UNO, {"scores": [-1, 0]}, "a score must be"),
        (UNO, {"rules": UnoRules(2, target_score=500), "scores": [500, 0]}, "from 0 to 499"),
        (UNO, {"drawn_card": "red 1"}, "must be in seat 0's hand"),
        (UNO, {"drawn_card": "green 9"}, "not playable"),
    ],
)
def test_impossible_positions(base, change, message):
    with pytest.raises(ValueError, match=message):
        Game.from_position(**base | change)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rules": "onecard"}, "rules must be"),
        ({"hands": ["club 4", "club 5"]}, "a hand must be a list"),
        ({"hands": {0: [1], 1: [2]}}, "hands must be a list"),
        ({"stock": "club 6"}, "stock must be a list"),
        ({"top": 1.0}, "whole numbers"),
    ],
)
def test_wrong_types(change, message):
    with pytest.raises(TypeError, match=message):
        Game.from_position(**ONE_CARD | change)
