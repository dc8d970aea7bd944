import io
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

import evolarium as evo
from evolarium.worlds.maze import Maze
from evolarium.worlds.maze.generator import generate
from evolarium.worlds.maze.readers import read_file, read_text

DOTS = ["##.####", "#S..#..", "###.#.#", "....#G.", "#......"]
BLANKS = [row.replace(".", " ") for row in DOTS]
DIGITS = [row.replace(".", "0").replace("#", "1") for row in DOTS]
MOUSE = ["o---o---o---o", "| G     |   |", "o---o   o   o", "|         S |", "o---o---o---o"]
MOUSE_EXITS = [[2, 12, 4], [2, 11, 9]]
NUM = ["0 0 1 0 1 1", "0 1 1 0 1 1", "1 0 0 0 1 0", "1 1 1 1 0 0", "2 0 0 1 1 0", "2 1 1 1 0 1"]
MAP = ["type octile", "height 2", "width 4", "map", ".G@T", "SOW."]


def separated(rows, separator):
    return [separator.join(row) for row in rows]


def read(content, wall=None):
    Path("maze").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_file(Path("maze"), wall)


def facts(grid):
    return grid.exits().tolist(), grid.start, grid.goals


SAME_MAZE = {
    "dots": DOTS,
    "blanks": BLANKS,
    "dashes": [row.replace(".", "-") for row in DOTS],
    "dashes and spaces": separated([row.replace(".", "-") for row in DOTS], " "),
    "underscores and commas": separated([row.replace(".", "_") for row in DOTS], ","),
    "stars": [row.replace("#", "*").replace("S", "A").replace("G", "B") for row in BLANKS],
    "size line": ["5 7", *DOTS],
    "commas": separated(DIGITS, ","),
    "commas and spaces": separated(DIGITS, ", "),
    "double spaced": [line for row in separated(DIGITS, ",") for line in (row, "")],
    "semicolons": separated(DIGITS, ";"),
    "tabs": separated(DIGITS, "\t"),
    "spaces": separated(DIGITS, " "),
    "trailing commas": [f"{row}," for row in separated(DIGITS, ",")],
    "quoted": [",".join(f'"{cell}"' for cell in row) for row in DIGITS],
    "floats": [row.replace("0", "0.0").replace("1", "1.000e+00") for row in separated(DIGITS, " ")],
    "empty cells": [row.replace(" ", "") for row in separated(BLANKS, ",")],
    "blanks and tabs": separated(BLANKS, "\t"),
    "blanks and spaces": separated(BLANKS, " "),
}
HABITS = {
    "clean": lambda rows: "\n".join(rows),
    "windows": lambda rows: "\ufeff" + "\r\n".join(rows) + "\r\n",
    "old mac": lambda rows: "\r".join(rows),
    "stray spaces": lambda rows: "\n".join(row + " " * (index % 3) for index, row in enumerate(rows)),
    "lower case": lambda rows: "\n".join(rows).lower(),
    "empty rows": lambda rows: "\n".join(["", "  ", *rows, "", " ", ""]),
    "title": lambda rows: "\n".join(["My maze, no. 1", "", *rows]),
    "title of the same width": lambda rows: "\n".join(["Maze 10", *rows]),
    "framed title": lambda rows: "\n".join(["######## My maze", *rows]),
    "comment": lambda rows: "\n".join(["# level 2", *rows]),
}


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("form", SAME_MAZE)
def test_every_way_to_write_cells_gives_the_same_maze(form, habit):
    grid = read(HABITS[habit](SAME_MAZE[form]))
    assert grid.tiles.tolist() == [[letter == "#" for letter in row] for row in DOTS]
    assert (grid.start, grid.goals) == ((1, 1), ((3, 5),))


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (MOUSE, (MOUSE_EXITS, (1, 2), ((0, 0),))),
        (["  " + row.replace("o", "+") for row in MOUSE], (MOUSE_EXITS, (1, 2), ((0, 0),))),
        (
            ["+--+--+--+", "|     |  |", "+--+  +  +", "|        |", "+--+--+--+"],
            (MOUSE_EXITS, (1, 0), ((0, 1), (1, 1))),
        ),
        (NUM, (MOUSE_EXITS, (1, 0), ((0, 1), (1, 1)))),
        (separated(map(str.split, NUM), ";"), (MOUSE_EXITS, (1, 0), ((0, 1), (1, 1)))),
        (MAP, ([[6, 8, 0, 0], [1, 0, 0, 0]], None, ())),
    ],
)
def test_the_other_text_formats(rows, expected, habit):
    assert facts(read(HABITS[habit](rows))) == expected


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize(
    ("rows", "start", "goal"),
    [
        (["#.#####", "#...#.#", "###...#", "#####.#"], (0, 1), (3, 5)),
        (["#######", "    # #", "###", "#######"], (1, 0), (2, 6)),
        (["1,1,0,1", "1,0,0,1", "1,0,1,1"], (0, 2), (2, 1)),
        (["#######", "#S..#.#", "###...#", "#####.#"], (1, 1), (3, 5)),
        (["+  +--+--+", "|     |  |", "+--+  +  +", "|", "+--+--+--+"], (0, 0), (1, 2)),
    ],
)
def test_gaps_in_the_border_stand_for_missing_letters(rows, start, goal, habit):
    grid = read(HABITS[habit](rows))
    assert (grid.start, grid.goals) == (start, (goal,))


def test_a_dash_is_floor_but_not_under_a_title():
    Path("maze").write_text("# s # #\n# - - #\n# # g #", "utf-8")
    assert evo.solve("maze").route == [(0, 1), (1, 1), (1, 2), (2, 2)]
    assert read("My maze\n-------\n" + "\n".join(DOTS)).shape == (5, 7)


def test_maz_runs_upwards_column_by_column():
    content = bytearray(256)
    content[16 * 2 + 5] = 1 | 2
    exits, start, goals = facts(read(bytes(content)))
    assert (exits[10][2], exits[9][2], exits[10][3], exits[5][5]) == (12, 11, 7, 15)
    assert (start, goals) == ((15, 0), ((7, 7), (7, 8), (8, 7), (8, 8)))


@pytest.mark.parametrize(("text", "wall"), [("S101\n111G", "0"), ("S.x.\n...G", "X"), ("S b \n   G", "b")])
def test_another_wall_can_be_named(text, wall):
    assert np.argwhere(read(text, wall).tiles).tolist() == [[0, 2]]


def test_six_columns_of_bits_are_not_a_list_of_walls():
    assert read("0 0 1 1 1 1\n1 0 0 0 0 1\n1 1 1 1 0 0").shape == (3, 6)


@given(st.integers(2, 9), st.integers(2, 9), st.integers(0, 99))
def test_a_maze_written_out_reads_back(rows, columns, seed):
    grid = generate(rows, columns, seed, 0.3)
    assert facts(read_text(grid.to_text())) == facts(grid)


@settings(max_examples=400)
@given(
    st.sampled_from([*SAME_MAZE.values(), MOUSE, NUM, MAP]),
    st.lists(
        st.tuples(st.integers(0, 80), st.integers(0, 30), st.text('#.SG019o+-| ,;\t"\n?', max_size=3)), max_size=3
    ),
)
def test_a_mangled_file_is_read_or_refused_but_never_crashes(rows, edits):
    text = "\n".join(rows)
    for start, length, new in edits:
        text = text[:start] + new + text[start + length :]
    try:
        grid = read(text)
    except evo.InputError as error:
        assert str(error).startswith("maze: ")
    else:
        assert facts(read_text(grid.to_text())) == facts(grid)


def encoded(picture, kind="PNG"):
    picture.save(buffer := io.BytesIO(), kind)
    return buffer.getvalue()


@pytest.fixture
def tiles():
    tiles = generate(4, 6, 1, 0).tiles
    tiles[0, 3] = tiles[5, -1] = False
    return tiles


@pytest.mark.parametrize("margin", [0, 7])
@pytest.mark.parametrize("scale", [1, 5])
@pytest.mark.parametrize(("mode", "kind"), [("1", "BMP"), ("P", "GIF"), ("RGB", "PNG"), ("transparent", "PNG")])
def test_pictures_of_blocks(tiles, mode, kind, scale, margin):
    picture = ImageOps.expand(Image.fromarray(~tiles.repeat(scale, 0).repeat(scale, 1)).convert("L"), margin, 255)
    if mode == "transparent":
        picture = Image.merge("LA", [Image.new("L", picture.size), ImageOps.invert(picture)])
    grid = read(encoded(picture if mode == "transparent" else picture.convert(mode), kind))
    assert (grid.tiles.tolist(), grid.start, grid.goals) == (tiles.tolist(), (0, 3), ((5, 12),))


@pytest.mark.parametrize(("line", "corridor"), [(2, 14), (1, 4), (3, 8)])
def test_line_drawings_keep_their_thin_walls(tiles, line, corridor):
    drawing = tiles.repeat(np.resize([line, corridor], 9), 0).repeat(np.resize([line, corridor], 13), 1)
    grid = read(encoded(Image.fromarray(~drawing)))
    assert (grid.shape, grid.tiles.tolist(), grid.start, grid.goals) == ((4, 6), tiles.tolist(), (0, 1), ((2, 5),))


def test_green_and_red_mark_start_and_goal(tiles):
    picture = Image.fromarray(~tiles.repeat(4, 0).repeat(4, 1)).convert("RGB")
    picture.paste((0, 140, 0), (13, 29, 15, 31))
    picture.paste((200, 0, 0), (5, 5, 7, 7))
    grid = read(encoded(picture))
    assert (grid.start, grid.goals) == ((7, 3), ((1, 1),))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "maze: it is empty"),
        ("\ufeff \r\n", "it is empty"),
        ("S.G".encode("utf-16"), "not UTF-8 text"),
        (bytes(range(256)), "not UTF-8 text, a picture"),
        ("###\n..G", "no start. Mark it"),
        ("###\nS..", "no goal. Mark it"),
        ("#.#.#\n#...#\n##.##", "no start. Mark it"),
        ("#####\n#S  #\n#-- #\n#G  #\n#####", "line 3, column 2: '-' is unknown"),
        ("S.S\n..G", "start at 0,0 and another at 0,2"),
        ("S...\n..\n...G", "line 2 is 2 wide, not 4"),
        ("####\n#S\n# G#\n####", "line 2 is 2 wide, not 4"),
        ("Title\n\nS...\n.?..\n...G", "line 4, column 2: '?' is unknown"),
        ("##?#\nS..G\n####", "line 1, column 3: '?' is unknown"),
        ("0,#REF!,0,0\nS,0,0,G", "line 1, value 2: '#REF!' is unknown"),
        ("##xyz###\nS......G", "line 1, column 3: 'X' is unknown"),
        ("XXXX\nS XG\nXXXX", "Name another wall with --wall"),
        ("S,0,0\n0,wall,G", "line 2, value 2: 'WALL' is unknown"),
        ("S,0,0\n0,,G\n0,0,0", "line 2, column 2 is empty"),
        ("3 4\nS...\n...G", "says 3 x 4, but the maze is 2 x 4"),
        ("\n".join(MOUSE[:-1]), "breaks off at line 4"),
        ("\n".join(MOUSE).replace("G", "?"), "line 2, column 3: '?' is unknown"),
        ("\n".join(NUM[:-1]), "cell 2 1 is listed 0 times"),
        ("\n".join(MAP[:-1]), "height 2, but 1 rows follow"),
        ("type octile\nheight 99999\nwidth 99999\nmap\n.", "past the limit"),
        pytest.param(("." * 2049 + "\n") * 2049, "past the limit", id="large grid"),
        pytest.param(encoded(Image.new("1", (8193, 8192))), "past the limit", id="large picture"),
        pytest.param(encoded(Image.new("1", (9, 9), 1)), "picture is blank", id="blank picture"),
        pytest.param(encoded(Image.effect_noise((50, 50), 90))[:300], "picture is damaged", id="cut picture"),
    ],
)
def test_a_bad_file_gets_the_place_and_the_fix(content, message):
    Path("maze").write_bytes(content.encode() if isinstance(content, str) else content)
    with pytest.raises(evo.InputError, match=re.escape(message)):
        Maze(file="maze")
