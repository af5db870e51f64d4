"""Cards and actions as ints, and their names both ways.

In both games a card's id is ``13 * suit + rank index``, and playing it is the action with the
same number. UNO's two wilds are the exception: each has four actions, one for each colour.
"""

import difflib
import operator
import re

from ._support.validation import suggestion

__all__ = [
    "CHALLENGE",
    "COLOURS",
    "DRAW",
    "KEEP",
    "KINDS",
    "RANKS",
    "SUITS",
    "WILD",
    "WILD_DRAW_FOUR",
    "action_card",
    "action_id",
    "action_name",
    "action_suit",
    "card_actions",
    "card_id",
    "card_name",
    "colour_id",
    "rank_of",
    "suit_of",
    "uno_deck",
]

SUITS = ("spade", "heart", "diamond", "club")
RANKS = ("2", "3", "4", "5", "6", "7", "8", "9", "10", "Jack", "Queen", "King", "Ace")
COLOURS = ("red", "yellow", "green", "blue")
KINDS = ("0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "skip", "reverse", "draw two")

WILD = 52
WILD_DRAW_FOUR = 53
DRAW = 52
KEEP = 61
CHALLENGE = 62

_WILD_NAMES = ("wild", "wild draw four")
_CARD_NAMES = {
    "onecard": tuple(f"{suit} {rank}" for suit in SUITS for rank in RANKS),
    "uno": (*(f"{colour} {kind}" for colour in COLOURS for kind in KINDS), *_WILD_NAMES),
}
_ACTION_NAMES = {
    "onecard": (*_CARD_NAMES["onecard"], "draw"),
    "uno": (
        *_CARD_NAMES["uno"][:WILD],
        "draw",
        *(f"{wild} {colour}" for wild in _WILD_NAMES for colour in COLOURS),
        "keep",
        "challenge",
    ),
}
_TITLES = {"onecard": "One Card", "uno": "UNO"}


def suit_of(card: int) -> int | None:
    """The card's index in `SUITS` or `COLOURS`; None for a wild."""
    if type(card) is not int or not 0 <= card <= WILD_DRAW_FOUR:  # strategies call this often
        card = _in_range(card, WILD_DRAW_FOUR + 1, "card")
    return card // 13 if card < WILD else None


def rank_of(card: int) -> int | None:
    """The card's index in `RANKS` or `KINDS` (so a One Card 2 gives 0); None for a wild."""
    if type(card) is not int or not 0 <= card <= WILD_DRAW_FOUR:  # strategies call this often
        card = _in_range(card, WILD_DRAW_FOUR + 1, "card")
    return card % 13 if card < WILD else None


def card_actions(card: int) -> list[int]:
    """The actions that play this card: one, or for a wild four, in the order of `COLOURS`."""
    card = _in_range(card, WILD_DRAW_FOUR + 1, "card")
    if card < WILD:
        return [card]
    first = DRAW + 1 + 4 * (card - WILD)
    return list(range(first, first + 4))


def action_card(action: int) -> int | None:
    """The card that an action plays; None if it plays no card."""
    action = _in_range(action, CHALLENGE + 1, "action")
    if action in (DRAW, KEEP, CHALLENGE):
        return None
    return action if action < DRAW else WILD + (action - DRAW - 1) // 4


def action_suit(action: int) -> int | None:
    """The suit or colour that an action puts in force; None if it plays no card."""
    action = _in_range(action, CHALLENGE + 1, "action")
    if action in (DRAW, KEEP, CHALLENGE):
        return None
    return action // 13 if action < DRAW else (action - DRAW - 1) % 4


def uno_deck(action_copies: int = 2) -> list[int]:
    """Copies of each card in one UNO deck: 108 cards, or 96 with ``action_copies=1``."""
    one_colour = [1] + [2] * 9 + [action_copies] * 3  # the 0, the other numbers, the actions
    wilds = [4, 4]
    return one_colour * len(COLOURS) + wilds


def card_name(card: int, game: str = "onecard") -> str:
    """``spade 2`` or ``blue draw two``. `game` is "onecard" or "uno", as in ``rules.game``."""
    game = _known_game(game)
    names = _CARD_NAMES[game]
    return names[_in_range(card, len(names), f"{_TITLES[game]} card")]


def action_name(action: int, game: str = "onecard") -> str:
    """A card's name, ``wild red``, ``wild draw four blue``, ``draw``, ``keep`` or ``challenge``."""
    game = _known_game(game)
    names = _ACTION_NAMES[game]
    return names[_in_range(action, len(names), f"{_TITLES[game]} action")]


def card_id(card: str | int, game: str | None = None) -> int:
    """The id of a card, given by id or as people type it: ``2 of spades``, ``JD``, ``red +2``.

    With `game`, the other game's cards are refused.
    """
    return _look_up(card, game, "card", _CARD_NAMES)


def action_id(action: str | int, game: str | None = None) -> int:
    """The id of an action: a card as in `card_id`, a wild with a colour, or ``draw`` and so on."""
    has_wilds = game is None or _known_game(game) == "uno"
    if isinstance(action, str) and has_wilds and _squeeze(action) in _WILD_SPELLINGS:
        name = card_name(_WILD_SPELLINGS[_squeeze(action)], "uno")
        raise ValueError(f"a wild needs a colour, as in '{name} red'")
    return _look_up(action, game, "action", _ACTION_NAMES)


def colour_id(colour: str) -> int:
    """The index in `COLOURS` of a colour as people type it: ``red``, ``Red`` or ``r``."""
    for index, words in enumerate(_COLOUR_WORDS):
        if _squeeze(str(colour)) in words.split():
            return index
    raise ValueError(f"unknown colour {colour!r}; {suggestion(str(colour).strip(), COLOURS)}")


def _in_range(value: int, count: int, what: str) -> int:
    if type(value) is int and 0 <= value < count:
        return value
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{what} ids are whole numbers, not {value!r}")
    if not 0 <= operator.index(value) < count:
        raise ValueError(f"{what} ids run from 0 to {count - 1}, not {value}")
    return operator.index(value)


def _known_game(game: str) -> str:
    name = game if game in ("onecard", "uno") else _squeeze(str(game))
    if name not in _TITLES:
        raise ValueError(f"game must be 'onecard' or 'uno', not {game!r}")
    return name


def _look_up(
    given: str | int, game: str | None, what: str, names: dict[str, tuple[str, ...]]
) -> int:
    games = list(names) if game is None else [_known_game(game)]
    title = what if game is None else f"{_TITLES[games[0]]} {what}"
    if not isinstance(given, str):
        return _in_range(given, len(names[games[-1]]), title)
    text = given[:80]
    squeezed = _squeeze(given)
    if _PLURAL.fullmatch(given.strip()):
        raise ValueError(f"{text!r} is no {title}: it names a rank, so add the suit")
    for candidate in games:
        if squeezed in _SPELLINGS[candidate, what]:
            return _SPELLINGS[candidate, what][squeezed]
    if "uno" in games and squeezed in _NAMED_WILDS:
        wild = card_name(action_card(_NAMED_WILDS[squeezed]) or WILD, "uno")
        raise ValueError(f"{text!r} is no {title}: the card is '{wild}', without a colour")
    for other in names:
        if squeezed in _SPELLINGS[other, what]:
            raise ValueError(f"{text!r} is no {title}; it belongs to {_TITLES[other]}")
    known = {name.lower(): name for candidate in games for name in names[candidate]}
    close = difflib.get_close_matches(text.lower().strip("- "), known, n=1, cutoff=0.7)
    hint = f"did you mean '{known[close[0]]}'?" if close else f"try '{names[games[0]][5]}'"
    raise ValueError(f"{text!r} is no {title}; {hint}")


def _squeeze(text: str) -> str:
    """Lower case, without spaces, hyphens, a byte-order mark or emoji selectors."""
    return re.sub(r"[\s_\-\ufeff\ufe0e\ufe0f]", "", text.lower())


def _pairs(suits: list[str], ranks: list[str]) -> dict[str, int]:
    """Every spelling of every suited card, from space-separated spellings of its two halves."""
    return {
        spelling: 13 * suit_index + rank_index
        for suit_index, suit_words in enumerate(suits)
        for rank_index, rank_words in enumerate(ranks)
        for suit in suit_words.split()
        for rank in rank_words.split()
        for spelling in (suit + rank, rank + suit, f"{rank}of{suit}")
    }


_SUIT_WORDS = [
    f"{suit} {suit}s {suit[0]} {symbols}"
    for suit, symbols in zip(SUITS, ("♠ ♤", "♥ ♡", "♦ ♢", "♣ ♧"), strict=True)
]
_COLOUR_WORDS = [f"{colour} {colour}s {colour[0]}" for colour in COLOURS]
_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_DIGIT_WORDS = [f"{digit} {word}" for digit, word in enumerate(_NUMBERS)]
_FACE_WORDS = [f"{face} {face}s {face[0]}" for face in ("jack", "queen", "king", "ace")]
_FOUR_WORDS = ("drawfour", "draw4", "+4", "4+", "plus4", "plusfour")
_WILD_SPELLINGS = {"wild": WILD, "w": WILD, "wd4": WILD_DRAW_FOUR, "w4": WILD_DRAW_FOUR} | {
    wild + four: WILD_DRAW_FOUR for wild in ("wild", "w", "") for four in _FOUR_WORDS
}
_FRENCH = _pairs(_SUIT_WORDS, [*_DIGIT_WORDS[2:], "10 ten t", *_FACE_WORDS])
_COLOURED = _pairs(
    _COLOUR_WORDS, [*_DIGIT_WORDS, "skip", "reverse rev", "drawtwo draw2 +2 2+ plus2 plustwo"]
)
# Without a space, the final s of "kings" or "tens" is a plural and not a spade.
_PLURAL = re.compile(rf"(jack|queen|king|ace|ten|{'|'.join(_NUMBERS[2:])})s", re.IGNORECASE)
_DRAWS = {"draw": DRAW, "nandraw": DRAW}
_NAMED_WILDS = {
    spelling: card_actions(card)[index]
    for wild, card in _WILD_SPELLINGS.items()
    for index, words in enumerate(_COLOUR_WORDS)
    for colour in words.split()
    for spelling in (wild + colour, colour + wild)
}
_SPELLINGS = {
    ("onecard", "card"): _FRENCH,
    ("onecard", "action"): _FRENCH | _DRAWS,
    ("uno", "card"): _COLOURED | _WILD_SPELLINGS,
    ("uno", "action"): _COLOURED | _NAMED_WILDS | _DRAWS | {"keep": KEEP, "challenge": CHALLENGE},
}
