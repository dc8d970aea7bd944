"""Where a Gymnasium environment says which actions are legal."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
from gymnasium import Env

from evolarium.core.body import Body
from evolarium.core.errors import InputError, blame
from evolarium.core.masks import MaskError, flags_in
from evolarium.core.types import Array
from evolarium.worlds.user.spaces import layers_of, parts_of

MaskReader: TypeAlias = Callable[[Any, Any], Array]
"""`read(observation, info)` gives a flag for each action."""

_KEYS = ("action_mask", "action_masks")
_METHODS = ("action_masks", "action_mask", "valid_action_mask", "get_action_mask")
TO_IGNORE = "To train without the mask, set world.masked to false."


def usual_places(env: Env[Any, Any], observation: Any, info: Any) -> Iterator[str]:
    """Those that hold a mask now, as `world.mask` names them."""
    for holder, values in (("info", info), ("observation", observation)):
        yield from (f"{holder}.{key}" for key in _KEYS if isinstance(values, Mapping) and key in values)
    yield from (f"env.{name}" for name in _METHODS if _owner(env, name))


def refuse_a_hidden_mask(env: Env[Any, Any]) -> None:
    """A wrapper that flattens or filters a `Dict` observation may have taken one out."""
    for wrapper, inner in itertools.pairwise(layers_of(env)):
        for key in parts_of(inner.observation_space).keys() & _KEYS:
            raise InputError(
                f'{type(wrapper).__name__} hides observation["{key}"], which says what is legal. Leave that wrapper '
                f"out: Evolarium flattens observations itself. {TO_IGNORE}"
            )


def finder(env: Env[Any, Any], place: str) -> Callable[[Any, Any], Any]:
    """`find(observation, info)` gives the mask as the environment has it, or None if there is none in this step."""
    holder, _, name = place.partition(".")

    def in_info(observation: Any, info: Any) -> Any:
        return info.get(name) if info else None

    def in_observation(observation: Any, info: Any) -> Any:
        return observation.get(name) if isinstance(observation, Mapping) else None

    def in_environment(observation: Any, info: Any) -> Any:
        member = getattr(_owner(env, name), name, None)
        try:
            return member() if callable(member) else member
        except TypeError as error:
            raise InputError(f"{place}() should give a mask, but failed. {blame(error)}\n{TO_IGNORE}") from error

    return {"info": in_info, "observation": in_observation, "env": in_environment}[holder]


def mask_reader(env: Env[Any, Any], place: str, body: Body) -> MaskReader:
    """Gymnasium must be given an action, so a choice with no legal option has them all."""
    find = finder(env, place)

    def read(observation: Any, info: Any) -> Array:
        mask = find(observation, info)
        if mask is None:
            return np.ones(len(body.actions), np.bool_)
        try:
            flags = flags_in(mask, body)
        except MaskError as error:
            raise InputError(f"The mask in {place} cannot be read. A mask here {error} {TO_IGNORE}") from None
        for options in body.choices:
            if not np.count_nonzero(flags[options]):  # quicker than any(), in each step
                flags[options] = True
        return flags

    return read


def _owner(env: Env[Any, Any], name: str) -> Env[Any, Any] | None:
    """The outermost wrapper, or the environment itself, that has this member. Wrappers do not pass members on."""
    return next((layer for layer in layers_of(env) if hasattr(layer, name)), None)
