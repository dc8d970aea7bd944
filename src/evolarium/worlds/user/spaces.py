"""Gymnasium's spaces as a body, and its observations, masks and actions as a brain has them."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any

import numpy as np
from gymnasium import Env, spaces

from evolarium.core.body import Body, Branch
from evolarium.core.errors import InputError
from evolarium.core.types import Array

MAX_SENSES = 100_000


def body_of(env: Env[Any, Any], name: str, reach: float, ignored: Collection[str]) -> Body:
    observed, acted = _without(env.observation_space, ignored), env.action_space
    if not _flattens(observed):
        raise InputError(f"{name} observes {observed}, which does not flatten to a fixed number of numbers.")
    if not 1 <= (count := spaces.flatdim(observed)) <= MAX_SENSES:
        raise InputError(f"{name} observes {count:,} numbers; the limit is {MAX_SENSES:,}.")
    senses = tuple(f"observation_{index}" for index in range(count))
    if isinstance(acted, spaces.Discrete):
        first = int(acted.start)
        return Body(senses, tuple(f"action_{first + index}" for index in range(int(acted.n))), first_action=first)
    if isinstance(acted, spaces.MultiBinary):
        acted = spaces.MultiDiscrete(np.full(acted.shape, 2), np.int8)
    if isinstance(acted, spaces.MultiDiscrete):
        return _choosing(senses, acted)
    if isinstance(acted, spaces.Box):
        return _steering(senses, acted, reach)
    raise InputError(f"{name} acts in {acted}, but actions should be Discrete, MultiDiscrete, MultiBinary or Box.")


def parts_that_are_no_numbers(observed: spaces.Space[Any]) -> list[str]:
    """Those of a `Dict` that has others to learn from."""
    parts = observed.spaces if isinstance(observed, spaces.Dict) else {}
    names = [name for name, part in parts.items() if isinstance(part, spaces.Text) or not _flattens(part)]
    return names if len(names) < len(parts) else []


def flattener(observed: spaces.Space[Any], ignored: Collection[str]) -> Callable[[Any], Any]:
    if isinstance(observed, spaces.Box) and len(observed.shape) == 1:
        return np.asarray
    return partial(spaces.flatten, _without(observed, ignored))


def converter(acted: Any, body: Body) -> Callable[[Any], Any]:
    """From a brain's action to the environment's."""
    if body.discrete:
        return int
    return body.native if len(acted.shape) == 1 else lambda action: body.native(action).reshape(acted.shape)


def mask_in(info: Mapping[str, Any], body: Body) -> Array:
    """A flag for each action. Gymnasium must be given one, so a choice with no legal option has them all."""
    given = info["action_mask"] if "action_mask" in info else np.ones(len(body.actions))
    flags = (np.hstack(given) if isinstance(given, tuple | list) else np.ravel(given)) != 0
    if len(flags) != len(body.actions):
        raise ValueError(f'info["action_mask"] should have {len(body.actions)} flags, but has {len(flags)}')
    for span in body.choices:
        if not flags[span].any():
            flags[span] = True
    return flags


def _choosing(senses: tuple[str, ...], acted: spaces.MultiDiscrete) -> Body:
    firsts, counts = acted.start.ravel().tolist(), acted.nvec.ravel().tolist()
    options = [range(first, first + count) for first, count in zip(firsts, counts, strict=True)]
    return Body(
        senses,
        tuple(f"action_{index}_{option}" for index, each in enumerate(options) for option in each),
        action_bounds=tuple((float(each[0]), float(each[-1])) for each in options),
        action_dtype=np.dtype(acted.dtype).name,
        branches=tuple(Branch(f"action_{index}", count) for index, count in enumerate(counts)),
    )


def _steering(senses: tuple[str, ...], acted: spaces.Box, reach: float) -> Body:
    low, high, dtype = acted.low.ravel().astype(float), acted.high.ravel().astype(float), np.dtype(acted.dtype)
    # In place of infinity, people write a type's largest number.
    endless, reach = (min(1e30, float(np.finfo(dtype.name).max)), reach) if dtype.kind == "f" else (2e9, np.ceil(reach))
    low = np.where(low > -endless, low, np.minimum(-reach, high - 2 * reach))
    high = np.where(high < endless, high, np.maximum(reach, low + 2 * reach))
    bounds = tuple(zip(low.tolist(), high.tolist(), strict=True))
    actions = tuple(f"action_{index}" for index in range(len(bounds)))
    return Body(senses, actions, continuous=True, action_bounds=bounds, action_dtype=dtype.name)


def _without(observed: spaces.Space[Any], ignored: Collection[str]) -> spaces.Space[Any]:
    if not ignored:
        return observed
    parts = observed.spaces if isinstance(observed, spaces.Dict) else {}
    for name in sorted({*ignored} - {*parts}):
        raise InputError(f"world.ignored has {name!r}, but an observation has no such part.")
    return spaces.Dict([(name, part) for name, part in parts.items() if name not in ignored])


def _flattens(space: spaces.Space[Any]) -> bool:
    try:
        return space.is_np_flattenable
    except NotImplementedError:  # a space of somebody's own, such as MiniGrid's mission
        return False
