"""A fitness function's space as the plain data of a config, and back."""

import ast
import math
import re
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from evolarium.core.errors import InputError
from evolarium.core.spaces import Bits, Integers, Permutation, Reals, Space
from evolarium.core.variables import Choice, Integer, Real, Variable, Variables
from evolarium.worlds.problem import Tables

_ARRAYS: dict[str, Any] = {"bits": Bits, "permutation": Permutation, "integers": Integers, "reals": Reals}
_NUMBERS: dict[str, Any] = {"real": Real, "integer": Integer}


class MissingOption(NamedTuple):
    """Stands for an option of a `Choice` that is no plain data, in a run that was opened without it."""

    name: str
    place: int

    def __repr__(self) -> str:
        return self.name


def space_table(space: Variable) -> Tables:
    if isinstance(space, Variables):
        variables = [{"name": name} | space_table(variable) for name, variable in space.variables.items()]
        return {"genes": "variables", "length": space.length, "variables": variables}
    if isinstance(space, Choice):
        return {"genes": "choice", "options": [*map(_as_data, space.options)]}
    if isinstance(space, Real | Integer):
        name, number = ("real", float) if isinstance(space, Real) else ("integer", int)
        return {"genes": name, "low": number(space.low), "high": number(space.high), "log": bool(space.log)}
    genes = next(name for name, kind in _ARRAYS.items() if isinstance(space, kind))
    ends = {"low": space.low, "high": space.high} if genes in ("integers", "reals") else {}
    bounds = {key: float(end[0]) if (end == end[0]).all() else end.tolist() for key, end in ends.items()}
    return {"genes": genes, "length": space.length, **bounds}


def space_from(table: Tables) -> Space:
    try:
        if table["genes"] == "variables":
            return Variables({each["name"]: _variable(each) for each in table["variables"]})
        return _array(table)
    except (KeyError, TypeError, SyntaxError) as error:
        raise InputError(f"The table world does not describe a space ({type(error).__name__}: {error}).") from None


def _array(table: Tables) -> Space:
    bounds = (table["low"], table["high"]) if table["genes"] in ("integers", "reals") else ()
    return _ARRAYS[table["genes"]](table["length"], *bounds)


def _variable(table: Tables) -> Variable:
    if table["genes"] == "choice":
        return Choice([_option(data, place) for place, data in enumerate(table["options"])])
    if table["genes"] in _NUMBERS:
        return _NUMBERS[table["genes"]](table["low"], table["high"], table["log"])
    return _array(table)


def as_plain_data(value: Any) -> Any:
    """A design, or a value in one, as JSON can hold it. It gives other objects by their names."""
    if isinstance(value, np.ndarray | np.generic):
        return as_plain_data(value.tolist())
    if type(value) in (list, tuple):
        return [*map(as_plain_data, value)]
    if type(value) is dict:
        return {str(key): as_plain_data(each) for key, each in value.items()}
    is_plain = value is None or type(value) in (str, bool, int) or (type(value) is float and math.isfinite(value))
    return value if is_plain else _name(value)


def _as_data(option: Any) -> Any:
    """TOML has no None and no tuple, so those are kept as Python writes them. Of other objects only a name is kept."""
    option = option.item() if isinstance(option, np.generic) else option
    if type(option) in (str, bool) or (type(option) in (int, float) and math.fabs(option) < 2**53):
        return option
    with suppress(ValueError, TypeError, SyntaxError):
        if type(read := ast.literal_eval(repr(option))) is type(option) and read == option:
            return {"literal": repr(option)}
    return {"object": _name(option)}


def _name(option: Any) -> str:
    return str(getattr(option, "__qualname__", None) or re.sub(r" at 0x\w+", "", repr(option)))[:200]


def _option(data: Any, place: int) -> Any:
    if not isinstance(data, dict):
        return data
    return ast.literal_eval(data["literal"]) if "literal" in data else MissingOption(data["object"], place)
