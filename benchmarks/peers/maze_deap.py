"""The maze experiments in DEAP. They are written as DEAP's manual teaches, unless they are `tuned`.

Then they copy lists and not objects, and walk a genome only once in a generation, as we do.
"""

import copy
import random

from deap import algorithms, base, creator, tools

creator.create("Nearness", base.Fitness, weights=(1.0,))
creator.create("Walker", list, fitness=creator.Nearness)


def scorer(level):
    """The fitness function of a maze, from the plain numbers in its level."""
    cells, offsets, goals = level.cells.tolist(), level.offsets.tolist(), level.goals.tolist()
    start, rows, columns, walls_end = level.start, level.rows, level.columns, level.walls_end

    def score(bits):
        cell, visited = start, {start}
        for high, low in zip(bits[::2], bits[1::2], strict=True):
            way = 2 * high + low
            if cells[cell] >> way & 1 and (walls_end or cell + offsets[way] not in visited):
                cell += offsets[way]
                visited.add(cell)
                if cells[cell] > 15:
                    break
            elif walls_end:
                break
        row, column = divmod(cell, columns)
        if level.chip_fitness:
            height = rows - 1 - row
            return (column * height + column + height + 64 * (cells[cell] > 15),)
        return (1 / (1 + min(abs(row - y) + abs(column - x) for y, x in goals)),)

    return score


def walkers(count, moves):
    return [creator.Walker(random.getrandbits(1) for _ in range(2 * moves)) for _ in range(count)]


def evolve(level, population, survivors, vary, generations, tuned):
    score, clone = scorer(level), creator.Walker if tuned else copy.deepcopy
    for _ in range(generations):
        known = {}
        for walker in population:
            if tuned:
                walker.fitness.values = known.get(key := bytes(walker)) or known.setdefault(key, score(walker))
            else:
                walker.fitness.values = score(walker)
        pool = tools.selBest(population, survivors)
        population = [clone(parent) for parent in tools.selRandom(pool, len(population))]
        for first, second in zip(population[::2], population[1::2], strict=True):
            vary(first, second)
    return generations


def classic(level, generations, tuned):
    def vary(first, second):
        if random.random() < 0.7:
            cut = 2 * random.randrange(1, 35)
            first[cut:], second[cut:] = second[cut:], first[cut:]
        tools.mutFlipBit(first, 0.001)
        tools.mutFlipBit(second, 0.001)

    return evolve(level, walkers(200, 35), 60, vary, generations, tuned)


def chip(level, generations, tuned):
    def vary(first, second):
        mask = random.getrandbits(24)
        for bit in range(48):
            if mask >> (bit >> 1) & 1:
                first[bit], second[bit] = second[bit], first[bit]
        for child in (first, second):
            if random.random() < 0.25:
                child[random.randrange(48)] ^= 1

    return evolve(level, walkers(8, 24), 4, vary, generations, tuned)


def stock(level, moves, generations):
    """`eaSimple` with the operators of DEAP's tutorial, and a population of 200."""
    toolbox = base.Toolbox()
    toolbox.register("evaluate", scorer(level))
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("mutate", tools.mutFlipBit, indpb=0.05)
    toolbox.register("select", tools.selTournament, tournsize=3)
    algorithms.eaSimple(walkers(200, moves), toolbox, cxpb=0.5, mutpb=0.2, ngen=generations, verbose=False)
