"""Comprehensions as plain loops. Those that are reduced, as in `any(... for ...)`, need no list and no generator."""

import ast
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from evolarium.jit.checked import arrays, assignment, lists
from evolarium.jit.checked.scope import Scope
from evolarium.jit.checked.syntax import define, expression, filled, read


class _Loop(NamedTuple):
    """The statements before the loop, for each value, and after it."""

    before: str
    each: str
    after: str
    option: str = ""
    """The name of the function's optional second argument."""


def _best(sign: str, chosen: str, *, nan_wins: bool = False) -> _Loop:
    wins = f"rank {sign} PRESENT(best)" + " or (rank != rank and PRESENT(best) == PRESENT(best))" * nan_wins
    each = f"rank = KEY\nif not count or {wins}: best = rank; chosen = {chosen}\ncount += 1"
    return _Loop("count = 0; best = chosen = None", each, "if not count: MISSING\nreturn PRESENT(chosen)")


_LOOPS: dict[Any, _Loop] = {
    sum: _Loop("total = START", "total = total + value", "return total", "start"),
    any: _Loop("found = False", "if value:\n found = True\n STOP", "return found"),
    all: _Loop("found = True", "if not value:\n found = False\n STOP", "return found"),
    min: _best("<", "value"),
    max: _best(">", "value"),
    next: _Loop("", "return value", "MISSING", "default"),
    len: _Loop("count = 0", "count += 1", "return count"),
}
_LIST = _Loop("items = EMPTY(())", "APPEND(items, value)", "return items")
_MAKERS: dict[Any, _Loop] = {
    list: _LIST,
    deque: _LIST._replace(after="return AS_DEQUE(items)"),
    sorted: _Loop(
        "items = EMPTY(()); ranks = EMPTY(())",
        "APPEND(items, value); APPEND(ranks, KEY)",
        "SORT(items, ranks, REVERSE); return items",
    ),
}
_KEYWORDS: dict[Any, set[str]] = {min: {"key", "default"}, max: {"key", "default"}, sorted: {"key", "reverse"}}
_NUMPYS_LOOPS: dict[Any, _Loop] = {
    np.sum: _LOOPS[sum]._replace(option=""),
    np.any: _LOOPS[any],
    np.all: _LOOPS[all],
    np.min: _best("<", "value", nan_wins=True),
    np.max: _best(">", "value", nan_wins=True),
    np.argmin: _best("<", "count", nan_wins=True),
    np.argmax: _best(">", "count", nan_wins=True),
    np.mean: _Loop("total = count = 0", "total = total + value\ncount += 1", "return total / count"),
}
_LOOPS |= {name: loop._replace(each=f"value = +SINGLE(value)\n{loop.each}") for name, loop in _NUMPYS_LOOPS.items()}
_LOOPS |= _MAKERS
_FUNCTIONS = {
    "ERROR": ValueError,
    "PRESENT": arrays.present,
    "SPARE": arrays.spare,
    "PUT": arrays.put,
    "MOVED": arrays.moved,
    "SPELLED": lists.spelled,
    "EMPTY": lists.empty,
    "APPEND": lists.append,
    "AS_DEQUE": lists.as_deque,
    "SINGLE": lists.single,
    "SORT": lists.sort_by,
}
_LAZY = (enumerate, zip, map, filter)


Helper = tuple[ast.FunctionDef, list[ast.expr]]
"""A function, and the arguments to call it with."""


def as_list(values: ast.ListComp, name: str) -> Helper:
    return _helper(_LIST, values, {}, name)


def as_store(values: ast.ListComp, name: str) -> Helper:
    """A helper that stores the values in `owner[index]`. The caller adds those two as the last arguments."""
    before = "room = SPARE(owner, index, SPELLED(())); count = 0"
    loop = _Loop(before, "PUT(room, count, value)\ncount += 1", "MOVED(room, count, owner, index)")
    function, arguments = _helper(loop, values, {"owner": values, "index": values}, name)
    return function, arguments[:-2]


def as_loop(node: ast.Call, scope: Scope, name: str) -> Helper | None:
    """A helper that does the same as a call such as `sum(... for ...)`, or None for any other call."""
    function = scope.constant(node.func)
    if function not in _LOOPS or not 1 <= len(node.args) <= 1 + bool(_LOOPS[function].option):
        return None
    values, *others = node.args
    loop = _LOOPS[function]
    options = dict(zip([loop.option], others, strict=False)) | {str(word.arg): word.value for word in node.keywords}
    if not options.keys() <= _KEYWORDS.get(function, {loop.option}):
        return None
    if isinstance(values, ast.GeneratorExp) and function in _NUMPYS_LOOPS.keys() - {np.sum}:
        problem = f"np.{function.__name__} takes a generator for one value, and does not look inside it."
        raise scope.error(node, problem, "Put square brackets round it.")
    if not isinstance(values, ast.GeneratorExp | ast.ListComp):
        source = scope.constant(values.func) if isinstance(values, ast.Call) else None
        if function not in _MAKERS and not (function in (sum, any, all, min, max) and (options or source in _LAZY)):
            return None
        values = _as_generator(values, source)
    return _helper(loop, values, options, name)


def _as_generator(values: Any, source: Any) -> Any:
    """The values as a generator expression. A `map` is spelled out, so that its calls are checked too."""
    if source is map and len(values.args) == 2:
        return filled("(EACH(item) for item in VALUES)", values, EACH=values.args[0], VALUES=values.args[1])[0].value
    return filled("(item for item in VALUES)", values, VALUES=values)[0].value


def as_lambda(function: ast.expr, count: int) -> ast.expr:
    """A lambda that passes `count` arguments to a library's function, so that the call is checked like any other."""
    names = [f"item{place}" for place in range(count)]
    arguments = ", ".join(names)
    kept = {name: ast.copy_location(read(name), function) for name in names}
    return filled(f"lambda {arguments}: FUNCTION({arguments})", function, FUNCTION=function, **kept)[0].value


def check_assignments(function: ast.FunctionDef, scope: Scope) -> None:
    """A comprehension becomes a function of its own, so what its `:=` assigns cannot be used outside it."""
    assigned: list[ast.Name] = []
    within: set[ast.AST] = set()
    for node in ast.walk(function):
        if isinstance(node, ast.GeneratorExp | ast.ListComp):
            own = [part.target for part in ast.walk(node) if isinstance(part, ast.NamedExpr)]
            assigned += own
            within.update(part for part in ast.walk(node) if getattr(part, "id", None) in assignment.names(own))
    others = [node for node in ast.walk(function) if isinstance(node, ast.Name | ast.arg) and node not in within]
    outside = {node.id if isinstance(node, ast.Name) else node.arg for node in others}
    for name in assigned:
        if name.id in outside:
            problem = f"{name.id} is assigned with := in a comprehension, and is used outside it."
            raise scope.error(name, problem, f"Write a `for` loop that assigns {name.id}.")


def _helper(loop: _Loop, node: ast.GeneratorExp | ast.ListComp, options: dict[str, ast.expr], name: str) -> Helper:
    # These are evaluated outside the loop, where its own names may mean something else.
    outside = {option: options[option] for option in options if option != "key"}
    first = node.generators[0]
    if assignment.names([first.iter], ast.Load) & assignment.names(part.target for part in node.generators):
        outside = {"values": first.iter} | outside
        first.iter = read(".0")
    parameters = {option: read(f".{place}") for place, option in enumerate(outside)}  # as Python names a generator's
    blanks = parameters | {"VALUE": node.elt, "RANK": options.get("key", node)}
    blanks |= {blank: expression(function) for blank, function in _FUNCTIONS.items()}

    def fill(template: str) -> list[ast.stmt]:
        for blank, text in {
            "START": "start" if "start" in options else "0",
            "REVERSE": "not not reverse" if "reverse" in options else "False",
            "KEY": "RANK(value)" if "key" in options else "value",
            "STOP": "return found" if isinstance(node, ast.GeneratorExp) else "pass",  # a list is made in full
            "MISSING": "return default" if "default" in options else "raise ERROR('There is nothing to choose from.')",
        }.items():
            template = template.replace(blank, text)
        return filled(template, node, **blanks)

    body = fill(f"value = VALUE\n{loop.each}")
    for part in reversed(node.generators):
        for condition in reversed(part.ifs):
            body = [ast.copy_location(ast.If(condition, body, []), node)]
        body = [ast.copy_location(ast.For(part.target, part.iter, body, []), node)]
    body = fill(loop.before) + body + fill(loop.after)
    function = define(name, [parameter.id for parameter in parameters.values()], body)
    return ast.copy_location(function, node), [*outside.values()]
