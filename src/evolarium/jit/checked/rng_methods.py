"""Which of `draws` and `samples` stands in for a method of `rng`, or for a function of `random` or `np.random`."""

import functools
import inspect
import random
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from evolarium.jit import random as streams
from evolarium.jit.checked import draws, samples

METHODS: dict[str, Callable[..., Any]] = {
    "random": streams.uniform,
    "uniform": draws.uniform,
    "normal": draws.normal,
    "standard_normal": streams.normal,
    "integers": draws.integers,
    "choice": draws.choice,
    "shuffle": streams.shuffle,
    "permutation": samples.permutation,
    "randint": draws.randint,
    "randrange": draws.integers,
    "gauss": draws.normal,
    "normalvariate": draws.normal,
    "choices": samples.choices,
    "sample": samples.sample,
}
_PLACE_OF_SIZE = {"random": 0, "standard_normal": 0, "choice": 1, "uniform": 2, "normal": 2, "integers": 2}
_NUMPYS_OLDER_NAMES = {"randint": "integers", "rand": "random", "randn": "standard_normal"}
_MOST_ARGUMENTS = {"randrange": 2} | {name: place + 1 for name, place in _PLACE_OF_SIZE.items()}
"""Past these, the library's parameters are not ours."""
_signature = functools.cache(inspect.signature)


class Draw(NamedTuple):
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    """All that come after `rng`."""
    size: Any
    """If it is not None, `samples.several` calls the function."""


def in_place_of(function: Any) -> str:
    """The method for a function of `random` or `np.random`, or "" for anything else."""
    owner = getattr(function, "__self__", None)
    if owner is np.random.rand.__self__:  # type: ignore[attr-defined]
        return _NUMPYS_OLDER_NAMES.get(function.__name__, function.__name__)
    return function.__name__ if owner is random.random.__self__ else ""  # type: ignore[attr-defined]


def matching(method: str, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Draw | None:
    """None if we have nothing for this call. The arguments may be values, or their syntax."""
    if method not in METHODS or len(arguments) > _MOST_ARGUMENTS.get(method, len(arguments)):
        return None
    function = METHODS[method]
    arguments = [*arguments]
    keywords = dict(keywords)
    size = None
    if method == "choice" and keywords.get("replace") is False:
        function = samples.without_replacement
        del keywords["replace"]
    elif method in _PLACE_OF_SIZE:
        size = arguments.pop() if len(arguments) > _PLACE_OF_SIZE[method] else keywords.pop("size", None)
    try:
        bound = _signature(function).bind(None, *arguments, **keywords)
    except TypeError:
        return None
    bound.apply_defaults()
    return Draw(function, bound.args[1:], size)
