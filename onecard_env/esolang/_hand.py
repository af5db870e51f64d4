"""A hand that knows which card it has held longest."""

import bisect
import heapq
import itertools
from collections import defaultdict, deque
from collections.abc import Container, Iterator

from ._symbols import COLOUR_OF, RED

_Held = tuple[int, int]  # when the card arrived, and its id


class Hand:
    """Cards in order of arrival.

    Only the oldest copy of a card can be the next one played, so a search looks at one entry for
    each different card, and takes no longer in a hand of a million than in a hand of 52.
    """

    def __init__(self) -> None:
        self.size = 0
        self._arrivals = 0
        self._copies: defaultdict[int, deque[int]] = defaultdict(deque)  # arrivals, by card
        self._oldest_copies: list[_Held] = []  # sorted

    def add(self, card: int) -> None:
        copies = self._copies[card]
        if not copies:
            self._oldest_copies.append((self._arrivals, card))
        copies.append(self._arrivals)
        self._arrivals += 1
        self.size += 1

    def take_oldest(self, playable: Container[int]) -> int | None:
        """Remove and return the longest-held playable card, if there is one."""
        for index, (_, card) in enumerate(self._oldest_copies):
            if card in playable:
                del self._oldest_copies[index]
                copies = self._copies[card]
                copies.popleft()
                if copies:
                    bisect.insort(self._oldest_copies, (copies[0], card))
                self.size -= 1
                return card
        return None

    def oldest_colour(self) -> int:
        """The colour of the longest-held coloured card; red if there is none."""
        for _, card in self._oldest_copies:
            if (colour := COLOUR_OF[card]) is not None:
                return colour
        return RED

    def __iter__(self) -> Iterator[int]:
        """The cards, longest held first."""
        runs = (zip(copies, itertools.repeat(card)) for card, copies in self._copies.items())
        return (card for _, card in heapq.merge(*runs))
