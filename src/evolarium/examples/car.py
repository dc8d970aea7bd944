"""A race car that sees with rays, on tracks that are read from pictures.

evolarium train NAME.py --watch --out runs/car
evolarium eval runs/car --world NAME.py --set world.tracks=tracks/test    on tracks that it has never seen
evolarium play NAME.py --set world.laps=3                                 drive it yourself

To make a track, paint one closed loop with a wide brush on a plain or transparent background. Any colours and any size
will do. The car starts anywhere on it, facing either way. The faster it goes, the wider it turns.
"""

import cmath
import functools
import math
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from scipy import ndimage

from evolarium import InputError, Scene, below, raycast_grid, wrap_angle

RAYS = np.radians([-90, -45, -15, 0, 15, 45, 90])
SENSES = ("left_90", "left_45", "left_15", "ahead", "right_15", "right_45", "right_90", "speed")
ACTIONS = {"steer": float, "throttle": float}
KEYS = {"left": ("steer", -1), "right": ("steer", 1), "up": ("throttle", 1), "down": ("throttle", -1)}
STATE = {"track": int, "way": int, "ticks": int, "idle": int, "crashed": bool}
STATE |= dict.fromkeys(("x", "y", "heading", "speed", "laps", "farthest"), float)
SETTINGS = {"tracks": ["tracks/train"], "laps": 1, "top_speed": 1.6, "grip": 0.06}  # pictures, folders or patterns
METRICS = ("finished", "laps", "speed")
CONFIG = {"stop.steps": 50_000_000}
ENGINE, BRAKES, TIGHTEST_TURN, NOSE, SIGHT, PATIENCE, VERGE = 0.03, 0.06, 2.5, 1.0, 30.0, 90, 7  # in cells and ticks


def load(settings):
    """Ordinary Python. What it returns is `level`, so other tracks need no compiling."""
    tracks = [survey(read_road(file), file.name) for name in settings.tracks for file in pictures(name)]
    if not tracks:
        raise InputError("world.tracks should name at least one picture.")
    progress, starts, lengths = zip(*tracks, strict=True)
    side = max(max(grid.shape) for grid in progress)
    progress = np.array([np.pad(grid, [(0, side - cells) for cells in grid.shape]) for grid in progress])
    return {"walls": progress == 0, "progress": progress, "starts": starts, "lengths": lengths}


def pictures(name):
    for path in (Path(__file__).parent / name, Path(name)):
        files = [path] if path.is_file() else path.iterdir() if path.is_dir() else path.parent.glob(path.name)
        if found := sorted(file for file in files if file.suffix.lower() in Image.registered_extensions()):
            return found
    raise InputError(f"world.tracks has {name!r}, but there is no picture there.")


def read_road(file):
    """The largest patch that differs from the picture's rim, as cells: 100 across, or more if the road is thin."""
    with Image.open(file) as picture:
        picture = ImageOps.contain(ImageOps.exif_transpose(picture).convert("RGBA"), (600, 600))
    pixels = np.asarray(picture.convert("RGBa"), float)
    rim = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    contrast = np.linalg.norm(pixels - np.median(rim, axis=0), axis=2)
    if contrast.max() <= 30:
        raise InputError(f"{file.name} is blank. Paint a loop on it.")
    patches, _ = ndimage.label(contrast > np.median(contrast[contrast > 30]) / 2)
    road = Image.fromarray(patches == 1 + np.bincount(patches.flat)[1:].argmax())
    road = road.crop(road.getbbox()).convert("L")
    width = 4 * ndimage.distance_transform_edt(padded := np.pad(road, 1))[padded > 0].mean()
    across = int(np.clip(7 * max(road.size) / width, 100, 400))
    return np.pad(np.asarray(ImageOps.contain(road, (across, across))) > 127, VERGE)


def survey(road, name):
    """How far round the lap each cell is, as an angle above 0; some starts, which face clockwise; the lap's length."""
    grass, _ = ndimage.label(~road)
    outside, holes = grass == 1, [hole for hole in np.flatnonzero(np.bincount(grass.flat) > 40) if hole > 1]
    if len(holes) != 1:
        raise InputError(f"{name} should show one closed loop, but its road {'forks' if holes else 'has a gap'}.")
    infield = grass == holes[0]
    road = ~(outside | infield)  # with any specks and markings filled in

    # Cut the road above the infield, and count the steps from one side of the cut to each cell.
    top, cut = np.argwhere(infield)[0].tolist()
    steps = np.zeros(road.shape)
    steps[:top, cut] = road[:top, cut]
    queue = np.argwhere(steps).tolist()
    for row, column in queue:
        for near in ((row, column + 1), (row + 1, column), (row - 1, column), (row, column - 1)):
            if road[near] and not steps[near] and not (steps[row, column] == 1 and near[1] < cut):
                steps[near] = steps[row, column] + 1
                queue.append(near)

    inner, outer = ndimage.distance_transform_edt(~infield), ndimage.distance_transform_edt(~outside)
    rows, columns = np.nonzero((abs(inner - outer) <= 1) & road)
    if (inner + outer)[road].min() < 4:
        raise InputError(f"{name} has a road that is too narrow in places. Paint it with a wider brush.")
    south, east = (slope[rows, columns] for slope in np.gradient(ndimage.gaussian_filter(inner - outer, 1.5)))
    starts = np.column_stack([columns + 0.5, rows + 0.5, np.arctan2(east, -south)])
    length = road.sum() / (inner + outer - 1)[rows, columns].mean()
    return steps * math.tau / steps.max(), starts[np.linspace(0, len(starts) - 1, 200, dtype=int)], length


def reset(state, level, rng):
    state.track, state.way = below(rng, len(level.walls)), 2 * below(rng, 2) - 1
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
    state.laps += state.way * wrap_angle(level.progress[state.track, int(state.y), int(state.x)] - before) / math.tau
    state.idle = 0 if state.laps > state.farthest + 1e-9 else state.idle + 1
    state.farthest = max(state.farthest, state.laps)
    return state.laps >= level.laps or state.idle > PATIENCE


def score(state, level, agent, result):
    """First get round, and then be quick about it."""
    result.finished, result.laps = state.laps >= level.laps, min(state.laps, level.laps)
    result.speed = state.laps * level.lengths[state.track] / state.ticks
    result.fitness = result.laps / level.laps + result.finished * result.speed / level.top_speed


@functools.lru_cache(16)
def artwork(walls, side):
    """Mown grass, sand, kerbs and tarmac, at several pixels to the cell, and their size in cells."""
    road = ~np.frombuffer(walls, bool).reshape(side, side)
    road = road[tuple(slice(cells.max() + 1 + VERGE) for cells in road.nonzero())]
    depth, zoom = ndimage.distance_transform_edt(road) - ndimage.distance_transform_edt(~road), 900 / max(road.shape)
    depth = ndimage.zoom(ndimage.gaussian_filter(depth, 1.3), zoom, order=1, grid_mode=True, mode="nearest")
    y, x = (np.indices(depth.shape) / zoom).astype(int)
    grass, kerb = np.indices(depth.shape).sum(axis=0) // 60 % 2, 3 + (x // 3 + y // 3) % 2
    colours = np.uint8([(88, 158, 76), (96, 168, 83), (214, 196, 148), (220, 50, 47), (245, 245, 240), (58, 61, 70)])
    return colours[np.select([depth > 0.3, depth > -1.1, depth > -2.2], [5, kerb, 2], grass)], road.shape


def scene(state, level):
    ground, (height, width) = artwork(level.walls[state.track].tobytes(), level.walls.shape[1])
    notes = {"laps": round(state.laps, 2), "km/h": round(150 * state.speed)}
    picture, car = Scene(width, height, (width / 2, height / 2), ground=ground, notes=notes), complex(state.x, state.y)
    ends = [car + cmath.rect(ray(state, level, angle, SIGHT), state.heading + angle) for angle in RAYS]
    picture.lines(car, ends, 0.18, "#7fb8d8")
    picture.add("ball", ends, 0.9, "#40e0ff")
    picture.sprite("racer.png", car, 6, heading=state.heading)
    lap = f"LAP {min(int(state.laps) + 1, level.laps)}/{level.laps}"
    words = "CRASHED" if state.crashed else "FINISHED" if state.laps >= level.laps else lap
    picture.text(words, (2, 3), width / 26, align="left")
    return picture
