"""What `rng.choice` and `rng.shuffle` need to know of their arguments' types."""

from typing import Any

from numba import types

from evolarium.jit.checked import arrays, draws
from evolarium.jit.checked.lowering.code import DEFINITIONS, Code, Value, defines, integer, lowered
from evolarium.jit.checked.lowering.elements import elements
from evolarium.jit.checked.lowering.list_methods import changing
from evolarium.jit.diagnosis import Refusal


@defines(draws.count_of)
def count_of(_typing: Any, options: Any) -> Any:
    def write(code: Code, options: Value) -> Value:
        if isinstance(options.kind, types.RangeType):
            return integer(elements(code, options).shape[0])
        return options if isinstance(options.kind, types.Integer) else code.call(len, options)

    return lowered(types.int64, (options,), write)


@defines(draws.option)
def option(typing: Any, options: Any, place: Any) -> Any:
    if isinstance(options, types.Integer):
        return lowered(types.int64, (options, place), lambda _code, _, place: place)
    if isinstance(options, types.RangeType):
        return lowered(types.int64, (options, place), lambda code, each, place: elements(code, each).at([place.value]))
    return DEFINITIONS[arrays.item](typing, options, place)


@defines(draws.to_shuffle)
def to_shuffle(_typing: Any, values: Any) -> Any:
    if isinstance(values, types.Array) and (values.ndim > 1 or isinstance(values.dtype, types.Record)):
        raise Refusal("Only a list or a row of values can be shuffled.\nShuffle a list of them, or their indices.")
    kind = values if isinstance(values, types.Array) else changing(values)
    return lowered(kind, (kind,), lambda _, same: same)
