"""A user's own crossover and mutation, which are ordinary Python functions."""

import inspect
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from evolarium.core.errors import InputError, blame
from evolarium.core.settings import SettingError
from evolarium.core.spaces import Space
from evolarium.core.types import Array

OWN = "own"
"""What a stored config has in place of such a function."""
Operator: TypeAlias = Callable[..., Any]
_ARGUMENTS = {"crossover": ("mother", "father", "rng"), "mutation": ("genome", "rng")}


class OwnOperator:
    """The user's function is given copies, which it may change. Its result is rounded and clipped to fit."""

    def __init__(self, role: str, function: Operator | str, space: Space) -> None:
        if isinstance(function, str):
            raise SettingError(
                role, "is a function of yours, which a run does not hold. In Python, give it as search=."
            )
        try:
            inspect.signature(function).bind(*_ARGUMENTS[role])
        except (TypeError, ValueError):
            raise SettingError(role, f"should be a function of ({', '.join(_ARGUMENTS[role])}).") from None
        self._role = role
        self._function = function
        self._space = space

    def cross(self, genomes: Array, rate: float, rng: np.random.Generator) -> None:
        """Rows 0 and 1, 2 and 3 and so on are couples, and become their children."""
        for first in 2 * np.flatnonzero(rng.random(len(genomes) // 2) < rate):
            couple = genomes[first : first + 2]
            children = self._offspring(couple, rng)
            couple[:] = children if len(children) == 2 else [children[0], self._offspring(couple[::-1], rng)[0]]

    def mutate(self, genomes: Array, rate: float, rng: np.random.Generator) -> None:
        for row in np.flatnonzero(rng.random(len(genomes)) < rate):
            genomes[row] = self._offspring(genomes[row : row + 1], rng)[0]

    def _offspring(self, parents: Array, rng: np.random.Generator) -> Array:
        copies = [*self._space.decode_each(parents)]
        try:
            returned = self._function(*copies, rng)
        except Exception as error:
            raise InputError(f"The {self._role} failed. {blame(error)}") from error
        children = self._space.checked(copies if returned is None else returned, f"your {self._role}", clip=True)
        if len(children) > len(parents):
            raise InputError(f"The {self._role} returned {len(children)} genomes, but was given {len(parents)}.")
        return children
