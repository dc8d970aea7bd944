"""How Forage looks. Pandas and carrots are drawn a little larger than life."""

from typing import Any

import numpy as np

from evolarium.core.colours import YELLOW, blend
from evolarium.core.scene import Moment, Scene
from evolarium.core.types import Array, Record
from evolarium.worlds.forage.senses import distances_and_kinds

_GRASS = np.array([(104, 168, 84), (112, 177, 90)], np.uint8)
_WHITE = (250, 250, 246)
_BLACK = (28, 28, 32)
_GHOST = (150, 160, 150)
_ORANGE = (250, 130, 20)
_LEAF = (30, 120, 45)
_STEEL = (160, 168, 182)
_RUST = (96, 72, 66)
_EDGE = (176, 218, 150)
_SPIKE_SEEN = (215, 30, 60)
_FULL = (70, 230, 110)
_STARVING = (240, 60, 50)
_CARROT_SEEN = (255, 240, 150)
_PANDA_SCALE = 2.3
# Balls, as (ahead + 1j * to the right, height, size, whether black). Those off the middle line come in pairs.
_PANDA = (
    (-0.5, 1.7, (3.6, 2.7, 2.5), False),
    (0.5, 1.75, (1.5, 2.85, 2.6), True),
    (1.9, 2.5, (2.1, 2.3, 2.0), False),
    (2.85, 2.25, (0.8, 0.9, 0.7), False),
    (3.22, 2.38, (0.3, 0.4, 0.28), True),
    (-2.3, 2.0, (0.7, 0.7, 0.7), False),
    (1.6 + 0.85j, 3.45, (0.45, 0.85, 0.85), True),
    (2.65 + 0.48j, 2.8, (0.45, 0.55, 0.7), True),
)
_LEGS = (0.7 + 0.9j, 0.7 - 0.9j, -1.4 - 0.9j, -1.4 + 0.9j)


def places(state: Record) -> Array:
    return state.pandas["x"] + 1j * state.pandas["y"]


def draw(moment: Moment, level: Any) -> Scene:
    state = moment.state
    side = level.size + 2 * level.spike_reach
    scene = Scene(side, side, flat=False, ground=_GRASS[np.add.outer(range(12), range(12)) % 2])
    pandas = state.pandas
    spots = places(state)
    headings = pandas["east"] + 1j * pandas["south"]
    alive = pandas["alive"]
    _draw_pandas(scene, spots, headings, alive, pandas["frames"])
    if moment.ghost:
        return scene
    _draw_things(scene, state.things.x + 1j * state.things.y, level)
    life = np.clip(pandas["life"][alive] / level.life_units, 0.01, 1)
    for middle, share, colour in ((life - 1, life, blend(_STARVING, _FULL, life)), (life, 1 - life, _BLACK)):
        scene.add("box", spots[alive] + 5 * middle, np.add(np.outer(share, [10, 0, 0]), [0, 0.6, 1.2]), colour, z=12)
    if (agent := moment.watched) is not None and alive[agent]:
        _draw_sight(scene, level, spots[agent], headings[agent], moment.senses[agent])
        scene.add("cone", spots[agent], (4, 4, 5), YELLOW, z=17, tilt=np.pi)
    scene.notes = {
        "carrots" if len(pandas) == 1 else "carrots in all": f"{pandas['carrots'].sum()}",
        "alive": f"{alive.sum()} of {len(pandas)}",
        "frame": f"{state.frame:,}",
    }
    return scene


def _draw_things(scene: Scene, things: Array, level: Any) -> None:
    spikes = things[: level.first_carrot]
    carrots = things[level.first_carrot : level.first_carrot + level.carrots]
    scene.add("ball", spikes, (5.5, 5.5, 1.6), _RUST)
    scene.add("cone", spikes, (3.4, 3.4, 7.5), _STEEL, z=3.9)
    lean = np.exp(1j * carrots.real)
    scene.add("cone", carrots, (2.6, 2.6, 6.5), _ORANGE, z=2.6, heading=lean, tilt=np.pi - 0.6)
    for tilt in (0.1, 0.6, 1.1):
        tuft = carrots - lean * (1.8 + 1.4 * np.sin(tilt))
        scene.add("ball", tuft, (0.9, 0.9, 3.2), _LEAF, z=5.3 + 1.4 * np.cos(tilt), heading=-lean, tilt=tilt)


def _draw_pandas(scene: Scene, spots: Array, headings: Array, alive: Array, frames: Array) -> None:
    def part(offset: Any, height: float, size: tuple[float, ...], black: bool) -> None:
        colour = blend(_GHOST, _BLACK if black else _WHITE, np.where(alive, 1, 0.35))
        at = spots + _PANDA_SCALE * offset * headings
        z = _PANDA_SCALE * (height - np.where(alive, 0, 1.2))
        scene.add("ball", at, np.multiply([size], _PANDA_SCALE), colour, z=z, heading=headings)

    for offset, height, size, black in _PANDA:
        for side in {offset, offset.conjugate()}:
            part(side, height, size, black)
    for index, leg in enumerate(_LEGS):
        part(leg + 0.4 * np.sin(frames * 0.6 + np.pi * index), 0.7, (1.1, 1.0, 1.7), True)


def _draw_sight(scene: Scene, level: Any, place: complex, heading: complex, senses: Array) -> None:
    """The outline of the sectors, with a bar across each where it sees something."""
    ways = heading * np.exp(1j * np.radians(np.linspace(-level.view / 2, level.view / 2, level.sectors + 1)))
    rim = place + level.sight * ways
    scene.lines(place, rim, 0.3, _EDGE, z=0.1)
    scene.lines(rim[:-1], rim[1:], 0.3, _EDGE, z=0.1)
    shares, kinds = distances_and_kinds(level, senses)
    distances = level.sight * shares
    seen = kinds != 0
    colours = blend(_SPIKE_SEEN, _CARROT_SEEN, kinds[seen] > 0)
    scene.lines(place + (distances * ways[:-1])[seen], place + (distances * ways[1:])[seen], 0.8, colours, z=0.2)
