"""A buggy with no brain, whose chassis and wheels evolve on hills that get steeper.

evolarium train NAME.py --watch --out runs/buggy
evolarium eval runs/buggy --world NAME.py --set world.course=2    on other hills

The physics is pymunk's, which comes with the extra `physics`. There is no STATE, so the state can hold its objects.
The throttle is always open. A drive ends when the buggy flips or stalls, or when the time is up.
"""

import cmath
import colorsys
import math
from collections import namedtuple

import numpy as np
import pymunk

from evolarium import Choice, Integer, Real, Reals, Scene

CORNERS = 6
MOST_WHEELS = 4
Tyre = namedtuple("Tyre", "name grip density colour")
TYRES = [Tyre("slick", 0.7, 2, "slategrey"), Tyre("knobbly", 1.0, 4, "#212121"), Tyre("spiked", 1.3, 8, "#3e2723")]

DESIGN = {
    "spokes": Reals(CORNERS, 0.3, 1.6),  # from the driver to each corner of the chassis, in metres
    "wheels": Integer(2, MOST_WHEELS),
    "mounts": Reals(MOST_WHEELS, 0, CORNERS),  # 1.5 is halfway between corners 1 and 2
    "radii": Reals(MOST_WHEELS, 0.15, 0.8),
    "tyres": Choice([tyre.name for tyre in TYRES]),
    "springs": Real(100, 3000, log=True),  # newtons a metre
    "gear": Real(5, 35),  # the wheels' top speed, in radians a second. A high gear has less torque
}
SETTINGS = {"course": 1}
METRICS = ("metres",)
DETERMINISTIC = True
PACE = 20
MAX_STEPS = 18 * PACE

SUBSTEPS = 2
POWER = 2500.0  # watts, which the wheels share
DRIVER = 15.0  # kilograms
TRAVEL = 0.4  # of the suspension, in metres
PATIENCE = 1.0  # seconds in which it must gain half a metre
FLIPPED = 2.0  # radians
STRETCH = 1.5  # metres of ground that are straight
PARTS = pymunk.ShapeFilter(group=1)  # those of one group pass through each other
SKY, GRASS, EARTH = "#cfe8f7", "#5a9e3f", "#7a5638"


def load(settings):
    """The ground, as complex numbers in which 1 is a metre forwards and 1j is a metre up."""
    rng = np.random.default_rng(settings.course)
    x = np.arange(-12, 180, STRETCH)
    waves = np.sin(np.cumsum(rng.uniform(0.5, 1.1, len(x))))
    bumps = rng.uniform(-0.3, 0.3, len(x))
    slopes = (waves + bumps) * np.sqrt(np.clip(x - 3, 0, None) / 50)  # it starts on level ground
    return {"ground": x + 1j * np.cumsum(slopes * STRETCH)}


def pair(place):
    return place.real, place.imag


def corners(design):
    """Of the chassis, anticlockwise from the top of its back."""
    return design.spokes * 1j * np.exp(1j * math.tau * (np.arange(CORNERS) + 0.5) / CORNERS)


def mounts(design):
    return np.interp(design.mounts[: design.wheels], range(CORNERS), corners(design), period=CORNERS)


def add_chassis(space, design):
    chassis = pymunk.Body()
    chassis.position = 0, 2.5
    hull = pymunk.Poly(chassis, [pair(corner) for corner in corners(design)])
    hull.mass = DRIVER + 4 * hull.area
    hull.friction = 0.5
    hull.filter = PARTS
    space.add(chassis, hull)
    return chassis


def add_wheel(space, design, chassis, mount, radius):
    wheel = pymunk.Body()
    wheel.position = chassis.local_to_world(pair(mount - TRAVEL * 1j))
    tyre = pymunk.Circle(wheel, radius)
    tyre.mass = 1 + TYRES[design.tyres].density * tyre.area
    tyre.friction = TYRES[design.tyres].grip
    tyre.filter = PARTS
    slider = pymunk.GrooveJoint(chassis, wheel, pair(mount), pair(mount - TRAVEL * 1j), (0, 0))
    spring = pymunk.DampedSpring(chassis, wheel, pair(mount + 1j), (0, 0), 1 + TRAVEL, design.springs, 60)
    motor = pymunk.SimpleMotor(chassis, wheel, design.gear)
    motor.max_force = POWER / design.gear / design.wheels
    space.add(wheel, tyre, slider, spring, motor)
    return wheel


def lay_ground(state, level):
    """Only as far as the buggy has come, since most do not come far."""
    while state.laid + 1 < len(level.ground) and level.ground[state.laid].real < state.metres + 5:
        start, end = level.ground[state.laid : state.laid + 2]
        stretch = pymunk.Segment(state.space.static_body, pair(start - 0.2j), pair(end - 0.2j), 0.2)
        stretch.friction = 1
        state.space.add(stretch)
        state.laid += 1


def reset(state, level, rng):
    design = state.design[0]
    state.space = pymunk.Space()
    state.space.gravity = 0, -9.8
    state.chassis = add_chassis(state.space, design)
    places = zip(mounts(design), design.radii, strict=False)
    state.wheels = [add_wheel(state.space, design, state.chassis, mount, radius) for mount, radius in places]
    state.laid = 0
    state.metres = 0.0
    state.milestone = 0.0
    state.waited = -1.0  # it has a second more in which to land
    lay_ground(state, level)


def step(state, level, actions, rng):
    for _ in range(SUBSTEPS):
        state.space.step(1 / PACE / SUBSTEPS)
    state.metres = max(state.metres, state.chassis.position.x)
    state.waited += 1 / PACE
    if state.metres > state.milestone + 0.5:
        state.milestone = state.metres
        state.waited = 0.0
        lay_ground(state, level)
    return state.waited > PATIENCE or abs(state.chassis.angle) > FLIPPED


def score(state, level, agent, result):
    result.fitness = result.metres = state.metres


def draw_hills(picture, ground):
    """Under each stretch are a column and a thick bar of earth, which together leave no gap."""
    start, end = ground[:-1], ground[1:]
    along = (end - start) / abs(end - start)
    lower_ends = (start + end).real / 2 + 1j * np.maximum(start.imag, end.imag)
    picture.add("box", lower_ends + 10j, (STRETCH + 0.05, 20), EARTH)
    picture.lines(start + (0.7 + 0.75j) * along, end - (0.7 - 0.75j) * along, 1.4, EARTH)
    picture.lines(start + 0.1j * along, end + 0.1j * along, 0.2, GRASS)
    signs = ground[ground.real % 15 == 0]
    picture.text([f"{sign.real:.0f} m" for sign in signs], signs + 2j, 0.7, "wheat")


def scene(state, level):
    """A scene's y points down, so each place is conjugated."""
    design = state.design[0]
    driver = complex(*state.chassis.position).conjugate()
    turn = cmath.exp(-1j * state.chassis.angle)
    picture = Scene(20, 10, centre=driver, ground=SKY, notes={"metres": round(state.metres, 1)})
    draw_hills(picture, level.ground[abs(level.ground.real - driver.real) < 13].conj())

    (hull,) = state.chassis.shapes
    frame = driver + turn * (np.array(hull.get_vertices()) @ [1, -1j])
    paint = colorsys.hsv_to_rgb(design.spokes.sum() / 3 % 1, 0.8, 0.9)  # relatives have like colours
    picture.lines(driver, frame, 0.06, paint)
    picture.lines(frame, np.roll(frame, 1), 0.14, paint)

    hubs = np.array([wheel.position for wheel in state.wheels]) @ [1, -1j]
    radii = design.radii[: design.wheels]
    spins = np.exp([-1j * wheel.angle for wheel in state.wheels])
    picture.add("ball", hubs, 2 * radii, TYRES[design.tyres].colour)
    picture.add("ball", hubs, 1.2 * radii, "silver")
    picture.lines(hubs - 0.5 * radii * spins, hubs + 0.5 * radii * spins, 0.08, "dimgrey")
    picture.lines(driver + turn * mounts(design).conj(), hubs, 0.1, "goldenrod")
    picture.add("ball", driver, 0.5, "white")  # the helmet, and then its visor
    picture.add("box", driver + 0.12, (0.28, 0.16), "black")
    return picture
