"""Small tools for syntax trees, and the check that a variable has a value when it is read."""

import ast
import copy
from collections.abc import Iterable, Iterator
from typing import Any

SCOPES = (
    ast.FunctionDef,
    ast.Lambda,
    ast.ListComp,
    ast.SetComp,
    ast.DictComp,
    ast.GeneratorExp,
)
RUNTIME = "_runtime_"  # starts a name that stands for a function of the kernel's runtime.py


class Unsupported(Exception):
    """Code that cannot be compiled. `place` is the innermost file and line known so far."""

    place: tuple[str, int] | None = None


def statements(template: str, at: Any, **holes: Any) -> list[Any]:
    """Parse a template, at the line of the node `at`. A hole takes an expression or statements.

    In the template, ``$name`` is a function of the runtime.
    """
    tree = ast.parse(template.replace("$", RUNTIME))
    for node in ast.walk(tree):
        ast.copy_location(node, at)
    filled: list[Any] = _Filler(holes).visit(tree).body
    return filled


def expression(template: str, at: Any, **holes: Any) -> Any:
    return statements(template, at, **holes)[0].value


class _Filler(ast.NodeTransformer):
    def __init__(self, holes: dict[str, Any]) -> None:
        self._holes = holes

    def visit_Name(self, node: ast.Name) -> Any:
        return copy.deepcopy(self._holes.get(node.id, node))

    def visit_Expr(self, node: ast.Expr) -> Any:
        value = self.visit(node.value)
        return value if isinstance(value, list) else ast.copy_location(ast.Expr(value), node)


def own_nodes(nodes: Iterable[Any]) -> Iterator[Any]:
    """These nodes and all within them, but for the insides of nested scopes."""
    for node in nodes:
        yield node
        if not isinstance(node, SCOPES):
            yield from own_nodes(ast.iter_child_nodes(node))


def names_in(nodes: Iterable[Any], context: type) -> list[str]:
    """The names that are read (`ast.Load`) or assigned (`ast.Store`), once for each time."""
    names = (node for node in own_nodes(nodes) if isinstance(node, ast.Name))
    return [name.id for name in names if isinstance(name.ctx, context)]


def guard_unassigned(function: ast.FunctionDef) -> None:
    """Make reading a variable without a value raise. Numba would read stray memory."""
    given = {argument.arg for argument in function.args.args}
    guard = _Guard(set(names_in(function.body, ast.Store)) - given)
    guard.check(function.body, set())
    function.body = guard.flags(guard.doubtful, False, function) + guard.mark(function.body)


class _Guard(ast.NodeTransformer):
    def __init__(self, variables: set[str]) -> None:
        self._variables, self._certain = variables, set[str]()
        self.doubtful: set[str] = set()

    def check(self, block: list[Any], certain: set[str]) -> set[str]:
        """Guard the doubtful reads. Returns the variables that surely have a value afterwards."""
        for node in block:
            self._certain = certain = certain | _named_expressions(node)
            if isinstance(node, ast.If):
                node.test = self.visit(node.test)
                certain = self.check(node.body, certain) & self.check(node.orelse, certain)
            elif isinstance(node, ast.For | ast.While):
                head = "iter" if isinstance(node, ast.For) else "test"
                setattr(node, head, self.visit(getattr(node, head)))
                self.check(node.body, certain | _targets(node))
                self.check(node.orelse, certain)
            else:
                self.visit(node)
                leaves = isinstance(node, ast.Return | ast.Raise | ast.Break | ast.Continue)
                certain = certain | (self._variables if leaves else _targets(node))
        return certain

    def visit_Name(self, node: ast.Name) -> Any:
        if isinstance(node.ctx, ast.Store) or node.id not in self._variables - self._certain:
            return node
        self.doubtful.add(node.id)
        return expression(f"$assigned(_has_{node.id}, {node.id})", node)

    def mark(self, block: list[Any]) -> list[Any]:
        """Set a doubtful variable's flag wherever the variable is assigned."""
        marked = []
        for node in block:
            marked += [*self.flags(_named_expressions(node), True, node), node]
            flags = self.flags(_targets(node), True, node)
            if isinstance(node, ast.If | ast.For | ast.While):
                node.body, node.orelse = flags + self.mark(node.body), self.mark(node.orelse)
            else:
                marked += flags
        return marked

    def flags(self, names: set[str], value: bool, at: Any) -> list[Any]:
        lines = [f"_has_{name} = {value}" for name in sorted(names & self.doubtful)]
        return statements("\n".join(lines), at)


def _targets(node: Any) -> set[str]:
    targets = [node.target] if isinstance(node, ast.For) else getattr(node, "targets", [])
    return set(names_in(targets, ast.Store))


def _named_expressions(node: Any) -> set[str]:
    heads = (part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr))
    return {part.target.id for part in own_nodes(heads) if isinstance(part, ast.NamedExpr)}
