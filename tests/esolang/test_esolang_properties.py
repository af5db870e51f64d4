"""Seeded properties: any source is handled, play follows a plain model, and `say` round-trips."""

import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from onecard_env.cards import card_name
from onecard_env.esolang import EsolangError, run, say
from onecard_env.esolang._machine import Machine
from onecard_env.esolang._parser import parse
from onecard_env.esolang._symbols import CARD_OF, SYMBOL_OF

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=300)
SYMBOLS = "".join(CARD_OF)
STEPS = 200

any_text = st.text(st.characters(exclude_categories=()), max_size=20)
cards = st.text(SYMBOLS + "!?ssl", min_size=14, max_size=40)
setting = st.builds(
    "{}:{}".format,
    st.sampled_from(["players", "hand", " Hand ", "deck", ""]),
    st.one_of(st.integers(-1, 4), st.integers(), st.just(" all"), any_text),
)
line = st.one_of(cards, setting, any_text, any_text.map("#".__add__))
sources = st.one_of(
    any_text, st.builds(str.join, st.sampled_from(["\n", "\r\n", " "]), st.lists(line, max_size=4))
)
CLEAR_ERROR = re.compile(r"(line \d+, column \d+|too few cards|step limit reached|step \d+, .*): .")


@seeded
@given(sources, any_text)
def test_any_source_gives_a_result_or_a_clear_error(source, input):
    try:
        output, message = run(source, input, max_steps=STEPS), None
    except EsolangError as error:
        output, message = error.output, str(error)
    assert len(output.encode().decode()) <= STEPS
    if message is not None:
        assert CLEAR_ERROR.match(message)
        assert message.isprintable()


def model_moves(symbols, players, hand_size, inputs):
    """The (player, symbol) of each step, by lists and names. Play never depends on the stack."""
    pile, played, hands = list(symbols), [], [[] for _ in range(players)]
    for index in range(players * hand_size):
        hands[index % players].append(pile.pop())
    player, direction, colour = 0, 1, None

    def face(symbol):
        return card_name(CARD_OF[symbol], "uno").split(" ", 1)

    def playable(symbol):
        if symbol in "!?" or not played or face(symbol)[0] == colour:
            return True
        return played[-1] not in "!?" and face(symbol)[1] == face(played[-1])[1]

    def draw(hand):
        if not pile:
            while played:
                pile.append(played.pop())
        if pile:
            hand.append(pile.pop())

    while True:
        hand = hands[player]
        symbol = next(filter(playable, hand), None)
        yield player, symbol
        if symbol is None:
            if not pile and played[-1] in "CDEF":
                return
            draw(hand)
        else:
            hand.remove(symbol)
            played.append(symbol)
            colour = next((face(s)[0] for s in [symbol, *hand] if s not in "!?"), "red")
            inputs -= symbol == "?"
            direction *= -1 if symbol in "GHIJ" else 1
            for _ in range(4 if symbol == "?" else 2 if symbol in "KLMN" else 0):
                draw(hands[(player + direction) % players])
            player += direction if symbol in "CDEF" else 0
            if inputs < 0 or not hand:
                return
        player = (player + direction) % players


@seeded
@given(
    st.text(SYMBOLS.replace("s", "") + "!?CK", min_size=16, max_size=30),
    st.integers(1, 4),
    st.integers(1, 4),
    st.integers(0, 9),
)
def test_play_follows_the_plain_model(symbols, players, hand_size, inputs):
    program = parse(f"players: {players}\nhand: {hand_size}\n{symbols}")
    machine, moves = Machine(program, iter("x" * inputs), print), []
    model = model_moves(symbols, players, hand_size, inputs)
    try:
        machine.run(STEPS, lambda _, player, card: moves.append((player, SYMBOL_OF.get(card))))
    except EsolangError:
        assert moves == [next(model) for _ in moves]
        assert next(model, None) is not None or len(moves) < STEPS
    else:
        assert moves == [next(model) for _ in moves]
        assert next(model, None) is None


@seeded
@given(st.text())
@example("")
@example("\0\r\n\ufeff\ud7ff\ue000\U0010ffff")
@example("".join(map(chr, range(400))))
def test_say_writes_a_program_that_prints_the_text(text):
    assert run(say(text)) == text


def test_say_refuses_what_no_program_can_print():
    with pytest.raises(EsolangError, match=r"character 2, U\+D800"):
        say("a\ud800")
    with pytest.raises(EsolangError, match="must be a str"):
        say(b"a")


def test_say_refuses_a_text_whose_program_would_be_too_large():
    with pytest.raises(EsolangError, match="too long") as error:
        say("\U0010ffff" * 200_000)
    refused_at = int(re.search(r"character ([\d,]+),", str(error.value))[1].replace(",", ""))
    assert 4_999_000 < len(say("\U0010ffff" * (refused_at - 1))) <= 5_000_000
    assert refused_at > 100_000
