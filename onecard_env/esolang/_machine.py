"""The interpreter: dealing, turns, action cards and the recycled pile."""

import enum
import itertools
from collections.abc import Callable, Iterator
from numbers import Integral

from ..cards import WILD, WILD_DRAW_FOUR
from ._hand import Hand
from ._limits import EsolangError
from ._parser import Program, counted
from ._stack import CardFailed, Stack
from ._symbols import (
    ANY_CARD,
    DRAW_TWO,
    KIND_OF,
    PLAYABLE_ON_CARD,
    PLAYABLE_ON_WILD,
    PUSHES,
    RED,
    REVERSE,
    SKIP,
    describe,
)

# Called after each step with its number, its player, and the card played (None for a draw).
StepCallback = Callable[[int, int, int | None], None]


class Ending(enum.Enum):
    EMPTY_HAND = "a player has no cards"
    END_OF_INPUT = "the input is used up"
    SKIP = "the pile is empty and the last card played is a Skip"


class Machine:
    """One run of a program. It takes characters from `input` only as they are needed."""

    def __init__(
        self, program: Program, input: Iterator[str], write: Callable[[str], object]
    ) -> None:
        self.pile = bytearray(program.pile)  # the top last
        self.played = bytearray()  # the top last
        self.hands = [Hand() for _ in range(program.players)]
        self.stack = Stack(write)
        self.named_colour = RED  # by the latest wild
        self.ending: Ending | None = None
        self._input = input
        self._player = 0
        self._direction = 1
        self._playable = ANY_CARD
        dealt = len(self.pile) if program.hand is None else program.players * program.hand
        for hand in itertools.islice(itertools.cycle(self.hands), dealt):
            hand.add(self.pile.pop())

    def run(self, max_steps: int, observe: StepCallback | None = None) -> Ending:
        if isinstance(max_steps, bool) or not isinstance(max_steps, Integral) or max_steps < 1:
            raise EsolangError("max_steps must be a whole number, 1 or more")
        for step in range(1, int(max_steps) + 1):
            player = self._player
            hand = self.hands[player]
            card = hand.take_oldest(self._playable)
            if card is None:
                self._draw(hand, 1)
            else:
                try:
                    self._play(card, hand)
                except CardFailed as failure:
                    raise EsolangError(
                        f"step {step}, player {player}, card {describe(card)}: {failure}"
                    ) from None
                if not hand.size and self.ending is None:
                    self.ending = Ending.EMPTY_HAND
            self._player = self._next_player()
            if observe is not None:
                observe(step, player, card)
            if self.ending is not None:
                return self.ending
        raise EsolangError(
            f"step limit reached: the program has not ended after {counted(max_steps, 'step')}"
        )

    def _next_player(self) -> int:
        return (self._player + self._direction) % len(self.hands)

    def _play(self, card: int, hand: Hand) -> None:
        self.played.append(card)
        if card >= WILD:
            self.named_colour = hand.oldest_colour()
            self._playable = PLAYABLE_ON_WILD[self.named_colour]
            if card == WILD_DRAW_FOUR:
                self._read_and_draw_four()
            return
        self._playable = PLAYABLE_ON_CARD[card]
        kind = KIND_OF[card]
        if card in PUSHES:
            self.stack.push(PUSHES[card])
        elif kind == SKIP:
            self._player = self._next_player()
        elif kind == REVERSE:
            self._direction = -self._direction
        elif kind == DRAW_TWO:
            self._draw(self.hands[self._next_player()], 2)
        else:
            self.stack.operate(card)

    def _read_and_draw_four(self) -> None:
        character = next(self._input, None)
        if character is None:
            self.ending = Ending.END_OF_INPUT
        else:
            self.stack.push(ord(character))
            self._draw(self.hands[self._next_player()], 4)

    def _draw(self, hand: Hand, count: int) -> None:
        for _ in range(count):
            if not self.pile:
                if not self.played:
                    return
                if KIND_OF[self.played[-1]] == SKIP:
                    self.ending = Ending.SKIP
                    return
                self.pile = self.played[::-1]
                self.played = bytearray()
                self._playable = ANY_CARD
            hand.add(self.pile.pop())
