"""Reads a maze in any known format. The format is told by content, since extensions mislead."""

from pathlib import Path

from evolarium.core.errors import InputError
from evolarium.worlds.maze.grid import Grid
from evolarium.worlds.maze.readers import cells, moving_ai, thin_walls, wall_lists
from evolarium.worlds.maze.readers.lines import numbered_lines

MAX_FILE_BYTES = 64 * 2**20


def read_file(path: Path, wall: str | None = None) -> Grid:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        return _read(content, wall)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def read_text(text: str, wall: str | None = None) -> Grid:
    lines = numbered_lines(text)
    return moving_ai.read(lines) or thin_walls.read(lines) or wall_lists.read_num(lines) or cells.read(lines, wall)


def _read(content: bytes, wall: str | None) -> Grid:
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"the file is past the limit of {MAX_FILE_BYTES >> 20} MB. Use a smaller maze.")
    if content.strip() and (grid := wall_lists.read_maz(content)):
        return grid
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = None
    if text is not None and "\0" not in text:
        return read_text(text, wall)
    from evolarium.worlds.maze.readers import pictures  # Pillow and SciPy are slow to import

    return pictures.read(content)
