"""Replays as animated GIFs."""

import heapq
import io
import itertools
from collections.abc import Iterable, Sequence

import numpy as np
from PIL import Image

from evolarium.core.scene import Scene
from evolarium.engine.player import Player
from evolarium.render.film import CROWDED_FRAMES_A_SECOND, MOST_CROWDED_FRAMES, Film, at_each_frame
from evolarium.render.painter import paint
from evolarium.render.replay import MOST_TICKS_EXPORTED, Backdrop, Replayer
from evolarium.render.subjects import Subject, is_crowded

FRAMES_A_SECOND = 20
_MOST_FRAMES = 300
_NARROWEST, _WIDEST = 0.7, 2.5  # a frame's width over its height
_LAST_FRAME_MILLISECONDS = 1500


def replay_gif(subjects: Sequence[Subject], episode: int = 0, side: int = 480) -> bytes:
    crowded = is_crowded(subjects)
    rate = CROWDED_FRAMES_A_SECOND if crowded else FRAMES_A_SECOND
    film = Film(subjects, episode, rate, MOST_CROWDED_FRAMES if crowded else _MOST_FRAMES)
    return encode(_painted(film, side * 3 // 2 if crowded else side, len(subjects)), frames_a_second=rate)


def player_gif(player: Player, side: int) -> bytes:
    """A replay that needs only the player, and not its run."""
    assert player.config
    replayer = Replayer(player.config)
    replays = at_each_frame(
        lambda: replayer.replay(player.genome[None]),
        most_ticks=MOST_TICKS_EXPORTED,
        ticks_a_frame=replayer.view.pace / FRAMES_A_SECOND,
        most_frames=_MOST_FRAMES,
    )
    return encode(_painted((replay.scene(Backdrop()) for replay in replays), side))


def _painted(scenes: Iterable[Scene], side: int, panels: int = 1) -> list[Image.Image]:
    """A flat scene gets frames of its own shape. Those have no more pixels than a square for each panel."""
    scenes = iter(scenes)
    first = next(scenes)
    stretch = np.clip(first.width / first.height / panels, _NARROWEST, _WIDEST) if first.flat else 1
    height = round(side / max(1, stretch) ** 0.5)
    frames: list[Image.Image] = []
    for scene, repeats in itertools.groupby(itertools.chain([first], scenes)):
        frames += [paint(scene, height, panels * stretch)] * len([*repeats])
    return frames


def encode(frames: Sequence[Image.Image], colours: int = 128, frames_a_second: int = FRAMES_A_SECOND) -> bytes:
    """One palette for all frames, so that what stands still neither flickers nor takes room."""
    samples = [*frames[:: max(1, len(frames) // 4)], frames[-1]]
    sheet = Image.new("RGB", (frames[0].width, frames[0].height * len(samples)))
    for index, sample in enumerate(samples):
        sheet.paste(sample, (0, index * sample.height))
    thinned = sheet.resize((sheet.width // 2, sheet.height // 2), Image.Resampling.NEAREST)  # which mixes no colours
    palette = thinned.quantize(colours, Image.Quantize.MAXCOVERAGE, kmeans=1)
    commonest = heapq.nlargest(colours // 4, sheet.getcolors(sheet.width * sheet.height) or [])  # these stay exact
    palette.putpalette([*np.ravel([colour for _, colour in commonest]).tolist(), *(palette.getpalette() or [])])
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    durations = [1000 // frames_a_second] * len(rest) + [_LAST_FRAME_MILLISECONDS]
    buffer = io.BytesIO()
    first.save(buffer, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return buffer.getvalue()
