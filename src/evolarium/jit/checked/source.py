"""Finds the syntax tree of a function: in a file, or in a notebook's cell."""

import __future__

import ast
import functools
import inspect
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import CodeType, FunctionType
from typing import NamedTuple

from evolarium.jit import linker
from evolarium.jit.checked.syntax import as_function, clone

_edit: ContextVar[Callable[[ast.FunctionDef, str], None]] = ContextVar("edit", default=lambda node, file: None)


class NoSourceError(Exception):
    """Python kept no text of a function, or the text is no longer what was run."""


class Source(NamedTuple):
    node: ast.FunctionDef
    text: str
    changing: set[str]
    """The names that some function in the same file declares `global` or `nonlocal`."""


class _File(NamedTuple):
    statements: list[ast.stmt]
    functions: list[ast.FunctionDef | ast.Lambda]
    changing: set[str]


def find(function: FunctionType) -> Source:
    code = function.__code__
    name = f"{code.co_name} in {Path(code.co_filename).name}"
    flags = code.co_flags & __future__.annotations.compiler_flag
    try:
        lines = inspect.findsource(function)[0]
        text = "".join(lines)
        parsed = _parsed(text)
    except (OSError, SyntaxError):
        raise NoSourceError(f"Python has no text of {name}.") from None
    # A notebook compiles each statement alone, which gives other code than a whole file does.
    if not any(code in _codes(text, flags, alone) for alone in (False, True)):
        raise NoSourceError(f"The text of {name} has changed since Python read it.")
    node = [node for node in parsed.functions if _made(node, code)][-1]  # the innermost
    definition = clone(as_function(node, code.co_name) if isinstance(node, ast.Lambda) else node)
    _edit.get()(definition, Path(code.co_filename).name)
    return Source(definition, "".join(lines[node.lineno - 1 : node.end_lineno]), parsed.changing)


@contextmanager
def edited_by(edit: Callable[[ast.FunctionDef, str], None]) -> Iterator[None]:
    """Meanwhile, `edit` may change each function that is found. It is told the name of its file too."""
    token = _edit.set(edit)
    try:
        yield
    finally:
        _edit.reset(token)


def compiled(statements: list[ast.stmt], filename: str, flags: int = 0) -> list[CodeType]:
    """The code of the statements, and of every function in them."""
    module = ast.fix_missing_locations(ast.Module(statements, []))
    flags = flags | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    with warnings.catch_warnings(action="ignore"):  # Python gave them when it first read the file
        return [*linker.nested(compile(module, filename, "exec", flags, dont_inherit=True))]


@functools.lru_cache(maxsize=16)
def _parsed(text: str) -> _File:
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(text)
    nodes = [*ast.walk(tree)]
    functions = [node for node in nodes if isinstance(node, ast.FunctionDef | ast.Lambda)]
    changing = {name for node in nodes if isinstance(node, ast.Global | ast.Nonlocal) for name in node.names}
    return _File(tree.body, functions, changing)


@functools.lru_cache(maxsize=16)
def _codes(text: str, flags: int, alone: bool) -> set[CodeType]:
    statements = _parsed(text).statements
    parts = [[statement] for statement in statements] if alone else [statements]
    return {code for part in parts for code in compiled(part, "", flags)}


def _made(node: ast.FunctionDef | ast.Lambda, code: CodeType) -> bool:
    if isinstance(node, ast.FunctionDef):
        line = node.decorator_list[0].lineno if node.decorator_list else node.lineno
        return (node.name, line) == (code.co_name, code.co_firstlineno)
    if (code.co_name, code.co_firstlineno) != ("<lambda>", node.lineno):
        return False
    start = (node.body.lineno, node.body.col_offset)
    end = (node.body.end_lineno, node.body.end_col_offset)
    places = [(line, column) for line, _, column, last in code.co_positions() if last]
    return all(start <= place < end for place in places)
