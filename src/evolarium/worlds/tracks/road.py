"""Which part of a picture is the road. A refusal is better than a wrong track, so any doubt ends in one."""

import numpy as np
from scipy import ndimage

from evolarium.core.errors import InputError
from evolarium.core.types import Array
from evolarium.worlds.tracks import areas, ranking
from evolarium.worlds.tracks.canvas import ALIKE, Canvas, colour_name
from evolarium.worlds.tracks.hints import Colour, Point
from evolarium.worlds.tracks.ribbons import Ribbon, find_ribbons

_FAINTEST_INK = 20  # levels from 0 to 255
_WIDEST_CRACK = 8  # pixels
_WIDEST_PIT_LANE = 0.75  # of the road's width
_MOST_SIDE_ROADS = 0.25  # of the road's area
_WIDTH_WITH_KERBS = 1.25  # of the road's own, at most
_NEARLY_ALL = 0.9


def find_road(canvas: Canvas, hint: Colour | Point | None) -> Ribbon:
    """A ribbon that is one closed loop."""
    ribbons = find_ribbons(canvas)
    if isinstance(hint, Point):
        return _road_at(hint, ribbons, canvas)
    if hint:
        ribbons = [ribbon for ribbon in ribbons if hint.matches(ribbon.colour)]
    likeliest = ranking.likeliest(ribbons, canvas)
    if len(likeliest) == 1 and likeliest[0].holes:
        return _loop(likeliest[0].with_edge(), canvas)
    shapes = _shapes_in(hint, canvas) if hint else _shapes_on_the_ground(canvas)
    if len(shapes) == 1 and _is_the_whole_road(shapes[0], likeliest, canvas):
        return _loop(shapes[0], canvas)
    raise InputError(_doubt(likeliest, shapes, hint, canvas))


def _road_at(point: Point, ribbons: list[Ribbon], canvas: Canvas) -> Ribbon:
    place = canvas.place(point.x, point.y)
    for ribbon in ranking.likeliest(ribbons, canvas) + ribbons:
        if ribbon.area[place] and ribbon.holes:
            return _loop(ribbon.with_edge(), canvas)
    for ribbon in _shapes_on_the_ground(canvas) + ribbons:
        if ribbon.area[place] and (not ribbon.holes or _is_the_whole_road(ribbon, [], canvas)):
            return _loop(ribbon, canvas)
    colour = colour_name(canvas.pixels[:, *place])
    raise InputError(f"the point {point.x},{point.y} is {colour}, and on no loop. Give one in the middle of the road.")


def _shapes_on_the_ground(canvas: Canvas) -> list[Ribbon]:
    """All that is drawn, whatever its colours. This finds a road that has several, and a line too thin for a patch."""
    contrast = canvas.contrast(canvas.ground)
    if contrast.max() <= _FAINTEST_INK:
        raise InputError("the picture is blank. Paint a loop on it.")
    return _shapes(contrast > np.median(contrast[contrast > _FAINTEST_INK]) / 2, canvas)


def _shapes_in(colour: Colour, canvas: Canvas) -> list[Ribbon]:
    """All that has this colour, with cracks filled in. This finds a road that many lines cut into pieces."""
    painted = canvas.contrast(colour.levels) <= ALIKE
    return _shapes(~areas.without_threads(~painted, _WIDEST_CRACK // 2), canvas)


def _shapes(drawn: Array, canvas: Canvas) -> list[Ribbon]:
    labels, _ = ndimage.label(drawn)
    shapes = areas.large_parts(labels, ranking.LEAST_SPAN * canvas.side, most=4)
    ribbons = [Ribbon(shape, canvas.colour_of(shape)) for shape in shapes]
    return [ribbon for ribbon in ribbons if not ranking.is_frame(ribbon, canvas)]


def _is_the_whole_road(shape: Ribbon, likeliest: list[Ribbon], canvas: Canvas) -> bool:
    """It is not if it takes in sand or scenery, which would be of another colour and make it wider."""
    if len(shape.holes) != 1:
        return False
    for ribbon in likeliest:
        holds_it = areas.size(ribbon.area & shape.area) >= _NEARLY_ALL * ribbon.size
        if not holds_it or shape.width > _WIDTH_WITH_KERBS * ribbon.with_edge().width:
            return False
    is_plain = (canvas.contrast(shape.colour)[shape.area] <= ALIKE).mean() > _NEARLY_ALL
    return shape.evenness > (ranking.ROUGHLY_EVEN if is_plain or shape.is_line else ranking.VERY_EVEN)


def _loop(ribbon: Ribbon, canvas: Canvas) -> Ribbon:
    if len(ribbon.holes) > 1:
        ribbon = _without_pit_lane(ribbon, canvas)
    if not ribbon.holes:
        raise InputError(_gap(ribbon, canvas))
    return ribbon


def _without_pit_lane(ribbon: Ribbon, canvas: Canvas) -> Ribbon:
    radius = _WIDEST_PIT_LANE * ribbon.width / 2
    core = areas.largest_part(areas.depth(ribbon.area) > radius)
    main = Ribbon(ribbon.area & areas.grown(core, radius + 1), ribbon.colour)
    if len(main.holes) != 1 or main.size < (1 - _MOST_SIDE_ROADS) * ribbon.size:
        first, second = (canvas.point(areas.deepest(hole)) for hole in ribbon.holes[:2])
        raise InputError(
            f"{_described(ribbon, canvas)} forks or crosses itself: it goes round both {first} and {second}. "
            "Leave one closed loop, and paint over the other ways."
        )
    return main


def _gap(ribbon: Ribbon, canvas: Canvas) -> str:
    first, second = (canvas.point(end.place) for end in ribbon.ends)
    return f"{_described(ribbon, canvas)} is no loop: it ends near {first} and near {second}. Join its ends."


def _described(ribbon: Ribbon, canvas: Canvas) -> str:
    kind = "line" if ribbon.is_line else f"{colour_name(ribbon.colour)} shape"  # blurring has changed a line's colour
    return f"the {kind} at {canvas.point(areas.deepest(ribbon.area))}"


def _doubt(likeliest: list[Ribbon], shapes: list[Ribbon], hint: Colour | None, canvas: Canvas) -> str:
    """What was seen, and what to change."""
    naming = 'name the road by a point on it or by its colour, as in road="X,Y" or road="#RRGGBB".'
    if len(likeliest) == 1:
        return f"{_gap(likeliest[0], canvas)} If that is not the road, {naming}"
    if likeliest:
        seen = ", or ".join(_described(ribbon, canvas) for ribbon in likeliest[:3])
        return f"the road may be {seen}. Close any gap in it or in its borders, or {naming}"
    if hint:
        return f'no loop is {colour_name(hint.levels)}. Name the road by a point on it, as in road="X,Y".'
    seen = ", and ".join(_described(shape, canvas) for shape in shapes[:3]) or "nothing large"
    return (
        f"no road was found. On a {colour_name(canvas.ground)} ground there is {seen}. "
        f"Paint one closed loop in one colour, close any gap in its borders, or {naming}"
    )
