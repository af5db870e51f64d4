"""What the command shows people: the trace of a run, and the plan for real cards."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TextIO

from ..cards import COLOURS, WILD, card_name, uno_deck
from ._machine import Machine
from ._parser import Program, counted
from ._stack import abridged
from ._symbols import SYMBOL_OF, describe

_CARDS_SHOWN = 40
_NUMBERS_SHOWN = 20


class Trace:
    """Writes the hands, piles and stack after the deal, and again after each step."""

    def __init__(self, machine: Machine, file: TextIO) -> None:
        self._machine = machine
        self._file = file
        self._show("deal")

    def __call__(self, step: int, player: int, card: int | None) -> None:
        move = "must draw" if card is None else f"plays {describe(card)}"
        if card is not None and card >= WILD:
            move += f", naming {COLOURS[self._machine.named_colour]}"
        # The new line keeps output that shares the terminal off the step's line.
        self._show(f"\nstep {step}: player {player} {move}")
        if self._machine.ending is not None:
            print(f"\nend: {self._machine.ending.value}", file=self._file)

    def _show(self, title: str) -> None:
        machine = self._machine
        values = self._machine.stack.values
        hands = "  ".join(
            f"{player}:[{_symbols(itertools.islice(hand, _CARDS_SHOWN))}"
            f"{_hidden(hand.size - _CARDS_SHOWN)}]"
            for player, hand in enumerate(machine.hands)
        )
        numbers = " ".join(map(abridged, values[-_NUMBERS_SHOWN:]))
        print(
            f"{title}\n  hands {hands}\n"
            f"  pile [{_top_of(machine.pile)}]  played [{_top_of(machine.played)}]  "
            f"stack [{_hidden(len(values) - _NUMBERS_SHOWN)}{numbers}]",
            file=self._file,
        )


def layout(program: Program) -> Iterator[str]:
    """Lines that tell how to set a program up with real cards."""
    deal = "the whole pile" if program.hand is None else f"{counted(program.hand, 'card')} each"
    yield (
        f"A valid program of {counted(len(program.pile), 'card')} "
        f"for {counted(program.players, 'player')}. Deal {deal}."
    )
    needed = Counter(program.pile)
    for deck in (uno_deck(action_copies=1), uno_deck(action_copies=2)):
        decks, scarcest = max((math.ceil(needed[card] / deck[card]), card) for card in needed)
        reason = f" (for {needed[scarcest]:,} x {card_name(scarcest, 'uno')})" if decks > 1 else ""
        yield f"{sum(deck)}-card decks needed: {decks:,}{reason}"
    yield "Lay the cards face down in this order, each on top of the one before:"
    width = len(str(len(program.pile)))
    names = {card: card_name(card, "uno") for card in needed}
    for position, card in enumerate(program.pile, 1):
        yield f"  {position:>{width}}. {names[card]}"


def _symbols(cards: Iterable[int]) -> str:
    return "".join(SYMBOL_OF[card] for card in cards)


def _top_of(cards: bytearray) -> str:
    return _hidden(len(cards) - _CARDS_SHOWN) + _symbols(cards[-_CARDS_SHOWN:])


def _hidden(count: int) -> str:
    return f"({count:,} more)" if count > 0 else ""
