"""The language's cards: which symbol is which card, and which card goes on which."""

from ..cards import COLOURS, KINDS, WILD, WILD_DRAW_FOUR, card_id, card_name, rank_of, suit_of

RED = COLOURS.index("red")
SKIP, REVERSE, DRAW_TWO = map(KINDS.index, ("skip", "reverse", "draw two"))

_NUMBER_SYMBOLS = {
    "red": "0123456789",
    "yellow": "abcdefghi",
    "green": "jklmnopqrs",
    "blue": "tuvwxyzAB",
}
_ACTION_SYMBOLS = {"skip": "CDEF", "reverse": "GHIJ", "draw two": "KLMN"}
_PUSHED_BY_ZERO = {"red": 0, "yellow": 10, "blue": 0}

CARD_OF = {
    **{
        symbol: card_id(f"{colour} {number}", "uno")
        for colour, symbols in _NUMBER_SYMBOLS.items()
        for number, symbol in enumerate(symbols)
    },
    **{
        symbol: card_id(f"{colour} {kind}", "uno")
        for kind, symbols in _ACTION_SYMBOLS.items()
        for colour, symbol in zip(COLOURS, symbols, strict=True)
    },
    "!": WILD,
    "?": WILD_DRAW_FOUR,
}
SYMBOL_OF = {card: symbol for symbol, card in CARD_OF.items()}
COLOUR_OF = {card: suit_of(card) for card in SYMBOL_OF}
KIND_OF = {card: rank_of(card) for card in SYMBOL_OF}
PUSHES = {
    CARD_OF[symbol]: first + number
    for colour, first in _PUSHED_BY_ZERO.items()
    for number, symbol in enumerate(_NUMBER_SYMBOLS[colour])
}

ANY_CARD = frozenset(SYMBOL_OF)


def _matching(colour: int | None, kind: int | None) -> frozenset[int]:
    return frozenset(
        card
        for card in ANY_CARD
        if card >= WILD or COLOUR_OF[card] == colour or KIND_OF[card] == kind
    )


PLAYABLE_ON_CARD = {
    card: _matching(COLOUR_OF[card], KIND_OF[card]) for card in ANY_CARD if card < WILD
}
PLAYABLE_ON_WILD = [_matching(colour, None) for colour in range(len(COLOURS))]


def describe(card: int) -> str:
    """``s (green 9)``."""
    return f"{SYMBOL_OF[card]} ({card_name(card, 'uno')})"
