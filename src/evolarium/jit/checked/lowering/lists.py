"""Compiled, a list that the rules spell out is a tuple. It has a type of its own, since it equals no real tuple."""

from collections.abc import Sequence
from typing import Any

from numba import types
from numba.extending import models, register_model

from evolarium.jit.diagnosis import Refusal


class _UniformList(types.UniTuple):
    def __init__(self, dtype: Any, count: int) -> None:
        super().__init__(dtype, count)
        self.name = f"List({dtype} x {count})"


class _MixedList(types.Tuple):
    def __new__(cls, _kinds: Sequence[Any]) -> Any:
        return object.__new__(cls)  # a Tuple would make a plain Tuple

    def __init__(self, kinds: Sequence[Any]) -> None:
        super().__init__(kinds)
        self.name = f"List({', '.join(map(str, kinds))})"


register_model(_UniformList)(models.UniTupleModel)
register_model(_MixedList)(models.TupleModel)


def list_of(kinds: Sequence[Any]) -> Any:
    return _UniformList(kinds[0], len(kinds)) if len({*kinds}) == 1 else _MixedList(kinds)


def is_list(kind: Any) -> bool:
    return isinstance(kind, _UniformList | _MixedList)


def holds_list(kind: Any) -> bool:
    return is_list(kind) or (isinstance(kind, types.BaseTuple) and any(map(holds_list, kind)))


def check_comparable(left: Any, right: Any) -> None:
    """Refuses a list against a tuple. Python would say False whatever they hold, which nobody means."""
    if isinstance(left, types.BaseTuple) and isinstance(right, types.BaseTuple):
        if is_list(left) != is_list(right):
            raise Refusal("In Python, a list never equals a tuple.\nWrite both with round brackets, as in (x, y).")
        for pair in zip(left, right, strict=False):
            check_comparable(*pair)
