"""Source text to a program: a pile of cards and the settings for dealing it."""

import difflib
import re
from dataclasses import dataclass

from ._limits import MAX_PLAYERS, MAX_SOURCE_CHARACTERS, EsolangError
from ._symbols import CARD_OF

_DEFAULTS = {"players": 2, "hand": 7}
_LARGEST = {"players": MAX_PLAYERS, "hand": MAX_SOURCE_CHARACTERS}

# A comment, or the rest of a line up to its comment, from the first character that is no space.
_PIECE = re.compile(r"#[^\r\n]*|(?P<code>[^\s#][^\r\n#]*)")
_UNKNOWN_SYMBOL = re.compile(rf"[^\s{re.escape(''.join(CARD_OF))}]")
_WHOLE_NUMBER = re.compile(r"(?P<sign>[+-]?)(?P<digits>[0-9]+)")
_SETTING_HINT = "a setting takes a line of its own, such as 'players: 2' or 'hand: all'"


@dataclass(frozen=True)
class Program:
    pile: bytes  # card ids, the top last
    players: int
    hand: int | None  # cards dealt to each player; None deals out the whole pile


class _Fault(Exception):
    """A mistake at an offset into one line's code."""

    def __init__(self, offset: int, message: str) -> None:
        super().__init__(message)
        self.offset = offset


def parse(source: str) -> Program:
    """Raises `EsolangError`, with the line and column wherever one place is at fault."""
    source = source.removeprefix("\ufeff")
    if len(source) > MAX_SOURCE_CHARACTERS:
        raise EsolangError(
            f"the source has {len(source):,} characters; the limit is {MAX_SOURCE_CHARACTERS:,}"
        )
    settings: dict[str, int | None] = {}
    pile = bytearray()
    for piece in _PIECE.finditer(source):
        code = piece["code"]
        if code is None:
            continue
        try:
            if ":" in code:
                _read_setting(code, settings)
            else:
                pile += _read_cards(code)
        except _Fault as fault:
            raise EsolangError(f"{_place(source, piece.start() + fault.offset)}: {fault}") from None
    players = settings.get("players") or _DEFAULTS["players"]
    program = Program(bytes(pile), players, settings.get("hand", _DEFAULTS["hand"]))
    _check_deal(program)
    return program


def counted(count: int, noun: str) -> str:
    """``1 card``, ``2 cards``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _read_cards(code: str) -> bytes:
    if unknown := _UNKNOWN_SYMBOL.search(code):
        symbol = unknown[0]
        message = f"unknown symbol {symbol!r}"
        if not symbol.isascii():
            message += f" (U+{ord(symbol):04X})"
        elif symbol.lower() in CARD_OF:
            message += "; letter case matters"
        if code.lower().startswith(tuple(_DEFAULTS)):
            message += f"; {_SETTING_HINT}"
        raise _Fault(unknown.start(), message)
    return bytes(map(CARD_OF.__getitem__, "".join(code.split())))


def _read_setting(code: str, settings: dict[str, int | None]) -> None:
    before, _, after = code.partition(":")
    name = before.strip().lower()
    if name not in _DEFAULTS:
        close = difflib.get_close_matches(name[:40], _DEFAULTS, n=1, cutoff=0.75)
        hint = f"did you mean '{close[0]}'?" if close else _SETTING_HINT
        raise _Fault(0, f"unknown setting {_quoted(before.strip())}; {hint}")
    if name in settings:
        raise _Fault(0, f"'{name}' is set twice")
    try:
        settings[name] = _read_count(name, after.strip())
    except ValueError as error:
        offset = len(code) - len(after.lstrip()) if after.strip() else len(before) + 1
        raise _Fault(offset, str(error)) from None


def _read_count(name: str, value: str) -> int | None:
    if name == "hand" and value.lower() == "all":
        return None
    number = _WHOLE_NUMBER.fullmatch(value)
    if number is None:
        expected = "a whole number or 'all'" if name == "hand" else "a whole number"
        hint = f"; {_SETTING_HINT}" if len(value.split(maxsplit=1)) > 1 or ";" in value else ""
        raise ValueError(f"'{name}' takes {expected}, not {_quoted(value)}{hint}")
    digits = number["digits"].lstrip("0")
    if number["sign"] == "-" or not digits:
        raise ValueError(f"'{name}' must be at least 1, not {_quoted(value)}")
    largest = _LARGEST[name]
    if len(digits) > len(str(largest)) or int(digits) > largest:
        raise ValueError(f"'{name}' is {_quoted(value)}; the limit is {largest:,}")
    return int(digits)


def _check_deal(program: Program) -> None:
    each = program.hand or 1
    needed = program.players * each
    if len(program.pile) < needed:
        raise EsolangError(
            f"too few cards: dealing {counted(each, 'card')} to "
            f"{counted(program.players, 'player')} takes {needed:,}, and the pile has "
            f"{len(program.pile):,}; add cards, or set 'players:' and 'hand:'"
        )


def _quoted(text: str) -> str:
    return repr(text[:30]) + ("..." if len(text) > 30 else "")


def _place(source: str, index: int) -> str:
    before = source[:index].replace("\r\n", "\n").replace("\r", "\n")
    line = before.count("\n") + 1
    column = len(before) - before.rfind("\n")
    return f"line {line}, column {column}"
