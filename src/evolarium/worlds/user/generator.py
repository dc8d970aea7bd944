"""`rng`, as rules get it that run as ordinary Python."""

import random
from collections.abc import Callable
from typing import Any

import numpy as np

from evolarium.jit.checked import rng_methods, samples
from evolarium.jit.random import bits, shuffle

_NUMBERS = (int, float, np.number, type(None))
_TAKE_ANYTHING = ("choice", "choices", "permutation", "sample")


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
        shuffle(self, order)
        x[:] = x.take(order, axis) if isinstance(x, np.ndarray) else [x[place] for place in order]


def _seeded(rng: Generator, name: str) -> Any:
    library = np.random.default_rng if hasattr(np.random.Generator, name) else random.Random
    return getattr(library(bits(rng)), name)


def _method(name: str) -> Callable[..., Any]:
    def method(rng: Generator, *arguments: Any, **keywords: Any) -> Any:
        draw = rng_methods.matching(name, arguments, keywords)
        if not draw or not (name in _TAKE_ANYTHING or all(isinstance(each, _NUMBERS) for each in draw.arguments)):
            return _seeded(rng, name)(*arguments, **keywords)
        if draw.size is None:
            return draw.function(rng, *draw.arguments)
        return samples.several(rng, draw.function, draw.size, *draw.arguments)

    return method


for _name in rng_methods.METHODS.keys() - {"shuffle"}:
    setattr(Generator, _name, _method(_name))
