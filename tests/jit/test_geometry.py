"""The geometry helpers, compiled and not, against slow answers that are found another way."""

import cmath
import itertools
import math

import numpy as np
import pytest

import evolarium as evo
from evolarium.jit import Kernel

AWKWARD = [math.nan, math.inf, -math.inf, 1e300, -1e300, -0.0, 5e-324, 1.5, 4.0]


@pytest.fixture
def luck():
    return np.random.default_rng(0)


def both_ways(function):
    compiled = Kernel(function, "a test")

    def call(*arguments):
        plain = function(*arguments)
        assert compiled(*arguments) == pytest.approx(plain, nan_ok=True)
        return plain

    return call


def crossing(segments, x, y, angle):
    """Solves start + distance * direction = first + share * (last - first) for each."""
    systems = (([[math.cos(angle), a - c], [math.sin(angle), b - d]], [a - x, b - y]) for a, b, c, d in segments)
    solutions = (np.linalg.solve(*system) for system in systems)
    return min((distance for distance, share in solutions if distance >= 0 and 0 <= share <= 1), default=math.inf)


def outline(left, top, width, height):
    corners = [(left, top), (left + width, top), (left + width, top + height), (left, top + height)]
    return [(*first, *last) for first, last in itertools.pairwise([*corners, corners[0]])]


def test_a_ray_in_a_grid_stops_at_the_first_side_of_a_wall(luck):
    cast = both_ways(evo.raycast_grid)
    for _ in range(200):
        walls = (luck.random((9, 12)) < 0.15).T[::-1]
        x, y, angle, reach = luck.uniform((0, 0, -7, 0), (9, 12, 7, 12)).tolist()
        sides = outline(0, 0, 9, 12) + [side for row, col in np.argwhere(walls) for side in outline(col, row, 1, 1)]
        right = 0 if walls[int(y), int(x)] else min(crossing(sides, x, y, angle), reach)
        assert cast(walls, x, y, angle, reach) == pytest.approx(right)


def test_a_ray_along_a_grid_line_keeps_to_its_row_or_column():
    walls = np.zeros((5, 7))
    walls[1, :3] = walls[:2, 2] = 1
    assert [evo.raycast_grid(walls, 3, 2, turn * math.pi / 2) for turn in range(-4, 4)] == [4, 3, 3, 2] * 2


def test_a_ray_through_the_corners_of_cells_misses_no_cell_on_its_way():
    cast = both_ways(evo.raycast_grid)
    for cell, (east, south), start in itertools.product(range(1, 20), itertools.product((-1, 1), repeat=2), (0.5, 0.1)):
        walls = np.zeros((41, 41), bool)
        walls[20 + south * cell, 20 + east * cell] = True
        x, y = (20 + (start if way > 0 else 1 - start) for way in (east, south))
        assert cast(walls, x, y, math.atan2(south, east), 99.0) == pytest.approx((cell - start) * 2**0.5)


def test_a_ray_stops_at_the_nearest_segment(luck):
    cast = both_ways(evo.raycast_segments)
    for _ in range(200):
        segments, (x, y, angle) = luck.normal(0, 3, (6, 4)).astype(np.float32), luck.normal(0, 3, 3).tolist()
        assert cast(segments, x, y, angle, 5.0) == pytest.approx(min(crossing(segments.tolist(), x, y, angle), 5))
    assert evo.raycast_segments([(-3, 0, -1, 0), (5, 0, 2, 0)], 0, 0, 0) == 2
    with pytest.raises(ValueError, match="four numbers"):
        Kernel(evo.raycast_segments, "a test")(np.zeros((2, 3), np.float32), 0.0, 0.0, 0.0, 1.0)


def test_a_ray_that_meets_no_segment_is_finite_and_longer_than_any_hit():
    cast, fence = both_ways(evo.raycast_segments), np.array([(3.0, -4, 3, 1)])
    assert [cast(fence, 0.0, 0.0, angle, None) for angle in (0.0, math.pi)] == [3, 10]
    assert evo.raycast_segments(fence, 0, 0, math.pi) == 10
    assert evo.raycast_segments(fence, 0, 0, math.pi, math.inf) == math.inf
    assert evo.raycast_segments([], 0, 0, 0) == 1


def test_no_ray_slips_out_through_a_corner(luck):
    room = outline(-1, -1, 2, 2)
    for (x, y), (corner_x, corner_y, _, _) in itertools.product(luck.uniform(-1, 1, (200, 2)), room):
        distance, angle = cmath.polar(complex(corner_x - x, corner_y - y))
        assert evo.raycast_segments(room, x, y, angle) == pytest.approx(distance)


def test_rays_take_any_numbers():
    in_grid, among_segments = both_ways(evo.raycast_grid), both_ways(evo.raycast_segments)
    for numbers in itertools.product(AWKWARD, repeat=4):
        assert not in_grid(np.zeros((4, 4), bool).T[::-1], *numbers) > 6
        among_segments(np.array([(1, 1, 2, math.nan), *outline(0, 0, 4, 4)], np.float32), *numbers)


def test_shapes_overlap_if_they_share_a_point(luck):
    x, y = np.meshgrid(*[np.arange(-6, 12, 1 / 8) + 1 / 16] * 2)
    circles, boxes, mixed = map(both_ways, (evo.circles_overlap, evo.boxes_overlap, evo.circle_box_overlap))

    def disc(centre_x, centre_y, radius):
        return np.hypot(x - centre_x, y - centre_y) < radius

    def box(centre_x, centre_y, width, height):
        return (2 * abs(x - centre_x) < width) & (2 * abs(y - centre_y) < height)

    for first, second in luck.integers((0, 0, 1, 1), (6, 6, 3, 4), (300, 2, 4)).tolist():
        assert circles(*first[:3], *second[:3]) == (disc(*first[:3]) & disc(*second[:3])).any()
        assert boxes(*first, *second) == (box(*first) & box(*second)).any()
        assert mixed(*first[:3], *second) == (disc(*first[:3]) & box(*second)).any()
    assert not evo.circle_box_overlap(math.nan, 0, 1, 0, 0, 1, 1)


def test_an_angle_is_wrapped_to_the_same_direction(luck):
    wrap = both_ways(evo.wrap_angle)
    for angle in luck.normal(0, 20, 200).tolist():
        assert wrap(angle) == pytest.approx(cmath.phase(cmath.rect(1, angle)))
    assert wrap(1e-20) == 1e-20 and math.isnan(wrap(math.inf))
