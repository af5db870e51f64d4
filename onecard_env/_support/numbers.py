"""Numbers as people type them. Every command reads its numbers here, as argparse types."""

import argparse
import math
import re
import unicodedata
from collections.abc import Callable
from fractions import Fraction
from typing import TypeVar

Number = TypeVar("Number", int, float)

_MAX_CHARACTERS = 100
_SUFFIXES = {"": 1, "k": 10**3, "m": 10**6}
_NUMBER = re.compile(
    r"(?P<sign>[+-]?)(?P<digits>[\d.,' ]*?\d[\d.]*)(?:e(?P<power>[+-]?\d{1,3}))? ?(?P<suffix>[km]?)"
)
# 1,500,000, 1 500 000 and 1'500'000, or the Indian 15,00,000.
_GROUPED = re.compile(r"[1-9]\d*([, '])\d{3}(\1\d{3})*|[1-9]\d?(,\d\d)+,\d{3}")
_GROUPED_BY_POINTS = re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+")


class NumberError(argparse.ArgumentTypeError, ValueError):
    """A text that is not a number, or that can be read as two different numbers."""


def whole(text: str) -> int:
    """A whole number, such as 100000, 100,000, 100_000, 1e5, 100k or 1.5M."""
    if _GROUPED_BY_POINTS.fullmatch(plain := _plain(text)):
        raise NumberError(
            f"{_quoted(text)} is ambiguous: a point can mark decimals or thousands; "
            f"for thousands, write {plain.replace('.', '')}"
        )
    value = _exact(text, "a whole number")
    if value.denominator != 1:
        raise NumberError(f"expected a whole number, not {_quoted(text)}")
    return int(value)


def real(text: str) -> float:
    """A finite number: all that `whole` reads, and 0.002 or 2e-3. A point marks decimals."""
    value = _exact(text, "a number")
    if text.strip().endswith("m"):
        raise NumberError(
            f"{_quoted(text)} is ambiguous: m can mean million, milli or minutes; leave it out"
        )
    try:
        return float(value)
    except OverflowError:
        raise NumberError(f"{_quoted(text)} is too large") from None


def wholes(text: str) -> list[int]:
    """Whole numbers with commas or spaces between them, such as 3,5,1."""
    try:
        return [whole(word) for word in text.replace(",", " ").split()]
    except NumberError as error:
        raise NumberError(f"{_quoted(text)} is no list of numbers like 3,5,1: {error}") from None


def within(
    read: Callable[[str], Number], low: float, high: float = math.inf
) -> Callable[[str], Number]:
    """`whole` or `real`, limited to a range that includes both ends."""

    def checked(text: str) -> Number:
        if not low <= (value := read(text)) <= high:
            allowed = f"at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"
            raise NumberError(f"must be {allowed}, not {text.strip()[:40]}")
        return value

    return checked


def _exact(text: str, wanted: str) -> Fraction:
    if len(plain := _plain(text)) > _MAX_CHARACTERS:
        raise NumberError(f"expected {wanted} of at most {_MAX_CHARACTERS} characters")
    match = _NUMBER.fullmatch(plain)
    integer, _, decimals = (match["digits"] if match else "").partition(".")
    is_clear = bool(re.fullmatch(r"\d*", integer) or _GROUPED.fullmatch(integer))
    is_clear &= bool(re.fullmatch(r"\d*", decimals))
    if match and not is_clear and "," in plain:
        raise NumberError(
            f"{_quoted(text)} is ambiguous: a comma can mark decimals or thousands; "
            "use a point for decimals (1.5), and commas only between thousands (1,500,000)"
        )
    if not match or not is_clear:
        raise NumberError(f"expected {wanted}, not {_quoted(text)}")
    digits = int(match["sign"] + re.sub(r"\D", "", integer) + decimals)
    power = int(match["power"] or 0) - len(decimals)
    return digits * Fraction(10) ** power * _SUFFIXES[match["suffix"]]


def _plain(text: str) -> str:
    """In lower case, with ASCII digits, signs and spaces, and without digits' underscores."""
    characters = (
        " " if each.isspace() else str(unicodedata.decimal(each, each)) for each in text.strip()
    )
    plain = "".join(characters).lower().replace("\N{MINUS SIGN}", "-")
    return re.sub(r"(?<=\d)_(?=\d)", "", plain)


def _quoted(text: str) -> str:
    return repr(text[:40])
