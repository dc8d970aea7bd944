"""Classic Snake in JAX, tuned for a CPU: one device a core, games along the last axis, the board updated in place."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

SIDE, CELLS = 10, 100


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


def choose(weights, seen):
    units = jnp.tanh(sum((value * weights[6 * i : 6 * i + 6] for i, value in enumerate(seen)), weights[24:30]))
    left, straight, right = sum((units[i] * weights[30 + 3 * i : 33 + 3 * i] for i in range(6)), weights[48:])
    return jnp.where(right > jnp.maximum(left, straight), 2, jnp.int32(straight > left))


def play_games(weights, seed, hunger_cap):
    """`weights` is (51, games). Returns the steps and apples of all games."""
    games = weights.shape[1]
    boards = jnp.arange(games) * CELLS

    def entered_at(board, cell):
        return board.at[boards + cell].get(mode="promise_in_bounds")

    def enter(board, cell, time):
        hints = {"mode": "promise_in_bounds", "unique_indices": True, "indices_are_sorted": True}
        return board.at[boards + cell].set(jnp.int16(time), **hints)

    def place_apples(board, tail_time, wanted, apple, counter):
        def again(carry):
            wanted, apple, counter = carry
            counter += jnp.uint32(0x9E3779B9)
            apple = jnp.where(wanted, jnp.int32(scramble(counter) * CELLS >> 16), apple)
            return wanted & (entered_at(board, apple) > tail_time), apple, counter

        return lax.while_loop(lambda carry: carry[0].any(), again, (wanted, apple, counter))[1:]

    def tick(game):
        alive, board, x, y, heading, apple, length, moves, counter, time, steps = game
        seen = []
        for turn in (-1, 0, 1):
            east, south = direction((heading + turn) & 3)
            column, row = x + east, y + south
            wall = (jnp.minimum(column, row) < 0) | (jnp.maximum(column, row) >= SIDE)
            body = entered_at(board, jnp.clip(row * SIDE + column, 0, CELLS - 1)) > time - length + 1
            seen.append(jnp.float32(wall | body))
        seen = lax.optimization_barrier([*seen, bearing(x, y, heading, apple)])  # or XLA senses again for each unit
        action = lax.optimization_barrier(choose(weights, seen))
        steps += alive
        alive &= lax.select_n(action, *seen[:3]) == 0
        heading = (heading + action - 1) & 3
        east, south = direction(heading)
        x, y, time = x + east * alive, y + south * alive, time + 1
        board = enter(board, y * SIDE + x, time)
        ate = alive & (y * SIDE + x == apple)
        length, moves = length + ate, jnp.where(ate, jnp.minimum(moves - 1 + CELLS, hunger_cap), moves - 1)
        alive &= (moves > 0) & (length < CELLS)
        apple, counter = place_apples(board, time - length, ate & alive, apple, counter)
        return alive, board, x, y, heading, apple, length, moves, counter, time, steps

    counter = jax.random.bits(jax.random.key(seed), (games,))
    heading, nothing, everyone = jnp.int32(counter & 3), jnp.zeros(games, jnp.int32), jnp.ones(games, bool)
    east, south = direction(heading)
    x, y = SIDE // 2 + east, SIDE // 2 + south
    board = jnp.full(games * CELLS, -CELLS, jnp.int16)
    for back in range(3):
        board = enter(board, (y - back * south) * SIDE + x - back * east, -back)
    apple, counter = place_apples(board, -3, everyone, nothing, counter)
    start = (everyone, board, x, y, heading, apple, nothing + 3, nothing + CELLS, counter, jnp.int32(0), nothing)
    end = lax.while_loop(lambda game: game[0].any(), tick, start)
    return end[10].sum(), (end[6] - 3).sum()


def player(genomes, games, hunger_cap):
    """`play(seed)` returns the steps and apples of all games."""
    devices = jax.device_count()
    genomes = genomes[: len(genomes) // devices * devices]
    weights = genomes.repeat(games, axis=0).reshape(devices, -1, genomes.shape[1]).transpose(0, 2, 1).copy()
    spread = jax.pmap(lambda weights, seed: play_games(weights, seed, hunger_cap))
    return lambda seed: tuple(
        int(np.sum(np.asarray(total))) for total in spread(weights, np.arange(devices) + seed * devices)
    )
