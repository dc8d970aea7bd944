"""What a user's rules do with lists, as plain Python. `lowering` does the same, compiled."""

from collections import deque
from typing import Any

import numpy as np

from evolarium.jit.checked import memory
from evolarium.jit.checked.operations import number


def fixed(values: tuple[Any, ...]) -> list[Any]:
    """A list that nothing can change, such as the one in `for x in [1, 2]`. Compiled, it is a tuple."""
    return [*values]


def spelled(values: tuple[Any, ...]) -> list[Any]:
    """Any other list that a rule spells out. Compiled, it is `fixed` unless its function changes a list."""
    return [*values]


def empty(_nothing: tuple[()]) -> list[Any]:
    return []


def as_deque(items: list[Any]) -> deque[Any]:
    return deque(items)


def append(items: Any, value: Any) -> None:
    memory.check_list(len(items), value)
    items.append(number(value))


def pop(items: Any, index: Any = None) -> Any:
    return items.pop() if index is None else items.pop(index)


def single(value: Any) -> Any:
    """For an item that NumPy would look inside. Compiled, it must be a number."""
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def sort_by(items: list[Any], ranks: list[Any], reverse: bool) -> None:
    """A merge sort of both lists, which is compiled as it is. Like Python's sort and unlike Numba's, it is stable."""
    count = len(items)
    width = 1
    while width < count:
        old_items = items[:]
        old_ranks = ranks[:]
        for start in range(0, count, 2 * width):
            left = start
            right = middle = min(start + width, count)
            end = min(middle + width, count)
            for place in range(start, end):
                takes_right = left == middle
                if left < middle and right < end:
                    takes_right = old_ranks[left] < old_ranks[right] if reverse else old_ranks[right] < old_ranks[left]
                source = right if takes_right else left
                items[place] = old_items[source]
                ranks[place] = old_ranks[source]
                right += takes_right
                left += not takes_right
        width *= 2
