"""What a user's world looks like: its `scene`, which gives a `Scene` or any picture, or else its numbers."""

import itertools
import numbers
from typing import Any

import numpy as np

from evolarium.core.errors import InputError, at_definition, blame
from evolarium.core.pictures import as_pixels
from evolarium.core.scene import Scene
from evolarium.worlds.user.functions import Functions

_MOST_NOTES = 6
_WANTED = "Return a Scene, or a picture: a pygame surface, a Pillow image or an array of pixels."


def drawn(defined: Functions, state: Any, level: Any) -> Scene:
    if "scene" not in defined:
        return Scene(1, 1, notes=_numbers_in(state)).finish()
    try:
        picture = defined["scene"](state, level)
    except Exception as error:
        raise blame(error) from error
    if isinstance(picture, Scene):
        return picture.finish()
    try:
        pixels = np.array(as_pixels(picture))  # a copy, since the next frame may be drawn into the same array
    except InputError as error:
        raise at_definition(defined["scene"], f"scene returned {picture!r:.80}.", _WANTED) from error
    height, width, _ = pixels.shape
    return Scene(width, height, ground=pixels, notes=_numbers_in(state)).finish()


def drawn_action(defined: Functions, state: Any, level: Any, action: int) -> Scene:
    """Only its shapes count, which lie where they would in the world's own scene."""
    picture = Scene(1, 1)
    try:
        defined["draw_action"](state, level, action, picture)
    except Exception as error:
        raise blame(error) from error
    return picture


def _numbers_in(state: Any) -> dict[str, Any]:
    """The first few single numbers of the state, and then of the objects in it."""
    if isinstance(state, np.void):
        fields = {name: state[name] for name in state.dtype.names or ()}.items()
    else:
        owners = [state, *vars(state).values()]
        fields = {name: x for owner in owners for name, x in getattr(owner, "__dict__", {}).items()}.items()
    single = ((name, x) for name, x in fields if isinstance(x, numbers.Number | np.bool_) and name[0] != "_")
    return dict(itertools.islice(single, _MOST_NOTES))
