"""The settings of a game: frozen, and validated on creation."""

import dataclasses
import functools
import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, InitVar, dataclass
from typing import Any, ClassVar, NamedTuple

from ._support.validation import boolean, refuse_unknown, suggestion, whole_number
from .cards import CHALLENGE, DRAW, KEEP, WILD, card_id, card_name, uno_deck

__all__ = ["OneCardRules", "Rules", "UnoRules", "make_rules"]

_MAX_ROUNDS = 1_000_000
_MAX_TURNS = 2**62
_FREE_DRAW = "a player may draw while holding a playable card"
_TURN_LIMIT = "stop without a winner if a round takes this many turns; by default 100 for each card"
_OFFICIAL: dict[str, Any] = {"free_draw": True, "challenge": True, "opening_effects": True}
_RESHUFFLE = "without reshuffles, the game ends when a player must draw from an empty stock"
_MAX_PACK = 32 * 108
_ONES = ("red 1", "yellow 1", "green 1")
_SOLVABLE = {"players": 2, "challenge": True, "reshuffle": False}
_SMALL_GAMES: dict[str, dict[str, Any]] = {
    "UnoTiny": _SOLVABLE | {"initial_cards": 2, "cards": (*_ONES * 2, "wild draw four")},
    "UnoSmall": _SOLVABLE | {"initial_cards": 3, "cards": (*_ONES * 3, "wild", "wild draw four")},
    "UnoMedium": _SOLVABLE
    | {"initial_cards": 3, "cards": (*_ONES * 3, "wild", "wild", "wild draw four")},
}


class _Setting(NamedTuple):
    """A rule's declaration. Checks, flags, captions and the kernel's switches come from it."""

    name: str
    default: Any
    meaning: str
    limits: tuple[int, int] | None  # of a number
    kernel_name: str

    @property
    def is_switch(self) -> bool:
        return isinstance(self.default, bool)


class _UsualDecks(int):
    """A number of decks that the caller did not choose. Each is an object of its own."""


_TWO_DECKS = _UsualDecks(2)


def _number(default: int | None, low: int, high: int, meaning: str) -> Any:
    return dataclasses.field(default=default, metadata={"meaning": meaning, "limits": (low, high)})


def _switch(meaning: str, kernel_name: str = "", default: bool = False) -> Any:
    metadata = {"meaning": meaning, "kernel_name": kernel_name}
    return dataclasses.field(default=default, metadata=metadata)


def _deck() -> Any:
    return dataclasses.field(default=None, metadata={"meaning": "the cards of one deck"})


def _sorted_cards(cards: Any, game: str) -> tuple[int, ...]:
    if isinstance(cards, str | bytes | Mapping) or not isinstance(cards, Iterable):
        raise TypeError(f"cards must be a list of names or ids, not {type(cards).__name__}")
    return tuple(sorted(card_id(card, game) for card in itertools.islice(cards, _MAX_PACK + 1)))


def _settings(rules_class: Any) -> tuple[_Setting, ...]:
    return _declared_in(rules_class)


@functools.cache
def _declared_in(rules_class: Any) -> tuple[_Setting, ...]:
    return tuple(
        _Setting(
            field.name,
            field.default,
            field.metadata.get("meaning", ""),
            field.metadata.get("limits"),
            field.metadata.get("kernel_name") or field.name,
        )
        for field in dataclasses.fields(rules_class)
    )


class _Rules:
    """What the two games' settings share.

    A new setting is keyword-only, and is left out of `repr` and `to_dict` while it has its default.
    So the calls and files of games that do not use it stay the same.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]
    game: ClassVar[str]
    title: ClassVar[str]
    num_actions: ClassVar[int]
    _most_copies: ClassVar[int]  # of one card in the usual deck
    decks: int
    rounds: int
    max_turns: int | None
    cards: Sequence[Any] | None
    reshuffle: bool

    def __new__(cls, *_args: Any, **settings: Any) -> Any:
        refuse_unknown(settings.keys() - {"_usual_decks"}, _setting_names(cls), cls.title)
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for setting in _settings(self.__class__):
            value = getattr(self, setting.name)
            if setting.is_switch:
                value = boolean(setting.name, value)
            elif setting.limits is None:
                value = value if value is None else _sorted_cards(value, self.game)
            elif value is not None or setting.default is not None:
                value = whole_number(setting.name, value, *setting.limits)
            object.__setattr__(self, setting.name, value)
        self._check_pack()
        self._check_together()

    def __repr__(self) -> str:
        values = (f"{name}={value!r}" for name, value in self.to_dict().items() if name != "game")
        return f"{type(self).__qualname__}({', '.join(values)})"

    def _check_together(self) -> None:
        raise NotImplementedError

    def _check_pack(self) -> None:
        if not self.reshuffle and (self.rounds > 1 or getattr(self, "target_score", None)):
            raise ValueError("without reshuffle a game has one round, and no target_score")
        most = self._most_copies * self._most_decks
        if self.cards is not None and (max(self.pack) > most or self.pack_size > _MAX_PACK):
            raise ValueError(f"a pack may have {_MAX_PACK:,} cards, and {most} copies of each")

    def _usual_deck(self) -> list[int]:
        raise NotImplementedError

    @property
    def _most_decks(self) -> int:
        return int(self.__dataclass_fields__["decks"].metadata["limits"][1])

    @property
    def pack(self) -> list[int]:
        """How many copies of each card the game is played with, by card id."""
        deck = self._usual_deck()
        if self.cards is not None:
            deck = [self.cards.count(card) for card in range(len(deck))]
        return [self.decks * copies for copies in deck]

    @property
    def pack_size(self) -> int:
        return sum(self.pack)

    @property
    def turn_limit(self) -> int:
        """The most turns that one round may take."""
        return self.max_turns or 100 * self.pack_size

    def to_dict(self) -> dict[str, Any]:
        """Plain data, such that ``make_rules(**rules.to_dict()) == rules``."""
        settings = {"game": self.game} | {
            field.name: getattr(self, field.name)
            for field in dataclasses.fields(self)
            if not field.kw_only or getattr(self, field.name) != field.default
        }
        settings["decks"] = int(self.decks)
        names = [card_name(card, self.game) for card in self.cards or ()]
        return settings | ({"cards": names} if names else {})

    def _decks_hint(self, needed: int, per_deck: int) -> str:
        if self.cards is not None:
            return "list more cards, or deal fewer"
        decks = -(-needed // per_deck)
        most = self._most_decks
        if decks > most:
            return f"that takes {decks:,} decks and the limit is {most}, so deal fewer cards"
        return f"{decks} decks would do"


@dataclass(frozen=True, repr=False)
class OneCardRules(_Rules):
    """One Card's settings. `max_turns` caps one round; None means 100 turns a card in the pack."""

    players: int = _number(4, 2, 32, "seats at the table")
    initial_cards: int = _number(5, 1, 1_000_000, "cards dealt to each seat")
    decks: int = _number(_TWO_DECKS, 1, 64, "decks in the pack")
    rounds: int = _number(1, 1, _MAX_ROUNDS, "rounds in a game")
    free_draw: bool = _switch(_FREE_DRAW)
    mixed_stacking: bool = _switch(
        "a 2 answers a 3, and a 3 a 2, in the top card's suit", "stacking"
    )
    max_turns: int | None = _number(None, 1, _MAX_TURNS, _TURN_LIMIT)
    _: KW_ONLY
    cards: Sequence[Any] | None = _deck()
    reshuffle: bool = _switch(_RESHUFFLE, default=True)
    # `dataclasses.replace` passes every field on. It passes this too, and so shows that the `decks`
    # beside it is an earlier default, which must follow `cards` again.
    _usual_decks: InitVar[int] = _TWO_DECKS

    game: ClassVar[str] = "onecard"
    title: ClassVar[str] = "One Card"
    num_actions: ClassVar[int] = DRAW + 1
    _most_copies: ClassVar[int] = 1

    def __post_init__(self, _usual_decks: int) -> None:
        if self.decks is not _usual_decks:
            super().__post_init__()
            return
        decks = _UsualDecks(2 if self.cards is None else 1)
        object.__setattr__(self, "decks", decks)
        super().__post_init__()  # which makes plain ints of all numbers
        object.__setattr__(self, "decks", decks)
        object.__setattr__(self, "_usual_decks", decks)

    def _usual_deck(self) -> list[int]:
        return [1] * 52

    def _check_together(self) -> None:
        needed = self.players * (self.initial_cards + 1) + 1
        if needed > self.pack_size:
            raise ValueError(
                f"{self.players} players with {self.initial_cards:,} cards each need a pack of "
                f"{needed:,} cards, and decks={self.decks} gives {self.pack_size:,}; "
                + self._decks_hint(needed, 52)
            )


@dataclass(frozen=True, repr=False)
class UnoRules(_Rules):
    """UNO's settings. With `target_score`, rounds go on until a total reaches it."""

    players: int = _number(4, 2, 10, "seats at the table")
    initial_cards: int = _number(7, 1, 1_000_000, "cards dealt to each seat")
    decks: int = _number(1, 1, 32, "decks in the pack")
    action_copies: int = _number(2, 1, 2, "2 for the 108-card deck, 1 for the 96-card deck")
    rounds: int = _number(1, 1, _MAX_ROUNDS, "rounds in a game")
    target_score: int | None = _number(None, 1, 1_000_000, "play until a total reaches this score")
    free_draw: bool = _switch(_FREE_DRAW)
    stacking: bool = _switch("a Draw Two answers a Draw Two, and a wild draw four another")
    max_turns: int | None = _number(None, 1, _MAX_TURNS, _TURN_LIMIT)
    _: KW_ONLY
    challenge: bool = _switch("a wild draw four may be a bluff, and may be challenged")
    opening_effects: bool = _switch("the card turned up first takes effect")
    draw_until_playable: bool = _switch("a draw takes cards until one is playable")
    cross_stacking: bool = _switch(
        "with stacking, a Draw Two and a wild draw four answer each other"
    )
    free_wild_draw_four: bool = _switch("a wild draw four may be played whatever the hand holds")
    draw_ends_turn: bool = _switch("a card just drawn waits for the next turn")
    cards: Sequence[Any] | None = _deck()
    reshuffle: bool = _switch(_RESHUFFLE, default=True)

    game: ClassVar[str] = "uno"
    title: ClassVar[str] = "UNO"
    num_actions: ClassVar[int] = KEEP + 1  # and one more with `challenge`
    _most_copies: ClassVar[int] = 4

    @classmethod
    def official(cls, **settings: Any) -> "UnoRules":
        """The printed rules: `free_draw`, `challenge` and `opening_effects` are on."""
        return cls(**_OFFICIAL | settings)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.challenge:
            object.__setattr__(self, "num_actions", CHALLENGE + 1)

    def _usual_deck(self) -> list[int]:
        return uno_deck(self.action_copies)

    def _check_together(self) -> None:
        if self.target_score is not None and self.rounds != 1:
            raise ValueError("target_score decides the number of rounds, so leave rounds at 1")
        if self.challenge and self.stacking:
            raise ValueError("challenge does not go with stacking: the printed rules have none")
        if self.cross_stacking and not self.stacking:
            raise ValueError("cross_stacking needs stacking too")
        if self.free_wild_draw_four and self.challenge:
            raise ValueError("free_wild_draw_four does not go with challenge: nothing is a bluff")
        if self.draw_ends_turn and self.draw_until_playable:
            raise ValueError("draw_ends_turn does not go with draw_until_playable")
        if self.cards is not None and self.action_copies != 2:
            raise ValueError("cards lists the whole deck, so leave out action_copies")
        numbers = [copies for card, copies in enumerate(self.pack[:WILD]) if card % 13 < 10]
        number_cards = sum(numbers) // self.decks
        dealt = self.players * self.initial_cards
        if dealt >= number_cards * self.decks:
            raise ValueError(
                f"dealing {self.initial_cards:,} cards to {self.players} players from "
                f"decks={self.decks} may leave no number card to turn up; "
                + self._decks_hint(dealt + 1, number_cards)
            )


Rules = OneCardRules | UnoRules

_GAMES: dict[str, type[Rules]] = {"onecard": OneCardRules, "uno": UnoRules}
_PRESETS: dict[str, dict[str, Any]] = {"UnoOfficial": _OFFICIAL, **_SMALL_GAMES}


def _setting_names(rules_class: Any) -> list[str]:
    return [setting.name for setting in _settings(rules_class)]


def _plain_name(game: str) -> str:
    name = str(game).strip().lower().removeprefix("onecard_env:").removesuffix("-v0")
    return name.translate(dict.fromkeys(map(ord, " -_"))).removesuffix("unmasked")


def _rules_class(game: str) -> type[Rules]:
    """The class for a game's name, or for the id of its environment with the default rules."""
    name = _plain_name(game)
    if name not in _GAMES:
        hint = suggestion(name, [*_GAMES, *map(_plain_name, _PRESETS)])
        raise ValueError(f"unknown game {game!r}; {hint}")
    return _GAMES[name]


def make_rules(game: str = "onecard", **settings: Any) -> Rules:
    """The rules of "onecard" or "uno" (or of an environment id), with the given settings."""
    for name, preset in _PRESETS.items():
        if _plain_name(game) == name.lower():
            return UnoRules(**preset | settings)
    return _rules_class(game)(**settings)
