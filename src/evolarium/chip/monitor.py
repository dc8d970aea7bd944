"""A monitor on the simulated top level's VGA signals."""

import numpy as np
from PIL import Image

from evolarium.chip.mazes import Puzzle
from evolarium.chip.simulation import Attempt
from evolarium.chip.simulators.compiled import Compiled
from evolarium.chip.top import TopLevel
from evolarium.chip.top.beam import FRAME, LINE
from evolarium.chip.top.screen import DEPTH
from evolarium.core.types import Array

_SETTLING_CYCLES = 1  # a simulated button does not bounce
_PRESS_CYCLES = 10


def photograph(puzzle: Puzzle, attempt: Attempt) -> Image.Image:
    """Press the search button, wait for as long as that search took, and capture the next frame."""
    top = Compiled(TopLevel(puzzle, seed=attempt.seed, settling=_SETTLING_CYCLES))
    top.run(_PRESS_CYCLES, search=1)
    top.run(attempt.cycles, search=0)
    return Image.fromarray(_frame(top.run(2 * FRAME.total * LINE.total)))


def _frame(signals: Array) -> Array:
    """Like a real monitor, it finds the picture from the sync pulses alone."""
    lines, frames = (np.flatnonzero(signals[sync][:-1] > signals[sync][1:]) + 1 for sync in ("hsync", "vsync"))
    visible_lines = lines[lines >= frames[0]][FRAME.begin :][: FRAME.visible]
    pixels = signals[visible_lines[:, None] + LINE.begin + np.arange(LINE.visible)]
    return np.dstack([pixels[channel] * (255 // (2**DEPTH - 1)) for channel in ("red", "green", "blue")])
