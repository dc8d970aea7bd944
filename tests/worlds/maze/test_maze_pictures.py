"""Spoiled pictures are read as the maze that was drawn, or refused, but never as another maze."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps
from spoiling import carved, round_maze, spoiled

import evolarium as evo
from evolarium.worlds.maze import Maze
from evolarium.worlds.maze.grid import widened

SIDE = 9


def read(picture):
    picture.save("maze.png")
    return Maze(file="maze.png").grid()


def facts(grid):
    return grid.exits().tolist(), grid.start, grid.goals


def test_random_spoiled_mazes_are_never_misread_and_seldom_refused():
    refused = []
    for seed in range(60):
        content, maze, spoils = spoiled(seed, largest=12)
        Path("maze").write_bytes(content)
        try:
            assert facts(Maze(file="maze").grid()) == facts(maze), (seed, spoils)
        except evo.InputError:
            refused.append((seed, spoils))
    assert len(refused) <= 6, refused


@pytest.fixture
def tiles():
    tiles = carved(np.random.default_rng(3), SIDE, SIDE)
    tiles[0, 1] = tiles[-1, -2] = False
    return tiles


def page(tiles, wall=2, dots=False):
    picture = Image.fromarray(~np.pad(widened(tiles, wall, 24 - wall), 40)).convert("RGB")
    for middle, colour in [(52, "lime"), (28 + 24 * SIDE, "red")] * dots:
        ImageDraw.Draw(picture).circle((middle, middle), 6, colour)
    return picture


def drawn_on(draw):
    return lambda picture: draw(ImageDraw.Draw(picture)) or picture


SPOILS = {
    "caption": drawn_on(lambda pen: pen.text((60, 270), "Puzzle of the week", "black")),
    "speck": drawn_on(lambda pen: pen.point((3, 3), "black")),
    "frame a cell away": drawn_on(lambda pen: pen.rectangle((16, 16, 281, 281), None, "black", 2)),
    "arrow": drawn_on(lambda pen: pen.polygon((45, 32, 60, 32, 52, 44), "black")),
    "turned": lambda picture: picture.rotate(3, Image.Resampling.BICUBIC, fillcolor="white"),
    "shrunk": lambda picture: picture.resize((131, 131), Image.Resampling.LANCZOS),
}
GREY_SPOILS = {
    "negative": ImageOps.invert,
    "16 bits": lambda picture: Image.fromarray(np.asarray(picture.convert("L"), np.uint16) * 200 + 9000),
    "dithered": lambda picture: picture.point(lambda level: 20 + 0.8 * level).convert("1"),
}


@pytest.mark.parametrize(
    ("spoil", "dots"), [*((name, True) for name in SPOILS), *((name, False) for name in SPOILS | GREY_SPOILS)]
)
def test_the_cells_are_read_and_the_page_is_left_out(tiles, spoil, dots):
    grid = read((SPOILS | GREY_SPOILS)[spoil](page(tiles, dots=dots)))
    assert (grid.tiles.tolist(), grid.start, grid.goals) == (tiles.tolist(), (0, 0), ((SIDE - 1, SIDE - 1),))


def test_a_bold_outer_wall_does_not_split_the_cells(tiles):
    grid = read(Image.fromarray(~np.pad(widened(tiles, 6, 14), 2, "edge")))
    assert (grid.thin, grid.tiles.tolist()) == (True, tiles.tolist())


def test_hairlines_lost_in_shrinking_are_not_walked_through(tiles):
    picture = Image.fromarray(np.delete(np.asarray(page(tiles, wall=1, dots=True)), 40 + 24 * 4, axis=1))
    with pytest.raises(evo.InputError, match="9 x 9 cells was found, but a whole line of its walls is missing"):
        read(picture)


def test_a_faint_wall_is_refused_with_its_place(tiles):
    tiles[4, 5] = False
    picture = page(tiles)
    picture.paste((160, 160, 160), (90, 88, 112, 90))
    with pytest.raises(evo.InputError, match="a wall near cell 2,2"):
        read(picture)


def test_a_picture_of_something_else_is_refused():
    with pytest.raises(evo.InputError, match="no maze was found"):
        read(Image.effect_mandelbrot((200, 200), (-2, -1.5, 1, 1.5), 50))


@pytest.mark.parametrize("dots", [False, True])
def test_a_round_maze_is_read_only_inside_its_outer_wall(dots):
    picture = round_maze(1, dots)
    ImageDraw.Draw(picture).rectangle((3, 3, 396, 396), None, "black", 2)
    grid = read(picture)
    from_middle = np.linalg.norm(np.argwhere(~grid.tiles) - np.array(grid.shape) / 2, axis=1)
    assert 155 < from_middle.max() < 165  # the outer wall's radius is 162, and the frame is 197 away
    assert all(np.linalg.norm(np.subtract(end, 164)) > 140 for end in (grid.start, *grid.goals))
