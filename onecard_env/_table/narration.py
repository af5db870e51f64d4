"""A game told in lines of text, for the screen and the log."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from .._words.wording import counted, deck_words, direction_words, event_words, round_words
from ..cards import CHALLENGE, DRAW, KEEP, card_name
from ..game import Game


class Line(NamedTuple):
    full: str  # for the log, and for the screen when no hand is secret
    public: str | None  # what every player may read, if anything
    reader: int | None = None  # the one seat that may read `full`
    skipped: int | None = None  # the seat that this line says is skipped


def _public(words: str) -> Line:
    return Line(words, words)


def cards_words(cards: Iterable[int], game: str) -> str:
    return ", ".join("-" + card_name(card, game) for card in cards)


class Narrator:
    """It makes the moves itself, because describing one needs the game before and after it."""

    def __init__(self, game: Game, names: Sequence[str]) -> None:
        self._game = game
        self._names = names
        self._kind = game.rules.game

    def opening(self, players: Sequence[str]) -> list[Line]:
        """The settings, the seats and the first deal. `players` says who plays each seat."""
        rules = self._game.rules
        settings = ", ".join(
            name.replace("_", " ") + ("" if value is True else f" {value}")
            for name, value in rules.to_dict().items()
            if name not in ("game", "cards") and value
        )
        settings += "" if rules.reshuffle else ", no reshuffle"
        settings += f", cards {deck_words(rules)}" if rules.cards else ""
        lines = [_public(f"{rules.title}: {settings}"), Line(f"Seed: {self._game.seed}", None)]
        for seat, (name, player) in enumerate(zip(self._names, players, strict=True), 1):
            lines.append(_public(f"Seat {seat}: {name}" + (f" ({player})" if player else "")))
        return [*lines, *self._deal()]

    def step(self, action: int) -> list[Line]:
        game = self._game
        mover = game.current_player
        number = game.round
        direction = game.direction
        pending = game.pending_draw
        previous = (mover - direction) % game.rules.players
        may_draw = (mover, previous) if action in (DRAW, CHALLENGE) else ()
        hands = {seat: game.hand(seat) for seat in may_draw}  # as they are before the move
        game.step(action)
        redealt = game.round != number
        lines = []
        events = game.last_events
        for event in events:
            words = event_words(event, self._names, self._kind, "-")
            if event.kind == "draw" and event.seat in hands and event.cards:
                drawn = Counter(game.hand(event.seat)) - Counter(hands[event.seat])
                full = f"{words}: {cards_words(drawn.elements(), self._kind)}"
                lines.append(Line(full, words, reader=event.seat))
            else:
                lines.append(_public(words))
            if event.kind.startswith("challenge"):
                words = f"{self._names[previous]} shows the hand to {self._names[mover]}"
                full = f"{words}: {cards_words(hands[previous], self._kind)}"
                lines.append(Line(full, words, reader=mover))
        if action == KEEP:  # to the others, the same as a card that could not be played
            lines.append(Line(f"{self._names[mover]} keeps the card", None))
        if redealt or game.is_over:
            lines += map(_public, self._results(number, mover))
            lines += self._deal() if redealt else map(_public, self._final())
        elif events and events[0].kind == "play":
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
        starter = int(game._state["starter"])
        has_effect = getattr(game.rules, "opening_effects", False) and not game.turns
        if has_effect and game.direction < 0:
            yield _public(f"Play goes {direction_words(game)}")
        elif has_effect and game.current_player != starter:
            yield self._skip(starter)
        yield _public(f"{self._names[game.current_player]} starts")
        if game.pending_draw:
            yield self._attack()

    def _skip(self, seat: int) -> Line:
        return _public(f"{self._names[seat]} is skipped")._replace(skipped=seat)

    def _attack(self) -> Line:
        victim = self._names[self._game.current_player]
        return _public(f"{victim} faces an attack of {counted(self._game.pending_draw)}")

    def _effects(self, mover: int, direction: int, pending: int) -> Iterator[Line]:
        game = self._game
        if game.direction != direction:
            yield _public(f"Play now goes {direction_words(game)}")
        following = (mover + game.direction) % game.rules.players
        if game.current_player != following:
            yield self._skip(following)
        if game.pending_draw:
            yield self._attack()
        elif pending:
            yield _public("The attack is cancelled")

    def _results(self, number: int, mover: int) -> Iterator[str]:
        game = self._game
        if game.truncated:
            yield f"Round {number:,} is stopped at its limit of {counted(game.turns, 'turn')}"
        elif game.is_over and min(game.hand_sizes):
            yield f"Round {number:,} is over: the stock is empty, so the fewest cards win"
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
