"""The top level as a person meets it: through buttons and a monitor."""

import itertools

import numpy as np
import pytest

from evolarium.chip.design import Design
from evolarium.chip.mazes import Puzzle
from evolarium.chip.simulation import simulate
from evolarium.chip.simulators.compiled import Compiled
from evolarium.chip.top import TopLevel
from reference.chip import FRAME_CYCLES, View, capture

pytestmark = pytest.mark.hardware

SETTLING = 20
MAZE = ["......#G", "..#.....", "....##.#", "#.......", "..##..#.", "........", ".#..#...", "S...#..#"]


def puzzle_of(maze, **design):
    return Puzzle(np.array([[letter == "#" for letter in row] for row in maze]), Design(**design))


def links(route):
    return {*itertools.pairwise(route), *itertools.pairwise(route[::-1])}


class Desk:
    def __init__(self, puzzle):
        self.top, self.shape = Compiled(TopLevel(puzzle, settling=SETTLING)), puzzle.walls.shape

    def set(self, name, level):
        """Every contact bounces."""
        for cycles in 3, SETTLING - 2:
            self.top.run(cycles, **{name: level})
            self.top.run(cycles, **{name: 1 - level})
        self.top.run(2 * SETTLING, **{name: level})

    def press(self, *names):
        for name in names:
            self.set(name, 1)
            self.set(name, 0)

    def look(self, after=0):
        self.top.run(after)
        return View(capture(self.top.run(2 * FRAME_CYCLES + 2000)), *self.shape)


def test_a_maze_is_entered_with_the_buttons_and_its_route_is_read_from_the_screen():
    desk = Desk(puzzle_of(["." * 8] * 8))
    for row in reversed(MAZE):
        for letter in row:
            desk.press(*["toggle"] * (letter != "."), "right")  # the start and the goal ignore it
        desk.press("up")
    desk.press("left", "down", "down")
    view = desk.look()
    assert (view.maze, view.cursor, view.links, view.caption) == (MAZE, (1, 7), set(), "GENERATION 0000 EDITING")

    for outcome in simulate(puzzle_of(MAZE), range(2)):
        desk.press("search")
        view = desk.look(after=outcome.cycles)
        assert (outcome.route[0], outcome.route[-1]) == ((7, 0), (0, 7))
        assert (view.maze, view.links) == (MAZE, links(outcome.route))
        assert view.caption == f"GENERATION {outcome.generations:04} SOLVED"

    desk.set("reverse", 1)
    desk.press("right", "up", "toggle")
    view = desk.look()
    assert (view.maze[2], view.cursor, view.links, view.caption[-7:]) == ("....####", (2, 6), set(), "EDITING")


def test_slow_motion_shows_the_best_route_so_far_until_the_search_gives_up():
    maze = ["...#G", "...##", "S...."]
    desk = Desk(puzzle_of(maze, generations=120, moves=9))
    desk.set("slow", 1)
    desk.press("search")
    view = desk.look(after=7 * FRAME_CYCLES)
    (so_far,) = simulate(puzzle_of(maze, generations=3, moves=9), [0])
    assert (view.maze, view.links, view.caption) == (maze, links(so_far.route), "GENERATION 003 SEARCHING")
    desk.set("slow", 0)
    view = desk.look(after=5000)
    (in_the_end,) = simulate(puzzle_of(maze, generations=120, moves=9), [0])
    assert (view.links, view.caption) == (links(in_the_end.route), "GENERATION 120 GAVE UP")
    assert len(so_far.route) > 1
