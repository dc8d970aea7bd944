"""Micromouse text: rows of posts joined by `---`, and between them rows of `|`."""

import re

import numpy as np

from evolarium.core.errors import InputError
from evolarium.worlds.maze.grid import Grid, contest_grid
from evolarium.worlds.maze.readers.lines import TITLE_LINES, Line, among, filled, letters, marks, refuse_unknown

_POSTS = "O+"
_TOP = re.compile(r"( *)[O+](-+| +)[O+][-O+ ]*")


def read(lines: list[Line]) -> Grid | None:
    lines = filled(lines)
    for first, line in enumerate(lines[: TITLE_LINES + 1]):
        if (top := _TOP.fullmatch(line.text.rstrip())) and "-" in line.text:
            return _read(lines[first:], indent=len(top[1]), pitch=len(top[2]) + 1)
    return None


def _read(lines: list[Line], indent: int, pitch: int) -> Grid:
    """`pitch` is the number of characters from one post to the next."""
    width = len(lines[0].text.rstrip()) - indent
    rows = [Line(number, text[indent:].rstrip()) for number, text in lines]
    # A gap in the east wall leaves a row short, once an editor has trimmed it.
    rows[1::2] = [Line(number, text.ljust(width)) for number, text in rows[1::2]]
    drawn = letters(rows)
    if len(rows) < 3 or len(rows) % 2 == 0 or (drawn.shape[1] - 1) % pitch:
        raise InputError(
            f"the maze breaks off at line {rows[-1].number}. It must end in posts, below and to the right."
        )

    known = among(drawn, " SG")
    known[::2] = among(drawn[::2], " -")
    known[::2, ::pitch] = among(drawn[::2, ::pitch], _POSTS + " .")
    known[1::2, ::pitch] = among(drawn[1::2, ::pitch], " |")
    refuse_unknown(rows, known, "Posts are o or +, walls are --- and |, and cells may hold S or G.")

    # One character for each stretch between posts. A space has the lowest code, so any other wins.
    insides = drawn[:, 1:].view(np.uint32).reshape(len(rows), -1, pitch)[:, :, :-1].max(axis=2).view("U1")
    tiles = np.zeros((len(rows), 2 * insides.shape[1] + 1), bool)
    tiles[::2, ::2] = True
    tiles[::2, 1::2] = insides[::2] == "-"
    tiles[1::2, ::2] = drawn[1::2, ::pitch] == "|"
    grid = Grid(tiles, True, *marks(insides[1::2], "S", "G")).through_gaps()
    return contest_grid(tiles, grid.start, grid.goals)
