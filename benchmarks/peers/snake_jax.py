"""Classic Snake in JAX, for a GPU or for the processor, where each core is a device.

A loop that ends on a condition makes the host wait, and a finished game wastes its lane. So here every lane plays game
after game for a fixed number of ticks. A new snake takes three ticks to lay, and an apple drawn on the snake costs one
to draw again; those are not counted as steps. The weights stay on the device, and only totals come back.
"""

from functools import reduce

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from benchmarks.peers.network import ABOVE, BELOW, REACH
from evolarium.worlds.snake.senses import bearings

SIDE, CELLS, START_LENGTH = 10, 100, 3
ANGLES = bearings(SIDE, SIDE)
_HINTS = {"mode": "promise_in_bounds", "unique_indices": True}


def direction(heading):
    odd = heading & 1
    return odd * (2 - heading), (1 - odd) * (heading - 1)


def scramble(counter):
    counter = (counter ^ (counter >> 16)) * jnp.uint32(0x7FEB352D)
    counter = (counter ^ (counter >> 15)) * jnp.uint32(0x846CA68B)
    return counter >> 16


def bearing(x, y, heading, apple):
    (east, south), across, down = direction(heading), apple % SIDE - x, apple // SIDE - y
    return jnp.arctan2(jnp.float32(east * down - south * across), jnp.float32(east * across + south * down)) / jnp.pi


def looked_up(x, y, heading, apple):
    return (
        jnp.asarray(ANGLES).at[heading, apple // SIDE - y + SIDE, apple % SIDE - x + SIDE].get(mode="promise_in_bounds")
    )


def rational_tanh(x):
    x = jnp.clip(x, -REACH, REACH)
    return x * polynomial(ABOVE, x * x) / polynomial(BELOW, x * x)


def polynomial(coefficients, x):
    return reduce(lambda total, coefficient: total * x + coefficient, coefficients)


def choose(weights, seen, squash):
    units = squash(sum((value * weights[6 * i : 6 * i + 6] for i, value in enumerate(seen)), weights[24:30]))
    left, straight, right = sum((units[i] * weights[30 + 3 * i : 33 + 3 * i] for i in range(6)), weights[48:])
    return jnp.where(right > jnp.maximum(left, straight), 2, jnp.int32(straight > left))


def play_games(weights, seed, games, ticks, hunger_cap, unroll, our_tricks):
    """`weights` is (51, genomes). Returns the steps and apples of each genome's `games` lanes."""
    shape = (games, weights.shape[1])
    angle, squash = (looked_up, rational_tanh) if our_tricks else (bearing, jnp.tanh)
    lanes, weights = jnp.arange(np.prod(shape)).reshape(shape), weights[:, None]

    def entered_at(board, cell):
        return board.at[cell * lanes.size + lanes].get(**_HINTS)

    def tick(_, game):
        board, x, y, heading, apple, hungry, length, moves, counter, time, steps, apples = game
        counter += jnp.uint32(0x9E3779B9)
        luck = scramble(counter)
        fresh, laying = length == 0, length < START_LENGTH
        heading = jnp.where(fresh, jnp.int32(luck & 3), heading)
        east, south = direction(heading)
        x, y = jnp.where(fresh, SIDE // 2 - 2 * east, x), jnp.where(fresh, SIDE // 2 - 2 * south, y)
        apple = jnp.where(hungry, jnp.int32(luck * CELLS >> 16), apple)
        hungry &= laying | (entered_at(board, apple) > time - length)
        seen = []
        for turn in (-1, 0, 1):
            east, south = direction((heading + turn) & 3)
            column, row = x + east, y + south
            wall = (jnp.minimum(column, row) < 0) | (jnp.maximum(column, row) >= SIDE)
            body = entered_at(board, jnp.clip(row * SIDE + column, 0, CELLS - 1)) > time - length + 1
            seen.append(jnp.float32(wall | body))
        seen = lax.optimization_barrier([*seen, angle(x, y, heading, apple)])
        action = lax.optimization_barrier(jnp.where(hungry, 1, choose(weights, seen, squash)))
        crashed = ~hungry & (lax.select_n(action, *seen[:3]) > 0)
        moved, heading = laying | (~hungry & ~crashed), (heading + action - 1) & 3
        east, south = direction(heading)
        x, y, time = x + east * moved, y + south * moved, time + moved
        board = board.at[(y * SIDE + x) * lanes.size + lanes].set(jnp.int16(time), **_HINTS)
        ate = ~hungry & moved & (y * SIDE + x == apple)
        length += ate | laying
        moves = jnp.where(laying, CELLS, jnp.where(ate, jnp.minimum(moves - 1 + CELLS, hunger_cap), moves - moved))
        ended = crashed | (moves == 0) | (length == CELLS)
        totals = steps + ~hungry, apples + ate
        return board, x, y, heading, apple, hungry | ate | ended, length * ~ended, moves, counter, time, *totals

    board, zero = jnp.zeros(CELLS * lanes.size, jnp.int16), jnp.zeros(shape, jnp.int32)
    counter = jax.random.bits(jax.random.key(seed), shape)
    start = (board, zero, zero, zero, zero, zero == 0, zero, zero, counter, zero, zero, zero)
    return [total.sum(axis=0) for total in lax.fori_loop(0, ticks, tick, start, unroll=unroll)[-2:]]


def player(genomes, games, ticks, hunger_cap, unroll=1, our_tricks=False):
    """`play(seed)` returns the steps and apples of all lanes. `our_tricks` are the table of angles and the tanh."""
    devices = jax.device_count()
    shares = genomes[: len(genomes) // devices * devices].reshape(devices, -1, genomes.shape[1])
    weights = jax.pmap(jnp.transpose)(shares)
    spread = jax.pmap(lambda weights, seed: play_games(weights, seed, games, ticks, hunger_cap, unroll, our_tricks))
    return lambda seed: [
        int(np.asarray(total).sum(dtype=np.int64)) for total in spread(weights, np.arange(devices) + seed * devices)
    ]
