"""Snake as a practised Numba user would write it: constant sizes, fastmath, prange, and our tanh and angle table."""

import numba
import numpy as np

from benchmarks.peers.network import dense, inline, parallel
from evolarium.worlds.snake.senses import bearings

SIDE, CELLS = 10, 100
EAST, SOUTH = np.array([0, 1, 0, -1]), np.array([-1, 0, 1, 0])
ANGLES = bearings(SIDE, SIDE)
CORNERS = ((1, -1), (1, 1), (-1, 1), (-1, -1))
FARTHER = (
    *((ahead, right) for ahead in (2, -2) for right in (-1, 0, 1)),
    (2, 2),
    (2, -2),
    (0, 2),
    (0, -2),
    (1, 2),
    (1, -2),
    (-2, 2),
)
"""Thirteen more cells, as (ahead, right), which bring the senses to 32."""


@inline
def outside(x, y):
    return x < 0 or x >= SIDE or y < 0 or y >= SIDE


@inline
def blocked(entered, oldest, x, y):
    return outside(x, y) or entered[y * SIDE + x] > oldest


def player(senses, hidden, games, hunger_cap):
    """`play(genomes)` returns the steps and apples of all games, for one or two hidden layers."""
    deep, first_units, last_units = len(hidden) == 2, hidden[0], hidden[-1]
    second_at = (senses + 1) * first_units
    first = dense(senses, first_units, 0, True)
    second = dense(first_units, last_units, second_at, True)
    output = dense(last_units, 3, second_at + deep * (first_units + 1) * last_units, False)

    @parallel
    def play(genomes):
        steps = apples = 0
        for row in numba.prange(len(genomes)):
            genome, entered, seen = genomes[row], np.empty(CELLS, np.int32), np.empty(32, np.float32)
            units, more_units, votes = (
                np.empty(first_units, np.float32),
                np.empty(last_units, np.float32),
                np.empty(3, np.float32),
            )
            for _ in range(games):
                entered[:] = -CELLS
                heading = np.random.randint(4)
                x, y = SIDE // 2 + EAST[heading], SIDE // 2 + SOUTH[heading]
                for back in range(3):
                    entered[(y - back * SOUTH[heading]) * SIDE + x - back * EAST[heading]] = -back
                length, time, moves, apple = 3, 0, CELLS, -1
                while moves > 0 and length < CELLS:
                    while apple < 0 or entered[apple] > time - length:
                        apple = np.random.randint(CELLS)
                    oldest, east, south = time - length + 1, EAST[heading], SOUTH[heading]
                    for side in range(3):
                        way = (heading + side - 1) & 3
                        seen[side] = blocked(entered, oldest, x + EAST[way], y + SOUTH[way])
                        if senses > 4:
                            seen[7 + side] = outside(x + EAST[way], y + SOUTH[way])
                    across, down = apple % SIDE - x, apple // SIDE - y
                    ahead, right = np.float32(east * across + south * down), np.float32(east * down - south * across)
                    if senses == 4:
                        seen[3] = ANGLES[heading, np.uint64(down + SIDE), np.uint64(across + SIDE)]
                    else:
                        for index in range(4):
                            on, aside = CORNERS[index]
                            seen[3 + index] = blocked(
                                entered, oldest, x + on * east - aside * south, y + on * south + aside * east
                            )
                            seen[12 + index] = heading == index
                        seen[10], seen[11] = ahead / SIDE, right / SIDE
                        seen[16], seen[17], seen[18] = (
                            2 * x / (SIDE - 1) - 1,
                            2 * y / (SIDE - 1) - 1,
                            2 * length / CELLS - 1,
                        )
                        for index in range(senses - 19):
                            on, aside = FARTHER[index]
                            seen[19 + index] = blocked(
                                entered, oldest, x + on * east - aside * south, y + on * south + aside * east
                            )
                    first(genome, seen, units)
                    if deep:
                        second(genome, units, more_units)
                        output(genome, more_units, votes)
                    else:
                        output(genome, units, votes)
                    action = 2 if votes[2] > max(votes[0], votes[1]) else int(votes[1] > votes[0])
                    steps += 1
                    if seen[action]:
                        break
                    heading = (heading + action - 1) & 3
                    x, y, time, moves = x + EAST[heading], y + SOUTH[heading], time + 1, moves - 1
                    entered[y * SIDE + x] = time
                    if y * SIDE + x == apple:
                        length, moves = length + 1, min(moves + CELLS, hunger_cap)
                        apples += 1
        return steps, apples

    return play
