"""What indexing, storing and NumPy's functions mean in a user's rules. `lowering` does the same, compiled.

Each element is an ordinary number and follows `operations`, so that no narrow type wraps around.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from evolarium.jit.checked import lists
from evolarium.jit.checked import operations as ops
from evolarium.jit.checked.operations import Operator, binary, number

READ_ONLY = "The arrays in `level` and constants are shared by all episodes, so the rules cannot change them."
COPY_TO_STATE = "Declare an array in STATE, copy into it in reset, as in state.grid[:] = level.grid, and change that."
FOR_BOOLS = {operator.invert: operator.not_, operator.add: operator.or_, operator.mul: operator.and_}
"""What NumPy makes of these operators, if all operands are bools."""
FLOAT_FUNCTIONS = {
    "sqrt": "sqrt", "exp": "exp", "log": "log", "log2": "log2", "log10": "log10", "log1p": "log1p", "sin": "sin",
    "cos": "cos", "tan": "tan", "tanh": "tanh", "arcsin": "asin", "arccos": "acos", "arctan": "atan",
    "radians": "radians", "deg2rad": "radians", "degrees": "degrees", "rad2deg": "degrees", "arctan2": "atan2",
    "hypot": "hypot",
}  # fmt: skip
"""For each of NumPy's functions of floats, its name in `math`."""
UFUNC_OPERATORS: dict[Any, Operator] = {
    np.add: operator.add, np.subtract: operator.sub, np.multiply: operator.mul, np.divide: operator.truediv,
    np.floor_divide: operator.floordiv, np.remainder: operator.mod, np.left_shift: operator.lshift,
    np.right_shift: operator.rshift, np.power: operator.pow,
}  # fmt: skip
"""NumPy's names for operators. Numba's versions of them depart from NumPy's on large or negative numbers."""
_SEQUENCES = (np.ndarray, tuple, list, range)


def _named(name: str, function: Any) -> Operator:
    function.__name__ = name
    function.__module__ = __name__
    return function


# Indexing and storing


def _index(key: Any) -> Any:
    """Turns each bool into 0 or 1, since NumPy would take it for a mask."""
    if type(key) is tuple:
        return tuple(map(_index, key))
    return int(key) if isinstance(key, bool | np.bool_) else key


def item(owner: Any, key: Any) -> Any:
    return owner[_index(key)]


def attribute(owner: Any, name: str) -> Any:
    """For the names `flat` and `view`, which mean one thing on an array and may be fields of anything else."""
    return np.ravel(owner) if name == "flat" and isinstance(owner, np.ndarray) else getattr(owner, name)


def picked(owner: Any, key: Any) -> Any:
    """`item`, where the result is used at once. The owner may then be arithmetic, and the key may hold arrays."""
    return item(owner, key)


def spare(owner: Any, key: Any, items: list[Any]) -> Any:
    """Where a comprehension's values are `put`. They are `moved` to `owner[key]` afterwards, since they may read it."""
    return items


def put(room: Any, count: int, value: Any) -> None:
    lists.append(room, value)


def moved(room: Any, count: int, owner: Any, key: Any) -> None:
    target = item(owner, key) if isinstance(key, slice) or not isinstance(owner, list) else None
    if isinstance(target, np.ndarray) and target.ndim == 1 and count != len(target):
        raise ValueError(f"This list has {count} values, and is stored in {len(target)} places.")
    set_item(room, owner, key)


def set_item(value: Any, owner: Any, key: Any) -> None:
    owner[_index(key)] = _stored(owner, key if isinstance(key, str) else None, value)


def update_item(value: Any, owner: Any, key: Any) -> None:
    """The store in `owner[key] += ...`, which changes an array or a list in place."""
    is_held = isinstance(key, str) or (isinstance(owner, list) and not isinstance(key, slice))
    if is_held and isinstance(owner[key], np.ndarray | list):
        return set_item(value, owner[key], slice(None))
    return set_item(value, owner, key)


def set_field(value: Any, owner: Any, name: str) -> None:
    setattr(owner, name, _stored(owner, name, value))


def update_field(value: Any, owner: Any, name: str) -> None:
    """The store in `owner.name += ...`, which changes an array in place."""
    if isinstance(old := getattr(owner, name), np.ndarray):
        return fill(old, value)
    return set_field(value, owner, name)


def _stored(owner: Any, field: str | None, value: Any) -> Any:
    """`value`, if the record's field or the array can hold it. Only floats may be rounded."""
    if not isinstance(owner, np.ndarray | np.generic):
        return value
    if isinstance(owner, np.ndarray) and not owner.flags.writeable:
        raise ValueError(f"{READ_ONLY} {COPY_TO_STATE}")
    fields: Any = owner.dtype.fields or {}
    kind: Any = (fields[field][0] if field in fields else owner.dtype).base
    if kind.kind in "biu" and not (isinstance(value, np.ndarray) and np.can_cast(value.dtype, kind)):
        low, high = (0, 1) if kind.kind == "b" else (np.iinfo(kind).min, np.iinfo(kind).max)
        for element in np.ravel(value).tolist():
            if element % 1:
                raise ValueError(f"{element} cannot be stored in {kind}. Round it, or declare a float in STATE.")
            if not low <= ops.whole(int, element) <= high:
                raise ValueError(f"{element} cannot be stored in {kind}, which is from {low} to {high}.")
    return np.array(value) if isinstance(value, np.ndarray | list) else value  # a copy, in case the two overlap


def fill(a: Any, value: Any) -> None:
    set_item(value, a, ...)


def filled(value: Any, out: Any) -> Any:
    """For the argument `out` of NumPy's functions, which may overlap what `value` reads."""
    fill(out, value)
    return out


def updated(function: Operator, old: Any, value: Any) -> Any:
    """`old += value` and the like for a variable, which changes an array in place."""
    if not isinstance(old, np.ndarray):
        return ELEMENTWISE[binary](function, old, value)
    fill(old, ELEMENTWISE[binary](ops.IN_PLACE[function], old, value))
    return old


# Copies for `aliases`


def room(length: int, count: int) -> None:
    """Compiled, this is memory for `count` arrays of `length` bytes, which lasts until the function returns."""


def copied(value: Any, room: Any) -> Any:
    if isinstance(value, tuple | list):
        return getattr(value, "_make", type(value))([copied(part, room) for part in value])
    return value.copy() if isinstance(value, np.ndarray) else value


# Containers. Most of these do nothing in Python. Compiled, they check or change a type, since a list is a tuple there.


def among(value: Any, values: Any) -> bool:
    return number(value) in (_widened(values) if isinstance(values, np.ndarray) else values)


def alike(parts: tuple[Any, ...]) -> tuple[Any, ...]:
    """For `zip(..., strict=True)`."""
    if len({*map(len, parts)}) > 1:
        raise ValueError(f"The arguments of zip have different lengths: {[*map(len, parts)]}.")
    return parts


def counted(values: Any, length: int) -> Any:
    """Values that are about to be unpacked."""
    return values


def backwards(values: Any) -> Any:
    return values[::-1] if isinstance(values, _SEQUENCES) else reversed(values)


def as_tuple(values: Any) -> tuple[Any, ...]:
    return tuple(map(number, values))


def for_numpy(value: Any) -> Any:
    """An argument of one of NumPy's functions that we leave to Numba, which would not take a list for an array."""
    return number(value)


iterable, kept, present, received, refused, returned = (
    _named(name, lambda value: value) for name in ("iterable", "kept", "present", "received", "refused", "returned")
)


# Element by element


def _elementwise(operation: Operator, kinds: Any = _SEQUENCES, prefix: str = "") -> Operator:
    """`operation`, for each element if an argument is one of these `kinds`."""

    @functools.wraps(operation)
    def each(*arguments: Any) -> Any:
        if not any(isinstance(part, kinds) for part in arguments):
            return operation(*arguments)
        if operation is ops.compared:  # it cannot overflow, so NumPy's own is right, and far quicker
            return arguments[0](*map(_widened, arguments[1:]))
        if operation in (ops.unary, binary) and all(np.asarray(part).dtype == bool for part in arguments[1:]):
            arguments = FOR_BOOLS.get(arguments[0], arguments[0]), *arguments[1:]
        spread = np.broadcast(*(part if isinstance(part, _SEQUENCES) else np.array(part, object) for part in arguments))
        if not spread.size:  # there is no element to show the result's type
            ones = (np.asarray(part).dtype.type(1) if isinstance(part, _SEQUENCES) else part for part in arguments)
            return np.empty(spread.shape, type(operation(*map(number, ones))))
        return np.reshape([operation(*map(number, elements)) for elements in spread], spread.shape)

    return _named(prefix + operation.__name__, each)


ELEMENTWISE = {
    operation: _elementwise(operation, np.ndarray)
    for operation in (ops.unary, binary, ops.compared, ops.wrapping, ops.small_power)
}
"""Compiled, these are lazy: whatever stores or reduces the result works out its elements."""
KEPT = {operation: _elementwise(operation, np.ndarray, "kept_") for operation in ELEMENTWISE}
"""Compiled, these give a new array."""


@_elementwise
def minimum(x1: Any, x2: Any) -> Any:
    return number(x2) if x2 != x2 else binary(min, x1, x2)


@_elementwise
def maximum(x1: Any, x2: Any) -> Any:
    return number(x2) if x2 != x2 else binary(max, x1, x2)


@_elementwise
def clip(a: Any, a_min: Any = None, a_max: Any = None) -> Any:
    a = number(a) if a_min is None else maximum(a, a_min)
    return a if a_max is None else minimum(a, a_max)


@_elementwise
def where(condition: Any, x: Any, y: Any) -> Any:
    return type(binary(max, x, y))(x if condition else y)


@_elementwise
def logical_and(x1: Any, x2: Any) -> bool:
    return bool(x1 and x2)


@_elementwise
def logical_or(x1: Any, x2: Any) -> bool:
    return bool(x1 or x2)


@_elementwise
def logical_not(x: Any) -> bool:
    return not x


@_elementwise
def absolute(x: Any) -> Any:
    return ops.unary(abs, x)


@_elementwise
def square(x: Any) -> Any:
    return ops.small_power(x, 2)


@_elementwise
def converted(value: Any, dtype: Any) -> Any:
    value = number(value)
    zero = np.zeros((), dtype)
    return number(zero.dtype.type(_stored(zero, None, ops.whole(int, value)) if zero.dtype.kind in "iu" else value))


@_elementwise
def of_one(function: Operator, x: Any) -> Any:
    """Applies any of NumPy's functions of one number that has no stand-in here."""
    return number(function(number(x)))


@_elementwise
def of_two(function: Operator, x1: Any, x2: Any) -> Any:
    """The same for two numbers. Where NumPy would only warn of a whole number's division by zero, this raises."""
    x1 = number(x1)
    x2 = number(x2)
    whole = not (isinstance(x1, float | complex) or isinstance(x2, float | complex))
    if function is np.fmod and whole and not x2:
        raise ZeroDivisionError("integer modulo by zero")
    if function in UFUNC_OPERATORS and whole and not (type(x1) is type(x2) is bool):
        return binary(UFUNC_OPERATORS[function], x1, x2)
    return number(function(x1, x2))


def _of_floats(name: str) -> Operator:
    function = getattr(np, name)

    def one(x: Any) -> Any:
        return number(function(number(x) * 1.0))

    def two(x1: Any, x2: Any) -> Any:
        return number(function(number(x1) * 1.0, number(x2) * 1.0))

    return _elementwise(_named(name, one if function.nin == 1 else two))


def _keeping_whole(name: str) -> Operator:
    def rounded(x: Any) -> Any:
        x = binary(operator.mul, x, 1)
        return type(x)(getattr(np, name)(x)) if isinstance(x, float) or name == "sign" else x

    return _elementwise(_named(name, rounded))


# Reductions


def _widened(a: Any) -> Any:
    a = np.asarray(a)
    return a if a.dtype in (bool, np.uint64) else a.astype(np.result_type(a, float if a.dtype.kind == "f" else int))


def _total(values: Any) -> Any:
    """Adds from left to right, as the machine code does, so that both round alike."""
    return functools.reduce(functools.partial(binary, operator.add), values, 0)


def _reduction(name: str, reduce: Callable[[Any], Any]) -> Operator:
    def reduction(a: Any, axis: Any = None) -> Any:
        a = _widened(a)
        return number(reduce(a.ravel())) if axis is None else number(np.apply_along_axis(reduce, axis, a)[()])

    return _named(name, reduction)


_REDUCTIONS = {
    name: _reduction(name, getattr(np, name))
    for name in ("min", "max", "argmin", "argmax", "any", "all", "count_nonzero")
} | {
    "sum": _reduction("sum", _total),
    "mean": _reduction("mean", lambda values: binary(operator.truediv, _total(values * 1.0), len(values))),
}


def _built_in(function: Operator) -> Operator:
    def reduction(values: Any) -> Any:
        if function is sum:
            return functools.reduce(functools.partial(ELEMENTWISE[binary], operator.add), values, 0)
        return function(map(number, values))

    return _named(f"built_in_{function.__name__}", reduction)


def dot(a: Any, b: Any) -> Any:
    if np.ndim(a) == 2:
        return np.array([dot(row, b) for row in a])
    if np.ndim(b) == 2:
        return np.array([dot(a, column) for column in np.transpose(b)])
    total = _total(binary(operator.mul, *pair) for pair in zip(*alike((a, b)), strict=True))
    return bool(total) if np.asarray(a).dtype == np.asarray(b).dtype == bool else total


def norm(x: Any, ord: Any = None, axis: Any = None) -> Any:
    if ord is not None:
        return np.linalg.norm(x, ord, axis)
    return number(np.sqrt(_REDUCTIONS["sum"](square(absolute(_widened(x) * 1.0)), axis)))


def diff(a: Any) -> Any:
    a = np.asarray(a)
    return ELEMENTWISE[binary](operator.xor if a.dtype == bool else operator.sub, a[..., 1:], a[..., :-1])


# These are NumPy's own, with only the parameters that compiled code knows.
_NUMPYS = {
    name: _named(name, function)
    for name, function in {
        "arange": lambda start, stop=None, step=1: np.arange(start, stop, step),
        "argsort": lambda a: np.argsort(a, kind="stable"),
        "argwhere": lambda a: np.argwhere(a),
        "array": lambda object, dtype=None: np.array(object, dtype),
        "array_equal": lambda a1, a2: np.array_equal(a1, a2),
        "concatenate": lambda arrays: np.concatenate(arrays),
        "copy": lambda a: a.copy(),
        "diagonal": lambda a, offset=0: np.diagonal(a, offset),
        "flatnonzero": lambda a: np.flatnonzero(a),
        "flip": lambda m, axis=None: np.flip(m, axis),
        "fliplr": lambda m: np.fliplr(m),
        "flipud": lambda m: np.flipud(m),
        "full": lambda shape, fill_value, dtype=None: np.full(shape, fill_value, dtype),
        "nonzero": lambda a: np.nonzero(a),
        "ones": lambda shape, dtype=float: np.ones(shape, dtype),
        "ravel": lambda a: np.ravel(a),
        "reshape": lambda a, shape: np.reshape(a, shape),
        "roll": lambda a, shift, axis=None: np.roll(a, shift, axis),
        "rot90": lambda m, k=1: np.rot90(m, k),
        "stack": lambda arrays: np.stack(arrays),
        "transpose": lambda a: np.transpose(a),
        "zeros": lambda shape, dtype=float: np.zeros(shape, dtype),
    }.items()
}
concatenate = _NUMPYS["concatenate"]
ravel = _NUMPYS["ravel"]
reshape = _NUMPYS["reshape"]


def flatten(a: Any) -> Any:
    return a.flatten()


_BY_NAME = (
    _REDUCTIONS
    | _NUMPYS
    | {name: _of_floats(name) for name in FLOAT_FUNCTIONS}
    | {name: _keeping_whole(name) for name in ("floor", "ceil", "rint", "sign")}
    | {each.__name__: each for each in (minimum, maximum, clip, where, absolute, square, dot, diff)}
    | {each.__name__: each for each in (logical_and, logical_or, logical_not)}
)
FUNCTIONS: dict[Any, Operator] = (
    {getattr(np, name): function for name, function in _BY_NAME.items()}
    | {function: _built_in(function) for function in (sum, min, max, any, all)}
    | {np.amin: _BY_NAME["min"], np.amax: _BY_NAME["max"], np.round: _BY_NAME["rint"], np.linalg.norm: norm}
    | {reversed: backwards, tuple: as_tuple}
)
"""What takes the place of each of a library's functions."""
METHODS: dict[str, Operator] = (
    {name: function for name, function in _BY_NAME.items() if hasattr(np.ndarray, name)}
    | {"round": _BY_NAME["rint"], "fill": fill, "flatten": flatten, "astype": converted}
    | {"bit_count": ops.bit_count, "bit_length": ops.bit_length, "pop": lists.pop}
)
