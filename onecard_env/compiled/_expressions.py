"""Translating expressions, in Python's order of evaluation."""

import ast
import copy
import types
from collections import ChainMap
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir

from ..rules import OneCardRules, UnoRules
from . import _library as library
from ._code import BIT, WORD
from ._kernels import values
from ._program import MISSING, Closure, Known, Lazy, Method, Program, Unsupported, Variable, is_ours

# In the order of the operations in `values`.
_OPERATORS = [ast.Add, ast.Sub, ast.Mult, ast.FloorDiv, ast.Mod, ast.Pow, ast.Div]
_SYMBOLS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_FIRST_CAPACITY = 16


def refusal(node: Any) -> Unsupported:
    if isinstance(node, ast.Set | ast.SetComp | ast.Dict | ast.DictComp):
        return Unsupported("makes a set or a dict")
    return Unsupported(f"uses `{ast.unparse(node).splitlines()[0].rstrip(':')[:40]}`")


def holds(value: Any, *kinds: type) -> bool:
    """Whether this is a constant of exactly one of these types."""
    return isinstance(value, Known) and type(value.value) in kinds


class Expressions(ast.NodeVisitor):
    """One call of a function. `visit` writes a node's code, and gives its value."""

    call: Any
    assign: Any

    def __init__(self, program: Program, home: types.FunctionType, scope: Any) -> None:
        self.program = program
        self.code = program.code
        self.home = home
        self.scope = scope

    def visit(self, node: Any) -> Any:
        outer = self.code.line
        if not is_ours(self.home):
            line = (self.home.__code__.co_filename, node.lineno)
            lines = self.program.lines
            lines += [line] * (line not in lines)
            self.code.line = lines.index(line)
        value = super().visit(node)
        self.code.line = outer
        return value

    def generic_visit(self, node: Any) -> Any:
        raise refusal(node)

    def word(self, value: Any) -> Any:
        """The word of a node or of a value."""
        return self.program.word(self.visit(value) if isinstance(value, ast.AST) else value)

    def truth(self, value: Any) -> Any:
        """A bit, or a bool if it is known."""
        if holds(value, bool, int, types.NoneType) and not value.is_parameter:
            return bool(value.value)
        return self.code.truth(self.word(value))

    def bit(self, node: Any) -> Any:
        test = self.truth(self.visit(node))
        return BIT(test) if isinstance(test, bool) else test

    def choose(self, test: Any, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
        """The value of one of two branches."""
        if isinstance(test, bool):
            return then() if test else otherwise()
        result = self.code.slot(WORD)
        with self.code.if_else(test) as branches:
            for branch, write in zip(branches, (then, otherwise), strict=True):
                with branch:
                    self.code.store(self.word(write() or Known(None)), result)
        return self.code.load(result)

    def new_sequence(self, kind: int, items: Iterable[Any]) -> Any:
        words = [self.word(item) for item in items]
        made = self.code.run(values.new_sequence, kind, len(words), len(words) or _FIRST_CAPACITY)
        for index, word in enumerate(words):
            self.code.store(word, self.code.item(made, WORD(index)))
        return made

    def each(self, items: Any, body: Callable[[Any], None]) -> Any:
        """Write a loop. As in Python, it sees the changes that its body makes to a list."""
        if isinstance(items, Lazy):
            return items.write(body)
        code = self.code
        sequence = self.word(items)
        index = self.code.slot(WORD)
        code.store(WORD(0), index)
        start, end = code.append_basic_block(), code.append_basic_block()
        code.jump(start, start)
        code.go_on_if(code.icmp_signed("<", place := code.load(index), code.length(sequence)), end)
        code.store(code.add(place, WORD(1)), index)
        if not is_ours(self.home):
            code.count_pass()
        body(code.load(code.item(sequence, place)))
        return code.jump(start, end)

    def calculate(self, node: Any, first: Any, second: Any, extra: int = 0) -> Any:
        if type(node.op) not in _OPERATORS:
            raise refusal(node)
        operation = _OPERATORS.index(type(node.op)) + extra
        return self.code.calculate(operation, self.word(first), self.word(second))

    def visit_Constant(self, node: ast.Constant) -> Any:
        return Known(node.value)

    def visit_Name(self, node: ast.Name) -> Any:
        found = self.scope.get(node.id) or self.program.look_up(self.home, node.id)
        return self.program.read(found) if isinstance(found, Variable) else found

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        owner = self.visit(node.value)
        name = node.attr
        if holds(owner, types.ModuleType) and hasattr(owner.value, name):
            return self.program.read_outside(
                (owner.value, name), lambda: getattr(owner.value, name)
            )
        if holds(owner, object) and owner.value is library.View.rules:
            examples = [getattr(rules, name, ...) for rules in (OneCardRules(), UnoRules())]
            if any(isinstance(example, int | str | None) for example in examples):
                word = self.program.constant(name)
                self.code.require(self.code.not_(self.code.equals(word, MISSING)))
                return word
        if holds(owner, library.View) and name in library.View.FACTS.split():
            return self.code.fact(name)
        if holds(owner, dict) and name == "get":
            return self._look_up_in(owner.value)
        kind = type(owner.value) if holds(owner, library.View, library.Rng) else library.Sequence
        if name not in vars(kind) or not name[0].islower():
            raise refusal(node)
        found = vars(kind)[name]
        if isinstance(found, property):
            return self.call(Known(found.fget), owner)
        return Method(Known(found), (owner,)) if callable(found) else Known(found)

    def _look_up_in(self, table: dict[Any, Any]) -> Method:
        return Method(Known(library.look_up), (Known(tuple(table)), Known(tuple(table.values()))))

    def visit_Tuple(self, node: Any) -> Any:
        items = [self.visit(item) for item in node.elts]
        if all(holds(item, int, str) for item in items):
            return Known(tuple(item.value for item in items))
        return self.new_sequence(values.TUPLE, items)

    def visit_List(self, node: ast.List) -> Any:
        return self.new_sequence(values.LIST, node.elts)

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        owner = self.visit(node.value)
        part = node.slice
        if isinstance(part, ast.Slice) and not part.step:
            bounds = [self.visit(end) if end else Known(None) for end in (part.lower, part.upper)]
            return self.call(Known(library.sliced), owner, *bounds)
        if holds(owner, dict):
            return self.call(self._look_up_in(owner.value), self.visit(part), Known(library.ABSENT))
        return self.code.load(self.code.indexed(self.word(owner), self.word(part)))

    def visit_BinOp(self, node: ast.BinOp) -> Any:
        return self.calculate(node, node.left, node.right)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        value = self.visit(node.operand)
        sign = -1 if isinstance(node.op, ast.USub) else 1
        if isinstance(node.op, ast.Not):
            return self.choose(self.truth(value), lambda: Known(False), lambda: Known(True))
        if isinstance(node.op, ast.Invert):
            raise refusal(node)
        if holds(value, int, float):
            return value._replace(value=sign * value.value)
        return self.code.calculate(values.MULTIPLY, WORD(sign), self.word(value))

    def visit_IfExp(self, node: ast.IfExp) -> Any:
        test = self.truth(self.visit(node.test))
        return self.choose(test, lambda: self.visit(node.body), lambda: self.visit(node.orelse))

    def visit_BoolOp(self, node: ast.BoolOp, start: int = 0) -> Any:
        first = self.visit(node.values[start])
        if start == len(node.values) - 1:
            return first
        branches = [lambda: first, lambda: self.visit_BoolOp(node, start + 1)]
        return self.choose(
            self.truth(first), *branches[:: 1 if isinstance(node.op, ast.Or) else -1]
        )

    def visit_Compare(self, node: ast.Compare, start: int = 0, left: Any = None) -> Any:
        left = left or self.visit(node.left)
        operator = node.ops[start]
        right = self.visit(node.comparators[start])
        if type(operator) in _SYMBOLS:
            test = self.code.compare(_SYMBOLS[type(operator)], self.word(left), self.word(right))
        elif isinstance(operator, ast.Is | ast.IsNot):
            test = self._is_same(left, right)
        elif holds(right, set, frozenset, dict):
            table = self._look_up_in(dict.fromkeys(right.value, True))
            test = self.truth(self.call(table, left))
        elif isinstance(right, Lazy) and start < len(node.ops) - 1:
            raise refusal(node)
        else:
            test = self.truth(self.call(Known(library.contains), right, left))
        if isinstance(operator, ast.NotIn | ast.IsNot):
            test = not test if isinstance(test, bool) else self.code.not_(test)
        if start == len(node.ops) - 1:
            return Known(test) if isinstance(test, bool) else self.code.boolean(test)
        return self.choose(
            test, lambda: self.visit_Compare(node, start + 1, right), lambda: Known(False)
        )

    def _is_same(self, value: Any, other: Any) -> Any:
        if not holds(other, types.NoneType, bool, object):
            raise Unsupported("uses `is` for another value than None, True or False")
        if isinstance(value, ir.Value) and other.value is not library.ABSENT:
            return self.code.icmp_signed("==", value, self.word(other))
        return isinstance(value, Known) and value.value is other.value

    def visit_GeneratorExp(self, node: Any) -> Any:
        first = self.visit(node.generators[0].iter)
        inner = copy.copy(self)
        names = [name for clause in node.generators for name in assigned_names(clause.target)]
        inner.scope = ChainMap({name: self.program.variable() for name in names}, self.scope)

        def write(body: Callable[[Any], None], depth: int = 0) -> Any:
            if depth == len(node.generators):
                return body(inner.visit(node.elt))
            clause = node.generators[depth]

            def one_pass(item: Any) -> None:
                inner.assign(clause.target, item)
                end = self.code.append_basic_block()
                for test in clause.ifs:
                    self.code.go_on_if(inner.bit(test), end)
                write(body, depth + 1)
                self.code.jump(end, end)

            return self.each(inner.visit(clause.iter) if depth else first, one_pass)

        return Lazy(write)

    def visit_ListComp(self, node: ast.ListComp) -> Any:
        items = self.visit_GeneratorExp(node)
        made = self.new_sequence(values.LIST, ())
        self.each(items, lambda item: self.code.append(made, self.word(item)))
        return made

    def visit_Lambda(self, node: Any) -> Any:
        if node.args.defaults or any(node.args.kw_defaults) or getattr(node, "decorator_list", ()):
            raise Unsupported("has an inner function with a default or a decorator")
        return Closure(node, self.home, self.scope, {})


def assigned_names(node: Any) -> list[str]:
    """The variables that a statement or a target assigns, once for each time."""
    if isinstance(node, ast.FunctionDef):
        return [node.name]
    if isinstance(node, ast.Name):
        return [node.id] * isinstance(node.ctx, ast.Store)
    parts = () if isinstance(node, ast.comprehension) else ast.iter_child_nodes(node)
    return [name for part in parts for name in assigned_names(part)]
