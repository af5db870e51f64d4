"""Rewriting the names and calls of one Python function, so that Numba can compile it.

Each comprehension, lambda and inner function becomes a function of its own, which is passed the
variables that it uses from outside. Names from outside the function become constants.
"""

import ast
import builtins
import inspect
import itertools
import types
from collections.abc import Callable
from typing import Any, NamedTuple

from .. import cards
from .._kernel.machine.fingerprint import is_library
from ._builtins import REWRITES, Loop, comprehension
from ._syntax import (
    RUNTIME,
    Unsupported,
    expression,
    guard_unassigned,
    names_in,
    own_nodes,
    statements,
)

_REFUSED = {
    (ast.Global, ast.Nonlocal): "a strategy keeps nothing between moves, so it has no",
    (ast.Try, ast.With, ast.Yield, ast.YieldFrom, ast.Delete, ast.Match): "it does not support",
    (ast.Import, ast.ImportFrom, ast.ClassDef): "move this out of the function:",
}
_FOLDED = (cards.card_id, cards.action_id, cards.colour_id)  # looked up once, while compiling
UNKNOWN: Any = object()


class _Inner(NamedTuple):
    """An inner function, or a lambda with a name."""

    name: str
    parameters: list[str]
    defaults: dict[str, Any]


class Lifting(ast.NodeTransformer):
    """`look_up` gives the value of a dotted name from outside. `admit` makes a value compilable."""

    def __init__(self, look_up: Callable[..., Any], admit: Callable[[Any], Any]) -> None:
        self._look_up, self._admit = look_up, admit
        self._scopes: list[dict[str, Any]] = []  # from each name to its new name, or an `_Inner`
        self._numbers = itertools.count(1)
        self._variables: set[str] = set()
        self._functions: dict[str, Any] = {}
        self.constants: dict[str, Any] = {}
        self.line = 0

    def translate(self, node: Any) -> list[ast.FunctionDef]:
        """The functions for a definition. The last is the one to call."""
        self.line = node.lineno
        self._lift("_function", _parameters(node), _body(node), node)
        captured = {name: self._captured(name, ()) for name in self._functions}
        for name, function in self._functions.items():
            function.args.args += [ast.arg(variable) for variable in captured[name]]
            for call in own_nodes(function.body):
                if isinstance(call, ast.Call):
                    extra = captured.get(getattr(call.func, "id", ""), [])
                    call.args += [expression(variable, call) for variable in extra]
            guard_unassigned(function)
        return list(self._functions.values())

    def _captured(self, name: str, callers: tuple[str, ...]) -> list[str]:
        function = self._functions[name]
        if name in callers:
            self.line = function.lineno
            raise Unsupported("a function may not call itself")
        used = set(names_in(function.body, ast.Load))
        for callee in used & set(self._functions):
            used |= set(self._captured(callee, (*callers, name)))
        own = {*_parameters(function), *names_in(function.body, ast.Store)}
        return sorted(used & self._variables - own)

    def _lift(self, name: str, parameters: list[str], body: list[Any], at: Any) -> None:
        number, stored = next(self._numbers), names_in(body, ast.Store)
        scope: dict[str, Any] = {old: f"{old}__{number}" for old in [*parameters, *stored]}
        self._variables |= set(scope.values())
        self._scopes.append(scope)
        for old, node in filter(None, map(_definition, own_nodes(body))):
            if isinstance(scope.get(old), _Inner) or stored.count(old) > isinstance(
                node, ast.Lambda
            ):
                raise Unsupported(f"the function {old} is defined more than once")
            given = node.args.defaults
            names = [argument.arg for argument in node.args.posonlyargs + node.args.args]
            defaults = dict(zip(names[::-1], given[::-1], strict=False))
            defaults |= {
                a.arg: d
                for a, d in zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True)
                if d
            }
            visited = {key: self.visit(value) for key, value in defaults.items()}
            scope[old] = _Inner(f"{old}__function{number}", _parameters(node), visited)
        header = f"def {name}({', '.join(scope[parameter] for parameter in parameters)})"
        function = statements(f"{header}: BODY", at, BODY=body)[0]
        function.body = self.generic_visit(ast.Module(function.body, [])).body  # type: ignore[attr-defined]
        function.body[:0] = statements("_passes = 0", at)
        self._scopes.pop()
        self._functions[name] = function

    def visit(self, node: Any) -> Any:
        self.line = getattr(node, "lineno", self.line)
        for kinds, reason in _REFUSED.items():
            if isinstance(node, kinds):
                raise Unsupported(f"{reason} `{ast.unparse(node).split()[0].strip('(:')}`")
        definition = _definition(node)
        if definition is None:
            return super().visit(node)
        inner = self._scopes[-1][definition[0]]
        self._lift(inner.name, inner.parameters, _body(definition[1]), node)
        return statements("pass", node)

    # Names

    def _local(self, name: str) -> Any:
        return next((scope[name] for scope in reversed(self._scopes) if name in scope), None)

    def _outside(self, node: Any) -> Any:
        """The value of a name or dotted name from outside the function, or else `UNKNOWN`."""
        path: list[str] = []
        while isinstance(node, ast.Attribute):
            path.insert(0, node.attr)
            node = node.value
        if not isinstance(node, ast.Name) or node.id.startswith(RUNTIME) or self._local(node.id):
            return UNKNOWN
        return self._look_up(node.id, *path)

    def _constant(self, value: Any, at: Any) -> Any:
        value = self._admit(value)
        if value is None or type(value) in (bool, int, float, str):
            return ast.copy_location(ast.Constant(value), at)
        name = f"{RUNTIME}constant{len(self.constants)}"
        self.constants[name] = value
        return expression(name, at)

    def visit_Name(self, node: ast.Name) -> Any:
        local = self._local(node.id)
        if isinstance(local, _Inner):
            raise Unsupported(f"the inner function {node.id} can only be called, or be a key")
        if local:
            return ast.copy_location(ast.Name(local, node.ctx), node)
        value = self._outside(node)
        return node if value is UNKNOWN else self._constant(value, node)

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        if not isinstance(node.ctx, ast.Load):
            raise Unsupported("a strategy keeps nothing between moves, so it sets no attribute")
        value = self._outside(node)
        is_data = self._outside(node.value) is not UNKNOWN and inspect.isbuiltin(value)
        if value is UNKNOWN or (is_data and not inspect.ismodule(self._outside(node.value))):
            return self.generic_visit(node)
        return self._constant(value, node)

    def _iterated(self, node: Any) -> Any:
        """Something to loop over or search, which may also be a dict or a set from outside."""
        value = self._outside(node)
        return self._constant(tuple(value), node) if isinstance(value, dict) else node

    # Calls

    def visit_Call(self, node: ast.Call) -> Any:
        keywords = {str(keyword.arg): keyword.value for keyword in node.keywords}
        if any(isinstance(value, ast.Starred) for value in node.args) or "None" in keywords:
            raise Unsupported("it does not support * or ** in a call")
        inner = self._local(node.func.id) if isinstance(node.func, ast.Name) else None
        if isinstance(inner, _Inner):
            return self._call(expression(inner.name, node), node, inner.parameters, inner.defaults)
        if isinstance(node.func, ast.Attribute) and (method := self._method(node, node.func)):
            return self.visit(method)
        function: Any = self._outside(node.func)
        if (
            getattr(builtins, getattr(function, "__name__", ""), None) is function
            and function in REWRITES
        ):
            arguments = [self._iterated(argument) for argument in node.args]
            try:
                rewritten = REWRITES[function](node, *arguments, **keywords)
            except TypeError:
                raise Unsupported(
                    f"{ast.unparse(node.func)}() does not take these arguments"
                ) from None
            return (
                self._run(rewritten, node) if isinstance(rewritten, Loop) else self.visit(rewritten)
            )
        if any(function is folded for folded in _FOLDED):
            return self._constant(_fold(function, node), node)
        if function is not UNKNOWN and _takes_numbers(function):
            node.args = [expression("$present(X)", node, X=value) for value in node.args]
        original = plain_function(function)
        if original is None:
            return self.generic_visit(node)
        parameters = inspect.signature(original, follow_wrapped=False).parameters
        defaults = {
            name: self._constant(parameter.default, node)
            for name, parameter in parameters.items()
            if parameter.default is not parameter.empty
        }
        return self._call(self.visit(node.func), node, list(parameters), defaults)

    def _call(self, function: Any, node: ast.Call, names: list[str], defaults: Any) -> Any:
        """The call with all its arguments given by position."""
        given = dict(zip(names, node.args, strict=False))
        given |= {str(keyword.arg): keyword.value for keyword in node.keywords}
        if len(given) != len(node.args) + len(node.keywords) or {*given, *defaults} != {*names}:
            raise Unsupported(f"{ast.unparse(node.func)}() does not take these arguments")
        values = [self.visit(given[name]) if name in given else defaults[name] for name in names]
        return ast.copy_location(ast.Call(function, values, []), node)

    def _method(self, call: ast.Call, method: ast.Attribute) -> Any:
        """A rewrite for a method of lists, or of a dict from outside. None if it needs none."""
        owner, name, arguments = self._outside(method.value), method.attr, call.args
        if inspect.ismodule(owner):
            return None
        if isinstance(owner, dict) and name in ("keys", "values", "items"):
            return self._constant(tuple(getattr(owner, name)()), call)
        if isinstance(owner, dict) and name == "get" and arguments:
            default = arguments[1] if len(arguments) > 1 else expression("None", call)
            holes = self._columns(owner, call)
            return expression("$get(KEYS, VALUES, K, D)", call, K=arguments[0], D=default, **holes)
        is_shown = getattr(method.value, "attr", "") == "shown_hands" and name == "get"
        if is_shown and [ast.unparse(value) for value in arguments[1:]] in (["[]"], ["()"]):
            view = method.value.value  # type: ignore[attr-defined]
            return expression("VIEW._shown_hand(SEAT)", call, VIEW=view, SEAT=arguments[0])
        if name == "get" and arguments:
            arguments[0] = expression("$present(X)", call, X=arguments[0])
        if name in ("count", "index") and len(arguments) == 1:
            return expression(f"${name}(ITEMS, X)", call, ITEMS=method.value, X=arguments[0])
        if name == "__getitem__" and len(arguments) == 1:
            return expression("ITEMS[X]", call, ITEMS=method.value, X=arguments[0])
        return None

    def _columns(self, mapping: dict[Any, Any], at: Any) -> dict[str, Any]:
        keys, values = tuple(mapping), list(mapping.values())
        return {"KEYS": self._constant(keys, at), "VALUES": self._constant(values, at)}

    def _run(self, loop: Loop, at: Any) -> Any:
        name = f"_loop{next(self._numbers)}"
        values = [self.visit(self._iterated(value)) for value in loop.arguments.values()]
        self._lift(name, list(loop.arguments), loop.body, at)
        return ast.copy_location(ast.Call(expression(name, at), values, []), at)

    def _visit_comprehension(self, node: Any) -> Any:
        for part in ast.walk(node):
            if isinstance(part, ast.NamedExpr) and self._local(part.target.id):
                raise Unsupported(f"{part.target.id} is set both by := here and outside")
        return self._run(comprehension(node), node)

    visit_ListComp = visit_GeneratorExp = visit_SetComp = visit_DictComp = _visit_comprehension

    def visit_Lambda(self, node: ast.Lambda) -> Any:
        raise Unsupported("a lambda can only be a key, or be given a name and called")


def plain_function(value: Any) -> Any:
    """The user's function behind this value, also in a strategy or a cache; otherwise None."""
    if not isinstance(value, types.FunctionType):
        value = getattr(value, "py_func", getattr(value, "__wrapped__", None))
    is_theirs = isinstance(value, types.FunctionType) and not is_library(value.__module__)
    return value if is_theirs else None


def _takes_numbers(function: Any) -> bool:
    is_built_in = any(function is other for other in (abs, divmod, float, int, range, round))
    return is_built_in or getattr(function, "__module__", None) == "math"


def _definition(node: Any) -> tuple[str, Any] | None:
    """The name and the function, if the statement defines one."""
    if isinstance(node, ast.FunctionDef):
        if node.decorator_list:
            raise Unsupported("an inner function takes no decorator")
        return node.name, node
    if isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda):
        return ast.unparse(node.targets[0]), node.value
    return None


def _parameters(node: Any) -> list[str]:
    if node.args.vararg or node.args.kwarg:
        raise Unsupported("it does not support *args or **kwargs")
    arguments = node.args.posonlyargs + node.args.args + node.args.kwonlyargs
    return [argument.arg for argument in arguments]


def _body(node: Any) -> list[Any]:
    return statements("return X", node, X=node.body) if isinstance(node, ast.Lambda) else node.body


def _fold(function: Any, call: ast.Call) -> Any:
    try:
        arguments = [ast.literal_eval(argument) for argument in call.args]
        keywords = {str(word.arg): ast.literal_eval(word.value) for word in call.keywords}
    except ValueError:
        raise Unsupported(f"{function.__name__}() takes only a name that is written out") from None
    try:
        return function(*arguments, **keywords)
    except (TypeError, ValueError) as error:
        raise Unsupported(str(error)) from None
