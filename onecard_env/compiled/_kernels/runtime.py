"""Python's operations, where Numba's are missing or give another result.

An operation that cannot give Python's result raises. Python then makes that decision: see
`policy.py`. Each function here returns its implementation for the given Numba types.
"""

from collections.abc import Callable
from typing import Any

from numba import int64, literal_unroll, types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.extending import intrinsic, overload

from ..._kernel.machine.interrupts import check_interrupts

IMPLEMENTATIONS: list[Any] = []  # for the fingerprint, since Numba finds them in its registry
_SMALLEST_SET = 8  # CPython's hash table has at least this many slots


def generic(choose: Callable[..., Any]) -> Any:
    """Make a function for compiled code from one that chooses its implementation by type."""
    IMPLEMENTATIONS.append(choose)
    overload(choose, strict=False, jit_options={"boundscheck": True, "forceinline": True})(choose)
    return choose


def _may_be_none(*kinds: Any) -> bool:
    return any(isinstance(kind, types.Optional | types.NoneType) for kind in kinds)


def _are_integers(*kinds: Any) -> bool:
    plain = (getattr(kind, "type", kind) for kind in kinds)
    return all(isinstance(kind, types.Integer | types.Boolean) for kind in plain)


@intrinsic
def present(_typing: Any, value: Any) -> Any:
    """The value, with None taken out of its type. None raises."""
    plain = value.type if isinstance(value, types.Optional) else value

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        result = context.cast(builder, args[0], value, plain)
        return impl_ret_borrowed(context, builder, plain, result)

    return plain(value), emit


@overload(bool, strict=False)
def _truth(value: Any) -> Any:
    if isinstance(value, types.Optional):
        return lambda value: value is not None and bool(present(value))
    return None


IMPLEMENTATIONS.append(_truth)


@generic
def assigned(is_set: Any, value: Any) -> Any:
    def check(is_set: Any, value: Any) -> Any:
        if not is_set:
            raise UnboundLocalError
        return value

    return check


@generic
def count_pass(passes: Any) -> Any:
    """Count one pass of a loop, and let Ctrl-C act now and then."""

    def count(passes: Any) -> Any:
        if passes & 255 == 255:
            check_interrupts()
        return passes + 1

    return count


@generic
def equal(first: Any, second: Any) -> Any:
    if types.none in (first, second):
        return lambda first, second: first is None and second is None
    if not _may_be_none(first, second):
        return lambda first, second: first == second

    def compare(first: Any, second: Any) -> Any:
        if first is None or second is None:
            return first is None and second is None
        return present(first) == present(second)

    return compare


@generic
def less(first: Any, second: Any) -> Any:
    if not isinstance(first, types.BaseTuple):
        return lambda first, second: present(first) < present(second)
    if min(len(first), len(second)) == 0:
        return lambda first, second: len(first) < len(second)
    return lambda first, second: (
        less(first[1:], second[1:]) if equal(first[0], second[0]) else less(first[0], second[0])
    )


@generic
def position(items: Any, item: Any) -> Any:
    """Where the item first occurs, or -1."""

    def search(items: Any, item: Any) -> Any:
        for index, other in enumerate(items):
            if equal(other, item):
                return index
        return -1

    def search_mixed(items: Any, item: Any) -> Any:
        found = index = -1
        for other in literal_unroll(items):
            index += 1
            if found < 0 and equal(other, item):
                found = index
        return found

    if isinstance(items, types.BaseTuple) and len(items) == 0:
        return lambda items, item: -1
    return search_mixed if isinstance(items, types.Tuple) else search


@generic
def contains(items: Any, item: Any) -> Any:
    if isinstance(items, types.List | types.BaseTuple):
        return lambda items, item: position(items, item) >= 0
    return lambda items, item: item is not None and present(item) in items


@generic
def index(items: Any, item: Any) -> Any:
    def find(items: Any, item: Any) -> Any:
        found = position(items, item)
        if found < 0:
            raise ValueError
        return found

    return (lambda items, item: items.index(item)) if items == types.unicode_type else find


@generic
def count(items: Any, item: Any) -> Any:
    def tally(items: Any, item: Any) -> Any:
        total = 0
        for other in items:
            total += equal(other, item)
        return total

    return (lambda items, item: items.count(item)) if items == types.unicode_type else tally


@generic
def get(keys: Any, values: Any, key: Any, default: Any) -> Any:
    def look_up(keys: Any, values: Any, key: Any, default: Any) -> Any:
        found = position(keys, key)
        return default if found < 0 else values[found]

    return look_up


@generic
def iterable(items: Any) -> Any:
    """The items in Python's order. Of sets, that is known only for the smallest numbers."""

    def ascending(items: Any) -> Any:
        members = [number for number in range(_SMALLEST_SET) if number in items]
        if len(members) != len(items):
            raise NotImplementedError
        return members

    return ascending if isinstance(items, types.Set) else lambda items: items


@generic
def listed(items: Any) -> Any:
    """A new list of the items. Those of a set come in any order."""

    def collect(items: Any) -> Any:
        found = []
        for item in items:
            found.append(item)
        return found

    return collect


@generic
def sequence(items: Any) -> Any:
    """The items in Python's order, in a form that takes an index."""
    if isinstance(items, types.List | types.UniTuple):
        return lambda items: items
    return lambda items: listed(iterable(items))


@generic
def sort_by(items: Any, keys: Any, reverse: Any) -> Any:
    """Sort both lists by `keys`, keeping the order of ties. Hands are short, so by insertion."""

    def sort(items: Any, keys: Any, reverse: Any) -> Any:
        for start in range(1, len(items)):
            item, key, place = items[start], keys[start], start
            while place and (less(keys[place - 1], key) if reverse else less(key, keys[place - 1])):
                items[place], keys[place] = items[place - 1], keys[place - 1]
                place -= 1
            items[place], keys[place] = item, key
        return items

    return sort


@generic
def check_stored(items: Any, place: Any, value: Any) -> Any:
    """Raise if storing the value has changed it. An array rounds in Python too."""

    def check(items: Any, place: Any, value: Any) -> Any:
        if value is not None and items[place] != present(value):
            raise TypeError

    kind = getattr(value, "type", value)
    may_round = isinstance(kind, types.Number) and not isinstance(items, types.Array)
    return check if may_round else lambda items, place, value: None


@generic
def add_to(old: Any, more: Any) -> Any:
    """``old += more``, but never by rounding the items of a list."""

    def add(old: Any, more: Any) -> Any:
        old += more
        return old

    def refuse(old: Any, more: Any) -> Any:
        if len(more):
            raise TypeError
        return old

    if not isinstance(old, types.List):
        return add if isinstance(old, types.Array) else lambda old, more: old + more
    is_whole = _are_integers(old.dtype)
    return refuse if is_whole and isinstance(getattr(more, "dtype", None), types.Float) else add


@intrinsic
def _exact_product(_typing: Any, first: Any, second: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        result = builder.smul_with_overflow(*args)
        with cgutils.if_unlikely(builder, builder.extract_value(result, 1)):
            context.call_conv.return_user_exc(builder, OverflowError)
        return builder.extract_value(result, 0)

    return types.int64(types.int64, types.int64), emit


@generic
def multiply(first: Any, second: Any) -> Any:
    if _are_integers(first, second):
        return lambda first, second: _exact_product(int64(present(first)), int64(present(second)))
    return lambda first, second: present(first) * present(second)


@generic
def power(base: Any, exponent: Any) -> Any:
    def whole_power(base: Any, exponent: Any) -> Any:
        if exponent < 0 or abs(float(present(base))) ** exponent >= 2.0**62:
            raise OverflowError
        return int64(present(base)) ** present(exponent)

    if _are_integers(base, exponent):
        return whole_power
    return lambda base, exponent: present(base) ** present(exponent)


@generic
def shift_left(number: Any, places: Any) -> Any:
    def shift(number: Any, places: Any) -> Any:
        if not 0 <= places < 63:
            raise OverflowError
        return multiply(number, 1 << present(places))

    return shift


@generic
def shift_right(number: Any, places: Any) -> Any:
    def shift(number: Any, places: Any) -> Any:
        if places < 0:
            raise ValueError
        return present(number) >> min(present(places), 63)

    return shift


@generic
def as_action(value: Any) -> Any:
    """A whole number as it is, and anything else as -1, which is never legal."""
    if isinstance(getattr(value, "type", value), types.Integer):
        return lambda value: int64(present(value))
    return lambda value: -1
