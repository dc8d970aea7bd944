"""What a user may hand to a `Scene`, judged by the picture that comes of it."""

import io
import math
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont

import evolarium as evo
from evolarium import Scene
from evolarium.core.colours import BACKGROUND
from evolarium.render.font import font_file
from evolarium.render.gif import encode
from evolarium.render.painter import paint
from evolarium.viewer.server import Server
from evolarium.viewer.stage import Stage

RED, GREEN, BLUE, WHITE, BLACK = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255), (0, 0, 0)
FLAG = np.array([[(*RED, 255), (*GREEN, 255)], [(*BLUE, 0), (*WHITE, 128)]], np.uint8)


def painted(draw=None, **options):
    """A scene of 10 by 10, at 10 pixels to the unit."""
    scene = Scene(10, 10, **options)
    if draw:
        draw(scene)
    return np.asarray(paint(scene.finish(), 104))[:104]


def seen(pixels, *places):
    return [tuple(pixels[52 + round(10 * place.imag), 52 + round(10 * place.real)].tolist()) for place in places]


@pytest.mark.parametrize(
    "colours",
    [
        ["red", "Lime"],
        ("#f00", "#00FF00"),
        np.array(["red", "lime"]),
        ["red", GREEN],
        [RED, GREEN],
        np.array([(1.0, 0, 0, 1), (0, 1, 0, 1)]),
        [(300.0, -4, 0), "rgb(0, 255, 0)"],
    ],
)
def test_colours_may_be_names_hex_strings_or_numbers(colours):
    assert seen(painted(lambda scene: scene.add("box", [-2j, 2j], 2, colours)), -2j, 2j) == [RED, GREEN]
    assert seen(painted(lambda scene: scene.lines(0, [-3j, 3j], 1, colours)), -2j, 2j) == [RED, GREEN]


@given(st.floats(-7, 7))
def test_a_real_heading_is_an_angle_from_east_towards_south(angle):
    way = complex(math.cos(angle), math.sin(angle))
    for heading in (angle, 3 * way):
        bar = painted(lambda scene, turn=heading: scene.add("box", 0, (8, 1), "red", heading=turn))
        assert seen(bar, 3 * way, 3j * way) == [RED, BACKGROUND]
        flag = painted(lambda scene, turn=heading: scene.sprite(FLAG, 0, 6, heading=turn), ground="black")
        assert seen(flag, *way * np.array([-1 - 1j, 1 - 1j, -1 + 1j, 1 + 1j])) == [RED, GREEN, BLACK, (128, 128, 128)]


@pytest.mark.parametrize("at", [(2, -3), [(2, -3)], np.array([[2.0, -3], [2, -3]]), np.full((2, 2), 2 - 3j)])
def test_a_place_may_be_a_pair(at):
    assert seen(painted(lambda scene: scene.add("ball", at, 1, "red")), 2 - 3j, 2, -3) == [RED, BACKGROUND, BACKGROUND]


@pytest.mark.parametrize("count", range(5))
def test_each_shape_may_have_its_own_size_however_many_there_are(count):
    places, sizes = 2j * np.arange(count) - 3j, [0.6, 1.8, 0.6, 1.8][:count]
    pixels = painted(lambda scene: scene.add("box", places, sizes, ["red"] * count))
    assert seen(pixels, *places + 0.6) == [BACKGROUND, RED, BACKGROUND, RED][:count]


def test_what_is_higher_or_else_later_is_on_top_and_sprites_and_text_are_over_what_came_before():
    def draw(scene):
        scene.add("ball", -3, 3, "red")
        scene.add("box", -3, 1, "lime")
        scene.add("box", 0, 1, "blue", z=5)
        scene.add("box", 0, 2, "red", z=-1)
        scene.add("box", [3, 3j], 2, "red", z=2)
        scene.sprite([["lime"]], 3, 1)
        scene.text("█", 3j, 1)

    assert seen(painted(draw, ground="gold"), -3, -4, 0, 0.8, 3, 3j) == [GREEN, RED, BLUE, RED, GREEN, WHITE]


@pytest.mark.parametrize(
    ("ground", "left", "right"),
    [
        (np.array([[RED, GREEN]], np.int64), RED, GREEN),
        (np.array([[RED, GREEN]]) / 255, RED, GREEN),
        (np.array([[RED, GREEN]], np.float32), RED, GREEN),
        ([["red", GREEN]], RED, GREEN),
        (np.array([["red", "#0000"]]), RED, BACKGROUND),
        (np.array([[True, False]]), WHITE, BLACK),
        (np.array([[1, 0]]), WHITE, BLACK),
        (np.array([[255, 40]], np.uint8), WHITE, (40, 40, 40)),
        (np.array([[RED], [GREEN]], np.uint8).transpose(1, 0, 2), RED, GREEN),
        (Image.new("P", (3, 3), RED), RED, RED),
        ("navy", (0, 0, 128), (0, 0, 128)),
        (GREEN, GREEN, GREEN),
    ],
)
def test_a_ground_may_be_any_kind_of_picture(ground, left, right):
    assert seen(painted(ground=ground), -2, 2) == [left, right]


def test_a_file_is_found_beside_the_code_that_names_it_and_is_read_again_when_it_changes():
    Path("game").mkdir()
    code = compile("scene.sprite('ship.png', 0, 4)", "game/world.py", "exec")
    for colour, size in ((RED, (40, 10)), (GREEN, (4000, 1000))):
        Image.new("RGB", size, colour).save("game/ship.png")
        assert seen(painted(lambda scene: exec(code, {"scene": scene})), 1.8, 0.7j) == [colour, BACKGROUND]


@pytest.mark.parametrize(("words", "align"), [("2048", "centre"), ("$ß^<b>", "left"), ("Жg♞8", "right")])
def test_text_is_what_freetype_draws(words, align):
    scene = Scene(10, 10, ground="black")
    scene.text(words, 0, 1, align=align)
    ours = np.asarray(paint(scene, 520))[:520, :, 0] > 127
    theirs, em = Image.new("L", (5200, 5200)), 500 / 1.15
    font, anchor = ImageFont.truetype(font_file(), em), {"left": "ls", "centre": "ms", "right": "rs"}[align]
    ImageDraw.Draw(theirs).text((2600, 2600 + 0.365 * em), words, 255, font, anchor)
    theirs = np.asarray(theirs.reduce(10)) > 127
    assert (ours & theirs).sum() > 0.85 * (ours | theirs).sum()


def test_a_grid_of_numbers_is_written_on_a_grid_of_places():
    def one_by_one(scene):
        for words, place in (("2", 0), ("0.3333", 3), ("16", 2j), ("-4", 3 + 2j)):
            scene.text(words, place, 0.8)

    together = painted(lambda scene: scene.text(np.array([[2, 1 / 3], [16, -4]]), [[0, 3], [2j, 3 + 2j]], 0.8))
    assert (together == painted(one_by_one)).all()
    assert (together != painted()).any()


def test_a_gif_keeps_apart_two_shades_that_fill_much_of_it():
    scene = Scene(10, 10, ground=[[(88, 158, 76), (96, 168, 83)]])
    scene.sprite(np.random.default_rng(0).random((50, 50, 3)), 0, 3)
    with Image.open(io.BytesIO(encode([paint(scene, 104)]))) as gif:
        assert seen(np.asarray(gif.convert("RGB")), -3, 3) == [(88, 158, 76), (96, 168, 83)]


def test_notes_print_short():
    scene = Scene(1, 1, notes={"a": 1 / 3, "b": np.float32(2), 3: 123456.7, "c": -0.0, "d": np.array([0.1 + 0.2, 2])})
    scene.notes |= {"e": np.int8(7), "f": "1.23456789", "g": np.True_, "h": 1j / 3, "i": math.nan}
    scene.notes["b"] += 1
    assert list(scene.finish().notes.values()) == [
        *("0.3333", "3", "123457", "0", "0.3, 2", "7", "1.23456789", "True", "0+0.3333j", "nan")
    ]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ('add("sphere", 0, 1, "red")', "'sphere'. Did you mean ball?"),
        ('add("bx", 0, 1, "red")', "Did you mean box?"),
        ('add(0, 1, "red")', "Choose from: box, ball, cone"),
        ('add("box", 0, 1, "gren")', "Did you mean green?"),
        ('add("box", 0, 1, (1, 2))', "(1, 2) is not a colour"),
        ('add("box", 0, 1, None)', "None is not a colour"),
        ('add("box", 0, 1, "#ff000080")', "Only a sprite can be transparent"),
        ('add("box", [0, 1j, 2j], 1, ["red", "blue"])', "colour has 2 values, but there are 3 places"),
        ('add("box", float("nan"), 1)', "at should be finite and below 1e+24, but has nan"),
        ('add("box", 0, (1, 1e999))', "size should be finite and below 1e+24, but has inf"),
        ('add("box", 0, 1j)', "size should be real numbers"),
        ('add("box", 0, 1, heading="north")', "heading should be numbers, but is 'north'"),
        ('add("box", (1, 2, 3), 1)', "height given as z"),
        ("lines([0, 1j], [1, 2j, 3], 1)", "end has 3 values, but there are 2 places"),
        ('text(["a", "b"], 0, 1)', "text has 2 values"),
        ('text("a" * 9999, 0, 1)', "past the limit of 2,000"),
        ('text("a", 0, 1, align="center")', "Did you mean centre?"),
        ('sprite("ship.png", 0, 1)', "There is no picture"),
        ('sprite("catch.py", 0, 1)', "catch.py: it is not a picture"),
        ("ground = [[2048, 0]]", "these go from 0 to 2048"),
        ("ground = [[float('nan')]]", "these go from nan"),
        ("ground = [[[1, 2]]]", "has the shape (1, 1, 2)"),
        ("__init__(0, 1)", "width should be a number above 0"),
        ("__init__(1, 1, notes='hi')", "notes should be a dict"),
    ],
)
def test_check_names_the_line_of_a_mistake(mistake, message):
    world = evo.new("catch")
    source = world.read_text("utf-8").replace("    return picture", f"    picture.{mistake}\n    return picture")
    world.write_text(source, "utf-8")
    with pytest.raises(evo.InputError, match=rf"catch.py, line {source.count(chr(10)) - 1}: .*{re.escape(message)}"):
        evo.check(world)


def test_the_viewer_is_sent_only_what_has_changed(monkeypatch):
    def board(score, x):
        scene, cells = Scene(20, 20, ground=FLAG.repeat(99, 0)), np.arange(10) + 1j * np.arange(10)[:, None]
        scene.text(np.arange(100), cells, 0.5, "gold")
        scene.sprite(FLAG.copy(), cells, 1)
        scene.sprite(FLAG[::-1], x, 1)
        scene.text(score, -5, 1)
        return scene

    with Server(port=0) as server:
        stage, sent = Stage(server), []
        stage.show(board(10, 0))
        monkeypatch.setattr(server._websock_server, "queue_message", sent.append)
        stage.show(board(10, 0))
        assert sent == []
        stage.show(board(10, 1))
        assert [list(message.updates) for message in sent] == [["batched_positions"]]
        stage.show(board(17, 1))
        assert {type(message).__name__ for message in sent[1:]} == {"SceneNodeUpdateMessage"}
        assert len({message.name for message in sent[1:]}) == 2  # the noughts and the sevens


@pytest.mark.parametrize("pair", [tuple, list, np.array])
def test_two_real_numbers_are_one_place(pair):
    assert seen(painted(lambda scene: scene.add("box", pair([1, 3]), 1, "red")), 1 + 3j) == [RED]
