"""Card and action ids, their names, and the parser of what people type."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onecard_env import (
    DRAW,
    KEEP,
    action_card,
    action_id,
    action_name,
    action_suit,
    card_actions,
    card_id,
    card_name,
    rank_of,
    suit_of,
)

CARDS = [("onecard", card) for card in range(52)] + [("uno", card) for card in range(54)]
ACTIONS = [("onecard", action) for action in range(53)] + [("uno", action) for action in range(62)]
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)


def test_the_numbering():
    assert [card_name(card) for card in (0, 8, 9, 13, 26, 51)] == [
        "spade 2", "spade 10", "spade Jack", "heart 2", "diamond 2", "club Ace",
    ]  # fmt: skip
    assert [card_name(card, "uno") for card in (5, 23, 37, 51, 52, 53)] == [
        "red 5", "yellow skip", "green reverse", "blue draw two", "wild", "wild draw four",
    ]  # fmt: skip
    assert [action_name(action, "uno") for action in (52, 53, 56, 57, 60, 61)] == [
        "draw", "wild red", "wild blue", "wild draw four red", "wild draw four blue", "keep",
    ]  # fmt: skip
    assert (DRAW, KEEP, action_name(52)) == (52, 61, "draw")


def test_names_go_both_ways():
    for game, card in CARDS:
        assert card_id(card_name(card, game)) == card_id(card_name(card, game), game) == card
    for game, action in ACTIONS:
        name = action_name(action, game)
        assert action_id(name) == action_id(name, game) == action_id(action, game) == action


def test_cards_and_their_actions():
    for card in range(52):
        assert (card_actions(card), action_card(card)) == ([card], card)
        assert (suit_of(card), rank_of(card)) == (action_suit(card), card % 13) == divmod(card, 13)
    for wild, actions in ((52, [53, 54, 55, 56]), (53, [57, 58, 59, 60])):
        assert (card_actions(wild), suit_of(wild), rank_of(wild)) == (actions, None, None)
        assert [(action_card(a), action_suit(a)) for a in actions] == [(wild, n) for n in range(4)]
    assert {part(move) for part in (action_card, action_suit) for move in (DRAW, KEEP)} == {None}


@pytest.mark.parametrize("helper", [suit_of, rank_of, action_card, action_suit, card_id, action_id])
def test_numpy_ids_give_plain_ints(helper):
    assert type(helper(np.uint8(20))) is int


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("2 of spades", "spade 2"),
        ("JD", "diamond Jack"),
        ("Th", "heart 10"),
        ("♣️A", "club Ace"),
        ("10♡", "heart 10"),
        ("Queen of Hearts", "heart Queen"),
        ("seven clubs", "club 7"),
        ("R0", "red 0"),
        ("red +2", "red draw two"),
        ("red 2", "red 2"),
        ("Green Draw-2", "green draw two"),
        ("b rev", "blue reverse"),
        ("+4 blue", "wild draw four blue"),
        ("yellow wild", "wild yellow"),
    ],
)
def test_spellings(typed, name):
    assert action_id(typed) == action_id(name)


@seeded
@given(st.sampled_from(ACTIONS), st.randoms(use_true_random=False))
def test_case_and_spacing_do_not_matter(pair, rng):
    game, action = pair
    gaps = ["", " ", "  ", "\t", "_", "-", "\xa0", "\r\n", "\ufeff"]
    words = "".join(rng.choice([c.upper(), c.lower()]) for c in action_name(action, game)).split()
    typed = "".join(rng.choice(gaps) + word for word in [*words, ""])
    assert action_id(typed, game) == action


WORDS = ["spade", "red", "wild", "draw", "four", "of", "1", "2", "0", "+", "k", "s", " ", "♠"]


@seeded
@given(st.text() | st.lists(st.sampled_from(WORDS), max_size=4).map("".join))
def test_any_text_is_a_card_of_one_game_at_most_or_a_short_error(text):
    found, messages = [], []
    for game in ("onecard", "uno"):
        try:
            found.append(card_id(text, game))
        except ValueError as error:
            messages.append(str(error))
    assert found in ([], [card_id(text)] if found else [])
    assert all(message.isprintable() and len(message) < 900 for message in messages)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: card_id("spaed 2"), "did you mean 'spade 2'"),
        (lambda: card_id("spade 1"), "is no card"),
        (lambda: card_id("x" * 10**6), "^'x{80}' is no card"),
        (lambda: card_id("red 5", "onecard"), "no One Card card"),
        (lambda: card_id("spade 5", "uno"), "no UNO card"),
        (lambda: card_id("draw"), "is no card"),
        (lambda: card_id(52, "onecard"), "from 0 to 51"),
        (lambda: card_name(-1), "from 0 to 51"),
        (lambda: card_name(0, "poker"), "game must be"),
        (lambda: action_id("wild"), "needs a colour"),
        (lambda: action_id("keep", "onecard"), "no One Card action"),
        (lambda: action_name(63, "uno"), "from 0 to 62"),
        (lambda: card_id("kings"), "add the suit"),
        (lambda: action_id("Twos"), "add the suit"),
        (lambda: card_id("red 5", "onecard"), "belongs to UNO"),
        (lambda: card_id("wild red"), "without a colour"),
        (lambda: suit_of(54), "from 0 to 53"),
    ],
)
def test_errors(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("value", [1.0, True, None, b"spade 2"])
def test_an_id_is_a_whole_number(value):
    with pytest.raises(TypeError, match="whole numbers"):
        card_id(value)


def test_the_games_name_takes_any_case():
    assert (card_name(5, "UNO"), card_id("s2", "One Card")) == ("red 5", 0)


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        *((typed, "red draw two") for typed in ("red plus 2", "red 2+", "R plus two")),
        *((typed, "wild draw four") for typed in ("plus 4", "4+", "wild plus four")),
    ],
)
def test_a_plus_on_either_side_or_as_a_word(typed, name):
    assert card_name(card_id(typed), "uno") == name
