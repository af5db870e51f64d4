"""What import-linter cannot see: private attributes, circles between modules."""

import ast
import graphlib
from pathlib import Path

import grimp

ROOT = Path(__file__).parents[2]
PRIVATE_PACKAGES = ("_kernel", "_inference", "_players", "_state", "_support", "_table", "_words")


def nodes_in(folder):
    for path in sorted((ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            yield path, node


def is_private(name):
    return name.startswith("_") and not name.startswith("__")


def names_defined_in(folder):
    names = set()
    for _, node in nodes_in(folder):
        if isinstance(node, ast.FunctionDef):
            names.add(node.name)
        elif isinstance(node, ast.Attribute | ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.attr if isinstance(node, ast.Attribute) else node.id)
    return set(filter(is_private, names))


def test_the_agents_use_no_private_name_of_the_engine():
    """Besides the private packages, and what a subclass inherits."""
    theirs, found = names_defined_in("onecard_env"), []
    assert {"_rows", "_batch"} <= theirs
    for path, node in nodes_in("agents"):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("onecard_env"):
            parts = [*node.module.split("."), *(each.name for each in node.names)]
            found += [(path.name, part) for part in filter(is_private, parts)]
        elif isinstance(node, ast.Attribute) and node.attr in theirs:
            is_own = ast.unparse(node.value) in ("self", "super()")
            if not (is_own or node.attr in names_defined_in(path.parent)):
                found.append((path.name, node.attr))
    assert [each for each in found if each[1] not in PRIVATE_PACKAGES] == []


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph("onecard_env", "onecard_agents", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports)
