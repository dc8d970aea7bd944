"""The example car: the tracks that it is given, its rules, and that it learns."""

import cmath
import math
import runpy
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image, ImageDraw

import evolarium as evo
from evolarium.engine.stepper import Stepper
from evolarium.render.film import Film
from evolarium.render.painter import paint
from evolarium.render.subjects import Subject
from evolarium.runs.config.sources import build_config


@pytest.fixture
def car():
    return evo.new("car", like="car")


def ring(page="white", ink="black", mode="RGB"):
    """The middle of the road has a radius of 45 cells, and the road is 10 wide."""
    picture = Image.new(mode, (400, 400), page)
    ImageDraw.Draw(picture).ellipse([40, 40, 360, 360], outline=ink, width=32)
    return picture


def borders():
    picture = Image.new("RGBA", (400, 400))
    for inset in 34, 72:
        ImageDraw.Draw(picture).ellipse([inset, inset, 400 - inset, 400 - inset], outline="red", width=6)
    return picture


def with_start_line():
    picture = ring()
    ImageDraw.Draw(picture).rectangle([196, 30, 204, 80], "white")
    return picture


def in_sand():
    picture = Image.new("RGB", (400, 400), "green")
    ImageDraw.Draw(picture).ellipse([15, 15, 385, 385], outline="khaki", width=82)
    ImageDraw.Draw(picture).ellipse([40, 40, 360, 360], outline="dimgrey", width=32)
    return picture


def load(car, *tracks):
    return runpy.run_path(str(car))["load"](SimpleNamespace(tracks=tracks, road=""))


def on_the_ring(car, **settings):
    ring().save("ring.png")
    settings = {f"world.{name}": value for name, value in (settings | {"tracks": "ring.png"}).items()}
    return Stepper(build_config(car, None, settings).world, compiled=False)


@pytest.mark.parametrize("picture", [borders(), with_start_line(), in_sand(), ring(51400, 10280, "I;16")])
def test_the_car_is_given_the_road_and_not_what_lies_beside_it(car, picture):
    picture.save("track.png")
    level = load(car, "track.png")
    rows, columns = np.indices(level["walls"][0].shape)
    radii = np.hypot(rows - 56.5, columns - 56.5)
    road = (radii > 40) & (radii < 50)
    assert (road == level["walls"][0]).sum() < 0.1 * road.sum()
    assert level["lengths"][0] == pytest.approx(45 * math.tau, rel=0.02)


def test_only_the_pictures_in_a_folder_are_read_and_the_world_knows_which(car):
    for name in "notes.pdf", "._hook.png", ".DS_Store", "Thumbs.db":
        Path("tracks/test", name).write_bytes(b"\0\5\26\7 no picture")
    shutil.copytree("tracks/train", "tracks/test/older.png")
    Path("tracks/test/kite.png").rename("tracks/test/KITE.PNG")
    world = build_config(car, None, {"world.tracks": "tracks/test"}).world
    assert len(world.level().own.walls) == 4
    read = {name.removeprefix("tracks/test/") for name in world.outline().modules if name.startswith("tracks/")}
    assert read == {"KITE.PNG", "harbour.png", "hook.png", "serpent.png"}


def test_a_picture_in_doubt_stops_the_car_until_its_road_is_named(car):
    picture = ring("green", "silver")
    ImageDraw.Draw(picture).ellipse([72, 72, 328, 328], outline="black", width=26)
    picture.save("track.png")
    with pytest.raises(evo.InputError, match=r"track\.png: the road may be the #c0c0c0 shape .* or the #000000 shape"):
        build_config(car, None, {"world.tracks": "track.png"}).world.level()
    world = build_config(car, None, {"world.tracks": "track.png", "world.road": "200,55"}).world
    assert world.level().own.lengths[0] == pytest.approx(45 * math.tau, rel=0.02)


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
