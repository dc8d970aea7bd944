"""A dozen problems with mixed variables and constraints, which stand in for costly simulations.

They were written after the search was fixed, and chose nothing. A function returns None where its simulation fails.
"""

from collections.abc import Callable
from math import exp, log, pi, sqrt
from typing import NamedTuple

import numpy as np

from evolarium import Choice, Integer, Real


class Problem(NamedTuple):
    simulate: Callable
    space: dict
    evaluations: int


PROBLEMS = {}


def problem(evaluations, **space):
    def register(simulate):
        PROBLEMS[simulate.__name__] = Problem(simulate, space, evaluations)
        return simulate

    return register


def answer(cost, *constraints):
    return {"fitness": float(cost), "constraints": [*map(float, constraints)]}


def several(prefix, count, variable):
    return {f"{prefix}{index}": variable for index in range(count)}


def gathered(prefix, design):
    return np.array([value for name, value in design.items() if name.rstrip("0123456789") == prefix])


# Density, modulus, strength and price by mass.
METALS = {"steel": (7850, 200e9, 350e6, 1), "aluminium": (2700, 70e9, 200e6, 3.2), "titanium": (4500, 110e9, 800e6, 9)}


@problem(
    100,
    shell=Integer(1, 40),
    head=Integer(1, 40),
    radius=Real(0.3, 2),
    length=Real(0.5, 8),
    rings=Integer(0, 8),
    metal=Choice([*METALS]),
)
def pressure_vessel(shell, head, radius, length, rings, metal):
    """Its walls are in millimetres."""
    density, modulus, strength, price = METALS[metal]
    material = 2 * pi * radius * (length * shell + 2 * radius * head + 0.8 * rings) / 1000
    collapse = 2.6 * modulus * (shell / 2000 / radius) ** 2.5 * 2 * radius * (rings + 1) / length
    return answer(
        density * price * material + 40 * rings,
        2e9 * radius / shell - strength,
        1e9 * radius / head - strength,
        12 - pi * radius**2 * (length + 4 / 3 * radius),
        3e5 - collapse,
    )


@problem(200, **several("area", 10, Real(1e-4, 2e-2, log=True)), metal=Choice([*METALS]), depth=Choice([1, 1.5, 2, 3]))
def ten_bar_truss(metal, depth, **design):
    density, modulus, strength, price = METALS[metal]
    areas = gathered("area", design)
    nodes = np.array([(x, y) for x in (0, 3, 6) for y in (0, depth)], float)
    bars = [(0, 2), (1, 3), (2, 4), (3, 5), (2, 3), (4, 5), (0, 3), (1, 2), (2, 5), (3, 4)]
    stretch = np.zeros((10, 6, 2))
    lengths = np.array([np.linalg.norm(nodes[end] - nodes[start]) for start, end in bars])
    for bar, (start, end) in enumerate(bars):
        stretch[bar, end] = (nodes[end] - nodes[start]) / lengths[bar]
        stretch[bar, start] = -stretch[bar, end]
    stretch = stretch[:, 2:].reshape(10, 8)
    moves = np.linalg.solve(stretch.T * modulus * areas / lengths @ stretch, [0, -1e5, 0, 0, 0, -1e5, 0, 0])
    stresses = modulus * stretch @ moves / lengths
    return answer(density * sqrt(price) * areas @ lengths, abs(stresses).max() - strength, abs(moves).max() - 0.03)


@problem(
    120,
    gain=Real(0.05, 20, log=True),
    integral=Real(0.01, 10, log=True),
    derivative=Real(0.01, 10, log=True),
    smoothing=Real(0, 0.95),
    weighting=Real(0, 1),
    period=Integer(1, 6),
    windup=Choice(["none", "clamp", "bleed"]),
)
def controller(gain, integral, derivative, smoothing, weighting, period, windup):
    """A PID controller on three lags and a delay. It fails where the loop is unstable."""
    lags = np.zeros(3)
    pushes = [0.0] * 4
    stored = slope = last = error_sum = peak = 0.0
    for tick in range(300):
        if tick % period == 0:
            slope = smoothing * slope + (1 - smoothing) * (lags[2] - last) / (0.1 * period)
            last = lags[2]
            wanted = gain * (weighting - last) + stored - derivative * slope
            push = min(max(wanted, -3), 3)
            if windup != "clamp" or push == wanted:
                stored += 0.1 * period * (integral * (1 - last) + (windup == "bleed") * (push - wanted))
        pushes.append(push)
        lags += 0.1 * (np.array([pushes[-5] - 0.5 * (tick > 150), *lags[:2]]) - lags) / (2, 1, 0.5)
        error_sum += 0.1 * abs(1 - lags[2])
        peak = max(peak, lags[2])
    return None if peak > 2 else answer(error_sum + 0.3 / period, peak - 1.1, abs(np.diff(pushes)).sum() - 10)


@problem(250, **several("copies", 5, Integer(1, 6)), **several("failure", 5, Real(0.01, 0.5, log=True)))
def redundancy(**design):
    """Five stages in series, each of several parts in parallel."""
    copies = gathered("copies", design)
    failures = gathered("failure", design)
    price = (
        np.array([2.3, 1.5, 0.5, 8, 2]) * 1e-5 * (-1000 / np.log1p(-failures)) ** 1.5 @ (copies + np.exp(copies / 4))
    )
    weight = np.array([7, 8, 8, 6, 9]) @ (copies * np.exp(copies / 4))
    return answer(
        1 - np.prod(1 - failures**copies), np.array([1, 2, 3, 4, 2]) @ copies**2 - 110, price - 175, weight - 200
    )


GLASSES = {"fluoride": (1.38, 1), "silica": (1.46, 0.5), "alumina": (1.65, 1), "titania": (2.3, 2)}


@problem(200, **several("thickness", 5, Real(10, 200)), **several("glass", 5, Choice([*GLASSES])))
def coating(**design):
    """The mean reflection of visible light from five thin films."""
    indices, prices = np.array([GLASSES[name] for name in gathered("glass", design)]).T
    thicknesses = gathered("thickness", design)
    admittance = np.full(16, 1.52 + 0j)
    for index, thickness in zip(indices, thicknesses, strict=True):
        turn = 1j * np.tan(2 * pi * index * thickness / np.linspace(400, 700, 16))
        admittance = index * (admittance + index * turn) / (index + admittance * turn)
    return answer((abs((1 - admittance) / (1 + admittance)) ** 2).mean(), prices @ thicknesses - 500)


CATALYSTS = {"iron": (1, 1, 1), "nickel": (2, 3, 2), "zeolite": (0.7, 0.3, 4), "platinum": (4, 2, 12)}


@problem(
    150,
    **several("heat", 3, Real(300, 420)),
    **several("time", 3, Real(0.1, 20, log=True)),
    tubes=Integer(1, 12),
    catalyst=Choice([*CATALYSTS]),
)
def reactor(tubes, catalyst, **design):
    """A becomes B, which is wanted, and B becomes C, in three stirred tanks. A tank that runs away is a failure."""
    making, spoiling, price = CATALYSTS[catalyst]
    heats = gathered("heat", design)
    times = gathered("time", design)
    raw, product = 1.0, 0.0
    for heat, time in zip(heats, times, strict=True):
        rate = making * exp(12 - 4800 / heat)
        raw /= 1 + rate * time
        product = (product + rate * time * raw) / (1 + time * spoiling * exp(17 - 7400 / heat))
        if rate * raw > 0.25 * tubes:
            return None
    running = 0.002 * price * times.sum() + 0.01 * tubes + 2e-4 * (heats - 300).sum()
    return answer(running - product, raw - 0.1, 0.85 - raw - product)


@problem(300, **several("x", 7, Real(0, 1)), **several("y", 7, Real(0, 1)), mast=Choice(["low", "high", "staggered"]))
def wind_farm(mast, **design):
    """Seven turbines stand in each other's wakes, under five winds."""
    places = gathered("x", design) + 1j * gathered("y", design)
    offsets = places[:, None] - places
    heights = {"low": np.zeros(7), "high": np.ones(7), "staggered": np.arange(7) % 2}[mast]
    power = 0.0
    for angle, share in ((0, 0.4), (0.6, 0.2), (1.5, 0.15), (2.6, 0.1), (4, 0.15)):
        along = (offsets * np.exp(-1j * angle)).real
        across = np.hypot((offsets * np.exp(-1j * angle)).imag, 0.06 * (heights[:, None] - heights))
        wakes = (along > 0) * 0.6 * np.exp(-((across / (0.06 + 0.15 * abs(along))) ** 2)) / (1 + 2 * abs(along))
        power += share * (1 + 0.1 * heights) @ (1 - np.linalg.norm(wakes, axis=1).clip(max=1)) ** 3
    return answer(0.09 * heights.sum() - power, 0.15 - (abs(offsets) + np.eye(7)).min())


@problem(
    150,
    **several("order", 3, Integer(5, 150)),
    **several("trigger", 3, Integer(0, 100)),
    margin=Real(0, 1),
    carrier=Choice(["ship", "lorry", "air"]),
)
def warehouse(margin, carrier, **design):
    """A hundred days of one fixed stream of demand for three goods, which makes the cost jagged."""
    delay, fee = {"ship": (7, 15), "lorry": (3, 40), "air": (1, 110)}[carrier]
    orders = gathered("order", design)
    triggers = gathered("trigger", design)
    demands = np.random.default_rng(7).poisson((3, 6, 10), (100, 3))
    arrivals = np.zeros((100 + delay + 1, 3))
    stock = np.full(3, 40.0)
    cost = missed = fullest = 0.0
    for day, demand in enumerate(demands):
        stock += arrivals[day] - demand
        missed -= stock.clip(max=0).sum()
        stock = stock.clip(0)
        low = stock + arrivals[day + 1 :].sum(axis=0) <= triggers + margin * demand
        arrivals[day + delay] += low * orders
        cost += fee * low.sum() + stock @ (0.3, 0.2, 0.1)
        fullest = max(fullest, stock.sum())
    return answer(cost + 2 * missed, missed / demands.sum() - 0.03, fullest - 220)


@problem(200, **several("teeth", 6, Integer(12, 60)), module=Choice([1, 1.25, 1.5, 2, 2.5, 3, 4]), face=Real(5, 50))
def gearbox(module, face, **design):
    """Three pairs of wheels, with a ratio near 9.7."""
    driving, driven = gathered("teeth", design).reshape(2, 3)
    ratios = driven / driving
    torques = 8e3 * np.cumprod([1, *ratios[:2]])
    volume = pi / 4 * module**2 * face * (driving @ driving + driven @ driven) / 1000
    stress = (6 * torques / (module**2 * driving * face)).max()
    return answer(volume * (1 + 10 * abs(log(ratios.prod() / 9.7))), stress - 200, face - 14 * module)


@problem(250, **several("x", 8, Real(-10, 10)), **several("n", 3, Integer(-10, 10)), basin=Choice([*"abcde"]))
def levy(basin, **design):
    """Levy's function, with many hollows, which each choice moves and lifts."""
    number = "abcde".index(basin)
    x = np.append(gathered("x", design), gathered("n", design))
    w = 1 + (x - 3 * np.sin(np.arange(11) + 0.5 * number)) / 4
    hollows = (w[:-1] - 1) ** 2 @ (1 + 10 * np.sin(pi * w[:-1] + 1) ** 2)
    cost = np.sin(pi * w[0]) ** 2 + hollows + (w[-1] - 1) ** 2 * (1 + np.sin(2 * pi * w[-1]) ** 2)
    return answer(cost + (3 * number + 2) % 5, 3 - x[:5].sum(), x[5] * x[6] - 4)


@problem(300, **several("x", 6, Real(0.1, 10)), **several("n", 3, Integer(1, 10)), power=Choice(["two", "four"]))
def bump(power, **design):
    """Keane's bump, which is all peaks, and whose best lies on a constraint."""
    x = np.append(gathered("x", design), gathered("n", design))
    waves = np.cos(x) ** 2
    height = (waves ** {"two": 1, "four": 2}[power]).sum() - 2 * waves.prod()
    return answer(-abs(height) / sqrt(np.arange(1, 10) @ x**2), 0.75 - x.prod(), x.sum() - 67.5)


@problem(
    100,
    rate=Real(1e-3, 3, log=True),
    decay=Real(1e-6, 1, log=True),
    momentum=Real(0, 0.99),
    width=Real(0.1, 10, log=True),
    features=Integer(8, 256, log=True),
    epochs=Integer(5, 100),
    kind=Choice(["cosine", "relu", "tanh"]),
)
def regression(rate, decay, momentum, width, features, epochs, kind):
    """The test error of gradient descent on random features, within a limit on work. It fails if it diverges."""
    rng = np.random.default_rng(3)
    inputs = rng.uniform(-2, 2, (300, 3))
    targets = np.sin(2 * inputs[:, 0]) * inputs[:, 1] + abs(inputs[:, 2]) + 0.1 * rng.normal(size=300)
    sums = np.column_stack([inputs / width, np.ones(300)]) @ rng.normal(size=(4, 256))[:, :features]
    table = {"cosine": np.cos, "relu": lambda s: s.clip(0), "tanh": np.tanh}[kind](sums) / sqrt(features)
    weights = np.zeros(features)
    velocity = np.zeros(features)
    for _ in range(epochs):
        gradient = (table[:150] @ weights - targets[:150]) @ table[:150] / 150 + decay * weights
        velocity = momentum * velocity - rate * gradient
        weights += velocity
        if abs(weights).max() > 1e4:
            return None
    return answer(((table[150:] @ weights - targets[150:]) ** 2).mean(), features * epochs - 8000)
