"""Finding the syntax tree of a function: never that of an edited file, or of another function."""

import ast
import copy
import dis
import functools
import linecache
import sys
import types
import warnings
from collections.abc import Iterator
from typing import Any

# The texts seen under each file name. Pickles carry them along, since a worker has no notebook.
_texts: dict[str, list[str]] = {}
_JUMPS = {*dis.hasjrel, *dis.hasjabs}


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


def definition(function: Any) -> tuple[ast.FunctionDef | ast.Lambda, str] | None:
    """A fresh tree of the function, and the text that it is in. None if there is no source."""
    code = function.__code__
    read_source(function)
    for text in reversed(_texts.get(code.co_filename, [])):
        node = _find(text, code, code.co_firstlineno)
        if node is not None:
            return copy.deepcopy(node), text
    return None


def line_of(filename: str, number: int) -> str:
    lines = _texts[filename][-1].split("\n") if _texts.get(filename) else []
    return lines[number - 1].strip() if 0 < number <= len(lines) else ""


def codes_in(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from codes_in(constant)


@functools.lru_cache(maxsize=256)
def _find(text: str, code: types.CodeType, line: int) -> Any:
    """The definition at this line that compiles to `code`."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
    except (SyntaxError, ValueError):
        return None
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            first = min(part.lineno for part in [node, *getattr(node, "decorator_list", ())])
            if first == line and _meaning(code) in map(_meaning, _compiled(node, code)):
                return node
    return None


def _compiled(node: Any, like: types.CodeType) -> list[types.CodeType]:
    """Compile a definition alone, with the closure variables that `like` has."""
    outer: Any = ast.parse(f"def outer({', '.join(like.co_freevars)}): pass")
    outer.body[0].body = [ast.Expr(node) if isinstance(node, ast.Lambda) else node]
    if like.co_name not in like.co_freevars:
        outer.body[0].body.insert(0, ast.Global([like.co_name]))
    try:
        with warnings.catch_warnings(action="ignore"):
            module = compile(ast.fix_missing_locations(outer), "", "exec", dont_inherit=True)
    except SyntaxError:
        return []
    parts = module.co_consts[0].co_consts
    return [part for part in parts if isinstance(part, types.CodeType)]


def _meaning(code: types.CodeType) -> list[Any]:
    """The instructions, without the details that depend on the file around the function."""
    kept = [
        step
        for step in dis.get_instructions(code)
        if step.opname not in ("PUSH_NULL", "EXTENDED_ARG", "NOP")
    ]
    meaning: list[Any] = [code.co_varnames, code.co_argcount, code.co_kwonlyargcount]
    for step in kept:
        value = step.argval
        if isinstance(value, types.CodeType):
            value = _meaning(value)
        elif step.opcode in _JUMPS:
            value = sum(other.offset < value for other in kept)
        meaning.append((step.opname.replace("LOAD_METHOD", "LOAD_ATTR"), type(value), value))
    return meaning
