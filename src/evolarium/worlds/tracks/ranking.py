"""Which of a picture's ribbons look most like a road."""

import numpy as np

from evolarium.core.types import Array
from evolarium.worlds.tracks import areas
from evolarium.worlds.tracks.canvas import ALIKE, Canvas, are_alike
from evolarium.worlds.tracks.ribbons import Ribbon

# These are shares of the picture's longer side.
LEAST_SPAN = 0.2
_WIDEST_BORDER = 0.025
_WIDEST_FRAME = 0.035

_SHORTEST_ROAD = 7  # of its own widths
_CLEAR_LEAD = 1.6  # how many times as likely as all others a ribbon must be to leave no doubt
_COLOURED = 1 / 3  # how likely a road is to be so, beside a grey one
_GROUND_LIKE = 1 / 4
_LANES_SHARE = 0.65  # of a road's area; the rest is the lines between them

ROUGHLY_EVEN = 0.2
_FAIRLY_EVEN = 0.5
VERY_EVEN = 0.7


def likeliest(ribbons: list[Ribbon], canvas: Canvas) -> list[Ribbon]:
    """The ribbon that is clearly the road, or else all that may be."""
    scores = {ribbon: score for ribbon in ribbons if (score := _likelihood(ribbon, canvas))}
    if not scores:
        return []
    # Width tells a road from its borders, but not from run-off, which may be the wider.
    widest_border = _WIDEST_BORDER * canvas.side
    leaders = _leaders({ribbon: score * min(ribbon.width, widest_border) for ribbon, score in scores.items()})
    if leaders[0].width < widest_border:
        by_width = _leaders({ribbon: score * ribbon.width for ribbon, score in scores.items()})
        leaders = [*dict.fromkeys(by_width + leaders)]

    loops = sorted((ribbon for ribbon in ribbons if ribbon.holes), key=lambda loop: areas.size(loop.holes[0]))
    if middle := _between_twins([loop for loop in loops if loop in scores], leaders):
        return [middle]
    lanes = [loop for loop in loops if _is_lane_beside(leaders[0], loop, canvas)]
    if len(lanes) > 1 and (road := _road_of_lanes(lanes, canvas)):
        return [road, *(ribbon for ribbon in leaders if (ribbon.area & ~road.area).any())]
    return leaders


def is_frame(ribbon: Ribbon, canvas: Canvas) -> bool:
    return ribbon.width < _WIDEST_FRAME * canvas.side and _fills_the_picture(ribbon)


def _leaders(scores: dict[Ribbon, float]) -> list[Ribbon]:
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    return [ribbon for ribbon in ranked if scores[ribbon] * _CLEAR_LEAD >= scores[ranked[0]]]


def _likelihood(ribbon: Ribbon, canvas: Canvas) -> float:
    """A road is long, and keeps its width. The less a ribbon's colour is a road's, the more it must do both."""
    if ribbon.length_in_widths < _SHORTEST_ROAD or areas.span(ribbon.area) < LEAST_SPAN * canvas.side:
        return 0
    weight = 1 if _is_grey(ribbon.colour) else _COLOURED
    least_evenness = ROUGHLY_EVEN if _is_grey(ribbon.colour) and ribbon.holes else _FAIRLY_EVEN
    if _may_be_infield(ribbon, canvas) or _fills_the_picture(ribbon):
        weight *= _GROUND_LIKE
        least_evenness = VERY_EVEN
    if ribbon.evenness < least_evenness or is_frame(ribbon, canvas):
        return 0
    return weight * ribbon.evenness * ribbon.size / ribbon.width


def _is_grey(colour: Array) -> bool:
    """Black, white and transparent are too."""
    return bool(np.ptp(colour[:3]) <= ALIKE)


def _fills_the_picture(ribbon: Ribbon) -> bool:
    """Whether its outline is a rectangle around nearly all of it, as that of the ground within a frame is."""
    rectangle = ribbon.area[areas.box(ribbon.area)].size
    enclosed = ribbon.size + sum(map(areas.size, ribbon.holes))
    return enclosed > 0.995 * rectangle and rectangle > 0.88 * ribbon.area.size


def _may_be_infield(ribbon: Ribbon, canvas: Canvas) -> bool:
    """A road between two borders has the ground's colour too, but then it goes round more of the ground."""
    if not are_alike(ribbon.colour, canvas.ground):
        return False
    return not ribbon.holes or (canvas.contrast(canvas.ground)[ribbon.holes[0]] <= ALIKE).mean() < 0.3


def _between_twins(loops: list[Ribbon], leaders: list[Ribbon]) -> Ribbon | None:
    """A loop with the same on each side of it, be that a wall or sand. `loops` go from the inside outwards."""
    for inner, middle, outer in zip(loops, loops[1:], loops[2:], strict=False):
        if len(leaders) == 1 or not {*leaders} <= {inner, middle, outer}:
            continue
        twins = are_alike(inner.colour, outer.colour) and not are_alike(inner.colour, middle.colour)
        nested = middle.holes[0][inner.area].all() and outer.holes[0][middle.area].all()
        least_width = min(inner.width, outer.width) * (0.4 if middle in leaders else 2)  # or it only parts two lanes
        if twins and nested and middle.width > least_width:
            return middle
    return None


def _is_lane_beside(lane: Ribbon, other: Ribbon, canvas: Canvas) -> bool:
    """Lanes in the ground's own colour must match closely, since the ground beside a road may be a loop too."""
    narrow, wide = sorted([lane.width, other.width])
    if are_alike(lane.colour, canvas.ground):
        matches = narrow > 0.75 * wide and min(lane.evenness, other.evenness) > VERY_EVEN
    else:
        matches = narrow > 0.25 * wide
    return bool(lane.holes) and matches and are_alike(lane.colour, other.colour)


def _road_of_lanes(lanes: list[Ribbon], canvas: Canvas) -> Ribbon | None:
    """None if more than a painted line lies between them. They go from the inside outwards."""
    road = (lanes[-1].area | lanes[-1].holes[0]) & ~lanes[0].holes[0]
    paved = np.logical_or.reduce([lane.area for lane in lanes])
    if (paved & ~road).any() or areas.size(paved) < _LANES_SHARE * areas.size(road):
        return None
    colour = lanes[0].colour
    may_be_sand = not _is_grey(colour) and canvas.colour_of(road & ~paved).sum() < colour.sum()
    return None if may_be_sand else Ribbon(road, colour)
