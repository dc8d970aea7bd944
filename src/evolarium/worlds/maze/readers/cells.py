"""Mazes with a character, or a separated value, for each cell."""

import csv
import re

from evolarium.core.errors import InputError
from evolarium.worlds.maze.grid import Grid, check_size
from evolarium.worlds.maze.readers.lines import TITLE_LINES, Line, among, filled, letters, marks, refuse_unknown

_WALLS = "#*1"
_FLOORS = ".0"
_STARTS = "SA"
_GOALS = "GEFB"  # goal, end or exit, finish, and the B of "from A to B"
_SIZE_LINE = re.compile(r"\s*([1-9]\d{0,3})[\s,;X]+([1-9]\d{0,3})[\s,;]*")
_ZERO_OR_ONE = re.compile(r"([01])([.,]0*)?(E[+-]?0+)?")


def read(lines: list[Line], wall: str | None) -> Grid:
    walls = wall.upper() if wall else _WALLS
    floors = _FLOORS + _dashes(lines, walls)
    ground = _WALLS + floors + walls
    starts = _STARTS.replace(walls, "")
    goals = _GOALS.replace(walls, "")
    lines, stated_size = _below_the_title(lines, ground, ground + starts + goals)
    rows = _trimmed(_one_character_a_cell(lines, floors), floors)
    cells = letters(rows)
    if stated_size and sorted(stated_size) != sorted(cells.shape):
        stated, found = ("{} x {}".format(*size) for size in (stated_size, cells.shape))
        raise InputError(f"the size line says {stated}, but the maze is {found}. Correct the line, or remove it.")
    advice = (
        "Walls are # * or 1, floor is . 0 - or a space, the start is S and the goal G. Name another wall with --wall."
    )
    if among(cells, " " + _FLOORS.replace(walls, "")).any():  # beside another floor, a dash may well mean a wall
        ground = _WALLS + _FLOORS + walls
    refuse_unknown(rows, among(cells, f" {ground}{starts}{goals}"), advice)
    return Grid(among(cells, walls), False, *marks(cells, starts, goals)).through_gaps()


def _dashes(lines: list[Line], walls: str) -> str:
    """The dashes that stand in rows of the maze, and not only in or under a title."""
    known = set(f'{_WALLS}{_STARTS}{_GOALS}{walls} \t,;"')
    others = [set(text) - known for _, text in lines if set(text.strip()) & known]
    return "".join(dash for dash in "-_" if {dash} in others)


def _below_the_title(lines: list[Line], ground: str, known: str) -> tuple[list[Line], list[int] | None]:
    """The lines below any title or size line, and the size if one is stated."""
    *above, last_row = filled(lines)
    check_size(len(above) - TITLE_LINES, len(last_row.text.rstrip()) // 32)  # early and loosely: a value may be long
    size = None
    skipped = 0
    for number, text in above[:TITLE_LINES]:
        match = _SIZE_LINE.fullmatch(text)
        if match and max(map(int, match.groups())) > 1:
            size = [int(side) for side in match.groups()]
        elif not _is_title(text, ground, known, len(last_row.text.rstrip())):
            break
        skipped = number
    return lines[skipped:], size


def _is_title(text: str, ground: str, known: str, maze_width: int) -> bool:
    """Whether this line is words. A first row with a typo in it is not, so that the typo gets reported."""
    values = re.findall(r'[^\s,;"]+', text)
    if 2 * sum(value in set(known) or bool(_ZERO_OR_ONE.fullmatch(value)) for value in values) > len(values) + 1:
        return False
    symbols = "".join(values)
    strange = set(symbols) - set(known)
    if 2 * sum(symbol in ground for symbol in symbols) < len(symbols):  # under half of it is wall or floor
        return bool(strange)
    return len(strange) > 2 and len(text.rstrip()) != maze_width


def _one_character_a_cell(lines: list[Line], floors: str) -> list[Line]:
    """The lines without what separates their cells: tabs, semicolons, commas or spaces."""
    texts = [line.text.rstrip() for line in filled(lines)]
    separator = next((each for each in "\t;," if 2 * sum(each in text for text in texts) > len(texts)), None)
    if separator:
        try:
            values = list(csv.reader((line.text for line in lines), delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise InputError(f"its values cannot be told apart ({error}). Check its quotation marks.") from None
        return [_joined(line.number, row, floors) for line, row in zip(lines, values, strict=False)]
    if all(len(word) == 1 or _ZERO_OR_ONE.fullmatch(word) for text in texts for word in text.split()):
        if any(floor in text for text in texts for floor in floors):
            return [_joined(number, text.split(), floors) for number, text in lines]
        if not any(text[1::2].strip() for text in texts):  # spaces both separate the cells and are the floor
            return [Line(number, text[::2]) for number, text in lines]
    return [Line(number, text.rstrip("\t")) for number, text in lines]


def _joined(number: int, values: list[str], floors: str) -> Line:
    """A row of values as one character each. A spreadsheet or NumPy may have written 1 as 1.0 or 1.0e+00."""
    cells = [value.strip() or " " for value in values]
    for column, value in enumerate(cells):
        if len(value) > 1:
            if not (match := _ZERO_OR_ONE.fullmatch(value)):
                raise InputError(
                    f"line {number}, value {column + 1}: {value[:20]!r} is unknown. Write one character a cell."
                )
            cells[column] = match[1]
    text = "".join(cells)
    if " " in text.rstrip() and any(floor in text for floor in floors):
        raise InputError(f"line {number}, column {text.index(' ') + 1} is empty. Write a wall or a floor there.")
    return Line(number, text)


def _trimmed(rows: list[Line], floors: str) -> list[Line]:
    """The rows without blank lines and trailing spaces, except those inside a maze whose floor is spaces."""
    drawn = [Line(number, text.rstrip()) for number, text in filled(rows)]
    if not drawn:
        raise InputError("it holds no maze. Draw one, with # for walls, S for the start and G for the goal.")
    if any(floor in row.text for row in drawn for floor in floors):
        return drawn
    width = max(len(row.text) for row in drawn)
    rows = [Line(number, text[:width]) for number, text in rows if drawn[0].number <= number <= drawn[-1].number]
    # An editor trims the row with the way out in the east wall. Where a goal is marked, a short row is a typo.
    if sum(len(row.text) < width for row in rows) == 1 and not any(set(row.text) & set(_GOALS) for row in rows):
        return [Line(number, text.ljust(width)) for number, text in rows]
    return rows
