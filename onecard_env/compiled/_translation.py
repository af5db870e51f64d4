"""Rewriting a function's operators and statements, so that they keep Python's meaning."""

import ast
from typing import Any

from ._builtins import REWRITES
from ._lifting import UNKNOWN, Lifting
from ._syntax import Unsupported, expression, statements

_OPERATORS = {
    ast.Mult: "multiply",
    ast.Pow: "power",
    ast.LShift: "shift_left",
    ast.RShift: "shift_right",
}
_COMPARISONS = {
    ast.Eq: "$equal(A, B)",
    ast.NotEq: "not $equal(A, B)",
    ast.In: "$contains(B, A)",
    ast.NotIn: "not $contains(B, A)",
}


class Translation(Lifting):
    def visit_Compare(self, node: ast.Compare) -> Any:
        template, right = _COMPARISONS.get(type(node.ops[0])), node.comparators[0]
        if template is None or len(node.ops) > 1:
            return self.generic_visit(node)
        if "contains" in template and isinstance(right, ast.List | ast.Set):
            right = ast.copy_location(ast.Tuple(right.elts, ast.Load()), right)
        right = self._iterated(right) if "contains" in template else right
        return self.visit(expression(template, node, A=node.left, B=right))

    def visit_BinOp(self, node: ast.BinOp) -> Any:
        if type(node.op) not in _OPERATORS:
            return self.generic_visit(node)
        template = f"${_OPERATORS[type(node.op)]}(A, B)"
        return self.visit(expression(template, node, A=node.left, B=node.right))

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        if not isinstance(node.target, ast.Name):
            return self._store(node.target, node.value, node.op) or self.generic_visit(node)
        old = expression(node.target.id, node)
        new: Any = ast.copy_location(ast.BinOp(old, node.op, node.value), node)
        if isinstance(node.op, ast.Add):
            new = expression("$add_to(A, B)", node, A=old, B=node.value)
        return self.visit(ast.copy_location(ast.Assign([node.target], new), node))

    def visit_Assign(self, node: ast.Assign) -> Any:
        checked = self._store(node.targets[0], node.value) if len(node.targets) == 1 else None
        return checked or self.generic_visit(node)

    def _store(self, target: Any, value: Any, operator: Any = None) -> list[Any] | None:
        """``items[place] = value``, with a check: Numba would round a fraction to fit the list."""
        if not isinstance(target, ast.Subscript) or isinstance(target.slice, ast.Slice | ast.Tuple):
            return None
        number = next(self._numbers)
        place, new = f"_place{number}", f"_new{number}"
        lines = [f"{new} = VALUE", f"{place} = PLACE", f"ITEMS[{place}] = {new}"]
        # In ``counts[key] = counts.get(key, 0) + 1``, the 0 tells the type of an empty dict.
        parts: Any = ast.walk(value)
        starts = [call.args[1] for call in parts if _is_get_on(call, target.value)]
        target, value = self.visit(target), self.visit(value)
        if starts:
            lines.insert(0, "if _passes < 0: ITEMS[PLACE] = START")
        if operator:
            old = expression(f"ITEMS[{place}]", target, ITEMS=target.value)
            value = ast.copy_location(ast.BinOp(old, operator, value), target)
            lines.insert(0, lines.pop(-2))
        template = "\n".join([*lines, f"$check_stored(ITEMS, {place}, {new})"])
        holes = {"ITEMS": target.value, "PLACE": target.slice, "VALUE": value}
        return statements(template, target, START=starts and starts[0], **holes)

    def visit_NamedExpr(self, node: ast.NamedExpr) -> Any:
        """Numba loses the value of ``(name := call())`` unless it comes out of a branch."""
        self.generic_visit(node)
        node.value = expression("X if _passes >= 0 else X", node, X=node.value)
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        plain = ast.Assign([node.target], node.value) if node.value else ast.Pass()
        return self.visit(ast.copy_location(plain, node))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        if isinstance(node.op, ast.USub) and not isinstance(node.operand, ast.Constant):
            node.operand = expression("$present(X)", node, X=node.operand)
        if isinstance(node.op, ast.Not):
            return self.visit(expression("False if X else True", node, X=node.operand))
        return self.generic_visit(node)

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        owner = self._outside(node.value)
        if owner is not UNKNOWN and not isinstance(node.ctx, ast.Load):
            raise Unsupported("a strategy keeps nothing between moves, so it changes no constant")
        if isinstance(owner, dict):
            holes = self._columns(owner, node)
            return self.visit(expression("VALUES[$index(KEYS, K)]", node, K=node.slice, **holes))
        self.generic_visit(node)
        is_number = not isinstance(getattr(node.slice, "operand", node.slice), ast.Constant)
        if is_number and not isinstance(node.slice, ast.Slice | ast.Tuple):
            node.slice = expression("$present(X)", node, X=node.slice)
        return node

    def visit_Expr(self, node: ast.Expr) -> Any:
        call: Any = node.value
        if isinstance(call, ast.Call) and getattr(call.func, "attr", "") == "sort":
            items = call.func.value  # type: ignore[attr-defined]
            keywords = {str(keyword.arg): keyword.value for keyword in call.keywords}
            ordered = self._run(REWRITES[sorted](node, items, **keywords), node)
            return statements("ITEMS[:] = NEW", node, ITEMS=self.visit(items), NEW=ordered)
        return self.generic_visit(node)

    def visit_For(self, node: Any) -> Any:
        if isinstance(node, ast.For):
            node.iter = expression("$iterable(X)", node, X=self._iterated(node.iter))
        self.generic_visit(node)
        node.body[:0] = statements("_passes = $count_pass(_passes)", node)
        return node

    visit_While = visit_For

    def visit_Raise(self, node: ast.Raise) -> Any:
        """Python makes a decision again if it raises, so the kind and message do not matter."""
        return statements("raise $ValueError", node)

    def visit_Assert(self, node: ast.Assert) -> Any:
        return self.visit(statements("if not TEST: raise", node, TEST=node.test)[0])


def _is_get_on(node: Any, items: Any) -> bool:
    """Whether this is ``items.get(key, constant)``."""
    if not (isinstance(node, ast.Call) and len(node.args) == 2):
        return False
    is_get = ast.unparse(node.func) == f"{ast.unparse(items)}.get"
    return is_get and isinstance(node.args[1], ast.Constant)
