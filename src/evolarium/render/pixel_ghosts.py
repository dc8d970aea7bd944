"""Ghosts in a world whose scene is only a picture, such as a pygame surface: the pixels in which its pictures differ.

Where two pictures differ, the rarer of the two colours is taken for a player, and the other for what lies behind it.
"""

from collections.abc import Iterable

import numpy as np

from evolarium.core.colours import blend
from evolarium.core.scene import Scene
from evolarium.core.types import Array
from evolarium.render import ghosts

_MOST_DIFFERENT = 0.05  # of a picture; if more differs, so does its scenery
_OPACITY = 0.5  # so that a crowd of ghosts is stronger than one
_LEVELS = 16  # of red, green and blue, into which colours are sorted to count them
_COUNTED = 7  # one pixel in so many


def is_a_picture(scene: Scene) -> bool:
    return scene.ground is not None and not scene.parts


def differences(scene: Scene, other: Scene) -> Array | None:
    """The pixels that differ, by their place in reading order. None if they are too many for one player."""
    if not is_a_picture(other) or other.ground.shape != scene.ground.shape:
        return None
    channels = np.flatnonzero(other.ground != scene.ground)
    if len(channels) > _MOST_DIFFERENT * scene.ground.size:
        return None
    pixels = channels // scene.ground.shape[2]
    return pixels[np.diff(pixels, prepend=-1) > 0]


def overlaid(scene: Scene, others: Iterable[Scene], *, marked: bool) -> Scene:
    """The scene's picture, with the players of the others drawn faintly behind its own."""
    pixels = _in_a_row(scene)
    counts = np.bincount(_colour_numbers(pixels[::_COUNTED]), minlength=_LEVELS**3)
    painted = pixels.copy()
    is_own = np.zeros(len(pixels), bool)
    for other in others:
        if (places := differences(scene, other)) is not None:
            theirs = _in_a_row(other)
            is_ghost = counts[_colour_numbers(theirs[places])] <= counts[_colour_numbers(pixels[places])]
            is_own[places[~is_ghost]] = True
            ghost = places[is_ghost]
            faint = blend(pixels[ghost], theirs[ghost].astype(float), ghosts.ALIVE)
            painted[ghost] = blend(painted[ghost], faint, _OPACITY)
    own = np.flatnonzero(is_own)
    painted[own] = pixels[own]
    whole = Scene(scene.width, scene.height, scene.centre, ground=painted.reshape(scene.ground.shape))
    if marked and len(own):
        height, width, _ = scene.ground.shape
        row, column = np.median(np.divmod(own, width), axis=1)
        ghosts.ring(
            whole, scene.centre + complex(scene.width * (column / width - 0.5), scene.height * (row / height - 0.5))
        )
    return whole


def _in_a_row(scene: Scene) -> Array:
    return scene.ground.reshape(-1, scene.ground.shape[2])


def _colour_numbers(pixels: Array) -> Array:
    return pixels[:, :3] // (256 // _LEVELS) @ _LEVELS ** np.arange(3)
