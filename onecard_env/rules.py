"""The settings of a game: frozen, and validated on creation."""

import dataclasses
from dataclasses import dataclass
from typing import Any, ClassVar

from ._support.validation import boolean, refuse_unknown, suggestion, whole_number
from .cards import uno_deck

__all__ = ["OneCardRules", "Rules", "UnoRules", "make_rules"]

_MAX_ROUNDS = 1_000_000
_MAX_TURNS = 2**62


class _Rules:
    """What the two games' settings share."""

    __dataclass_fields__: ClassVar[dict[str, Any]]
    game: ClassVar[str]
    title: ClassVar[str]
    num_actions: ClassVar[int]
    _RANGES: ClassVar[dict[str, tuple[int, int]]]
    max_turns: int | None

    def __new__(cls, *_args: Any, **settings: Any) -> Any:
        refuse_unknown(settings, _field_names(cls), cls.title)
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if field.name not in self._RANGES:
                value = boolean(field.name, value)
            elif value is not None or field.default is not None:
                value = whole_number(field.name, value, *self._RANGES[field.name])
            object.__setattr__(self, field.name, value)
        self._check_together()

    def _check_together(self) -> None:
        raise NotImplementedError

    @property
    def pack(self) -> list[int]:
        """How many copies of each card the game is played with, by card id."""
        raise NotImplementedError

    @property
    def pack_size(self) -> int:
        return sum(self.pack)

    @property
    def turn_limit(self) -> int:
        """The most turns that one round may take."""
        return self.max_turns or 100 * self.pack_size

    def to_dict(self) -> dict[str, Any]:
        """Plain data, such that ``make_rules(**rules.to_dict()) == rules``."""
        return {"game": self.game, **dataclasses.asdict(self)}

    def _decks_hint(self, needed: int, per_deck: int) -> str:
        decks, most = -(-needed // per_deck), self._RANGES["decks"][1]
        if decks > most:
            return f"that takes {decks:,} decks and the limit is {most}, so deal fewer cards"
        return f"{decks} decks would do"


@dataclass(frozen=True)
class OneCardRules(_Rules):
    """One Card's settings. `max_turns` caps one round; None means 100 turns a card in the pack."""

    players: int = 4
    initial_cards: int = 5
    decks: int = 2
    rounds: int = 1
    free_draw: bool = False
    mixed_stacking: bool = False
    max_turns: int | None = None

    game: ClassVar[str] = "onecard"
    title: ClassVar[str] = "One Card"
    num_actions: ClassVar[int] = 53
    _RANGES: ClassVar[dict[str, tuple[int, int]]] = {
        "players": (2, 32),
        "initial_cards": (1, 1_000_000),
        "decks": (1, 64),
        "rounds": (1, _MAX_ROUNDS),
        "max_turns": (1, _MAX_TURNS),
    }

    @property
    def pack(self) -> list[int]:
        return [self.decks] * 52

    def _check_together(self) -> None:
        needed = self.players * (self.initial_cards + 1) + 1
        if needed > self.pack_size:
            raise ValueError(
                f"{self.players} players with {self.initial_cards:,} cards each need a pack of "
                f"{needed:,} cards, and decks={self.decks} gives {self.pack_size:,}; "
                + self._decks_hint(needed, 52)
            )


@dataclass(frozen=True)
class UnoRules(_Rules):
    """UNO's settings. With `target_score`, rounds go on until a total reaches it."""

    players: int = 4
    initial_cards: int = 7
    decks: int = 1
    action_copies: int = 2
    rounds: int = 1
    target_score: int | None = None
    free_draw: bool = False
    stacking: bool = False
    max_turns: int | None = None

    game: ClassVar[str] = "uno"
    title: ClassVar[str] = "UNO"
    num_actions: ClassVar[int] = 62
    _RANGES: ClassVar[dict[str, tuple[int, int]]] = {
        "players": (2, 10),
        "initial_cards": (1, 1_000_000),
        "decks": (1, 32),
        "action_copies": (1, 2),
        "rounds": (1, _MAX_ROUNDS),
        "target_score": (1, 1_000_000),
        "max_turns": (1, _MAX_TURNS),
    }

    @property
    def pack(self) -> list[int]:
        return [self.decks * copies for copies in uno_deck(self.action_copies)]

    def _check_together(self) -> None:
        if self.target_score is not None and self.rounds != 1:
            raise ValueError("target_score decides the number of rounds, so leave rounds at 1")
        number_cards = sum(uno_deck()[:10]) * 4
        dealt = self.players * self.initial_cards
        if dealt >= number_cards * self.decks:
            raise ValueError(
                f"dealing {self.initial_cards:,} cards to {self.players} players from "
                f"decks={self.decks} may leave no number card to turn up; "
                + self._decks_hint(dealt + 1, number_cards)
            )


Rules = OneCardRules | UnoRules

_GAMES: dict[str, type[Rules]] = {"onecard": OneCardRules, "uno": UnoRules}


def _field_names(rules_class: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(rules_class)]


def _rules_class(game: str) -> type[Rules]:
    """The class for a game's name or environment id."""
    name = str(game).strip().lower().removeprefix("onecard_env:").removesuffix("-v0")
    name = name.translate(dict.fromkeys(map(ord, " -_")))
    if name not in _GAMES:
        raise ValueError(f"unknown game {game!r}; {suggestion(name, _GAMES)}")
    return _GAMES[name]


def make_rules(game: str = "onecard", **settings: Any) -> Rules:
    """The rules of "onecard" or "uno" (or of an environment id), with the given settings."""
    return _rules_class(game)(**settings)
