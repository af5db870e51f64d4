"""What source text may look like, and how its mistakes are reported."""

import pickle

import pytest

from onecard_env.esolang import EsolangError, run


@pytest.mark.parametrize(
    "source",
    [
        "players: 1\r\nhand: all\r\nsl!98\r\n",
        "players: 1 # one\rhand: all\rsl!98",
        "\ufeffplayers: 1\nhand: all\nsl!98",
        "PLAYERS : 01\n\tHand:ALL  \nsl!98",
        "# hand: 3, @é\nplayers: 1 # players: 2\nhand: 5\ns l\t!\n\n9\xa08 # more",
        "sl!\nplayers: 1\n98\nhand: all",
    ],
)
def test_ordinary_variants_mean_the_same(source):
    assert run(source) == "H"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("12\n 3@4", "line 2, column 3: unknown symbol '@'"),
        ("# c\r\n\r\n12O", "line 3, column 3: unknown symbol 'O'; letter case matters"),
        ("\ufeff1é", r"line 1, column 2: unknown symbol 'é' \(U\+00E9\)"),
        ("1\r2\x1b", r"line 2, column 2: unknown symbol '\\x1b'"),
        ("players = 2", "line 1, column 9: unknown symbol '='; a setting takes a line"),
        ("1\n  player: 2", "line 2, column 3: unknown setting 'player'; did you mean 'players'"),
        ("speed: 2", "line 1, column 1: unknown setting 'speed'"),
        ("hand: 1\nHAND: 1", "line 2, column 1: 'hand' is set twice"),
        ("hand: all\nhand: all", "line 2, column 1: 'hand' is set twice"),
        ("players: 0", "line 1, column 10: 'players' must be at least 1"),
        ("hand:  -3", "line 1, column 8: 'hand' must be at least 1"),
        ("players: all", "line 1, column 10: 'players' takes a whole number, not 'all'"),
        ("hand: ", "line 1, column 6: 'hand' takes a whole number or 'all'"),
        ("players: 1; hand: all; s?", "line 1, column 10: .*a setting takes a line of its own"),
        ("players: 1001", "line 1, column 10: .*the limit is 1,000"),
        pytest.param("hand: " + "9" * 5000, "line 1, column 7: .*the limit is", id="huge"),
        ("", "too few cards: dealing 7 cards to 2 players takes 14, and the pile has 0"),
        ("1" * 13, "takes 14, and the pile has 13"),
        ("players: 3\nhand: all\n12", "dealing 1 card to 3 players takes 3"),
    ],
)
def test_a_mistake_is_explained(source, message):
    with pytest.raises(EsolangError, match=message) as error:
        run(source)
    assert error.value.output == ""
    assert len(str(error.value)) < 200


def test_the_largest_table_plays():
    assert run("players: 1000\nhand: all\n" + "s" * 1000) == "\0"


def test_source_size_has_a_limit():
    source = "players: 1\nhand: all\nsl!98".ljust(5_000_000)
    assert run(source) == "H"
    with pytest.raises(EsolangError, match="the limit is 5,000,000"):
        run(source + " ")


def test_an_error_crosses_processes_with_its_output():
    with pytest.raises(EsolangError) as error:
        run("players: 1\nhand: all\n1!sl!98", max_steps=5)
    copy = pickle.loads(pickle.dumps(error.value))
    assert (str(copy), copy.output) == (str(error.value), "H")
