"""What the readers of text share. Lines keep their numbers, so that a message can say where the trouble is."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from evolarium.core.errors import InputError
from evolarium.core.types import Array
from evolarium.worlds.maze.grid import Place, check_size

MAX_LINES = 1_100_000
TITLE_LINES = 5
"""How many lines of text may stand above a maze."""


class Line(NamedTuple):
    number: int
    text: str


def numbered_lines(text: str) -> list[Line]:
    """In capitals, with no-break spaces as plain ones."""
    if max(text.count("\n"), text.count("\r")) > MAX_LINES:
        raise InputError(f"it has more than {MAX_LINES:,} lines. Use a smaller maze.")
    lines = [Line(*line) for line in enumerate(text.upper().replace("\xa0", " ").splitlines(), start=1)]
    if not filled(lines):
        raise InputError("it is empty. Draw a maze in it, with # for walls, S for the start and G for the goal.")
    return lines


def filled(lines: list[Line]) -> list[Line]:
    """The lines that hold more than spaces and separators."""
    return [line for line in lines if line.text.strip(' \t,;"')]


def letters(rows: list[Line], width: int | None = None) -> Array:
    """Rows of equal length as an array of characters; the length is the commonest unless given."""
    width = width or Counter(len(row.text) for row in rows).most_common(1)[0][0]
    check_size(len(rows) // 2, width // 4)  # loosely, since thin walls take more room; `Grid` checks exactly
    for row in rows:
        if len(row.text) != width:
            raise InputError(f"line {row.number} is {len(row.text)} wide, not {width}. Make all rows the same length.")
    return np.array([row.text for row in rows]).view("U1").reshape(len(rows), width)


def among(characters: Array, allowed: str) -> Array:
    return np.isin(characters.view(np.uint32), [ord(character) for character in allowed], kind="table")


def refuse_unknown(rows: list[Line], known: Array, advice: str) -> None:
    if not known.all():
        row, column = np.unravel_index(known.argmin(), known.shape)
        raise InputError(
            f"line {rows[row].number}, column {column + 1}: {rows[row].text[column]!r} is unknown. {advice}"
        )


def marks(cells: Array, starts: str, goals: str) -> tuple[Place | None, tuple[Place, ...]]:
    """The one start, if any, and all the goals."""
    found_starts, found_goals = (
        [(row, column) for row, column in np.argwhere(among(cells, each)).tolist()] for each in (starts, goals)
    )
    if len(found_starts) > 1:
        first, second = ("{},{}".format(*place) for place in found_starts[:2])
        raise InputError(f"there is a start at {first} and another at {second} (row,column from 0). Keep one.")
    return found_starts[0] if found_starts else None, tuple(found_goals)
