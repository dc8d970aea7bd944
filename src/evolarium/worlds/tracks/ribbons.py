"""The long patches of a picture, of which one may be the road. Those that a start line cuts are joined up again."""

import copy
import itertools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import ndimage

from evolarium.core.types import Array
from evolarium.worlds.tracks import areas
from evolarium.worlds.tracks.canvas import Canvas, are_alike

_GROUND_SHARE = 0.3  # of the picture's rim; only the ground around the track takes up more
_THINNEST_ROAD = 1 / 90  # of its span
_WIDEST_BARE_GAP_IN_PICTURE = 0.03  # of its side, or two arms of an infield would be joined over the road
_WALL = 4  # pixels that are kept between a start line and a stretch that passes by

# These are in widths of the road.
_SHORTEST_PIECE = 2
_SHORTEST_LOOP = 6
_END = 1.3
_RAGGED_END = 0.45
_LONGEST_MARKING = 2
_WIDEST_NECK = 0.35
_WIDEST_START_LINE = 1.6
_WIDEST_BARE_GAP = 0.5  # a start line in the ground's own colour
_LARGEST_GANTRY = 6  # squared; anything larger that lies in a gap is the ground


class Ribbon:
    """A patch with its markings filled in, and its measurements in pixels."""

    def __init__(self, patch: Array, colour: Array) -> None:
        area, holes = areas.fill_markings(patch)
        widths = areas.widths(area)
        are_markings = [_is_marking(hole, np.median(widths)) for hole in holes]
        if any(are_markings):
            area = np.logical_or.reduce([area, *itertools.compress(holes, are_markings)])
            widths = areas.widths(area)
        narrow, usual, wide = np.percentile(widths, [20, 50, 95]).tolist()
        self.area = area
        self.holes = [hole for hole, is_marking in zip(holes, are_markings, strict=True) if not is_marking]
        self.colour = colour
        self.size = areas.size(area)
        self.width = usual
        self.evenness = narrow / wide
        self.length_in_widths = self.size / usual**2

    def with_edge(self) -> Self:
        """A pixel wider on each side, since a patch stops where its colour starts to blend with the next."""
        wider = copy.copy(self)
        wider.area = areas.with_rim(self.area) & (self.area | areas.without_threads(~self.area))
        wider.width = self.width + 2
        return wider

    @property
    def is_line(self) -> bool:
        """Whether it is too thin to be anything but the middle of a road."""
        return self.width < _THINNEST_ROAD * areas.span(self.area)

    @cached_property
    def ends(self) -> list["End"]:
        """The two stretches that are farthest apart along it."""
        every = max(1, int(self.width / 8))
        coarse = ~areas.with_rim(~self.area, every // 2)[::every, ::every]  # so that no thin wall is stepped over
        rows, columns = (np.arange(side) // every for side in self.area.shape)
        depths = areas.depth(coarse)
        steps = areas.walk(coarse, np.argwhere(depths == depths.max())[:1]).steps
        ends = []
        for _ in range(2):
            steps = areas.walk(coarse, np.argwhere(steps == steps.max())[:1]).steps
            width = 2 * depths[(steps >= 0) & (steps <= 2 * self.width / every)].max()
            stretch = (steps >= 0) & (steps <= _END * width)
            area = areas.largest_part(self.area & areas.with_rim(stretch, 2)[rows][:, columns])
            ends.append(End(self, area, place=np.argwhere(stretch).mean(axis=0) * every, width=width * every))
        return ends


@dataclass(eq=False)
class End:
    ribbon: Ribbon
    area: Array
    place: Array
    width: float


def _is_marking(hole: Array, width: float) -> bool:
    """Such as a car, or a start line that touches neither side."""
    return areas.size(hole) < width**2 and areas.span(hole) < _LONGEST_MARKING * width


def find_ribbons(canvas: Canvas) -> list[Ribbon]:
    patches = list(canvas.patches())
    ribbons = [Ribbon(patch, canvas.colour_of(patch)) for patch in patches if not _is_ground(patch)]
    loops = [_cleared(ribbon, patches) for ribbon in ribbons if ribbon.holes]
    pieces = [ribbon for ribbon in ribbons if _may_be_a_piece(ribbon, canvas)]
    for _ in range(2):  # two lanes may first be joined side by side, and only then across the start line
        joined = _joined(pieces, patches)
        loops += [ribbon for ribbon in joined if ribbon.holes]
        pieces = [ribbon for ribbon in joined if not ribbon.holes]
    return loops + pieces


def _is_ground(patch: Array) -> bool:
    """A road may run along the rim too, but it does not fill the picture's corners."""
    rim = np.concatenate([patch[0], patch[-1], patch[:, 0], patch[:, -1]])
    return bool(rim.mean() > _GROUND_SHARE and patch[[0, 0, -1, -1], [0, -1, 0, -1]].any())


def _may_be_a_piece(ribbon: Ribbon, canvas: Canvas) -> bool:
    is_infield = are_alike(ribbon.colour, canvas.ground) and ribbon.evenness < 0.5
    return not ribbon.holes and not is_infield and ribbon.length_in_widths >= _SHORTEST_PIECE


def _cleared(loop: Ribbon, patches: list[Array]) -> Ribbon:
    """With any start line filled in that stops just short of the other side."""
    wide = areas.without_threads(loop.area, int(_WIDEST_NECK * loop.width / 2))
    if areas.around(wide[::2, ::2]).max() > 1 or ndimage.label(wide)[1] != 1:
        return loop
    (joined,) = _joined([Ribbon(wide, loop.colour)], patches)
    return Ribbon(loop.area | joined.area, loop.colour) if joined.holes else loop


def _joined(pieces: list[Ribbon], patches: list[Array]) -> list[Ribbon]:
    """Each end is joined to one other at most, the nearest first."""
    chains = {piece: {piece} for piece in pieces}
    bridges: dict[End, Array] = {}
    pairs = itertools.combinations([end for piece in pieces for end in piece.ends], 2)
    for first, second in sorted(pairs, key=lambda pair: math.dist(pair[0].place, pair[1].place)):
        if first in bridges or second in bridges or not _may_meet(first, second):
            continue
        if (bridge := _bridge(first, second, patches)) is not None:
            bridges[first] = bridges[second] = bridge
            chain = chains[first.ribbon] | chains[second.ribbon]
            chains |= dict.fromkeys(chain, chain)

    joined = []
    for piece in pieces:
        members = [member for member in pieces if member in chains[piece]]
        links = [bridge for end, bridge in bridges.items() if end.ribbon in members]
        if piece is members[0]:
            area = np.logical_or.reduce([member.area for member in members] + links)
            joined.append(Ribbon(area, piece.colour) if links else piece)
    return joined


def _may_meet(first: End, second: End) -> bool:
    if first.ribbon is second.ribbon and first.ribbon.length_in_widths < _SHORTEST_LOOP:
        return False
    narrow, wide = sorted([first.ribbon.width, second.ribbon.width])
    reach = (_WIDEST_START_LINE + 2 * _END) * max(first.width, second.width)
    near = math.dist(first.place, second.place) < reach
    return near and wide < 2 * narrow and are_alike(first.ribbon.colour, second.ribbon.colour)


def _bridge(first: End, second: End, patches: list[Array]) -> Array | None:
    """The two ends and the road between them, or None if more than a start line parts them."""
    width = max(first.width, second.width)
    ends = first.area | second.area
    around = areas.box(ends)
    crossing = sum(ndimage.distance_transform_edt(~end.area[around]) for end in (first, second))
    shortest_crossing = np.min(crossing)
    gap = areas.closed(ends, 2 * width) & ~ends
    gap[around] &= crossing < shortest_crossing + _RAGGED_END * width  # or the inside of a bend would be filled too
    if ndimage.label((ends | gap)[around])[1] > 1:
        return None
    other_stretches = (first.ribbon.area | second.ribbon.area) & ~ends
    gap &= ~areas.with_rim(other_stretches, _WALL)
    bare = sum(areas.size(gap & patch) for patch in patches if areas.size(patch) > _LARGEST_GANTRY * width**2)
    widest_bare_gap = min(_WIDEST_BARE_GAP * width, _WIDEST_BARE_GAP_IN_PICTURE * max(gap.shape))
    is_bare = bare > areas.size(gap) / 2
    widest = widest_bare_gap if is_bare else _WIDEST_START_LINE * width
    if shortest_crossing > widest or areas.size(gap) > _WIDEST_START_LINE * width**2:
        return None
    return ends | gap
