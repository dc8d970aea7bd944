"""Moving AI benchmark maps: a header, and then a letter for each cell. S and G are kinds of ground, not marks."""

import re

from evolarium.core.errors import InputError
from evolarium.worlds.maze.grid import Grid, check_size
from evolarium.worlds.maze.readers.lines import TITLE_LINES, Line, among, filled, letters, refuse_unknown

_GROUND = ".GS"
_BLOCKING = "@OTW"
_HEADER_LINES = 4  # type, height, width and map


def read(lines: list[Line]) -> Grid | None:
    lines = [Line(number, text.strip()) for number, text in filled(lines)]
    top = [line.text for line in lines[: TITLE_LINES + _HEADER_LINES]]
    size = dict(re.findall(r"^(HEIGHT|WIDTH)\W+(\d{1,9})$", "\n".join(top), re.MULTILINE))
    if "MAP" not in top or len(size) < 2:
        return None
    height, width = int(size["HEIGHT"]), int(size["WIDTH"])
    check_size(height, width)
    rows = lines[len(top) - top[::-1].index("MAP") :]
    if len(rows) != height or not rows:
        raise InputError(f"the header says height {height}, but {len(rows)} rows follow. Is the file whole?")
    cells = letters(rows, width)
    refuse_unknown(rows, among(cells, _GROUND + _BLOCKING), f"In a map, {_GROUND} are ground and {_BLOCKING} block.")
    return Grid(among(cells, _BLOCKING))
