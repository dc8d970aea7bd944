"""Tracks from pictures. Each is drawn along a known centre line, by which its reading is judged."""

import math
import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageFilter
from scipy.spatial import KDTree

import evolarium as evo
from circuits import BEAN, EIGHT, GRASS, HAIRPIN, NOTHING, OVAL, SAND, TARMAC, WAIST, Circuit, wavy


def read(circuit, name="track.png", road=None, **options):
    circuit.picture.save(name, **options)
    return evo.read_track(name, road=road)


def assert_follows(track, circuit, width=None):
    points = track.origin + track.scale * track.centre[:, :2]
    off_centre, _ = KDTree(circuit.centre).query(points)
    missed, _ = KDTree(points).query(circuit.centre)
    assert off_centre.mean() < 0.08 * circuit.width
    assert max(off_centre.max(), missed.max()) < 0.5 * circuit.width
    assert track.width * track.scale == pytest.approx(width or circuit.width, rel=0.15)


def changed(circuit, change):
    circuit.picture = change(circuit.picture)
    return circuit


def with_noise(picture):
    pixels = np.asarray(picture.convert("RGB"), float)
    noise = np.random.default_rng(0).normal(0, 15, (*pixels.shape[:2], 1))
    return Image.fromarray((pixels + noise).clip(0, 255).astype(np.uint8))


def in_shade(picture):
    light = np.linspace(0.6, 1, picture.width)[:, None]
    return Image.fromarray((np.asarray(picture.convert("RGB")) * light).astype(np.uint8))


def grand_prix():
    circuit = Circuit(BEAN, GRASS).disc((470, 90), 80, SAND).disc((200, 190), 40, "royalblue")
    return circuit.kerbs().road(TARMAC).dashes().chequer("black", "white").disc((40, 440), 15, "darkgreen").caption()


READABLE = {
    "black on white": lambda: Circuit(BEAN).road("black"),
    "white on black": lambda: Circuit(BEAN, "black").road("white").caption("white"),
    "white on nothing": lambda: Circuit(BEAN, NOTHING).road("white"),
    "black on nothing": lambda: Circuit(BEAN, NOTHING).road("black"),
    "pale": lambda: Circuit(BEAN).road("#ddd"),
    "green chequer": lambda: Circuit(OVAL).road("black").chequer("green", "white"),
    "chequer in the two colours": lambda: Circuit(BEAN).road("black").chequer("black", "white"),
    "start line that stops short": lambda: Circuit(OVAL).road("black").bar("red", reach=0.35),
    "three gates": lambda: Circuit(BEAN, GRASS).road(TARMAC).bar("gold").bar("gold", at=0.4).bar("gold", at=0.7),
    "touching kerbs": lambda: Circuit(WAIST, NOTHING).road("red", 1.4).road(TARMAC),
    "touching kerbs and a start line": lambda: Circuit(WAIST).kerbs().road(TARMAC).chequer("black", "white"),
    "start line beside a thin wall": lambda: Circuit(HAIRPIN, width=54).road("black").bar("red", at=0.2),
    "borders on nothing": lambda: Circuit(OVAL, NOTHING, width=80).road("red", 1.3).road(NOTHING),
    "touching borders": lambda: Circuit(WAIST, NOTHING).kerbs().road(NOTHING),
    "thin borders in a frame": lambda: Circuit(BEAN).road("black", 1.1).road("white").dashes("grey").frame(),
    "thick borders": lambda: Circuit(OVAL).road("black", 2).road("white"),
    "borders in shade": lambda: changed(Circuit(BEAN).road("navy", 1.15).road("white"), in_shade),
    "run-off all round": lambda: Circuit(OVAL, GRASS, width=24).road(SAND, 4).road(TARMAC),
    "grey run-off": lambda: Circuit(OVAL, GRASS, width=24).road("silver", 4).road(TARMAC),
    "dirt between walls": lambda: Circuit(BEAN, GRASS).road("black", 1.4).road("sienna"),
    "lake": lambda: Circuit(OVAL).road("black").disc((320, 240), 70, "royalblue"),
    "two lanes": lambda: Circuit(BEAN, GRASS).road(TARMAC).road("gold", 0.08).chequer("black", "white"),
    "sectors": lambda: Circuit(BEAN, width=24).road("red").road("blue", part=(0.3, 0.6)),
    "a car on it": lambda: Circuit(OVAL, GRASS, width=60).road(TARMAC).disc(OVAL[0], 16, "red").bar("white", at=0.3),
    "pit lane": lambda: Circuit(OVAL, GRASS).road(TARMAC).line([(150, 130), (490, 130)], TARMAC, 18),
    "along the rim": lambda: Circuit((OVAL - (320, 240)) * (1.2, 1.3) + (320, 240), GRASS).road(TARMAC),
    "grand prix": grand_prix,
    "texture": lambda: changed(grand_prix(), with_noise),
    "blur": lambda: changed(Circuit(BEAN, GRASS).road("#333"), lambda it: it.filter(ImageFilter.GaussianBlur(3))),
}


@pytest.mark.parametrize("kind", READABLE)
def test_each_kind_of_picture_is_read_as_its_loop(kind):
    circuit = READABLE[kind]()
    assert_follows(read(circuit), circuit)


@pytest.mark.parametrize(
    ("name", "mode"), [("a.JPG", "RGB"), ("a.jpeg", "CMYK"), ("a.gif", "P"), ("a.webp", "RGB"), ("a.ppm", "RGB")]
)
def test_formats_and_modes(name, mode):
    circuit = changed(grand_prix(), lambda picture: picture.convert("RGB").convert(mode))
    assert_follows(read(circuit, name, quality=50), circuit)


def test_sixteen_bits_and_a_camera_held_sideways():
    circuit = Circuit(BEAN, "silver").road("#333")
    Image.fromarray(np.asarray(circuit.picture.convert("L"), np.uint16) * 257).save("deep.png")
    exif = Image.Exif()
    exif[0x0112] = 6
    circuit.picture.convert("RGB").rotate(90, expand=True).save("turned.jpg", exif=exif)
    for track in evo.read_tracks(["deep.png", "turned.jpg"]):
        assert_follows(track, circuit)


@pytest.mark.parametrize("zoom", [0.1, 5])
def test_the_size_of_a_picture_does_not_matter(zoom):
    circuit = Circuit(BEAN, GRASS).road(TARMAC).zoomed(zoom)
    assert_follows(read(circuit, "track.bmp"), circuit)


def test_a_thin_line_becomes_the_middle_of_a_road():
    circuit = Circuit(BEAN).road("black", 0.08).caption()
    assert_follows(read(circuit), circuit, width=np.ptp(BEAN, axis=0).max() / 16)


def test_a_wall_that_is_thinner_than_a_cell_still_stops_rays_and_parts_the_lap():
    track = read(Circuit(HAIRPIN, width=58).road("black", 1.08).road("white"))
    for pixel in range(330, 500, 7):
        x, y = (np.array([pixel, 80]) - track.origin) / track.scale
        for angle in np.radians([70, 90, 110]):
            assert evo.raycast_grid(track.walls, x, y, angle) * math.sin(angle) * track.scale < 35
        before, after = track.progress[[int(y + 20 / track.scale), int(y + 40 / track.scale)], int(x)]
        assert 0.03 < (after - before) % 1 < 0.5


@settings(max_examples=8)
@given(st.integers(0, 999), st.integers(22, 50), st.floats(0, 1))
def test_progress_and_headings_go_clockwise_along_any_loop(seed, width, start):
    circuit = Circuit(wavy(seed), GRASS, width).road("white", 1.2).road(TARMAC).bar("white", at=start)
    track = read(circuit)
    assert_follows(track, circuit)
    x, y, heading = track.centre.T
    _, nearest = KDTree(circuit.centre).query(track.origin + track.scale * track.centre[:, :2])
    assert (np.column_stack([np.cos(heading), np.sin(heading)]) * circuit.ahead[nearest]).sum(axis=1).min() > 0.8
    assert track.length * track.scale == pytest.approx(circuit.length, rel=0.05)
    assert not track.walls[y.astype(int), x.astype(int)].any()
    lead = track.progress[y.astype(int), x.astype(int)] - np.arange(200) / 200
    assert abs(lead - lead.round()).max() < 0.01
    assert y[0] == pytest.approx(y.min(), abs=0.1)


def gravel():
    return Circuit(OVAL, GRASS, width=30).road("#444").beside("#bbb", 45)


OPEN = (0.1, 1)
REFUSED = {
    "blank": (lambda: Circuit(OVAL), "the picture is blank"),
    "gap": (lambda: Circuit(OVAL).road("black", part=OPEN), r"#000000 shape .* is no loop: it ends near \d+,\d+ and"),
    "gap, with sand": (lambda: Circuit(OVAL, GRASS).road(SAND, 2.5).road(TARMAC, part=OPEN), "#5a5a5e shape"),
    "gap, with kerbs": (lambda: Circuit(OVAL).road("red", 1.5, OPEN).road(TARMAC, part=OPEN), "is no loop"),
    "gap, with lanes": (lambda: Circuit(OVAL).road("black", 1, OPEN).road("white", 0.1, OPEN), "is no loop"),
    "gap in a border": (lambda: Circuit(OVAL).road("black", 1.15).road("white").disc((550, 240), 12, "white"), "line"),
    "eight": (lambda: Circuit(EIGHT).road("black"), "forks or crosses itself"),
    "eight in sand": (lambda: Circuit(EIGHT, GRASS).road(SAND, 2.5).road(TARMAC), "#5a5a5e shape .* crosses itself"),
    "short cut": (lambda: Circuit(OVAL).road("black").line([(320, 70), (320, 410)], "black", 40), "forks"),
    "dead end": (lambda: Circuit(OVAL).road("black").line([(70, 240), (480, 240)], "black", 40), "would miss much"),
    "narrow": (lambda: Circuit(OVAL).road("black").disc((320, 132), 79, "white"), r"too narrow near 3\d\d,[45]\d\."),
    "gravel": (gravel, "the road may be the #bbbbbb shape at .*, or the #444444 shape at"),
    "disc": (lambda: Circuit(OVAL).disc((320, 240), 200, "black"), "no road was found.* #000000 shape at 3"),
    "frame": (lambda: Circuit(OVAL).frame().caption(), "no road was found"),
    "noise": (lambda: changed(Circuit(OVAL, "grey"), with_noise), "no road was found|blank"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_what_is_not_clearly_one_loop_is_refused_with_what_was_seen(kind):
    draw, message = REFUSED[kind]
    with pytest.raises(evo.InputError, match=rf"^track\.png: .*({message})"):
        read(draw())


@pytest.mark.parametrize("road", ["#444", (60, 60, 60), "570,240", (570, 240)])
def test_a_colour_or_a_point_settles_a_doubt(road):
    assert_follows(read(gravel(), road=road), gravel())


def test_a_colour_finds_a_road_that_many_lines_cut_up():
    circuit = Circuit(OVAL, GRASS).road(SAND, 2).road(TARMAC)
    for gate in range(40):
        circuit.bar("white", at=gate / 40, thickness=2)
    assert_follows(read(circuit, road=TARMAC), circuit)


@pytest.mark.parametrize(
    ("road", "message"),
    [
        ("red", "no loop is #ff0000"),
        ("2,2", "the point 2,2 is #4c9a3f, and on no loop"),
        ((700, 2), "outside the picture, which is 640 x 480 pixels"),
        ("tarmac", "road should be a colour, .* but is 'tarmac'"),
    ],
)
def test_a_road_that_is_wrongly_named_is_refused(road, message):
    with pytest.raises(evo.InputError, match=message):
        read(gravel(), road=road)


def test_tracks_come_from_files_folders_and_patterns_beside_the_caller(caplog):
    Path("game/maps [new]").mkdir(parents=True)
    Circuit(OVAL).road("black").picture.save("game/maps [new]/b.PNG")
    Circuit(BEAN, width=20).road("black").picture.save("game/maps [new]/a.png")
    for name in "._a.png", "notes.pdf", "c.svg":
        Path("game/maps [new]", name).write_text("no picture", "utf-8")
    code = "import evolarium\ntracks = evolarium.read_tracks(['maps [new]', 'maps [new]/*a.png', 'maps [new]/b.PNG'])"
    Path("game/world.py").write_text(code, "utf-8")
    tracks = runpy.run_path("game/world.py")["tracks"]
    assert [track.name for track in tracks] == ["a.png", "b.PNG", "a.png", "b.PNG"]
    assert len({track.walls.shape for track in tracks} | {track.progress.shape for track in tracks}) == 1
    assert_follows(tracks[1], Circuit(OVAL))
    assert caplog.messages == ["c.svg is left out, since that format cannot be read. Save it as PNG."]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: evo.read_tracks("missing"), "There is no picture at .*missing"),
        (lambda: evo.read_tracks([]), "Name from 1 to 1,000 pictures of tracks, not 0"),
        (lambda: evo.read_tracks(["maps"] * 501), "not 1,002"),
        (lambda: evo.read_track("maps"), "maps has 2 pictures. Name one"),
        (lambda: evo.read_tracks("maps"), "a.png: it is not a picture"),
    ],
)
def test_files_that_are_wrong_are_named(call, message):
    Path("maps").mkdir()
    for name in "a.png", "b.png":
        Path("maps", name).write_text("no picture", "utf-8")
    with pytest.raises(evo.InputError, match=message):
        call()
