"""The arena with 30 whisker brains, as a plain Numba loop that looks at every pair of fighters in each tick."""

import math

import numba
import numpy as np

from benchmarks.peers.network import inline, parallel, serial

FIGHTERS, SIZE = 30, 28.0
ANGLES = np.radians(np.linspace(-45, 45, 5))
COSINES, SINES = np.cos(ANGLES), np.sin(ANGLES)


@inline
def feel(distances, kind, across, down, east, south):
    ahead, aside = across * east + down * south, down * east - across * south
    if ahead > -0.5 and across * across + down * down < 6.5**2:
        for whisker in range(5):
            along = ahead * COSINES[whisker] + aside * SINES[whisker]
            off = aside * COSINES[whisker] - ahead * SINES[whisker]
            if abs(off) <= 0.5 and along + math.sqrt(0.25 - off * off) >= 0:
                distances[whisker, kind] = min(distances[whisker, kind], max(along - math.sqrt(0.25 - off * off), 0))


@inline
def vote(votes, genome, distances):
    votes[:] = 0
    for whisker in range(5):
        genes, quiet = 24 * whisker, True
        for kind in range(4):
            if kind < 3:
                felt = 1 - distances[whisker, kind] / genome[genes + 23]
                fires = felt > 0 and felt >= genome[genes + kind]
                quiet = quiet and not fires
            if fires if kind < 3 else quiet:
                for instinct in range(5):
                    votes[instinct] += genome[genes + 3 + 5 * kind + instinct]


@serial
def play_round(genomes):
    steps = kills = 0
    points = np.random.permutation(36)[:FIGHTERS]
    x, y, heading = 4.0 + 4 * (points % 6), 4.0 + 4 * (points // 6), np.random.uniform(0, 2 * math.pi, FIGHTERS)
    alive, struck, swing = np.ones(FIGHTERS, np.bool_), np.zeros(FIGHTERS, np.bool_), np.zeros(FIGHTERS, np.int64)
    blade_x, blade_y, push_x, push_y = (
        np.zeros(FIGHTERS),
        np.zeros(FIGHTERS),
        np.zeros(FIGHTERS),
        np.zeros(FIGHTERS),
    )
    easts, souths, distances, votes = np.cos(heading), np.sin(heading), np.empty((5, 3)), np.empty((FIGHTERS, 5))
    for _tick in range(360):
        for me in range(FIGHTERS):
            if not alive[me]:
                continue
            steps += 1
            east, south = easts[me], souths[me]
            for whisker in range(5):
                across = COSINES[whisker] * east - SINES[whisker] * south
                down = COSINES[whisker] * south + SINES[whisker] * east
                to_side = (SIZE - x[me] if across > 0 else x[me]) / max(abs(across), 1e-12)
                to_end = (SIZE - y[me] if down > 0 else y[me]) / max(abs(down), 1e-12)
                distances[whisker, 0], distances[whisker, 1], distances[whisker, 2] = 99, 99, min(to_side, to_end)
            for other in range(FIGHTERS):
                if alive[other] and other != me:
                    feel(distances, 0, x[other] - x[me], y[other] - y[me], east, south)
                    if 0 < swing[other] <= 15:
                        feel(distances, 1, blade_x[other] - x[me], blade_y[other] - y[me], east, south)
            vote(votes[me], genomes[me], distances)
        for me in range(FIGHTERS):
            if alive[me]:
                if votes[me, 1] != votes[me, 0]:
                    heading[me] += math.radians(4) * np.sign(votes[me, 1] - votes[me, 0])
                    easts[me], souths[me] = math.cos(heading[me]), math.sin(heading[me])
                speed = 0.09 if votes[me, 2] > votes[me, 3] else -0.06 if votes[me, 2] < votes[me, 3] else 0.0
                x[me] = min(max(x[me] + speed * easts[me], 0.5), SIZE - 0.5)
                y[me] = min(max(y[me] + speed * souths[me], 0.5), SIZE - 0.5)
                swing[me] = swing[me] % 75 + (swing[me] % 75 > 0 or votes[me, 4] > 0)
                push_x[me] = push_y[me] = 0
        for me in range(FIGHTERS):
            for other in range(me if alive[me] else 0):
                across, down = x[me] - x[other], y[me] - y[other]
                if 0 < across * across + down * down < 1 and alive[other]:
                    share = (1 / math.sqrt(across * across + down * down) - 1) / 2
                    push_x[me], push_y[me] = push_x[me] + share * across, push_y[me] + share * down
                    push_x[other], push_y[other] = push_x[other] - share * across, push_y[other] - share * down
        for me in range(FIGHTERS):
            x[me], y[me] = (
                min(max(x[me] + push_x[me], 0.5), SIZE - 0.5),
                min(max(y[me] + push_y[me], 0.5), SIZE - 0.5),
            )
        for me in range(FIGHTERS):
            if alive[me] and 0 < swing[me] <= 15:
                angle = heading[me] + math.radians(-60 + 120 * (swing[me] - 1) / 14)
                blade_x[me], blade_y[me] = x[me] + 1.2 * math.cos(angle), y[me] + 1.2 * math.sin(angle)
                for other in range(FIGHTERS):
                    if (
                        (x[other] - blade_x[me]) ** 2 + (y[other] - blade_y[me]) ** 2 <= 1
                        and alive[other]
                        and other != me
                    ):
                        struck[other] = True
                        kills += 1
        for me in range(FIGHTERS):
            alive[me] &= not struck[me]
    return steps, kills


@parallel
def play(genomes, rounds):
    """The 30 genomes share each round. Returns the steps and kills of all."""
    steps = kills = 0
    for _ in numba.prange(rounds):
        outcome = play_round(genomes)
        steps += outcome[0]
        kills += outcome[1]
    return steps, kills
