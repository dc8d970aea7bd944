"""A race car that sees with rays, on tracks that are read from pictures.

evolarium train NAME.py --watch --out runs/car
evolarium eval runs/car --world NAME.py --set world.tracks=tracks/test    on tracks that it has never seen
evolarium play NAME.py --set world.laps=3                                 drive it yourself

To make a track, paint one closed loop, or draw its two borders. If it is unclear which part of a picture is the road,
set world.road to the road's colour or to a point on it. The car starts anywhere on the road, facing either way. The
faster it goes, the wider it turns.
"""

import cmath
import functools
import math

import numpy as np
from scipy import ndimage

from evolarium import Scene, below, raycast_grid, read_tracks

RAYS = np.radians([-90, -45, -15, 0, 15, 45, 90])
SENSES = ("left_90", "left_45", "left_15", "ahead", "right_15", "right_45", "right_90", "speed")
ACTIONS = {"steer": float, "throttle": float}
KEYS = {"left": ("steer", -1), "right": ("steer", 1), "up": ("throttle", 1), "down": ("throttle", -1)}
STATE = {"track": int, "way": int, "ticks": int, "idle": int, "crashed": bool}
STATE |= dict.fromkeys(("x", "y", "heading", "speed", "laps", "farthest"), float)
SETTINGS = {"tracks": ["tracks/train"], "road": "", "laps": 1, "top_speed": 1.6, "grip": 0.06}
METRICS = ("finished", "laps", "speed")

# These are in cells and ticks.
ENGINE = 0.03
BRAKES = 0.06
TIGHTEST_TURN = 2.5
NOSE = 1.0
SIGHT = 30.0
PATIENCE = 90
VERGE = 7


def load(settings):
    """Ordinary Python. What it returns is `level`, so other tracks need no compiling."""
    tracks = read_tracks(settings.tracks, road=settings.road)  # pictures, folders or patterns
    return {
        "walls": [track.walls for track in tracks],
        "progress": [track.progress for track in tracks],
        "starts": [track.centre for track in tracks],
        "lengths": [track.length for track in tracks],
    }


def reset(state, level, rng):
    state.track = below(rng, len(level.walls))
    state.way = 2 * below(rng, 2) - 1
    state.x, state.y, clockwise = level.starts[state.track, below(rng, level.starts.shape[1])]
    state.heading = clockwise if state.way == 1 else clockwise + math.pi


def ray(state, level, angle, reach):
    return raycast_grid(level.walls[state.track], state.x, state.y, state.heading + angle, reach)


def sense(state, level, agent, senses):
    for index, angle in enumerate(RAYS):
        senses[index] = 2 * math.sqrt(ray(state, level, angle, SIGHT) / SIGHT) - 1  # finer where it is near
    senses[len(RAYS)] = 2 * state.speed / level.top_speed - 1


def step(state, level, actions, rng):
    steer, throttle = actions[0].steer, actions[0].throttle
    state.ticks += 1
    state.speed = min(max(state.speed + throttle * (ENGINE if throttle > 0 else BRAKES), 0), level.top_speed)
    state.heading += steer * state.speed / max(TIGHTEST_TURN, state.speed**2 / level.grip)
    state.crashed = ray(state, level, 0.0, state.speed + NOSE) < state.speed + NOSE
    if state.crashed:
        return True
    before = level.progress[state.track, int(state.y), int(state.x)]
    state.x += state.speed * math.cos(state.heading)
    state.y += state.speed * math.sin(state.heading)
    gain = level.progress[state.track, int(state.y), int(state.x)] - before
    state.laps += state.way * (gain - round(gain))  # progress starts again from 0 on each lap
    state.idle = 0 if state.laps > state.farthest + 1e-9 else state.idle + 1
    state.farthest = max(state.farthest, state.laps)
    return state.laps >= level.laps or state.idle > PATIENCE


def score(state, level, agent, result):
    """First get round, and then be quick about it."""
    result.finished = state.laps >= level.laps
    result.laps = min(state.laps, level.laps)
    result.speed = state.laps * level.lengths[state.track] / state.ticks
    result.fitness = result.laps / level.laps + result.finished * result.speed / level.top_speed


@functools.lru_cache(16)
def artwork(walls, shape):
    """Mown grass, sand, kerbs and tarmac, at several pixels to the cell, and their size in cells."""
    road = ~np.frombuffer(walls, bool).reshape(shape)
    road = road[tuple(slice(cells.max() + 1 + VERGE) for cells in road.nonzero())]
    zoom = 900 / max(road.shape)
    depth = ndimage.distance_transform_edt(road) - ndimage.distance_transform_edt(~road)
    depth = ndimage.zoom(ndimage.gaussian_filter(depth, 1.3), zoom, order=1, grid_mode=True, mode="nearest")
    y, x = (np.indices(depth.shape) / zoom).astype(int)
    grass = np.indices(depth.shape).sum(axis=0) // 60 % 2
    kerb = 3 + (x // 3 + y // 3) % 2
    colours = np.uint8([(88, 158, 76), (96, 168, 83), (214, 196, 148), (220, 50, 47), (245, 245, 240), (58, 61, 70)])
    return colours[np.select([depth > 0.3, depth > -1.1, depth > -2.2], [5, kerb, 2], grass)], road.shape


def scene(state, level):
    ground, (height, width) = artwork(level.walls[state.track].tobytes(), level.walls.shape[1:])
    notes = {"laps": round(state.laps, 2), "km/h": round(150 * state.speed)}
    picture = Scene(width, height, (width / 2, height / 2), ground=ground, notes=notes)
    car = complex(state.x, state.y)
    ends = [car + cmath.rect(ray(state, level, angle, SIGHT), state.heading + angle) for angle in RAYS]
    picture.lines(car, ends, 0.18, "#7fb8d8")
    picture.add("ball", ends, 0.9, "#40e0ff")
    picture.sprite("racer.png", car, 6, heading=state.heading)
    lap = f"LAP {min(int(state.laps) + 1, level.laps)}/{level.laps}"
    words = "CRASHED" if state.crashed else "FINISHED" if state.laps >= level.laps else lap
    picture.text(words, (2, 3), width / 26, align="left")
    return picture
