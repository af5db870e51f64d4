"""A game told in lines of text, for the screen and the log."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..cards import DRAW, KEEP, action_card, card_name
from ..game import Game
from ..render._scene import counted, direction_words, event_words, round_words


class Line(NamedTuple):
    full: str  # for the log, and for a table with no secrets
    public: str | None  # what everyone at the table may read, if anything
    drawer: int | None = None  # the seat that may read `full`, having drawn those cards
    skipped: int | None = None


def _public(words: str) -> Line:
    return Line(words, words)


def cards_words(cards: Iterable[int], game: str) -> str:
    return ", ".join("-" + card_name(card, game) for card in cards)


class Story:
    """It makes the moves, as telling one takes a look at the game before and after."""

    def __init__(self, game: Game, names: Sequence[str]) -> None:
        self._game, self._names, self._kind = game, names, game.rules.game

    def opening(self, players: Sequence[str]) -> list[Line]:
        """The settings, the seats and the first deal. `players` says who plays each seat."""
        rules = self._game.rules
        settings = ", ".join(
            name.replace("_", " ") + ("" if value is True else f" {value}")
            for name, value in rules.to_dict().items()
            if name != "game" and value
        )
        lines = [_public(f"{rules.title}: {settings}"), Line(f"Seed: {self._game.seed}", None)]
        for seat, (name, player) in enumerate(zip(self._names, players, strict=True), 1):
            lines.append(_public(f"Seat {seat}: {name}" + (f" ({player})" if player else "")))
        return [*lines, *self._deal()]

    def step(self, action: int) -> list[Line]:
        game = self._game
        mover, number, direction = game.current_player, game.round, game.direction
        pending, hand = game.pending_draw, game.hand(mover) if action == DRAW else []
        game.step(action)
        redealt = game.round != number
        lines = []
        for event in game.last_events:
            words = event_words(event, self._names, self._kind, "-")
            if event.kind == "draw" and action == DRAW and event.cards:
                drawn = Counter(game.hand(mover)) - Counter(hand)
                full = f"{words}: {cards_words(drawn.elements(), self._kind)}"
                lines.append(Line(full, words, drawer=mover))
            else:
                lines.append(_public(words))
        if action == KEEP:  # to the others, the same as a card that could not be played
            lines.append(Line(f"{self._names[mover]} keeps the card", None))
        if redealt or game.is_over:
            lines += map(_public, self._results(number, mover))
            lines += self._deal() if redealt else map(_public, self._final())
        elif action_card(action) is not None:
            lines += self._effects(mover, direction, pending)
        return lines

    def _deal(self) -> Iterator[Line]:
        game = self._game
        yield _public("")
        yield _public(round_words(game.rules, game.round))
        for seat, name in enumerate(self._names):
            yield Line(f"{name} is dealt {cards_words(game.hand(seat), self._kind)}", None)
        for event in game.view(0).history:
            yield _public(event_words(event, self._names, self._kind, "-"))
        yield _public(f"{self._names[game.current_player]} starts")

    def _effects(self, mover: int, direction: int, pending: int) -> Iterator[Line]:
        game = self._game
        if game.direction != direction:
            yield _public(f"Play now goes {direction_words(game)}")
        following = (mover + game.direction) % game.rules.players
        if game.current_player != following:
            yield _public(f"{self._names[following]} is skipped")._replace(skipped=following)
        if game.pending_draw:
            victim = self._names[game.current_player]
            yield _public(f"{victim} faces an attack of {counted(game.pending_draw)}")
        elif pending:
            yield _public("The attack is cancelled")

    def _results(self, number: int, mover: int) -> Iterator[str]:
        game = self._game
        if game.truncated:
            yield f"Round {number:,} is stopped at its limit of {counted(game.turns, 'turn')}"
        else:
            yield f"Round {number:,} is over: {self._names[mover]} has no cards left"
        term = "points" if self._kind == "uno" else "penalty"
        for name, points, total in zip(self._names, game.round_points, game.scores, strict=True):
            yield f"  {name}: {term} {points}, total {total}"

    def _final(self) -> Iterator[str]:
        yield from ("", "Final scores:")
        for name, total in zip(self._names, self._game.scores, strict=True):
            yield f"  {name}: {total}"
        for seat in self._game.winners:
            yield f"{self._names[seat]} WINS!"
        if self._game.truncated:
            yield "Nobody wins a game that was stopped"
