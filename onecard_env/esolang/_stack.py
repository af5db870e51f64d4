"""The stack of numbers, and what the green cards do to it."""

import operator
import sys
from collections.abc import Callable

from ._limits import MAX_NUMBER_BITS, MAX_STACK_DEPTH
from ._symbols import CARD_OF

_SURROGATES = range(0xD800, 0xE000)


class CardFailed(Exception):
    """A card's effect is impossible. The machine adds the step and the card."""


def is_scalar_value(number: int) -> bool:
    """Whether Unicode allows a character with this code point in text."""
    return 0 <= number <= sys.maxunicode and number not in _SURROGATES


def abridged(number: int) -> str:
    """The number, or if it is long its first digits and their count."""
    text = str(number)
    return text if len(text) <= 24 else f"{text[:12]}...({len(text.lstrip('-'))} digits)"


def _divide(a: int, b: int) -> int:
    quotient = abs(a) // abs(b) if b else 0
    return quotient if (a < 0) == (b < 0) else -quotient


def _modulo(a: int, b: int) -> int:
    remainder = abs(a) % abs(b) if b else 0
    return -remainder if a < 0 else remainder


_BINARY: dict[int, Callable[[int, int], int]] = {
    CARD_OF["j"]: operator.add,
    CARD_OF["k"]: operator.sub,
    CARD_OF["l"]: operator.mul,
    CARD_OF["m"]: _divide,
    CARD_OF["n"]: _modulo,
    CARD_OF["q"]: lambda a, b: int(a > b),
}
_NEGATE, _DUPLICATE, _OUTPUT = (CARD_OF[symbol] for symbol in "ops")


class Stack:
    def __init__(self, write: Callable[[str], object]) -> None:
        self.values: list[int] = []
        self._write = write

    def push(self, value: int) -> None:
        if len(self.values) >= MAX_STACK_DEPTH:
            raise CardFailed(f"the stack is at its limit of {MAX_STACK_DEPTH:,} numbers")
        self.values.append(value)

    def pop(self) -> int:
        return self.values.pop() if self.values else 0

    def operate(self, card: int) -> None:
        """Carry out a green number card. Each starts with a pop, which is all that ``r`` does."""
        top = self.pop()
        if card in _BINARY:
            result = _BINARY[card](self.pop(), top)
            if result.bit_length() > MAX_NUMBER_BITS:
                raise CardFailed(f"the number is beyond the limit of {MAX_NUMBER_BITS:,} bits")
            self.push(result)
        elif card == _NEGATE:
            self.push(-top)
        elif card == _DUPLICATE:
            self.push(top)
            self.push(top)
        elif card == _OUTPUT:
            if not is_scalar_value(top):
                raise CardFailed(f"cannot output {abridged(top)}: it is no Unicode scalar value")
            self._write(chr(top))
