"""Every symbol, every rule of play, and every way of ending."""

import subprocess
import sys

import pytest

from onecard_env.cards import card_name
from onecard_env.esolang import EsolangError, run
from onecard_env.esolang._hand import Hand
from onecard_env.esolang._machine import Ending, Machine
from onecard_env.esolang._parser import parse
from onecard_env.esolang._symbols import CARD_OF, SYMBOL_OF


def in_order(cards):
    """A program whose lone player plays `cards` from left to right, with wilds between."""
    return "players: 1\nhand: all\n" + "!".join(cards)[::-1]


def stack_after(cards, input=""):
    machine = Machine(parse(in_order(cards)), iter(input), [].append)
    machine.run(1000)
    return machine.stack.values


def play(*hands, pile="", input=""):
    """Deal `hands`, oldest card first, above `pile`, top first. Moves read player, then card."""
    deal = "".join(map("".join, zip(*hands, strict=True)))
    source = f"players: {len(hands)}\nhand: {len(hands[0])}\n{(deal + pile)[::-1]}"
    machine = Machine(parse(source), iter(input), [].append)
    moves = []
    ending = machine.run(
        1000, lambda _, player, card: moves.append(f"{player}{SYMBOL_OF.get(card, '+')}")
    )
    held = ["".join(SYMBOL_OF[card] for card in hand) for hand in machine.hands]
    return " ".join(moves), held, ending


@pytest.mark.parametrize(
    ("source", "input", "output"),
    [
        ("players: 1\nhand: all\nsl!f!7!sl!98", "", "Hi"),
        ("players: 1\nhand: all\ns?", "héllo", "héllo"),
        ("players: 2\nhand: 3\nrsl!98", "", "H"),
    ],
)
def test_the_defining_programs(source, input, output):
    assert run(source, input=input) == output


def test_each_symbol_is_its_card():
    symbols = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMN!?"
    sizes = {"red": 10, "yellow": 9, "green": 10, "blue": 9}
    names = [f"{colour} {number}" for colour, size in sizes.items() for number in range(size)]
    names += [f"{colour} {kind}" for kind in ("skip", "reverse", "draw two") for colour in sizes]
    expected = dict(zip(symbols, [*names, "wild", "wild draw four"], strict=True))
    assert {symbol: card_name(card, "uno") for symbol, card in CARD_OF.items()} == expected


@pytest.mark.parametrize(
    ("symbol", "value"),
    [
        *((digit, int(digit, 19)) for digit in "0123456789abcdefghi"),
        *zip("tuvwxyzAB", range(9), strict=True),
    ],
)
def test_a_number_card_pushes(symbol, value):
    assert stack_after(symbol) == [value]


@pytest.mark.parametrize(
    ("cards", "stack"),
    [
        ("72j", [9]),
        ("27k", [-5]),
        ("72l", [14]),
        *[("72m", [3]), ("7o2m", [-3]), ("72om", [-3]), ("7o2om", [3]), ("70m", [0])],
        *[("72n", [1]), ("7o2n", [-1]), ("72on", [1]), ("7o2on", [-1]), ("70n", [0])],
        ("7o", [-7]),
        ("7p", [7, 7]),
        *[("72q", [1]), ("27q", [0]), ("77q", [0])],
        ("72r", [7]),
        ("72s", [7]),
        *[("7k", [-7]), ("j", [0]), ("p", [0, 0]), ("o", [0]), ("r", [])],
        ("9" + "pl" * 6, [9**64]),
        ("9" + "pl" * 6 + "9m", [9**63]),
    ],
)
def test_a_green_card_operates(cards, stack):
    assert stack_after(cards) == stack


def test_output_of_an_empty_stack_is_zero():
    assert run(in_order("s")) == "\0"


@pytest.mark.parametrize(
    ("cards", "value"),
    [("1os", -1), ("gpl6l6l6ls", 0xD800), ("gplplhls", 0x110000)],
)
def test_output_of_no_scalar_value_names_step_and_card(cards, value):
    step = 2 * len("98ls" + cards) - 1
    with pytest.raises(EsolangError, match=rf"step {step},.* s \(green 9\).* {value}:") as error:
        run(in_order("98ls" + cards))
    assert error.value.output == "H"


def test_the_default_table_is_two_hands_of_seven_dealt_from_the_top():
    machine = Machine(parse("ABabcdefg0123456"), iter(""), print)
    hands = ["".join(SYMBOL_OF[card] for card in hand) for hand in machine.hands]
    assert hands == ["6420fdb", "531geca"]


def test_dealing_all_may_be_uneven():
    machine = Machine(parse("players: 3\nhand: all\n1234567"), iter(""), print)
    assert [hand.size for hand in machine.hands] == [3, 2, 2]


def test_the_longest_held_card_of_the_colour_or_number_is_played():
    assert play("1ac2")[0] == "01 02 0c 0a"


def test_action_cards_match_by_kind():
    assert play("GaHb")[0] == "0G 0H 0a 0b"


def test_a_draw_ends_the_turn_even_if_the_card_is_playable():
    assert play("12", "aa", pile="3") == ("01 1+ 02", ["", "aa3"], Ending.EMPTY_HAND)


@pytest.mark.parametrize(("skip", "number"), list(zip("CDEF", "0art", strict=True)))
def test_skip(skip, number):
    assert play(skip + number, "!!", number * 2)[0] == f"0{skip} 2{number} 0{number}"


@pytest.mark.parametrize(("reverse", "number"), list(zip("GHIJ", "0art", strict=True)))
def test_reverse(reverse, number):
    moves, _, _ = play(reverse + number, number * 2, number * 2)
    assert moves == f"0{reverse} 2{number} 1{number} 0{number}"


def test_reverse_does_not_skip_with_two_players():
    assert play("G1", "23")[0] == "0G 12 01"


@pytest.mark.parametrize(("draw", "number"), list(zip("KLMN", "0art", strict=True)))
def test_draw_two_leaves_the_next_player_their_turn(draw, number):
    moves, held, _ = play(draw + number, number * 2, pile="567")
    assert (moves, held) == (f"0{draw} 1{number} 0{number}", ["", number + "56"])


def test_a_wild_names_the_colour_of_its_players_oldest_coloured_card():
    assert play("!!t", "1ua")[0] == "0! 1u 0! 1+ 0t"


def test_a_wild_names_red_without_a_coloured_card():
    assert play("!!", "a1")[0] == "0! 11 0!"


def test_wild_draw_four_reads_and_leaves_the_next_player_their_turn():
    assert play("?a", "1b", pile="23456", input="x")[:2] == ("0? 1b 0a", ["", "12345"])


def test_wild_draw_four_names_its_colour_before_the_draw():
    assert play("?", pile="a0b1", input="x")[0] == "0? 00 0a 0b 01"


def test_the_played_cards_turn_over_unshuffled_and_then_any_card_may_start():
    assert play("12b")[0] == "01 02 0+ 0b 01"


def test_nothing_is_drawn_when_no_card_is_left():
    assert play("K", "1") == ("0K", ["", "1K"], Ending.EMPTY_HAND)


def test_an_empty_hand_ends_the_program_after_the_cards_whole_effect():
    assert play("K", "1", pile="23") == ("0K", ["", "123"], Ending.EMPTY_HAND)
    assert play("K", pile="23")[0] == "0K 02 03"


def test_the_end_of_input_ends_the_program():
    assert play("?1", "23", pile="4567") == ("0?", ["1", "23"], Ending.END_OF_INPUT)


def test_drawing_from_an_empty_pile_on_a_skip_ends_the_program():
    assert play("Ca") == ("0C 0+", ["a"], Ending.SKIP)
    assert play("Ca", pile="b") == ("0C 0+ 0+", ["ab"], Ending.SKIP)


def test_an_endless_program_stops_at_the_step_limit_with_its_output():
    with pytest.raises(EsolangError, match=r"step limit.* 1,000 steps") as error:
        run("players: 1\nhand: all\nsM", max_steps=1000)
    assert error.value.output == "\0" * 500


def test_a_program_may_use_exactly_its_steps():
    assert run(in_order("98ls"), max_steps=7) == "H"
    with pytest.raises(EsolangError, match="step limit"):
        run(in_order("98ls"), max_steps=6)


def test_numbers_stop_at_their_limit():
    just_below = "2" + "pl" * 11 + "p1kl"
    assert stack_after(just_below) == [2**4096 - 2**2048]
    with pytest.raises(EsolangError, match="limit of 4,096 bits") as error:
        run(in_order("98ls" + "2" + "pl" * 12))
    assert error.value.output == "H"


def test_the_stack_stops_at_its_limit():
    with pytest.raises(EsolangError, match=r"step 1000007,.*limit of 1,000,000 numbers") as error:
        run("players: 1\nhand: all\n" + "1" * 1_000_001 + "!sl!98")
    assert error.value.output == "H"


@pytest.mark.parametrize(
    "arguments",
    [{"max_steps": 0}, {"max_steps": 1.5}, {"max_steps": None}, {"input": b"x"}, {"source": None}],
)
def test_a_bad_argument_is_named(arguments):
    with pytest.raises(EsolangError, match=f"{next(iter(arguments))} must be"):
        run(**{"source": in_order("1"), **arguments})


def test_a_search_of_a_large_hand_looks_at_each_different_card_once():
    looked_at = []

    class Nothing:
        def __contains__(self, card):
            looked_at.append(card)
            return False

    hand = Hand()
    for card in [3, 1, 2] * 1000:
        hand.add(card)
    assert hand.take_oldest(Nothing()) is None
    assert looked_at == [3, 1, 2]


def test_the_language_loads_neither_numba_nor_the_kernel():
    code = """
import sys, onecard_env, onecard_env.esolang.command
print(onecard_env.esolang.run(onecard_env.esolang.say("ran")))
print([name for name in sys.modules if name.startswith(("numba", "onecard_env._kernel"))])
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout == "ran\n[]\n", result.stderr
