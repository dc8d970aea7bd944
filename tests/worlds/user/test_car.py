"""The example car: its reading of pictures, its rules, and that it learns."""

import cmath
import math
import runpy
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter

import evolarium as evo
from evolarium.engine.stepper import Stepper
from evolarium.render.painter import paint
from evolarium.render.subjects import Film, Subject
from evolarium.runs.config.sources import build_config


@pytest.fixture
def car():
    return evo.new("car", like="car")


def ring(mode="RGB", page="white", ink="black", side=400, width=0.1, sweep=360):
    """The road's outside is 0.8 of the picture across, and `width` is a share of that."""
    picture = Image.new(mode, (side, side), page)
    ImageDraw.Draw(picture).arc(
        [side * 0.1, side * 0.1, side * 0.9, side * 0.9], 0, sweep, ink, int(0.8 * side * width)
    )
    return picture


def marked(picture, *box):
    ImageDraw.Draw(picture).rectangle(box[:4], box[4])
    return picture


def load(car, *tracks):
    return runpy.run_path(str(car))["load"](SimpleNamespace(tracks=tracks))


def on_the_ring(car, **settings):
    ring().save("ring.png")
    settings = {f"world.{name}": value for name, value in (settings | {"tracks": "ring.png"}).items()}
    return Stepper(build_config(car, None, settings).world, compiled=False)


@pytest.mark.parametrize(
    ("name", "picture"),
    [
        ("plain.bmp", ring("1")),
        ("blurred.JPG", ring(page="green", ink="grey").filter(ImageFilter.GaussianBlur(2))),
        ("chalk.gif", ring(page="black", ink="white")),
        ("white [on nothing].png", ring("RGBA", "#0000", "white")),
        ("black on nothing.png", ring("RGBA", "#0000", "black")),
        ("deep.png", ring("I;16", 65535, 0)),
        ("tiny.png", ring(side=50)),
        ("huge.png", ring("L", side=4000)),
        ("to the rim.png", ring().crop((40, 40, 361, 361))),
        ("marked.png", marked(marked(ring(ink="silver"), 180, 180, 220, 220, "black"), 190, 52, 210, 58, "white")),
    ],
)
def test_any_picture_of_a_ring_gives_that_ring(car, name, picture):
    picture.save(name)
    level = load(car, name)
    places = np.indices(level["walls"].shape[1:]).transpose(1, 2, 0) @ [1j, 1] - 56.5 * (1 + 1j)
    road = (abs(places) > 40) & (abs(places) < 50)
    assert (road == level["walls"][0]).sum() < 0.15 * road.sum()
    assert level["lengths"][0] == pytest.approx(45 * math.tau, rel=0.1)
    driven = ~level["walls"][0]
    lead = np.angle(np.exp(1j * level["progress"][0][driven]) / (1j * places[driven]))
    assert np.ptp(lead) < math.tau / 12  # progress is in steps along rows and columns, so it is not quite the angle
    x, y, heading = level["starts"][0].T
    outwards = x + 1j * y - 57 * (1 + 1j)
    assert abs(outwards) == pytest.approx(45, abs=2)
    assert abs(np.angle(np.exp(1j * heading) / (1j * outwards))).max() < 0.3


def test_a_thin_road_is_enlarged_and_tracks_come_from_lists_folders_and_patterns(car):
    ring(side=1000, width=0.025).save("thin.png")
    assert load(car, "thin.png")["lengths"][0] == pytest.approx(math.pi * 7 / 0.025, rel=0.15)
    assert [len(load(car, *names)["walls"]) for names in (["tracks/test"], ["thin.png", "tracks/test/h*"])] == [4, 3]


@pytest.mark.parametrize(
    ("picture", "message"),
    [
        (None, "has 'track.png', but there is no picture there"),
        (ring(ink="white"), "track.png is blank"),
        (ring(sweep=340), "track.png should show one closed loop, but its road has a gap"),
        (ring(width=0.5), "has a gap"),
        (marked(ring(), 50, 190, 350, 210, "black"), "its road forks"),
        (marked(ring(), 180, 45, 220, 90, "white"), "too narrow"),
    ],
)
def test_a_picture_that_is_no_track_is_refused(car, picture, message):
    if picture:
        picture.save("track.png")
    with pytest.raises(evo.InputError, match=message):
        evo.check(car, settings={"world.tracks": "track.png"})


@pytest.mark.parametrize(("grip", "finishes"), [(0.06, True), (0.02, False)])
def test_a_lap_is_once_round_either_way_and_too_much_speed_for_the_bend_crashes(car, grip, finishes):
    stepper, ways = on_the_ring(car, grip=grip, top_speed=1.4), set()  # which takes a grip of 1.4 ** 2 / 45
    state = stepper.states[0].own
    for seed in range(4):
        stepper.reset(seed)
        turned, ended = 0, False
        while not ended:
            place = complex(state.x - 57, state.y - 57)
            aim = cmath.rect(45, cmath.phase(place) + 0.2 * state.way) - place
            stepper.actions[0] = np.clip(9 * evo.wrap_angle(cmath.phase(aim) - state.heading), -1, 1), 1
            ended = stepper.step()
            turned += state.way * cmath.phase(complex(state.x - 57, state.y - 57) / place) / math.tau
        ways.add(state.way)
        assert (stepper.results[0].finished, state.crashed) == (finishes, not finishes)
        assert stepper.results[0].laps == pytest.approx(turned, abs=0.03)
    assert ways == {-1, 1}


def test_the_rays_measure_the_road_and_a_car_that_stands_still_is_stopped(car):
    stepper = on_the_ring(car)
    stepper.reset(0)
    state = stepper.states[0].own
    state.x, state.y, state.heading = 57, 10, 0  # 3 inside the outer edge, at the top
    ticks = next(tick for tick in range(1, 999) if stepper.step())
    *rays, speed = stepper.senses[0]
    assert 30 * ((np.array(rays)[[0, 3, 6]] + 1) / 2) ** 2 == pytest.approx([3, math.sqrt(50**2 - 47**2), 7], abs=1.2)
    assert (ticks, speed, stepper.results[0].fitness) == (91, -1, 0)


def test_it_learns_to_drive_tracks_that_it_has_not_seen_and_is_drawn(car):
    run = evo.train(car, settings={"scoring.test_episodes": 20, "stop.steps": 4_000_000}, workers=1)
    assert run.evaluate(episodes=50, settings={"world.tracks": "tracks/test"}).metrics["finished"].mean > 0.7
    first, last = (np.asarray(paint(scene, 480), int) for scene in Film([Subject(run)], 0, 1, 2))
    for colour in ((58, 61, 70), (220, 50, 47), (255, 200, 20)):  # tarmac, kerbs and the car
        assert (abs(first - colour).max(axis=2) < 30).sum() > 20
    assert (first != last).any()
