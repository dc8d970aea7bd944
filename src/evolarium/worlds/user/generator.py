"""`rng`, as rules get it that run as ordinary Python."""

import random
from collections.abc import Callable
from typing import Any

import numpy as np

from evolarium.jit.checked import draws
from evolarium.jit.random import bits

_NUMBERS = (int, float, np.number, type(None))


class Generator(np.ndarray):
    """`stream.view(Generator)` is the same stream, with the methods of NumPy's generator and of Python's `random`.

    What compiles gives the same numbers here. Anything else is left to the library, which the stream seeds.
    """

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not (hasattr(np.random.Generator, name) or hasattr(random.Random, name)):
            raise AttributeError(f"rng has no {name}. It has the methods of NumPy's generator, such as rng.random().")
        return _seeded(self, name)

    def shuffle(self, x: Any, axis: int = 0) -> None:
        order = np.arange(x.shape[axis] if isinstance(x, np.ndarray) else len(x))
        draws.shuffle(self, order)
        x[:] = x.take(order, axis) if isinstance(x, np.ndarray) else [x[place] for place in order]


def _seeded(rng: Generator, name: str) -> Any:
    library = np.random.default_rng if hasattr(np.random.Generator, name) else random.Random
    return getattr(library(bits(rng)), name)


def _method(name: str) -> Callable[..., Any]:
    def method(rng: Generator, *arguments: Any, **keywords: Any) -> Any:
        draw, own, options, size = draws.matching(name, arguments, keywords) or (None, (), {}, None)
        if not draw or not (name == "choice" or all(isinstance(each, _NUMBERS) for each in (*own, *options.values()))):
            return _seeded(rng, name)(*arguments, **keywords)
        if size is None:
            return draw(rng, *own, **options)
        values = np.array([draw(rng, *own, **options) for _ in range(int(np.prod(size)))])
        return values.reshape(*np.atleast_1d(size), *values.shape[1:])

    return method


for _name in draws.METHODS.keys() - {"shuffle"}:
    setattr(Generator, _name, _method(_name))
