"""Makes the manual's animations from fresh runs: `python docs/animation.py [worlds|games]`."""

import sys
import tempfile
from pathlib import Path

from PIL import Image

import evolarium as evo
from evolarium.render import gif
from evolarium.render.painter import paint
from evolarium.render.replay import Replayer
from evolarium.worlds import WORLDS

FRAMES = 110
FILMS = {
    "worlds": (230, {"snake": (1200, 1), "maze": (0, 0.45), "forage": (0, 1.5), "arena": (0, 2)}),
    "games": (300, {"car": (0, 3), "blocks": (0, 0.5), "four": (0, 0.3)}),
}
"""The side of a picture; and for each world, the tick to start at and the ticks in a frame."""


def frames(name, side, first_tick, ticks_a_frame):
    with tempfile.TemporaryDirectory() as folder:
        world = name if name in WORLDS else evo.new(Path(folder, name), like=name)
        steps = {"forage": 10**8, "arena": 10**8}.get(name) if name in WORLDS else 10**7
        run = evo.train(world, out=Path(folder, "run"), steps=steps, seed=7)
        replayer = Replayer(run.config)
        replay, backdrop = replayer.replay(run.champion.genome[None]), replayer.backdrop(run)
        for frame in range(FRAMES):
            replay.advance(first_tick + int(frame * ticks_a_frame) - replay.ticks)
            yield paint(replay.scene(backdrop), side)


def side_by_side(pictures):
    row = Image.new("RGB", (pictures[0].width * len(pictures), pictures[0].height))
    for index, picture in enumerate(pictures):
        row.paste(picture, (picture.width * index, 0))
    return row


if __name__ == "__main__":
    for title in sys.argv[1:] or FILMS:
        side, shots = FILMS[title]
        films = [frames(name, side, *shot) for name, shot in shots.items()]
        Path(__file__).with_name(f"{title}.gif").write_bytes(gif.encode([*map(side_by_side, zip(*films, strict=True))]))
