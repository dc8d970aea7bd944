"""Pictures of mazes. A reading must account for what is drawn, since a refusal is better than a wrong maze."""

from PIL import Image, ImageFilter

from evolarium.core.errors import InputError
from evolarium.worlds.maze.grid import Grid
from evolarium.worlds.maze.readers.pictures import crisp, freeform, lattice
from evolarium.worlds.maze.readers.pictures.decoding import decode
from evolarium.worlds.maze.readers.pictures.dots import find_dots
from evolarium.worlds.maze.readers.pictures.ink import ink_of, slant
from evolarium.worlds.maze.readers.pictures.lattice import Reading
from evolarium.worlds.maze.readers.pictures.outline import outlines
from evolarium.worlds.maze.readers.pictures.plausibility import has_route, is_frame, is_maze

_WORKING_SIDE = 2048
_TINY_SIDE = 256
_THRESHOLDS = 0.5, 0.25, 0.12  # of the strongest ink, which may be a caption's and not the walls'


def read(content: bytes) -> Grid:
    picture = decode(content)
    if all(high - low < 16 for low, high in (band.getextrema() for band in picture.split())):  # type: ignore[operator]
        raise InputError("the picture is blank. Draw walls that stand out from the page.")
    size = picture.size
    drawing = crisp.two_tone(picture)
    exact = crisp.read(drawing) if drawing else None
    if exact and not is_frame(exact) and not crisp.is_too_fine(exact):
        return exact.through_gaps()

    if drawing and crisp.is_dithered(drawing):
        picture = picture.filter(ImageFilter.GaussianBlur(1))
        drawing = None
    picture = _reduced(picture, _WORKING_SIDE)
    best = _best_reading(_enlarged(picture) if drawing else picture)
    if exact and is_maze(exact, light=False) and (not best or best.doubt or is_frame(best.grid)):
        return exact.through_gaps()
    if best and best.doubt:
        rows, columns = best.grid.shape
        raise InputError(
            f"a grid of {rows} x {columns} cells was found, but {best.doubt}. "
            "Use a sharper or larger picture, or crop it to the maze."
        )
    if best:
        return best.grid.through_gaps()
    sharp = bool(drawing) and picture.size == size
    picture = picture if sharp else _reduced(picture, _WORKING_SIDE // 2)
    if grid := freeform.read(picture, sharp) or (drawing and crisp.read_unwalled(drawing)):
        return grid
    raise InputError(
        "no maze was found: the picture shows neither a regular grid nor clear walls within an outer wall. "
        "Crop it to the maze, and use a flat, sharp picture."
    )


def _reduced(picture: Image.Image, side: int) -> Image.Image:
    return picture.reduce(-(-max(picture.size) // side))


def _enlarged(picture: Image.Image) -> Image.Image:
    """So that cells of a single pixel outlast smoothing."""
    scale = 4 if max(picture.size) <= _TINY_SIDE else 1
    return picture.resize((scale * picture.width, scale * picture.height), Image.Resampling.NEAREST)


def _best_reading(picture: Image.Image) -> Reading | None:
    dots = find_dots(picture)
    readings: list[Reading] = []
    for light in False, True:
        ink = ink_of(picture, dots.covered, light)
        angle, squareness = slant(ink)
        for threshold in _THRESHOLDS if squareness > 0.1 else ():
            found = (lattice.read(ink, corners, dots) for corners in outlines(ink > threshold, angle))
            readings += [reading for reading in found if reading and is_maze(reading.grid, light)]
            if flawless := [reading for reading in readings if _flaws(reading) == (False, False, 2, False)]:
                if flawless[0].grid.thin:
                    return _chosen(readings)
                break  # blocks can look as good in the negative
    return _chosen(readings) if readings else None


def _flaws(reading: Reading) -> tuple[bool, bool, int, bool]:
    grid = reading.grid.through_gaps()
    return not has_route(grid), is_frame(grid), max(2, len(grid.gaps() or ())), bool(reading.doubt)


def _chosen(readings: list[Reading]) -> Reading:
    """The least flawed. It is in doubt beside another as good, or beside any other if it has no route."""
    best = min(readings, key=lambda reading: (_flaws(reading), -reading.grid.tiles.size))
    unrouted, *_ = flaws = _flaws(best)
    rivals = (other.grid.shape for other in readings if unrouted or _flaws(other) == flaws)
    if not best.doubt and (rival := next((shape for shape in rivals if shape != best.grid.shape), None)):
        return best._replace(doubt="so was one of {} x {}, and either may be the maze".format(*rival))
    return best
