"""Makes the README's animation from four fresh runs: `python docs/animation.py`."""

import tempfile
from pathlib import Path

from PIL import Image

import evolarium as evo
from evolarium.render import gif
from evolarium.render.painter import paint
from evolarium.render.replay import Replayer

FRAMES, SIDE = 110, 230
SHOTS = {"snake": (1200, 1), "maze": (0, 0.45), "forage": (0, 1.5), "arena": (0, 2)}
"""For each world, the tick to start at and the ticks in a frame."""


def frames(world, first_tick, ticks_a_frame):
    with tempfile.TemporaryDirectory() as folder:
        run = evo.train(world, out=folder, steps=100_000_000 if world in ("forage", "arena") else None, seed=7)
        replayer = Replayer(run.config)
        replay, backdrop = replayer.replay(run.champion.genome[None]), replayer.backdrop(run)
    for frame in range(FRAMES):
        replay.advance(first_tick + int(frame * ticks_a_frame) - replay.ticks)
        yield paint(replay.scene(backdrop), SIDE)


def side_by_side(pictures):
    row = Image.new("RGB", (SIDE * len(pictures), pictures[0].height))
    for index, picture in enumerate(pictures):
        row.paste(picture, (SIDE * index, 0))
    return row


if __name__ == "__main__":
    films = [frames(world, *shot) for world, shot in SHOTS.items()]
    Path(__file__).with_name("worlds.gif").write_bytes(gif.encode([*map(side_by_side, zip(*films, strict=True))]))
