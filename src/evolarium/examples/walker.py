"""A creature of nodes and muscles, whose body evolves with its brain.

evolarium train NAME.py --watch --out runs/walker
evolarium eval runs/walker --world NAME.py --set world.bumps=0.3      on rougher ground
evolarium eval runs/walker --world NAME.py --set world.substeps=8     with half the time step

Each node is joined by a muscle to the two before it, so the body is a strip of triangles. The design says how many
nodes there are, where they lie, how well they grip and how strong each muscle is. A strong muscle is a heavy one.
"""

import math

import numpy as np

from evolarium import Integer, Reals, Scene, between

NODES = 8
MUSCLES = np.array([(node - back, node) for node in range(NODES) for back in (2, 1) if node >= back])

DESIGN = {
    "nodes": Integer(3, NODES),
    "x": Reals(NODES, -1, 1),
    "y": Reals(NODES, 0, 1),
    "grip": Reals(NODES, 0.1, 1),
    "strength": Reals(len(MUSCLES), 0.1, 1),
}
SENSES = ["tick", "tock", "speed", "climb"]
SENSES += [f"{sense}_{node}" for node in range(NODES) for sense in ("touch", "ahead", "above")]
ACTIONS = [f"muscle_{first}_{second}" for first, second in MUSCLES]
CONTINUOUS = True

# A place is a complex number in metres, in which 1 is forwards and 1j is up.
STATE = {"place": (complex, NODES), "velocity": (complex, NODES), "mass": (float, NODES), "touch": (bool, NODES)}
STATE |= {"rest": (float, len(MUSCLES)), "pull": (float, len(MUSCLES)), "ground": (float, 64), "time": float}
SETTINGS = {"bumps": 0.15, "substeps": 4}
METRICS = ("metres",)
PACE = 30
MAX_STEPS = 6 * PACE
CONFIG = {"stop.steps": 60_000_000}

GRAVITY = 9.8
BEAT = 1.5  # of the clock that it senses, in hertz
SHORTEST_MUSCLE = 0.3
CONTRACTION = 0.3  # the most that a muscle shortens or lengthens, as a share of its rest length
REACTION = 0.1  # seconds in which a muscle follows the brain
STIFFNESS = 400.0  # of a muscle at full strength
DAMPING = 10.0
GROUND_STIFFNESS = 2500.0  # for each kilogram
GROUND_DAMPING = 40.0
BUMP_LENGTH = 1.5
SKY = np.linspace((160, 205, 245), (245, 250, 250), 64)[:, None]


def muscle_count(design):
    return 2 * design.nodes - 3


def centre(state, values):
    """The mean over its nodes."""
    return values[: state.design[0].nodes].mean()


def ground_at(state, x):
    """Its height and its slope. The ground repeats itself."""
    bump = math.floor(x / BUMP_LENGTH)
    height = state.ground[bump % len(state.ground)]
    slope = (state.ground[(bump + 1) % len(state.ground)] - height) / BUMP_LENGTH
    return height + slope * (x - bump * BUMP_LENGTH), slope


def reset(state, level, rng):
    design = state.design[0]
    for bump in range(2, len(state.ground) - 1):  # it starts on level ground
        state.ground[bump] = between(rng, -level.bumps, level.bumps)
    lowest = design.y[: design.nodes].min()
    middle = centre(state, design.x)
    for node in range(design.nodes):
        state.place[node] = complex(design.x[node] - middle, design.y[node] - lowest)
        state.mass[node] = 0.3
    for muscle in range(muscle_count(design)):
        first, second = MUSCLES[muscle]
        state.rest[muscle] = max(abs(state.place[second] - state.place[first]), SHORTEST_MUSCLE)
        state.mass[first] += design.strength[muscle] / 2
        state.mass[second] += design.strength[muscle] / 2


def sense(state, level, agent, senses):
    velocity = centre(state, state.velocity)
    middle = centre(state, state.place)
    phase = math.tau * BEAT * state.time
    senses[:4] = math.sin(phase), math.cos(phase), velocity.real, velocity.imag
    for node in range(state.design[0].nodes):
        offset = state.place[node] - middle
        senses[4 + 3 * node : 7 + 3 * node] = state.touch[node], offset.real, offset.imag


def flex(state, muscle, dt):
    """A muscle is a damped spring whose length the brain sets."""
    first, second = MUSCLES[muscle]
    gap = state.place[second] - state.place[first]
    length = math.sqrt(gap.real**2 + gap.imag**2 + 1e-6)
    along = gap * (1 / length)
    stretch = length - state.rest[muscle] * (1 - CONTRACTION * state.pull[muscle])
    parting = ((state.velocity[second] - state.velocity[first]) * along.conjugate()).real
    impulse = state.design[0].strength[muscle] * (STIFFNESS * stretch + DAMPING * parting) * dt
    state.velocity[first] += along * (impulse / state.mass[first])
    state.velocity[second] -= along * (impulse / state.mass[second])


def move(state, node, dt):
    """The ground is a damped spring too, and friction is in proportion to its push."""
    velocity = state.velocity[node] - GRAVITY * dt * 1j
    height, slope = ground_at(state, state.place[node].real)
    depth = height - state.place[node].imag
    state.touch[node] = depth > 0
    if depth > 0:
        along = complex(1, slope) * (1 / math.sqrt(1 + slope**2))
        sliding = velocity * along.conjugate()
        push = max(GROUND_STIFFNESS * depth - GROUND_DAMPING * sliding.imag, 0) * dt
        friction = min(abs(sliding.real), state.design[0].grip[node] * push)
        velocity += complex(-math.copysign(friction, sliding.real), push) * along
    state.velocity[node] = velocity
    state.place[node] += velocity * dt


def step(state, level, actions, rng):
    design = state.design[0]
    dt = 1 / (PACE * level.substeps)
    for _ in range(level.substeps):
        for muscle in range(muscle_count(design)):
            state.pull[muscle] += (actions[0, muscle] - state.pull[muscle]) * dt / REACTION
            flex(state, muscle, dt)
        for node in range(design.nodes):
            move(state, node, dt)
    state.time += 1 / PACE


def score(state, level, agent, result):
    result.fitness = result.metres = centre(state, state.place).real


def scene(state, level):
    """A scene's y points down, so each place is conjugated."""
    design = state.design[0]
    metres = centre(state, state.place).real
    picture = Scene(10, 4.5, centre=(metres - 1.2, -1.25), ground=SKY, notes={"metres": round(metres, 1)})
    hills = np.arange(-2, 2) + round(metres / 28)
    picture.add("ball", 7 * hills + 0.75 * metres + 1j * (1 + hills % 3 / 2), (11, 6), "#c4e0e6")  # far, so slow
    x = (np.arange(-27, 18) + round(4 * metres)) / 4
    ground = np.array([complex(each, -ground_at(state, each)[0]) for each in x])
    picture.add("box", ground + 1.1j, (0.26, 2), "#7a5638")
    picture.lines(ground[:-1] + 0.1j, ground[1:] + 0.1j, 0.2, "#5a9e3f")
    marks = ground[x % 2 == 0]
    picture.add("box", marks + 0.3j, (0.05, 0.2), "wheat")
    picture.text([f"{mark.real:.0f} m" for mark in marks], marks.real + 0.75j, 0.3, "wheat")

    places = state.place[: design.nodes].conj() - 0.08j
    first, second = MUSCLES[: muscle_count(design)].T
    pull = (1 + state.pull[: len(first), None].clip(-1, 1)) / 2
    colours = (1 - pull) * (255, 190, 130) + pull * (200, 20, 50)  # red as it pulls
    picture.lines(places[first], places[second], 0.02 + 0.08 * design.strength[: len(first)], colours)
    picture.add("ball", places, 0.21, "#22252e")
    picture.add("ball", places, 0.16, 255 - 230 * design.grip[: design.nodes, None])  # the darker, the more grip
    return picture
