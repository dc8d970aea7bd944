"""Gymnasium's spaces as a body, and its observations, actions and rewards as a brain has them."""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from typing import Any, NoReturn

import numpy as np
from gymnasium import Env, Wrapper, spaces

from evolarium.core.body import Body, Branch
from evolarium.core.errors import InputError
from evolarium.core.scores import as_numbers

MAX_SENSES = 100_000
_NUMBERS = float, int, np.number
# In place of infinity, people write a type's largest number. A bound from these on stands for none.
_ENDLESS_FLOAT = 1e30
_ENDLESS_INTEGER = 2e9


def body_of(env: Env[Any, Any], name: str, reach: float, ignored: Collection[str]) -> Body:
    observed = _without(env.observation_space, ignored)
    acted = env.action_space
    if not _flattens(observed):
        raise InputError(f"{name} observes {observed}, which does not flatten to a fixed number of numbers.")
    if not 1 <= (count := spaces.flatdim(observed)) <= MAX_SENSES:
        advice = f" {_way_to_fewer_senses(env, ignored)}" if count else ""
        raise InputError(f"{name} observes {count:,} numbers; the limit is {MAX_SENSES:,}.{advice}")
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


def layers_of(env: Env[Any, Any]) -> Iterator[Env[Any, Any]]:
    """Its wrappers from the outside in, and then the environment itself."""
    yield env
    while isinstance(env, Wrapper):
        env = env.env
        yield env


def parts_of(observed: spaces.Space[Any]) -> Mapping[str, spaces.Space[Any]]:
    """Empty, unless it is a `Dict`."""
    return observed.spaces if isinstance(observed, spaces.Dict) else {}


def parts_that_are_no_numbers(observed: spaces.Space[Any]) -> list[str]:
    """Those of a `Dict` that has others to learn from."""
    parts = parts_of(observed)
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


def as_reward(reward: Any) -> float:
    if isinstance(reward, _NUMBERS):
        return float(reward)
    if (number := as_numbers(reward)) is None or number.size != 1:
        raise TypeError(f"a reward should be one number, but got {reward!r:.80}")
    return number.item()


def refuse_senses(
    name: str, observed: spaces.Space[Any], ignored: Collection[str], senses: Any, steps: int
) -> NoReturn:
    """For senses of which one is not a finite float32."""
    index = int(np.argmin(abs(np.asarray(senses, float)) <= np.finfo(np.float32).max))
    parts = parts_of(_without(observed, ignored))
    keys = [key for key, part in parts.items() for _ in range(spaces.flatdim(part))]
    where = f", which is in observation[{keys[index]!r}]," if keys else ""
    raise InputError(
        f"In {name}, the sense observation_{index}{where} was {senses[index]:g} after {steps:,} steps. A brain takes "
        "only finite numbers. For something that is absent or out of reach, give the largest value that is usual."
    )


def _choosing(senses: tuple[str, ...], acted: spaces.MultiDiscrete) -> Body:
    firsts = acted.start.ravel().tolist()
    counts = acted.nvec.ravel().tolist()
    options = [range(first, first + count) for first, count in zip(firsts, counts, strict=True)]
    return Body(
        senses,
        tuple(f"action_{index}_{option}" for index, each in enumerate(options) for option in each),
        action_bounds=tuple((float(each[0]), float(each[-1])) for each in options),
        action_dtype=np.dtype(acted.dtype).name,
        branches=tuple(Branch(f"action_{index}", count) for index, count in enumerate(counts)),
    )


def _steering(senses: tuple[str, ...], acted: spaces.Box, reach: float) -> Body:
    low = acted.low.ravel().astype(float)
    high = acted.high.ravel().astype(float)
    dtype = np.dtype(acted.dtype)
    if dtype.kind == "f":
        endless = min(_ENDLESS_FLOAT, float(np.finfo(dtype.name).max))
    else:
        endless = _ENDLESS_INTEGER
        reach = np.ceil(reach)
    low = np.where(low > -endless, low, np.minimum(-reach, high - 2 * reach))
    high = np.where(high < endless, high, np.maximum(reach, low + 2 * reach))
    bounds = tuple(zip(low.tolist(), high.tolist(), strict=True))
    actions = tuple(f"action_{index}" for index in range(len(bounds)))
    return Body(senses, actions, continuous=True, action_bounds=bounds, action_dtype=dtype.name)


def _without(observed: spaces.Space[Any], ignored: Collection[str]) -> spaces.Space[Any]:
    if not ignored:
        return observed
    parts = parts_of(observed)
    for name in sorted({*ignored} - {*parts}):
        raise InputError(f"world.ignored has {name!r}, but an observation has no such part.")
    return spaces.Dict([(name, part) for name, part in parts.items() if name not in ignored])


def _flattens(space: spaces.Space[Any]) -> bool:
    try:
        return space.is_np_flattenable
    except NotImplementedError:  # a space of somebody's own, such as MiniGrid's mission
        return False


def _way_to_fewer_senses(env: Env[Any, Any], ignored: Collection[str]) -> str:
    if hasattr(env.unwrapped, "ale"):
        return (
            "An Atari game also gives its 128 bytes of memory, which are far easier to learn from. Add "
            """--set "world.arguments={obs_type = 'ram'}", or in Python """
            'settings={"world.arguments": {"obs_type": "ram"}}.'
        )
    parts = parts_of(_without(env.observation_space, ignored))
    if len(parts) > 1:
        largest = max(parts, key=lambda key: spaces.flatdim(parts[key]))
        return f"To leave out its largest part, add --set world.ignored={','.join([*ignored, largest])}"
    is_picture = len(env.observation_space.shape or ()) in (2, 3)
    if is_picture:
        return (
            "Give train a function that makes it with a smaller picture, as in "
            "gymnasium.wrappers.ResizeObservation(env, (64, 64)), which needs pip install opencv-python-headless."
        )
    return "Give train a function that makes it with fewer, through gymnasium.wrappers.TransformObservation."
