"""The numbers and flags that all commands read alike."""

from argparse import ArgumentTypeError

import pytest

from onecard_env._support.commands import Parser, real, whole, within

SPELLINGS = {
    100_000: ["100000", "100,000", "100_000", "1e5", "1E+5", "100k", "100 K", "0.1M", ".1M"],
    1_500_000: ["1.5M", "1,500k", "1.500M", "1,500,000", " +1500000 ", "1.5e6", "1,500,000.00"],
    -1000: ["-1000", "-1,000", "-1e3"],
    7: ["007", "7.0", "7.", "70e-1"],
}


@pytest.mark.parametrize("read", [whole, real])
def test_spellings(read):
    for number, texts in SPELLINGS.items():
        assert {text: read(text) for text in texts} == dict.fromkeys(texts, number)


def test_numbers_are_exact():
    assert whole("18,446,744,073,709,551,615") == 2**64 - 1
    assert whole("5m") == 5_000_000
    for text in ("0.002", "2e-3", "1.000", "1.500", ".1", "0.30000000000000004", "1_0.5"):
        assert real(text) == float(text)


@pytest.mark.parametrize("text", ["1,5M", "1,5", "0,100", "1,0000", "1.000,5", "100.000", "1.500"])
def test_a_doubt_is_named(text):
    with pytest.raises(ArgumentTypeError, match="ambiguous"):
        whole(text)


@pytest.mark.parametrize("read", [whole, real])
def test_what_is_no_number_is_refused(read):
    for text in ("", ".", "k", "nan", "inf", "1e999999999", "9" * 5000, "1 5", "1..", "2²", "--1"):
        with pytest.raises(ArgumentTypeError, match="expected a"):
            read(text)


def test_other_refusals():
    for read, text, cause in [
        (whole, "1.5", "whole number"),
        (real, "0,002", "ambiguous"),
        (real, "5m", "expected a number"),
        (real, "1e999", "expected a number"),
        (within(whole, 1), "0", "from 1 to"),
        (within(real, 0, 60), "1k", "from 0 to 60"),
    ]:
        with pytest.raises(ArgumentTypeError, match=cause):
            read(text)


@pytest.fixture
def parser():
    parser = Parser(prog="try")
    parser.add_argument("words", nargs="*")
    group = parser.add_argument_group("more")
    group.add_argument("--seed", type=int, default=0)
    group.add_argument("--seconds", type=float)
    group.add_argument("--sizes", type=lambda text: list(map(whole, text.split(","))), default=[9])
    group.add_argument("--agents", nargs="+")
    return parser


def test_lists_add_up(parser):
    line = "--sizes -3,0 --agents a b --sizes 1k --agents c --seed 1e3 --seconds 1.5k"
    for parse in (parser.parse_args, parser.parse_intermixed_args):
        flags = parse(line.split())
        assert (flags.sizes, flags.agents) == ([-3, 0, 1000], ["a", "b", "c"])
        assert (flags.seed, flags.seconds) == (1000, 1500.0)
    assert parser.parse_args([]).sizes == [9]


@pytest.mark.parametrize(
    ("line", "cause"),
    [("--seed 0 --seed 1", "--seed: is given twice"), ("--s 1", "ambiguous option")],
)
def test_unclear_flags_are_refused(parser, capsys, line, cause):
    with pytest.raises(SystemExit, match="2"):
        parser.parse_intermixed_args(line.split())
    assert cause in capsys.readouterr().err
