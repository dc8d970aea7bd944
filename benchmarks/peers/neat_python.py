"""XOR and Snake in neat-python, with the settings of its own XOR example."""

import configparser
import itertools
import random
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import neat

CASES = [((a, b), float(a != b)) for a in (0.0, 1.0) for b in (0.0, 1.0)]
SIDE = 10
_ROW = SIDE + 2
_MOVES = (-_ROW, 1, _ROW, -1)
_COMPASS = [[float(heading == way) for way in range(4)] for heading in range(4)]
_FLOOR = [row * _ROW + column for row in range(1, SIDE + 1) for column in range(1, SIDE + 1)]
_WALLS = frozenset(range(_ROW * _ROW)) - frozenset(_FLOOR)


def _real_gene(name, mean, spread, power, rate, replace_rate):
    values = {"init_mean": mean, "init_stdev": spread, "init_type": "gaussian", "min_value": -30, "max_value": 30}
    values |= {"mutate_power": power, "mutate_rate": rate, "replace_rate": replace_rate}
    return {f"{name}_{key}": value for key, value in values.items()}


def _fixed_gene(name, value):
    return {f"{name}_default": value, f"{name}_options": value, f"{name}_mutate_rate": 0}


def new_population(inputs, outputs, size, goal, seed):
    genome = {"num_inputs": inputs, "num_outputs": outputs, "num_hidden": 0, "feed_forward": True}
    genome |= _real_gene("weight", 0, 1, 0.5, 0.8, 0.1) | _real_gene("bias", 0, 1, 0.5, 0.7, 0.1)
    genome |= _real_gene("response", 1, 0, 0, 0, 0) | _fixed_gene("activation", "sigmoid")
    genome |= _fixed_gene("aggregation", "sum") | {"initial_connection": "full"}
    genome |= {"conn_add_prob": 0.5, "conn_delete_prob": 0.5, "node_add_prob": 0.2, "node_delete_prob": 0.2}
    genome |= {"compatibility_disjoint_coefficient": 1, "compatibility_weight_coefficient": 0.5}
    genome |= {"enabled_default": True, "enabled_mutate_rate": 0.01}
    genome |= {"enabled_rate_to_true_add": 0, "enabled_rate_to_false_add": 0}
    genome |= {"single_structural_mutation": False, "structural_mutation_surer": "default"}
    run = {"pop_size": size, "fitness_criterion": "max", "fitness_threshold": goal}
    settings = configparser.ConfigParser()
    settings["NEAT"] = run | {"reset_on_extinction": False, "no_fitness_termination": False}
    settings["DefaultGenome"] = genome
    settings["DefaultSpeciesSet"] = {"compatibility_threshold": 3}
    settings["DefaultStagnation"] = {"species_fitness_func": "max", "max_stagnation": 20, "species_elitism": 2}
    settings["DefaultReproduction"] = {"elitism": 2, "survival_threshold": 0.2, "min_species_size": 1}
    with tempfile.TemporaryDirectory() as folder:
        with (file := Path(folder, "settings")).open("w", encoding="utf-8") as text:
            settings.write(text)
        kinds = neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
        config = neat.Config(*kinds, str(file))
    random.seed(seed)
    return neat.Population(config)


def xor(seed, most_generations):
    """Whether it reached a fitness of 3.9, and its generations, evaluations and seconds."""
    population, sizes = new_population(2, 1, 150, 3.9, seed), []

    def score(genomes, config):
        sizes.append(len(genomes))
        for _, genome in genomes:
            activate = neat.nn.FeedForwardNetwork.create(genome, config).activate
            genome.fitness = 4 - sum((activate(case)[0] - answer) ** 2 for case, answer in CASES)

    start = time.perf_counter()
    with suppress(neat.CompleteExtinctionException):
        population.run(score, most_generations)
    return population.best_genome.fitness >= 3.9, len(sizes), sum(sizes), time.perf_counter() - start


def play(activate, dice):
    """The apples and steps of one game of Snake, with the rules and the 19 senses of the preset."""
    heading, head, length, moves = dice.randrange(4), (SIDE // 2 + 1) * (_ROW + 1), 3, SIDE**2
    entered = [10**9 if cell in _WALLS else -(10**9) for cell in range(_ROW * _ROW)]
    for back in range(3):
        entered[head + (1 - back) * _MOVES[heading]] = -back
    head, apple = head + _MOVES[heading], None
    for now in itertools.count():
        while apple is None or entered[apple] > now - length:
            apple = dice.choice(_FLOOR)
        ahead, right, tail = _MOVES[heading], _MOVES[heading - 3], now - length + 1
        sides = (head - right, head + ahead, head + right)
        corners = (head + ahead - right, head + ahead + right, head - ahead + right, head - ahead - right)
        row, column = divmod(head, _ROW)
        east, south = (apple % _ROW - column) / SIDE, (apple // _ROW - row) / SIDE
        outputs = activate(
            [
                *[entered[cell] > tail for cell in sides + corners],
                *[cell in _WALLS for cell in sides],
                *((-south, east), (east, south), (south, -east), (-east, -south))[heading],
                *_COMPASS[heading],
                (column - 1) * 2 / (SIDE - 1) - 1,
                (row - 1) * 2 / (SIDE - 1) - 1,
                length * 2 / SIDE**2 - 1,
            ]
        )
        turn = outputs.index(max(outputs))
        heading, head, moves = (heading + turn - 1) % 4, sides[turn], moves - 1
        if entered[head] > tail:
            break
        entered[head] = now + 1
        if head == apple:
            length, moves, apple = length + 1, SIDE**2, None
        if not moves or length == SIDE**2:
            break
    return length - 3, now + 1


def snake(size, games, generations):
    """Its steps, the seconds spent only on playing them, and the seconds in all."""
    population, steps, playing = new_population(19, 3, size, SIDE**2, seed=0), 0, 0.0

    def score(genomes, config):
        nonlocal steps, playing
        for _, genome in genomes:
            activate = neat.nn.FeedForwardNetwork.create(genome, config).activate
            start = time.perf_counter()
            apples, lengths = zip(*(play(activate, random) for _ in range(games)), strict=True)
            genome.fitness, steps = sum(apples) / games, steps + sum(lengths)
            playing += time.perf_counter() - start

    start = time.perf_counter()
    population.run(score, generations)
    return steps, playing, time.perf_counter() - start
