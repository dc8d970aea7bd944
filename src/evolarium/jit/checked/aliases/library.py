"""What Python's and NumPy's functions and methods do with the arrays that they are given."""

import ast
from typing import Any

import numpy as np

from evolarium.jit.checked import arrays
from evolarium.jit.checked.aliases import references as refs
from evolarium.jit.checked.aliases.references import NOTHING, Mark, Value

_VIEWS = {"transpose", "flip", "fliplr", "flipud", "rot90", "swapaxes", "moveaxis", "squeeze", "view", "T", "real"}
_FLAT_VIEWS = {"ravel", "diagonal", "flat"}
_SAME = {"asarray", "ascontiguousarray", "iter", "tuple"}
_NUMBERS = {"sum", "mean", "min", "max", "argmin", "argmax", "any", "all", "count_nonzero", "norm", "len"}
ADDING = {"append", "appendleft", "insert", "extend"}
_WRITING = dict.fromkeys(("fill", "sort", "put", "putmask", "place", "copyto", "fill_diagonal"), 0)
_WRITING |= {"shuffle": -1, "round": 2, "around": 2, "clip": 3}
"""For each function, the position of the argument that it changes. A method's owner counts as the first."""


def attribute(owner: Value, name: str) -> Value:
    if name in _FLAT_VIEWS:
        return refs.changed(owner, whole=False, ndim=1)
    return refs.changed(owner, whole=False) if name in _VIEWS else NOTHING


def written(function: Any, name: str, arguments: list[Value], keywords: dict[str, Value]) -> Value:
    """The arrays that a call changes."""
    if isinstance(function, np.ufunc):
        return keywords.get("out", refs.union(arguments[function.nin :]))
    if name in _WRITING:
        place = _WRITING[name]
        return arguments[place] if place < len(arguments) else keywords.get("out", keywords.get("values", NOTHING))
    return keywords.get("out", NOTHING)


def result(function: Any, name: str, node: ast.Call, arguments: list[Value], keywords: dict[str, Value]) -> Value:
    first = arguments[0] if arguments else refs.union(keywords.values())
    if name in _VIEWS | _FLAT_VIEWS:
        return attribute(first, name)
    if name == "reshape":
        lengths = node.args[-1].elts if node.args and isinstance(node.args[-1], ast.Tuple) else arguments[1:]
        return refs.changed(first, whole=False, ndim=max(len(lengths), 1))
    if name in _SAME:
        return first
    if function is slice:
        return refs.only(Mark.SLICE)
    if function is reversed or function is filter:
        return refs.reordered(refs.union(arguments[-1:]))
    if function is enumerate:
        return refs.inside(refs.item(first), None, 1) | refs.inside(NOTHING, None, 0)
    if function is zip:
        return refs.union(refs.inside(refs.item(each), None, place) for place, each in enumerate(arguments))
    if name in ("list", "sorted", "deque"):
        return refs.inside(refs.item(first), None) | refs.NEW_LIST
    if name in ("choice", "pop", "popleft"):
        return refs.item(refs.union([*arguments, *keywords.values()]))
    if function is next or function is min or function is max:
        return refs.item(first) | refs.union([*arguments[1:], keywords.get("default", refs.OTHER)])
    if name in _NUMBERS and len(arguments) == 1 and not keywords:
        return NOTHING
    is_numpys = str(getattr(function, "__module__", "")).startswith("numpy") and not isinstance(function, np.ufunc)
    if is_numpys and function not in arrays.FUNCTIONS and name not in _WRITING:  # it may give a view
        return refs.changed(first, whole=False) | refs.NEW
    copied_items = refs.with_same_items(first) if name == "copy" else NOTHING
    return refs.computed_from([*arguments, *keywords.values()]) | refs.NEW | copied_items
