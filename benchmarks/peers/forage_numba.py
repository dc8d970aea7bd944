"""Forage with one panda and a 14-12-6-2 network, as a plain Numba loop that looks at every thing in each frame."""

import math

import numba
import numpy as np

from benchmarks.peers.network import dense, inline, parallel, serial

first, second, output = dense(14, 12, 0, True), dense(12, 6, 180, True), dense(6, 2, 258, True)
CARROTS, INNER_SPIKES = 16, 8


@inline
def place(xs, ys, thing, spread, spikes, x, y):
    while True:
        xs[thing], ys[thing] = np.random.uniform(-spread, spread), np.random.uniform(-spread, spread)
        nearest = (xs[thing] - x) ** 2 + (ys[thing] - y) ** 2
        for spike in range(spikes):
            nearest = min(nearest, (xs[thing] - xs[spike]) ** 2 + (ys[thing] - ys[spike]) ** 2)
        if nearest >= 100:
            return


@serial
def play_episode(genome, ring):
    steps = eaten = 0
    spikes = len(ring) + INNER_SPIKES
    xs, ys = np.empty(spikes + CARROTS, np.float32), np.empty(spikes + CARROTS, np.float32)
    squares, seen = np.empty(spikes + CARROTS, np.float32), np.empty(14, np.float32)
    units, more_units, action = np.empty(12, np.float32), np.empty(6, np.float32), np.empty(2, np.float32)
    x, y = np.float32(np.random.uniform(-32, 32)), np.float32(np.random.uniform(-32, 32))
    heading, life = np.float32(np.random.uniform(0, 2 * math.pi)), 100.0
    east, south = math.cos(heading), math.sin(heading)
    for thing in range(len(xs)):
        if thing < len(ring):
            xs[thing], ys[thing] = ring[thing, 0], ring[thing, 1]
        else:
            place(xs, ys, thing, 72 if thing < spikes else 32, 0 if thing < spikes else spikes, x, y)
        squares[thing] = (xs[thing] - x) ** 2 + (ys[thing] - y) ** 2
    for _ in range(1024):
        for sector in range(7):
            seen[2 * sector], seen[2 * sector + 1] = 1, 0
        for thing in range(len(xs)):
            if squares[thing] < 2500:
                across, down = xs[thing] - x, ys[thing] - y
                ahead = across * east + down * south
                if ahead > 0:
                    angle = math.atan((down * east - across * south) / ahead)
                    sector = min(max(int(angle * np.float32(7 / math.pi) + np.float32(3.5)), 0), 6)
                    distance = math.sqrt(squares[thing]) * np.float32(1 / 50)
                    if distance < seen[2 * sector]:
                        seen[2 * sector], seen[2 * sector + 1] = distance, -1 if thing < spikes else 1
        first(genome, seen, units)
        second(genome, units, more_units)
        output(genome, more_units, action)
        heading += action[0] * np.float32(math.radians(10))
        east, south, speed = math.cos(heading), math.sin(heading), action[1] + np.float32(1)
        x, y, life = x + speed * east, y + speed * south, life - 0.2
        steps += 1
        close = 0
        for thing in range(len(xs)):
            squares[thing] = (xs[thing] - x) ** 2 + (ys[thing] - y) ** 2
            close += squares[thing] < 20
        if close:
            carrot = spikes + squares[spikes:].argmin()
            if squares[carrot] < 10:
                life = min(life + 30, 100.0)
                eaten += 1
                place(xs, ys, carrot, 32, spikes, x, y)
                squares[carrot] = (xs[carrot] - x) ** 2 + (ys[carrot] - y) ** 2
            if squares[:spikes].min() < 20:
                break
        if life <= 1e-9:
            break
    return steps, eaten


@parallel
def play(genomes, ring):
    """One episode for each genome. Returns the steps and carrots of all."""
    steps = eaten = 0
    for row in numba.prange(len(genomes)):
        outcome = play_episode(genomes[row], ring)
        steps += outcome[0]
        eaten += outcome[1]
    return steps, eaten
