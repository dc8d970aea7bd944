"""Which actions are legal, in any of the forms in which people say it."""

from typing import Any

import numpy as np

from evolarium.core.body import Body
from evolarium.core.types import Array

# In Gymnasium's mask for MultiBinary, 0 and 1 force a switch to that value, and 2 leaves it free.
_FORCED_OFF = 0
_FORCED_ON = 1
_FREE = 2


class MaskError(ValueError):
    """Its text follows the name of the mask, in a sentence."""


def flags_in(mask: Any, body: Body) -> Array:
    """A new array with a flag for each action. The mask may be nested, as Gymnasium's are for `MultiDiscrete`."""
    count = len(body.actions)
    values = _flattened(mask)
    if values.dtype.kind in "biuf":
        flags = values.astype(np.bool_)
        are_flags = values.dtype.kind == "b" or not np.count_nonzero(flags != values)  # quicker than all()
        if len(values) == count and are_flags and _has_a_part_for_each_choice(mask, body):
            return flags
        if _has_only_switches(body) and _forces_switches(values, body):
            return np.column_stack([values != _FORCED_ON, values != _FORCED_OFF]).ravel()
    forms = f"{count} flags, True or False for each action"
    if _has_only_switches(body):
        forms += f", or {len(body.branches)} integers (0 or 1 to force a switch, and 2 to leave it free)"
    raise MaskError(f"is {forms}, but got {mask!r:.200}.")


def _flattened(mask: Any) -> Array:
    try:
        return np.asarray(mask).ravel()
    except ValueError:  # its parts differ in length
        return np.concatenate([_flattened(part) for part in mask])


def _has_a_part_for_each_choice(mask: Any, body: Body) -> bool:
    """Parts of the wrong lengths can add up to the right one, and would shift flags to another choice."""
    if not (body.branches and isinstance(mask, tuple | list) and len(mask) == len(body.branches)):
        return True
    return all(len(_flattened(part)) == max(options, 1) for part, (_, options) in zip(mask, body.branches, strict=True))


def _has_only_switches(body: Body) -> bool:
    """Whether its actions are those of a `MultiBinary` space."""
    return body.action_dtype == "int8" and {*body.action_bounds} == {(0, 1)} and bool(body.branches)


def _forces_switches(values: Array, body: Body) -> bool:
    """True is not taken for 1, since its writer is more likely to mean "may be on" than "must be on"."""
    is_known = (values == _FORCED_OFF) | (values == _FORCED_ON) | (values == _FREE)
    return len(values) == len(body.branches) and values.dtype.kind != "b" and bool(is_known.all())
