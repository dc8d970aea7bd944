"""Compiled, a list that never changes is a tuple. It has a type of its own, since it equals no real tuple."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from numba import types
from numba.extending import models, register_model

from evolarium.jit.diagnosis import Refusal


@dataclass(eq=False)
class Function:
    """One of the user's functions, while Numba infers its types (see `sites`)."""

    grows: bool
    """Whether the lists that it makes can change."""


class Retype(BaseException):
    """Asks for a `Function` to be typed again. Numba would take an `Exception` for a mistake, and go on."""


BEING_TYPED: list[Function] = []
"""The innermost is last."""


def let_grow() -> None:
    """Something needs a list to change. This returns only if no function is left that could have made it a tuple."""
    for function in reversed(BEING_TYPED):
        if not function.grows:
            function.grows = True
            raise Retype(function)


class _Fixed(types.BaseTuple):
    def unify(self, typing: Any, other: Any) -> Any:
        """A variable that holds lists of two lengths needs them to grow."""
        if is_list(other) and len(other) == len(self):
            parts = [*map(typing.unify_pairs, self, other)]
            return list_of(parts) if all(part is not None for part in parts) else None
        if not (common := super().unify(typing, other)) and isinstance(other, types.IterableType | types.BaseTuple):
            let_grow()
        return common

    def __unliteral__(self) -> Any:
        return list_of([*map(types.unliteral, self)])


class _UniformList(_Fixed, types.UniTuple):
    def __init__(self, dtype: Any, count: int) -> None:
        super().__init__(dtype, count)
        self.name = f"List({dtype} x {count})"


class _MixedList(_Fixed, types.Tuple):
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
    return isinstance(kind, _Fixed)


def holds_list(kind: Any) -> bool:
    return is_list(kind) or (isinstance(kind, types.BaseTuple) and any(map(holds_list, kind)))


def check_comparable(left: Any, right: Any) -> None:
    """Refuses a list against a tuple. Python would say False whatever they hold, which nobody means."""
    if isinstance(left, types.BaseTuple) and isinstance(right, types.BaseTuple):
        if is_list(left) != is_list(right):
            raise Refusal("In Python, a list never equals a tuple.\nWrite both with round brackets, as in (x, y).")
        for pair in zip(left, right, strict=False):
            check_comparable(*pair)
