"""Translating statements and calls. Every function is written into its caller."""

import ast
import inspect
import math
import sys
import types
from collections import ChainMap, Counter
from functools import partial
from pathlib import Path
from typing import Any

from .. import cards
from . import _library as library
from . import _sources as sources
from ._code import BIT, WORD
from ._expressions import Expressions, assigned_names, holds, refusal
from ._kernels import policy, values
from ._program import Closure, Known, Lazy, Method, Program, Unsupported, is_ours

_OPERATIONS = {round: values.ROUND, math.floor: values.FLOOR, math.sqrt: values.SQRT}
_OPERATIONS |= {math.exp: values.EXP, math.log: values.LOG}
_KERNELS = {library.read_list: policy.read_list, library.draw_number: policy.draw_number}
_FOLDED = (float, cards.card_id, cards.action_id, cards.colour_id)  # if given only constants
_CHANGES_SCOPE = ast.NamedExpr | ast.Yield | ast.YieldFrom | ast.Await
_MAX_DEPTH = 24


class Function(Expressions):
    result: Any
    end: Any  # the block after the function
    loop: Any = None  # the blocks that `continue` and `break` go to
    consumer: Any  # writes what is done with each item of a generator
    depth = 0

    def run(self, block: list[Any]) -> None:
        for statement in block:
            self.visit(statement)

    def changeable(self, value: Any) -> Any:
        """The word of a list that is about to change."""
        if isinstance(value, Known) or (
            self.program.lends_lists and self.home is not library.FUNCTIONS[sorted]
        ):
            raise Unsupported("may change a list from outside the function")
        self.code.length(word := self.word(value), values.LIST)
        capacity = self.code.load(self.code.field(word, "capacity"))
        self.code.require(self.code.not_(self.code.equals(capacity, values.FROZEN)))
        return word

    def assign(self, target: Any, value: Any) -> None:
        code = self.code
        if isinstance(target, ast.Name):
            self.program.assign(self.scope[target.id], value)
        elif isinstance(target, ast.Subscript):
            word = self.word(value)
            owner = self.changeable(self.visit(target.value))
            code.store(word, code.indexed(owner, self.word(target.slice)))
        elif isinstance(target, ast.Tuple | ast.List):
            word = self.word(value)
            count = len(target.elts)
            code.require(code.equals(code.length(word), count))
            items = [code.load(code.item(word, WORD(index))) for index in range(count)]
            for part, item in zip(target.elts, items, strict=True):
                self.assign(part, item)
        else:
            raise refusal(target)

    def visit_Assign(self, node: ast.Assign) -> None:
        value = self.visit(node.value)
        for target in node.targets:
            self.assign(target, value)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.assign(node.target, self.visit(node.value))

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        code = self.code
        target = node.target
        if isinstance(node.value, ast.List) and isinstance(target, ast.Name):
            self.changeable(self.visit(target))
        if not isinstance(target, ast.Subscript):
            return self.assign(target, self.calculate(node, target, node.value, values.IN_PLACE))
        owner = self.changeable(self.visit(target.value))
        index = self.word(target.slice)
        new = self.calculate(
            node, code.load(code.indexed(owner, index)), node.value, values.IN_PLACE
        )
        return code.store(new, code.indexed(owner, index))

    def visit_Expr(self, node: ast.Expr) -> None:
        if isinstance(node.value, ast.Yield):
            self.consumer(self.visit(node.value.value))
        elif not isinstance(node.value, ast.Constant):
            self.word(node.value)

    def visit_Pass(self, _node: ast.Pass) -> None:
        pass

    def visit_FunctionDef(self, node: ast.FunctionDef) -> None:
        self.program.assign(self.scope[node.name], self.visit_Lambda(node))

    def visit_Return(self, node: ast.Return) -> None:
        self.code.store(self.word(node.value or Known(None)), self.result)
        if self.depth == 1:
            self.code.note_line()
        self.code.jump(self.end)

    def visit_Raise(self, _node: ast.Raise) -> None:
        """Python makes the decision again, so the exception does not matter here."""
        self.code.require(BIT(0))

    def visit_Assert(self, node: ast.Assert) -> None:
        if __debug__ or is_ours(self.home):
            self.code.require(self.bit(node.test))

    def visit_If(self, node: ast.If) -> None:
        test = self.truth(self.visit(node.test))
        self.choose(test, lambda: self.run(node.body), lambda: self.run(node.orelse))

    def visit_Continue(self, _node: ast.Continue) -> None:
        self.code.jump(self.loop[0])

    def visit_Break(self, _node: ast.Break) -> None:
        self.code.jump(self.loop[1])

    def visit_For(self, node: Any) -> None:
        start, otherwise, after = (self.code.append_basic_block() for _ in range(3))

        def one_pass(item: Any = None) -> None:
            if item is not None:
                self.assign(node.target, item)
            outer = self.loop
            self.loop = (end := self.code.append_basic_block(), after)
            self.run(node.body)
            self.loop = outer
            self.code.jump(end, end)

        self.code.jump(start, start)
        if isinstance(node, ast.For):
            self.each(self.visit(node.iter), one_pass)
        else:
            self.code.count_pass()
            self.code.go_on_if(self.bit(node.test), otherwise)
            one_pass()
        self.code.jump(otherwise if isinstance(node, ast.For) else start, otherwise)
        self.run(node.orelse)
        self.code.jump(after, after)

    visit_While = visit_For

    def visit_Call(self, node: ast.Call) -> Any:
        function = self.visit(node.func)
        arguments = [self.visit(each) for each in node.args]
        is_next = isinstance(function, Known) and function.value is next
        if is_next and not (arguments and isinstance(node.args[0], ast.GeneratorExp)):
            raise refusal(node)
        keywords = {str(keyword.arg): self.visit(keyword.value) for keyword in node.keywords}
        return self.call(function, *arguments, **keywords)

    def call(self, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if isinstance(function, Method):
            return self.call(function.function, *function.arguments, *arguments, **keywords)
        if isinstance(function, Closure):
            return self._write_in(function, arguments, keywords)
        if not isinstance(function, Known):
            raise Unsupported("calls a function that is chosen in play")
        value = function.value
        if type(value).__module__ == __package__:  # another strategy
            value = value.__wrapped__
        if type(value) not in (type, object, types.FunctionType, types.BuiltinFunctionType):
            return self.closure(value)  # which says why not
        if value in _FOLDED and not keywords and all(holds(each, str) for each in arguments):
            try:
                return Known(value(*(each.value for each in arguments)))
            except (TypeError, ValueError) as error:
                raise Unsupported(f"calls {value.__name__}, which fails: {error}") from None
        if not keywords and (result := self._instruction(value, *arguments)):
            return result
        if value in (max, min) and len(arguments) > 1 and "default" not in keywords:
            arguments = (self.new_sequence(values.TUPLE, arguments),)
        return self._write_in(
            self.closure(library.FUNCTIONS.get(value, value)), arguments, keywords
        )

    def _instruction(self, function: Any, first: Any = None, *more: Any) -> Any:
        """The result of a function that is written as instructions. None for any other."""
        code = self.code
        if function in _OPERATIONS and first and not more:
            return code.calculate(_OPERATIONS[function], self.word(first), WORD(0))
        if function is len and first and not more:
            return code.length(self.word(first))
        if function in _KERNELS:
            return code.run(_KERNELS[function], self.word(first))
        if function is library.fact:
            return code.fact(first.value)
        if function is library.has_kind:
            return code.boolean(code.has_kind(self.word(first), *(kind.value for kind in more)))
        if function is library.append:
            code.append(self.changeable(first), self.word(more[0]))
        elif function is library.clear:
            code.store(WORD(0), code.field(self.changeable(first), "length"))
        return Known(None) if function in (library.append, library.clear) else None

    def closure(self, function: Any) -> Closure:
        """The tree and the defaults of a function from outside."""
        if not inspect.isfunction(function) or _is_foreign(function):
            name = getattr(function, "__name__", "an object")
            raise Unsupported(f"has a call of {name} that does not compile")
        if (found := sources.definition(function)) is None:
            raise Unsupported(f"needs the source of {function.__name__}, from a file or a notebook")
        parameters = inspect.signature(function, follow_wrapped=False).parameters.values()
        defaults = {
            p.name: Known(p.default, self.depth == 0)
            for p in parameters
            if p.default is not p.empty
        }
        if not is_ours(function):
            self.program.sources.add(found[1])
            for part in ("__code__", "__defaults__", "__kwdefaults__"):
                self.program.read_outside((function, part), partial(getattr, function, part))
            for node in ast.walk(found[0]):  # these count even where they are never reached
                is_unknown = isinstance(node, ast.stmt) and not hasattr(
                    self, f"visit_{type(node).__name__}"
                )
                if is_unknown or isinstance(node, _CHANGES_SCOPE):
                    Function(self.program, function, {}).visit(node)
        return Closure(found[0], function, {}, defaults)

    def _write_in(self, function: Closure, arguments: Any, keywords: Any) -> Any:
        if self.depth > _MAX_DEPTH:
            raise Unsupported("has a function that calls itself")
        node = function.node
        given = _bound(function, arguments, keywords)
        callee = Function(self.program, function.home, ChainMap(given, function.scope))
        callee.depth = self.depth + 1
        if not is_ours(function.home):
            given |= {
                name: self.word(each) for name, each in given.items() if isinstance(each, Lazy)
            }
        if isinstance(node, ast.Lambda):
            return callee.visit(node.body) if is_ours(function.home) else callee.word(node.body)

        def write(consumer: Any = None) -> Any:
            for name, count in Counter(
                n for part in node.body for n in assigned_names(part)
            ).items():
                variable = self.program.variable(count == 1 and name not in given)
                if name in given:
                    self.program.assign(variable, given[name])
                given[name] = variable
            callee.consumer = consumer
            callee.result = self.code.slot(WORD)
            callee.end = self.code.append_basic_block()
            callee.run([*node.body, ast.Return(None, lineno=node.end_lineno)])
            self.code.jump(callee.end, callee.end)
            return self.code.load(callee.result)

        return Lazy(write) if inspect.isgeneratorfunction(function.home) else write()


def _is_foreign(function: Any) -> bool:
    """Whether it is Python's, NumPy's or ours, so that its lines would mean nothing to the user."""
    file = function.__code__.co_filename
    package = (function.__module__ or "").partition(".")[0]
    if package in sys.stdlib_module_names:  # but a user's statistics.py is not Python's
        return bool(file.startswith((str(Path(ast.__file__).parent), "<frozen")))
    is_in_package = Path(file).is_relative_to(Path(__file__).parents[1])
    return package in ("numba", "numpy") or (is_in_package and not is_ours(function))


def _bound(function: Closure, arguments: Any, keywords: Any) -> dict[str, Any]:
    """The value of each parameter in a call."""
    declared = function.node.args
    positional = [each.arg for each in declared.posonlyargs + declared.args]
    named = {each.arg for each in declared.args + declared.kwonlyargs}
    given = dict(zip(positional, arguments, strict=False))
    missing = {*positional, *named} - {*given, *keywords, *function.defaults}
    fits = len(given) == len(arguments) and set(keywords) <= named - set(given)
    if missing or not fits or declared.vararg or declared.kwarg:
        raise Unsupported("has a call whose arguments do not compile")
    return {**function.defaults, **given, **keywords}


def translate(program: Program, function: Any, takes_rng: bool) -> None:
    """Write the strategy into the program, or raise `Unsupported`."""
    program.lines.append((function.__code__.co_filename, function.__code__.co_firstlineno))
    caller = Function(program, function, {})
    chance = {"rng": Known(library.Rng())} if takes_rng else {}
    program.code.finish(caller.call(caller.closure(function), Known(library.View()), **chance))
