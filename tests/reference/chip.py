"""A VGA monitor and its reader, who know the standard and the look of the screen but nothing of the design."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from reference.maze import WAYS

FRAME_CYCLES = 800 * 525
LETTERS = {(0, 0, 1): ".", (2, 2, 2): "#", (0, 2, 0): "S", (3, 0, 0): "G"}
YELLOW, CYAN = (3, 3, 0), (0, 3, 3)


def pulses(level):
    """Where each whole low pulse begins, and how long it lasts."""
    falls, rises = (np.flatnonzero(np.diff(level.astype(int)) == change) + 1 for change in (-1, 1))
    rises = rises[rises > falls[0]]
    return falls[: len(rises)], rises - falls[: len(rises)]


def capture(signals):
    """The first whole frame, from signals that must keep to VESA's 640 x 480 timing."""
    (lines, line_pulses), (frames, frame_pulses) = pulses(signals["hsync"]), pulses(signals["vsync"])
    assert (set(np.diff(lines)), set(line_pulses)) == ({800}, {96})
    assert (set(np.diff(frames)), set(frame_pulses)) == ({FRAME_CYCLES}, {2 * 800})
    assert set(frames) <= set(lines)
    whole = signals[frames[0] : frames[1]].reshape(525, 800)
    colours = np.dstack([whole["red"], whole["green"], whole["blue"]])
    visible = np.zeros((525, 800), bool)
    visible[2 + 33 : -10, 96 + 48 : -16] = True
    assert np.array_equal(whole["visible"], visible)
    assert not colours[~visible].any()
    return colours[visible].reshape(480, 640, 3)


class View:
    """What a frame shows. `links` are the pairs of cells that the route joins."""

    def __init__(self, frame, rows, columns):
        ys, xs = np.nonzero(frame[:430].any(axis=2))
        side = round((ys.max() - ys.min()) / rows)
        top, left = (ys.min() + ys.max() + 1 - side * rows) // 2, (xs.min() + xs.max() + 1 - side * columns) // 2

        def colour(row, column, down, across):
            return tuple(frame[int(top + side * (row + down)), int(left + side * (column + across))])

        cells = [(row, column) for row in range(rows) for column in range(columns)]
        self.maze = ["".join(LETTERS[colour(y, x, 0.2, 0.2)] for x in range(columns)) for y in range(rows)]
        (self.cursor,) = [cell for cell in cells if colour(*cell, 1.5 / side, 0.2) == CYAN]
        self.links = {
            ((y, x), (y + dy, x + dx))
            for y, x in cells
            for dy, dx in WAYS
            if colour(y, x, 0.5 + 0.35 * dy, 0.5 + 0.35 * dx) == YELLOW
        }
        self.caption = _read(frame[436:468:2, 128:576:2].all(axis=2))


def _read(ink):
    shapes = {}
    for letter in " 0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ":
        ImageDraw.Draw(glyph := Image.new("1", (8, 16))).text(
            (-5, 0), f" {letter}", 1, ImageFont.load_default_imagefont()
        )
        shapes[np.array(glyph).astype(int).tobytes()] = letter
    return " ".join("".join(shapes[glyph.astype(int).tobytes()] for glyph in np.hsplit(ink, 28)).split())
