"""A body's actions as a Gymnasium space, and that space's values as the body's actions."""

import math
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from evolarium.core.body import WAIT, Body
from evolarium.core.errors import InputError
from evolarium.core.types import Array


class IllegalActionError(InputError):
    """The action is in the space, but the rules forbid it now."""


class _Masked:
    """Lets `sample` take one flat mask, whatever the space. PettingZoo's tests call it with such a mask, or none."""

    body: Body
    allowed: Array | None = None
    """The mask where none is given."""

    def sample(self, mask: Any = None, **options: Any) -> Any:
        if mask is None and options.get("probability") is None:
            mask = self.allowed
        if isinstance(mask, np.ndarray) and mask.shape == (len(self.body.actions),):
            flags = mask.astype(np.int8)
            mask = self._mask(
                {branch.name: flags[span] if branch.options else None for branch, span in self.body.spans()}
            )
        return super().sample(mask, **options)  # type: ignore[misc]

    def _mask(self, parts: dict[str, Array | None]) -> Any:
        """The mask of each branch, in the form that this kind of space takes."""
        return parts


class _Discrete(_Masked, spaces.Discrete):  # type: ignore[misc,type-arg]
    def _mask(self, parts: dict[str, Array | None]) -> Any:
        return next(iter(parts.values()))


class _MultiDiscrete(_Masked, spaces.MultiDiscrete):  # type: ignore[misc]
    def _mask(self, parts: dict[str, Array | None]) -> Any:
        return tuple(parts.values())


class _Box(_Masked, spaces.Box):  # type: ignore[misc]
    def _mask(self, parts: dict[str, Array | None]) -> Any:
        return None


class _Dict(_Masked, spaces.Dict):  # type: ignore[misc]
    pass


def action_space(body: Body, allowed: Array | None = None) -> Space[Any]:
    """`allowed` is a live view of an agent's legal actions. If it is given, `sample` picks only from those."""
    discrete, multi_discrete, box, named = (
        (_Discrete, _MultiDiscrete, _Box, _Dict)
        if body.masked
        else (spaces.Discrete, spaces.MultiDiscrete, spaces.Box, spaces.Dict)
    )
    options = [branch.options for branch, _ in body.spans()]
    space: Space[Any]
    if body.discrete:
        space = discrete(len(body.actions))
    elif all(options):
        space = multi_discrete(options)
    elif any(options):
        space = named([(name, spaces.Discrete(n) if n else spaces.Box(-1, 1, (1,))) for name, n in body.branches])
    else:
        space = box(-1, 1, (len(options),))
    if isinstance(space, _Masked):
        space.body = body
        space.allowed = allowed
    return space


class ActionReader:
    """Checks each action that comes from outside, since a built-in world's rules do not."""

    def __init__(self, body: Body) -> None:
        self._body = body
        self._spans = body.spans()

    def read(self, action: Any, allowed: Array) -> Any:
        """Takes a value of the space, or what `champion.act` returns. A branch with no legal option is ignored."""
        values = self._values(action)
        flags = allowed.tolist()  # at these sizes, lists are quicker than arrays
        for index, ((_, options), span) in enumerate(self._spans):
            value = values[index]
            if not options:
                values[index] = min(max(value, -1), 1) if flags[span.start] else 0
            elif not any(flags[span.start : span.stop]):
                values[index] = WAIT
            elif not (0 <= value < options and value.is_integer()):
                raise self._malformed(action)
            elif not flags[chosen := span[int(value)]]:
                name = self._body.actions[chosen]
                legal = np.flatnonzero(allowed[span]).tolist()
                raise IllegalActionError(f"{value:.0f} ({name}) is not legal now. These are: {legal}.")
        return values[0] if self._body.discrete else values

    def _values(self, action: Any) -> list[float]:
        try:
            parts = [action[branch.name] for branch, _ in self._spans] if isinstance(action, dict) else action
            values = np.asarray(np.hstack(parts) if isinstance(parts, (list, tuple)) else parts, float).ravel().tolist()
        except (KeyError, TypeError, ValueError):
            raise self._malformed(action) from None
        if len(values) != len(self._spans) or any(map(math.isnan, values)):
            raise self._malformed(action)
        return values

    def _malformed(self, action: Any) -> InputError:
        kinds = {
            name: f"a whole number from 0 to {options - 1}" if options else "a number"
            for (name, options), _ in self._spans
        }
        expected = f"{len(kinds)} numbers" if self._body.continuous else next(iter(kinds.values()))
        if self._body.branches:
            expected = ", then ".join(f"{kind} for {name}" for name, kind in kinds.items())
        return InputError(f"An action is {expected}, but got {action}.")
