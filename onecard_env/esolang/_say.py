"""Writing a program that prints a given text."""

import functools

from ._limits import MAX_SOURCE_CHARACTERS, EsolangError
from ._stack import is_scalar_value
from ._symbols import CARD_OF, PLAYABLE_ON_CARD

_DIGITS = "0123456789abcdefghi"
_BASE = len(_DIGITS) - 1  # the largest number that one card pushes
_ADD, _MULTIPLY, _OUTPUT, _WILD = "jls!"
_HEADER = "players: 1\nhand: all\n"
_LINE_WIDTH = 72
_MAX_CARDS = (MAX_SOURCE_CHARACTERS - len(_HEADER)) // (_LINE_WIDTH + 1) * _LINE_WIDTH


def say(text: str) -> str:
    """The source of a program whose output is exactly `text`.

    Raises `EsolangError` for a lone surrogate, or if the program would be too large to run.
    """
    if not isinstance(text, str):
        raise EsolangError(f"text must be a str, not {type(text).__name__}")
    pieces = []
    cards = 0
    for position, character in enumerate(text, 1):
        if not is_scalar_value(ord(character)):
            raise EsolangError(
                f"character {position}, U+{ord(character):04X}, is no Unicode scalar value"
            )
        pieces.append(_printing(ord(character)))
        cards += len(pieces[-1])
        if cards > _MAX_CARDS:
            raise EsolangError(
                f"the text is too long: at character {position:,}, its program passes the "
                f"source limit of {MAX_SOURCE_CHARACTERS:,} characters"
            )
    # Any card may come first, but even a program that prints nothing needs one.
    pile = ("".join(pieces).removeprefix(_WILD) or _WILD)[::-1]
    lines = (pile[start : start + _LINE_WIDTH] for start in range(0, len(pile), _LINE_WIDTH))
    return _HEADER + "\n".join(lines) + "\n"


@functools.lru_cache(maxsize=4096)
def _printing(code_point: int) -> str:
    """Symbols that print one character, in order of play, following an earlier output card.

    A lone player plays a hand in order as long as each card goes on the one before. Where it
    would not, a wild goes between them, and names the colour of the card that follows it.
    """
    symbols = ""
    previous = _OUTPUT
    for symbol in _pushing(code_point) + _OUTPUT:
        fits = CARD_OF[symbol] in PLAYABLE_ON_CARD[CARD_OF[previous]]
        symbols += symbol if fits else _WILD + symbol
        previous = symbol
    return symbols


def _pushing(number: int) -> str:
    if number <= _BASE:
        return _DIGITS[number]
    quotient, remainder = divmod(number, _BASE)
    product = _pushing(quotient) + _DIGITS[_BASE] + _MULTIPLY
    return product + _DIGITS[remainder] + _ADD if remainder else product
