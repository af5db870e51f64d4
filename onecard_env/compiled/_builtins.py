"""Comprehensions, and the built-ins that take a key or a generator, written out as plain loops.

Each rewrite is a function to be defined and called on the spot, or else an expression.
"""

import ast
from collections.abc import Callable
from typing import Any, NamedTuple

from ._syntax import Unsupported, expression, statements


class Loop(NamedTuple):
    body: list[Any]
    arguments: dict[str, Any]  # by parameter, evaluated outside the body


def _loop(items: Any, template: str, each: str, **arguments: Any) -> Loop:
    """Put loops over `items` in the template's LOOPS. `each` is run for each ITEM."""
    if not isinstance(items, ast.GeneratorExp | ast.ListComp | ast.SetComp | ast.DictComp):
        items = expression("(_item for _item in ITEMS)", items, ITEMS=items)
    is_dict = isinstance(items, ast.DictComp)
    holes = {"KEY": items.key, "ITEM": items.value} if is_dict else {"ITEM": items.elt}
    body = statements(each, items, **holes)
    for clause in reversed(items.generators):
        for test in reversed(clause.ifs):
            body = statements("if TEST: BODY", test, TEST=test, BODY=body)
        source = expression("_items", items) if clause is items.generators[0] else clause.iter
        body = statements("for TO in OF: BODY", items, TO=clause.target, OF=source, BODY=body)
    arguments["_items"] = items.generators[0].iter
    return Loop(statements(template, items, LOOPS=body), arguments)


def _each(items: Any) -> Any:
    """The items as `_loop` should read them: a set or dict is built first, without its repeats."""
    if isinstance(items, ast.SetComp | ast.DictComp):
        return expression("(_item for _item in ITEMS)", items, ITEMS=items)
    return items


def comprehension(node: Any) -> Loop:
    if isinstance(node, ast.DictComp):
        return _loop(node, "_made = {}\nLOOPS\nreturn _made", "_made[KEY] = ITEM")
    if isinstance(node, ast.SetComp):
        return _loop(node, "_made = $set()\nLOOPS\nreturn _made", "_made.add($present(ITEM))")
    return _loop(node, "_made = []\nLOOPS\nreturn _made", "_made.append(ITEM)")


def _applied(function: Any, at: Any) -> Any:
    """A lambda of one argument that does what `function` does. None gives the argument back."""
    if isinstance(function, ast.Lambda):
        return function
    if function is None or getattr(function, "value", ...) is None:
        return expression("lambda _item: _item", at)
    return expression("lambda _item: FUNCTION(_item)", at, FUNCTION=function)


_EXTREME = """
_key_of = KEY
if $len(_items) == 0: {if_empty}
_best = _items[0]
_best_key = _key_of(_best)
for _index in $range(1, $len(_items)):
    _key = _key_of(_items[_index])
    if $less({worse}, {better}):
        _best, _best_key = _items[_index], _key
return _best
"""


def _extreme(name: str, worse: str, better: str) -> Callable[..., Any]:
    def rewrite(at: Any, first: Any, *more: Any, key: Any = None, default: Any = None) -> Any:
        if more and key is None and not isinstance(first, ast.Tuple):
            call = expression(f"${name}()", at)
            call.args = [expression("$present(X)", at, X=value) for value in (first, *more)]
            return call
        items = ast.copy_location(ast.List([first, *more], ast.Load()), at) if more else first
        arguments = {"_items": expression("$sequence(ITEMS)", at, ITEMS=items)}
        if default is not None:
            arguments["_default"] = default
        if_empty = "raise" if default is None else "return _default"
        template = _EXTREME.format(if_empty=if_empty, worse=worse, better=better)
        return Loop(statements(template, at, KEY=_applied(key, at)), arguments)

    return rewrite


def _sorted(at: Any, items: Any, *, key: Any = None, reverse: Any = None) -> Loop:
    template = "_key_of = KEY\nreturn $sort_by(_items, [_key_of(_i) for _i in _items], _reverse)"
    copy = "$listed(ITEMS)" if key is None else "$listed($iterable(ITEMS))"
    arguments = {
        "_items": expression(copy, at, ITEMS=items),
        "_reverse": reverse or expression("False", at),
    }
    return Loop(statements(template, at, KEY=_applied(key, at)), arguments)


def _sum(at: Any, items: Any, start: Any = None) -> Loop:
    start = start or expression("0", at)
    template = "_sum = _start\nLOOPS\nreturn _sum"
    return _loop(_each(items), template, "_sum = _sum + ITEM", _start=start)


def _next(_at: Any, items: Any, default: Any = None) -> Loop:
    if not isinstance(items, ast.GeneratorExp):
        raise Unsupported("next() works only on a generator expression that is written in the call")
    if default is None:
        return _loop(items, "LOOPS\nraise", "return ITEM")
    return _loop(items, "LOOPS\nreturn _default", "return ITEM", _default=default)


def _through(template: str) -> Callable[..., Any]:
    def rewrite(at: Any, function: Any, items: Any) -> Loop:
        body = statements(f"_apply = F\nreturn {template}", at, F=_applied(function, at))
        return Loop(body, {"_items": items})

    return rewrite


def _collection(template: str, empty: str) -> Callable[..., Any]:
    return lambda at, items=None: expression(empty if items is None else template, at, ITEMS=items)


def _of_iterables(name: str, count: int | None) -> Callable[..., Any]:
    def rewrite(at: Any, *arguments: Any, start: Any = None, strict: Any = None) -> Any:
        call = expression(f"${name}()", at)
        call.args = [*arguments, start] if start else list(arguments)
        call.args[:count] = [expression("$iterable(X)", at, X=x) for x in call.args[:count]]
        return expression("$listed(X)", at, X=call)

    return rewrite


REWRITES: dict[Any, Callable[..., Any]] = {
    max: _extreme("max", "_best_key", "_key"),
    min: _extreme("min", "_key", "_best_key"),
    sorted: _sorted,
    sum: _sum,
    next: _next,
    any: lambda at, items: _loop(_each(items), "LOOPS\nreturn False", "if ITEM: return True"),
    all: lambda at, items: _loop(_each(items), "LOOPS\nreturn True", "if not ITEM: return False"),
    map: _through("[_apply(_i) for _i in _items]"),
    filter: _through("[_i for _i in _items if _apply(_i)]"),
    list: _collection("$listed($iterable(ITEMS))", "[]"),
    set: _collection("{_i for _i in ITEMS}", "$set()"),
    reversed: lambda at, items: expression("$listed(ITEMS)[::-1]", at, ITEMS=items),
    enumerate: _of_iterables("enumerate", 1),
    zip: _of_iterables("zip", None),
}
