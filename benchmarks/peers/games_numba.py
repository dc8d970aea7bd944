"""The examples' own rules in a plain Numba loop, with no checks, and with our tanh and our bit counts."""

import inspect
from collections import namedtuple

import numba
import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros
from numba.extending import intrinsic, overload_method

import evolarium as evo
from benchmarks.peers.network import dense, inline, parallel, serial

rule = numba.njit(fastmath=True, error_model="numpy", forceinline=True)
GENERATOR = "return not any(fits(state, level, action) for action in range(len(ACTIONS)))"
WRITTEN_OUT = """for action in range(len(ACTIONS)):
        if fits(state, level, action):
            return False
    return True"""


@intrinsic
def count_bits(_, value):
    return numba.int64(numba.int64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


overload_method(numba.types.Integer, "bit_count")(lambda value: lambda value: count_bits(value))
overload_method(numba.types.Integer, "bit_length")(lambda value: lambda value: 64 - leading_zeros(np.int64(value)))


def rules_in(file):
    """The file's names, with each function and each helper of ours under `njit`, and Numba's own random numbers."""
    names, geometry = {"__file__": str(file)}, {}
    exec(file.read_text("utf-8").replace(GENERATOR, WRITTEN_OUT), names)
    exec(inspect.getsource(inspect.getmodule(evo.raycast_grid)), geometry)
    for scope in (names, geometry):
        scope |= {name: rule(value) for name, value in scope.items() if inspect.isfunction(value)}
    below = rule(lambda rng, limit: int(np.random.random() * limit))
    names |= {"below": below, "raycast_grid": geometry["raycast_grid"], "wrap_angle": geometry["wrap_angle"]}
    return names


def loop(file, world, hidden):
    """`play(genomes, episodes)` gives the steps, and the mean fitness. Copies of one genome fill all seats."""
    names, own, body = rules_in(file), world.level().own, world.body()
    reset, step, score, agents = names["reset"], names["step"], names["score"], world.agents
    senses, outputs = len(body.senses), len(body.outputs)
    level = namedtuple("Level", own._fields)(*own)
    state_type = np.dtype(list(names["STATE"].items()), align=True)
    result_type = np.dtype([(name, float) for name in world.score_columns().names])
    think = network(senses, hidden, outputs, squash=not body.rated)
    decide, action_type = (rating if body.rated else steering)(names, think, len(body.actions))

    @serial
    def play_episode(genome, level):
        states, results, actions = np.zeros(1, state_type), np.zeros(1, result_type), np.zeros(agents, action_type)
        seen, units, out = np.empty(senses, np.float32), np.empty(hidden, np.float32), np.empty(outputs, np.float32)
        state, allowed, steps = states[0], np.empty(40, np.bool_), 0
        reset(state, level, 0)
        while True:
            for agent in range(agents):
                steps += decide(genome, state, level, agent, actions, allowed, seen, units, out)
            if step(state, level, actions, 0):
                score(state, level, 0, results[0])
                return steps, results[0].fitness

    @parallel
    def play(genomes, level, episodes):
        steps, total = 0, 0.0
        for episode in numba.prange(episodes):
            more, result = play_episode(genomes[np.int64(episode) % len(genomes)], level)
            steps, total = steps + more, total + result
        return steps, total / episodes

    return lambda genomes, episodes: play(genomes, level, episodes)


def network(senses, hidden, outputs, squash):
    first = dense(senses, hidden, 0, True)
    second = dense(hidden, outputs, (senses + 1) * hidden, squash)

    @inline
    def layered(genome, seen, units, out):
        first(genome, seen, units)
        second(genome, units, out)

    @inline
    def linear(genome, seen, units, out):
        total = np.float32(0)
        for sense in range(senses):
            total += genome[sense] * seen[sense]
        out[0] = total

    return layered if hidden else linear


def rating(names, think, count):
    legal, sense_action, senses = names["legal"], names["sense_action"], len(names["SENSES"])

    @rule
    def decide(genome, state, level, agent, actions, allowed, seen, units, out):
        for action in range(count):
            allowed[action] = False
        legal(state, level, agent, allowed)
        best, highest = -1, np.float32(-1e30)
        for action in range(count):
            if allowed[action]:
                for sense in range(senses):
                    seen[sense] = 0
                sense_action(state, level, agent, action, seen)
                think(genome, seen, units, out)
                if out[0] > highest:
                    best, highest = action, out[0]
        actions[agent] = best
        return best >= 0

    return decide, np.dtype(int)


def steering(names, think, count):
    sense = names["sense"]

    @rule
    def decide(genome, state, level, agent, actions, allowed, seen, units, out):
        sense(state, level, agent, seen)
        think(genome, seen, units, out)
        actions[agent].steer, actions[agent].throttle = out[0], out[1]
        return True

    return decide, np.dtype([("steer", float), ("throttle", float)])
