"""The built-ins, methods and view that a strategy can use, written in the subset that compiles.

These functions are never called. The translator writes each into the strategy that uses it. They
raise wherever only Python knows the result. A generator has one `yield`, and a function reads an
iterable once.
"""

# mypy: ignore-errors
# ruff: noqa: C416

import math
import sys

from .. import cards
from ._kernels import policy
from ._kernels.values import FLOAT, INT, LIST, TUPLE

ABSENT = object()
# What the translator writes as instructions.
has_kind, append, clear, fact, read_list, draw_number = (object() for _ in range(6))
# Since these versions, `sum` keeps the rounding errors of adding floats, and of whole numbers too.
_KEEPS_FLOATS = sys.version_info >= (3, 12)
_KEEPS_WHOLES = sys.version_info >= (3, 14)


def _first(items, default=ABSENT, /):
    for item in items:
        return item
    if default is not ABSENT:
        return default
    raise ValueError


def _extreme(items, key, default, is_max):
    is_empty = True
    best = None
    best_key = None
    for item in items:
        item_key = item if key is None else key(item)
        if is_empty or (item_key > best_key if is_max else item_key < best_key):
            is_empty = False
            best = item
            best_key = item_key
    return _first((), default) if is_empty else best


def _sorted(items, /, *, key=None, reverse=False):
    """By insertion, since hands are short."""
    assert reverse is True or reverse is False
    made = list(items)
    keys = [item if key is None else key(item) for item in made]
    for start in range(1, len(made)):
        item = made[start]
        own = keys[start]
        place = start
        while place and (keys[place - 1] < own if reverse else own < keys[place - 1]):
            made[place] = made[place - 1]
            keys[place] = keys[place - 1]
            place -= 1
        made[place] = item
        keys[place] = own
    return made


def _sum(items, /, start=0):
    assert has_kind(start, INT) or has_kind(start, FLOAT)
    total = start
    lost = 0
    for item in items:
        new = total + item
        if _KEEPS_FLOATS and has_kind(total, FLOAT) and (_KEEPS_WHOLES or has_kind(item, FLOAT)):
            lost += (total - new) + item if abs(total) >= abs(item) else (item - new) + total
        total = new
    return total + lost


def _whole(number):
    assert has_kind(number, INT)
    return number


def _range(start, stop=ABSENT, step=1, /):
    number, end = (0, _whole(start)) if stop is ABSENT else (_whole(start), _whole(stop))
    assert _whole(step)
    while number < end if step > 0 else number > end:
        yield number
        number += step


def _enumerate(iterable, start=0):
    number = _whole(start)
    for item in iterable:
        yield number, item
        number += 1


def _zip(first, second, /):
    index = 0
    while index < len(first) and index < len(second):
        yield first[index], second[index]
        index += 1


def sliced(items, start, stop):
    assert has_kind(items, LIST)
    low = 0 if start is None else start + len(items) * (_whole(start) < 0)
    end = len(items) if stop is None else stop + len(items) * (_whole(stop) < 0)
    return [items[index] for index in range(len(items)) if low <= index < end]


def look_up(keys, values, key, default=None, /):
    """In a constant dict or set. Only Python knows whether a sequence can be a key."""
    assert not has_kind(key, LIST, TUPLE)
    return _first((values[index] for index in range(len(keys)) if keys[index] == key), default)


def contains(items, value):
    return any(item == value for item in items)


class Sequence:
    def append(self, item, /):
        append(self, item)

    def count(self, value, /):
        return sum(1 if item == value else 0 for item in self)  # which needs no branch

    def index(self, value, /):
        return _first(place for place in range(len(self)) if self[place] == value)

    def copy(self):
        return self[:]

    def remove(self, value, /):
        rest = self[: self.index(value)] + self[self.index(value) + 1 :]
        clear(self)
        self += rest

    def sort(self, *, key=None, reverse=False):
        items = self[:]
        clear(self)  # as in Python, the key sees an empty list
        ordered = sorted(items, key=key, reverse=reverse)
        assert not self
        self += ordered


class Rng:
    def random(self):
        return draw_number(0)

    def randrange(self, stop):
        assert 0 < _whole(stop) <= policy.MAX_CHOICES
        return draw_number(stop)

    def choice(self, items):
        return items[self.randrange(len(items))]


class View:
    FACTS = "current_player top_card pending_draw direction stock_size discard_size round turns"
    rules = object()  # its settings are constants that are filled in for each run
    seat = property(lambda _: fact("current_player"))
    hand = property(lambda _: read_list(policy.HAND))
    unseen = property(lambda _: read_list(policy.UNSEEN))
    discard = property(lambda _: read_list(policy.DISCARD))
    hand_sizes = property(lambda _: read_list(policy.SIZES))
    scores = property(lambda _: read_list(policy.SCORES))
    drawn_card = property(lambda _: None if fact("drawn_card") < 0 else fact("drawn_card"))
    colour_before = property(lambda _: _COLOURS[fact("suit_before")])
    colour = property(
        lambda _: _COLOURS[fact("suit")] if fact("is_uno") and not fact("naming_colour") else None
    )
    attack_rank = property(
        lambda _: None if fact("attack_rank") < 0 or fact("is_uno") else fact("attack_rank") + 2
    )

    def legal_actions(self):
        return read_list(policy.LEGAL)


def _tabulated(function, size):
    table = tuple(map(function, range(size)))
    return lambda number, /: table[number if number >= 0 else None]


_COLOURS = (*cards.COLOURS, None)
FUNCTIONS = {
    max: lambda items, /, *, key=None, default=ABSENT: _extreme(items, key, default, True),
    min: lambda items, /, *, key=None, default=ABSENT: _extreme(items, key, default, False),
    any: lambda items, /: _first((True for item in items if item), False),
    all: lambda items, /: _first((False for item in items if not item), True),
    list: lambda items=(), /: [item for item in items],
    map: lambda function, items, /: (function(item) for item in items),
    filter: lambda function, items, /: (item for item in items if function(item)),
    reversed: lambda items, /: (items[index] for index in range(len(items) - 1, -1, -1)),
    abs: lambda number, /: -number if number < 0 else +number,
    int: lambda number, /: math.ceil(number) if number < 0 else math.floor(number),
    float: lambda number, /: number * 1.0,
    math.ceil: lambda number, /: -math.floor(-number),
    sorted: _sorted,
    sum: _sum,
    next: _first,
    range: _range,
    enumerate: _enumerate,
    zip: _zip,
    **{f: _tabulated(f, cards.WILD_DRAW_FOUR + 1) for f in (cards.suit_of, cards.rank_of)},
    **{f: _tabulated(f, cards.CHALLENGE + 1) for f in (cards.action_card, cards.action_suit)},
}
