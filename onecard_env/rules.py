"""The settings of a game: frozen, and validated on creation."""

import dataclasses
import functools
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, NamedTuple

from ._support.validation import boolean, refuse_unknown, suggestion, whole_number
from .cards import CHALLENGE, DRAW, KEEP, uno_deck

__all__ = ["OneCardRules", "Rules", "UnoRules", "make_rules"]

_MAX_ROUNDS = 1_000_000
_MAX_TURNS = 2**62
_FREE_DRAW = "a player may draw while holding a playable card"
_TURN_LIMIT = "stop without a winner if a round takes this many turns; by default 100 for each card"
_OFFICIAL = {"free_draw": True, "challenge": True, "opening_effects": True}


class _Setting(NamedTuple):
    """A rule's declaration. Checks, flags, captions and the kernel's switches come from it."""

    name: str
    default: Any
    meaning: str
    limits: tuple[int, int] | None  # None for a switch, which is True or False
    kernel_name: str


def _number(default: int | None, low: int, high: int, meaning: str) -> Any:
    return dataclasses.field(default=default, metadata={"meaning": meaning, "limits": (low, high)})


def _switch(meaning: str, kernel_name: str = "") -> Any:
    metadata = {"meaning": meaning, "kernel_name": kernel_name}
    return dataclasses.field(default=False, metadata=metadata)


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
    max_turns: int | None

    def __new__(cls, *_args: Any, **settings: Any) -> Any:
        refuse_unknown(settings, _setting_names(cls), cls.title)
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for setting in _settings(self.__class__):
            value = getattr(self, setting.name)
            if setting.limits is None:
                value = boolean(setting.name, value)
            elif value is not None or setting.default is not None:
                value = whole_number(setting.name, value, *setting.limits)
            object.__setattr__(self, setting.name, value)
        self._check_together()

    def __repr__(self) -> str:
        values = (f"{name}={value!r}" for name, value in self.to_dict().items() if name != "game")
        return f"{type(self).__qualname__}({', '.join(values)})"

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
        return {"game": self.game} | {
            field.name: getattr(self, field.name)
            for field in dataclasses.fields(self)
            if not field.kw_only or getattr(self, field.name) != field.default
        }

    def _decks_hint(self, needed: int, per_deck: int) -> str:
        decks, most = (
            -(-needed // per_deck),
            self.__dataclass_fields__["decks"].metadata["limits"][1],
        )
        if decks > most:
            return f"that takes {decks:,} decks and the limit is {most}, so deal fewer cards"
        return f"{decks} decks would do"


@dataclass(frozen=True, repr=False)
class OneCardRules(_Rules):
    """One Card's settings. `max_turns` caps one round; None means 100 turns a card in the pack."""

    players: int = _number(4, 2, 32, "seats at the table")
    initial_cards: int = _number(5, 1, 1_000_000, "cards dealt to each seat")
    decks: int = _number(2, 1, 64, "decks in the pack")
    rounds: int = _number(1, 1, _MAX_ROUNDS, "rounds in a game")
    free_draw: bool = _switch(_FREE_DRAW)
    mixed_stacking: bool = _switch(
        "a 2 answers a 3, and a 3 a 2, in the top card's suit", "stacking"
    )
    max_turns: int | None = _number(None, 1, _MAX_TURNS, _TURN_LIMIT)

    game: ClassVar[str] = "onecard"
    title: ClassVar[str] = "One Card"
    num_actions: ClassVar[int] = DRAW + 1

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

    game: ClassVar[str] = "uno"
    title: ClassVar[str] = "UNO"
    num_actions: ClassVar[int] = KEEP + 1  # and one more with `challenge`

    @classmethod
    def official(cls, **settings: Any) -> "UnoRules":
        """The printed rules: `free_draw`, `challenge` and `opening_effects` are on."""
        return cls(**_OFFICIAL | settings)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.challenge:
            object.__setattr__(self, "num_actions", CHALLENGE + 1)

    @property
    def pack(self) -> list[int]:
        return [self.decks * copies for copies in uno_deck(self.action_copies)]

    def _check_together(self) -> None:
        if self.target_score is not None and self.rounds != 1:
            raise ValueError("target_score decides the number of rounds, so leave rounds at 1")
        if self.challenge and self.stacking:
            raise ValueError("challenge does not go with stacking: the printed rules have none")
        if self.cross_stacking and not self.stacking:
            raise ValueError("cross_stacking needs stacking too")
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


def _setting_names(rules_class: Any) -> list[str]:
    return [setting.name for setting in _settings(rules_class)]


def _plain_name(game: str) -> str:
    name = str(game).strip().lower().removeprefix("onecard_env:").removesuffix("-v0")
    return name.translate(dict.fromkeys(map(ord, " -_"))).removesuffix("unmasked")


def _rules_class(game: str) -> type[Rules]:
    """The class for a game's name, or for the id of its environment with the default rules."""
    name = _plain_name(game)
    if name not in _GAMES:
        raise ValueError(f"unknown game {game!r}; {suggestion(name, _GAMES)}")
    return _GAMES[name]


def make_rules(game: str = "onecard", **settings: Any) -> Rules:
    """The rules of "onecard" or "uno" (or of an environment id), with the given settings."""
    if _plain_name(game) == "unoofficial":
        return UnoRules.official(**settings)
    return _rules_class(game)(**settings)
