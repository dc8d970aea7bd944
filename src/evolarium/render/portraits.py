"""Small pictures of the bodies in an archive of MAP-Elites."""

from contextlib import closing

import numpy as np

from evolarium.core.types import Array
from evolarium.render import ghosts
from evolarium.render.layout import joined, reach_from_centre
from evolarium.render.painter import paint
from evolarium.render.replay import Backdrop, Replayer
from evolarium.runs.config.model import Config

_PIXELS = 160
_MARGIN = 5  # pixels, which `paint` leaves around a scene
_ROOM = 1.2  # how much more than the bodies a picture takes in


def portraits(config: Config, genomes: Array) -> list[Array]:
    """Each genome's scene as an episode starts, cut down to the part in which the scenes differ."""
    replayer = Replayer(config)
    scenes = []
    for genome in genomes:
        with closing(replayer.replay(genome[None])) as replay:
            scenes.append(replay.scene(Backdrop(), trail=False))
    bodies = [ghosts.Reference(scenes[row - 1]).ghost_of(scene) for row, scene in enumerate(scenes)]
    if len(shapes := joined(part for body in bodies for _, part in body)):
        x, y, _ = (shapes["centre"].min(axis=0) + shapes["centre"].max(axis=0)) / 2
        for scene in scenes:
            scene.ground = np.array(ghosts.background(scene), np.uint8)
            scene.centre = complex(x, -y)
            scene.width = scene.height = 2 * _ROOM * reach_from_centre(shapes, scene).max() or 1
    return [np.asarray(paint(scene, _PIXELS))[_MARGIN : _PIXELS - _MARGIN, _MARGIN:-_MARGIN] for scene in scenes]
