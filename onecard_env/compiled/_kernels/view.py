"""`View`, its rules, a strategy's `rng` and the helpers of `cards`, for compiled code.

Each object is an address of a type of its own, which offers only the attributes listed here. So a
strategy cannot reach another hand.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import int64, types
from numba.core.imputils import impl_ret_new_ref
from numba.cpython.listobj import ListInstance
from numba.extending import intrinsic, models, overload_attribute, overload_method, register_model

from ... import cards
from ..._kernel.knowledge.evidence import shown_cards
from ..._kernel.machine.bits import count_bits, lowest_bit, without_lowest
from ..._kernel.machine.memory import record_viewer
from ..._kernel.machine.rng import random_below, random_fraction
from ..._kernel.rules.state import CARDS, NONE, seat_of, state_at
from ...rules import OneCardRules, UnoRules, _settings
from .runtime import IMPLEMENTATIONS, generic, present

_DECLARED = {item.name: item for kind in (OneCardRules, UnoRules) for item in _settings(kind)}
SETTINGS = (*_DECLARED, "pack_size", "turn_limit", "num_actions")
MISSING = -2  # for a setting of the other game; NONE stands for None
MAX_CHOICES = 65_535
_COLOURS = cards.COLOURS

# What one decision works with. `settings` is the address of the values of `SETTINGS`.
DECISION = np.dtype([("rng", "u8"), ("state", "i8"), ("settings", "i8")])
_decision_at = record_viewer(DECISION)
_settings_at = record_viewer(np.dtype([("of", "i8", len(SETTINGS))]))


class _Handle(types.Type):
    implementations = IMPLEMENTATIONS


class _View(_Handle):
    pass


class _Rules(_Handle):
    pass


class _Rng(_Handle):
    pass


def _handle_maker(kind: Any, name: str) -> Any:
    register_model(kind)(lambda manager, type_: models.PrimitiveModel(manager, type_, _WORD))
    handle = kind(name)

    @intrinsic
    def make(_typing: Any, _decision: Any) -> Any:
        return handle(types.int64), lambda _context, _builder, _signature, args: args[0]

    return make


_WORD = ir.IntType(64)
view_at, rng_at = _handle_maker(_View, "View"), _handle_maker(_Rng, "Rng")
_rules_at = _handle_maker(_Rules, "Rules")


@intrinsic
def _address(_typing: Any, handle: Any) -> Any:
    return types.int64(handle), lambda _context, _builder, _signature, args: args[0]


@intrinsic
def _new_list(_typing: Any, _size: Any) -> Any:
    """A list of this many unset integers, in one allocation."""
    kind = types.List(types.int64)

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        made = ListInstance.allocate(context, builder, kind, args[0])
        made.size = args[0]
        return impl_ret_new_ref(context, builder, kind, made.value)

    return kind(types.int64), emit


@generic
def _state(handle: Any) -> Any:
    return lambda handle: state_at(_decision_at(_address(handle)).state)


@generic
def _own(view: Any) -> Any:
    return lambda view: seat_of(_state(view), _state(view).current_player)


def _offer(kind: Any, name: str, function: Callable[..., Any], register: Any) -> None:
    IMPLEMENTATIONS.append((name, function))
    choose = functools.wraps(function)(lambda *_types: function)  # with the function's signature
    register(kind, name, strict=False, jit_options={"forceinline": True})(choose)


def _property(function: Callable[..., Any]) -> None:
    _offer(_View, function.__name__, function, overload_attribute)


def _number(field: str) -> Callable[..., Any]:
    return lambda view: int64(_state(view)[field])


def _by_seat(field: str) -> Callable[..., Any]:
    def values(view: Any) -> Any:
        found = _new_list(_state(view).players)
        for seat in range(len(found)):
            found[seat] = seat_of(_state(view), seat)[field]
        return found

    return values


def _setting(name: str) -> Callable[..., Any]:
    number, declared = SETTINGS.index(name), _DECLARED.get(name)
    is_switch = declared is not None and declared.limits is None
    may_be_none = declared is not None and declared.default is None

    @generic
    def stored(rules: Any) -> Any:
        def read(rules: Any) -> Any:
            value = _settings_at(_decision_at(_address(rules)).settings).of[number]
            if value == MISSING:
                raise AttributeError
            return value

        return read

    if may_be_none:
        return lambda rules: None if stored(rules) == NONE else stored(rules)
    return (lambda rules: stored(rules) != 0) if is_switch else lambda rules: stored(rules)


_NUMBERS = "current_player top_card pending_draw direction stock_size discard_size round turns"
_ATTRIBUTES = {
    **{field: _number(field) for field in _NUMBERS.split()},
    "seat": _number("current_player"),
    "hand_sizes": _by_seat("size"),
    "scores": _by_seat("score"),
    "round_points": _by_seat("round_points"),
    "rules": lambda view: _rules_at(_address(view)),
    "is_over": lambda view: _state(view).is_over,
    "truncated": lambda view: _state(view).truncated,
    "winners": lambda view: _members(_state(view).winners),
}
for _name, _function in _ATTRIBUTES.items():
    _offer(_View, _name, _function, overload_attribute)
for _name in SETTINGS:
    _offer(_Rules, _name, _setting(_name), overload_attribute)
_offer(
    _Rules, "game", lambda rules: "uno" if _state(rules).is_uno else "onecard", overload_attribute
)
_offer(_View, "legal_actions", lambda view: _members(_state(view).legal), overload_method)


@generic
def _members(bits: Any) -> Any:
    def members(bits: Any) -> Any:
        found = _new_list(count_bits(bits))
        for place in range(len(found)):
            found[place], bits = lowest_bit(bits), without_lowest(bits)
        return found

    return members


@generic
def _cards_in(counts: Any, less: Any, left_out: Any) -> Any:
    """The cards in ``counts - less``, sorted, without one copy of the card `left_out`."""

    def collect(counts: Any, less: Any, left_out: Any) -> Any:
        size = -int64(left_out != NONE)
        for card in range(CARDS):
            size += int64(counts[card]) - int64(less[card])
        found, place = _new_list(size), 0
        for card in range(CARDS):
            for _ in range(int64(counts[card]) - int64(less[card]) - (card == left_out)):
                found[place] = card
                place += 1
        return found

    return collect


@_property
def hand(view: Any) -> Any:
    own = _own(view)
    found, held, place = _new_list(own.size), own.held, 0
    while held:
        card, held = lowest_bit(held), without_lowest(held)
        for _ in range(own.counts[card]):
            found[place] = card
            place += 1
    return found


@_property
def unseen(view: Any) -> Any:
    return _cards_in(_state(view).hidden, _own(view).counts, NONE)


@_property
def discard(view: Any) -> Any:
    return _cards_in(_state(view).copies, _state(view).hidden, _state(view).top_card)


@_property
def attack_rank(view: Any) -> Any:
    state = _state(view)
    return None if state.attack_rank == NONE or state.is_uno else state.attack_rank + 2


@_property
def colour(view: Any) -> Any:
    state = _state(view)
    return _COLOURS[state.suit] if state.is_uno and not state.naming_colour else None


@_property
def colour_before(view: Any) -> Any:
    return None if _state(view).suit_before == NONE else _COLOURS[_state(view).suit_before]


def _shown_hand(view: Any, seat: Any) -> Any:
    """What ``view.shown_hands.get(seat, [])`` is rewritten to."""
    state, found = _state(view), _new_list(0)
    for card in range(CARDS if state.was_challenged and 0 <= seat < state.players else 0):
        for _ in range(shown_cards(state, int64(seat), int64(state.current_player), card)):
            found.append(card)
    return found


_offer(_View, "_shown_hand", _shown_hand, overload_method)


@_property
def drawn_card(view: Any) -> Any:
    return None if _state(view).drawn_card == NONE else int64(_state(view).drawn_card)


def _randrange(rng: Any, stop: Any) -> Any:
    if not 0 < stop <= MAX_CHOICES:
        raise ValueError
    return random_below(_decision_at(_address(rng)), int64(stop))


_offer(_Rng, "random", lambda rng: random_fraction(_decision_at(_address(rng))), overload_method)
_offer(_Rng, "randrange", _randrange, overload_method)
_offer(_Rng, "choice", lambda rng, items: items[rng.randrange(len(items))], overload_method)


def _tabulated(function: Callable[[int], int | None], size: int) -> Any:
    values = np.array([NONE if value is None else value for value in map(function, range(size))])

    def look_up(number: Any) -> Any:
        if not 0 <= number < size:
            raise ValueError
        value = values[present(number)]
        return None if value == NONE else value

    return generic(lambda number: look_up)


_ACTIONS_OF_CARD = np.array([sum(1 << n for n in cards.card_actions(c)) for c in range(CARDS)])


@generic
def _card_actions(card: Any) -> Any:
    def actions(card: Any) -> Any:
        if not 0 <= card < CARDS:
            raise ValueError
        return _members(_ACTIONS_OF_CARD[present(card)])

    return actions


CARD_HELPERS = {
    cards.suit_of: _tabulated(cards.suit_of, CARDS),
    cards.rank_of: _tabulated(cards.rank_of, CARDS),
    cards.action_card: _tabulated(cards.action_card, cards.CHALLENGE + 1),
    cards.action_suit: _tabulated(cards.action_suit, cards.CHALLENGE + 1),
    cards.card_actions: _card_actions,
}
