"""A light cycle, which senses how much room each move would leave it."""

from collections import deque

import numpy as np

import evolarium as evo

SIZE = 10
MOVES = [(0, -1), (1, 0), (0, 1), (-1, 0)]
STATE = {"walls": (bool, (SIZE, SIZE)), "head": (int, 2), "length": int}
SENSES = [f"{what}{move}" for move in range(4) for what in ("room", "depth")]
ACTIONS = ["north", "east", "south", "west"]


def neighbours(walls, cell):
    x, y = cell
    cells = [(x + dx, y + dy) for dx, dy in MOVES]
    return [(x, y) for x, y in cells if 0 <= x < SIZE and 0 <= y < SIZE and not walls[y, x]]


def flood(walls, start):
    seen = {start}
    queue = deque([(start, 0)])
    deepest = 0
    while queue:
        cell, depth = queue.popleft()
        deepest = max(deepest, depth)
        for other in neighbours(walls, cell):
            if other not in seen:
                seen.add(other)
                queue.append((other, depth + 1))
    return len(seen), deepest


def reset(state, level, rng):
    for _ in range(8):
        state.walls[evo.below(rng, SIZE), evo.below(rng, SIZE)] = True
    free = np.argwhere(~state.walls)
    state.head = free[evo.below(rng, len(free))][::-1]
    state.walls[state.head[1], state.head[0]] = True


def sense(state, level, agent, senses):
    free = neighbours(state.walls, tuple(state.head))
    values = []
    for dx, dy in MOVES:
        cell = (state.head[0] + dx, state.head[1] + dy)
        room, depth = flood(state.walls, cell) if cell in free else (0, 0)
        values += [room / SIZE**2, depth / SIZE]
    senses[:] = values


def step(state, level, actions, rng):
    target = state.head + MOVES[actions[0]]
    x, y = target
    if (x, y) not in neighbours(state.walls, tuple(state.head)):
        return True
    state.head = target
    state.walls[y, x] = True
    state.length += 1
    return False


def score(state, level, agent, result):
    result.fitness = state.length
