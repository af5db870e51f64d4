"""Finding the syntax tree of a function: never that of an edited file, or of another function."""

import __future__

import ast
import functools
import linecache
import sys
import types
import warnings
from collections.abc import Iterator
from typing import Any

# The texts seen under each file name. Pickles carry theirs along, since a worker has no notebook.
SHIPPED = ""  # the name for those, as a pickled function may lose its own
_texts: dict[str, list[str]] = {}


def remember(filename: str, text: str) -> None:
    if text and text not in _texts.setdefault(filename, []):
        _texts[filename].append(text)


def read_source(function: Any) -> None:
    """Keep the text of the function's file or notebook cell, as it is now."""
    filename = function.__code__.co_filename
    linecache.checkcache(filename)
    remember(filename, "".join(linecache.getlines(filename, function.__globals__)))
    if filename == "<string>" and "-c" in sys.orig_argv[:-1]:
        remember(filename, sys.orig_argv[sys.orig_argv.index("-c") + 1])


def definition(function: Any) -> tuple[Any, str] | None:
    """The function's tree, and the text that it is in. None if there is no source."""
    code = function.__code__
    read_source(function)
    for text in _texts.get(code.co_filename, []) + _texts.get(SHIPPED, []):
        nodes, codes = _contents(text, code.co_flags & __future__.annotations.compiler_flag)
        found = nodes.get(
            (code.co_firstlineno, code.co_name, code.co_varnames[: min(code.co_argcount, 1)]), []
        )
        if code in codes and len(found) == 1:
            return found[0], text
    return None


@functools.lru_cache(maxsize=16)
def _contents(text: str, flags: int) -> tuple[dict[Any, list[Any]], set[types.CodeType]]:
    """The functions in a text, and their code: compiled whole, or by statement as in a notebook."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
            units = [tree, *(ast.Module([statement], []) for statement in tree.body)]
            codes = {
                code for unit in units for code in _within(compile(unit, "", "exec", flags, True))
            }
    except (SyntaxError, ValueError):
        return {}, set()
    nodes: dict[Any, list[Any]] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            line = min(part.lineno for part in [node, *getattr(node, "decorator_list", ())])
            first = tuple(each.arg for each in node.args.posonlyargs + node.args.args)[:1]
            nodes.setdefault((line, getattr(node, "name", "<lambda>"), first), []).append(node)
    return nodes, codes


def _within(code: types.CodeType) -> Iterator[types.CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from (constant, *_within(constant))
