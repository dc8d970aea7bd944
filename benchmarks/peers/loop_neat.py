"""neat-python on a game's `play(brain)`, with four senses and two actions.

It has our tricks: all cores, the same luck for the genomes that are compared, and, if asked, scaled senses. It also
has two that we lack. Its network needs only one output, and its validation ends at the first lost game.
"""

import multiprocessing
import random
import statistics
from contextlib import nullcontext
from functools import partial

import neat

from benchmarks.peers.neat_python import new_population

POPULATION = 50  # which was quicker than the 150 of its own examples
_VALIDATION_GAMES = 30
MOST_GENERATIONS = 300


class Brain:
    def __init__(self, genome, config, scales):
        self._activate = neat.nn.FeedForwardNetwork.create(genome, config).activate
        self._scales = scales

    def act(self, senses):
        if self._scales:
            a, b, c, d = senses
            (mean_a, spread_a), (mean_b, spread_b), (mean_c, spread_c), (mean_d, spread_d) = self._scales
            senses = (a - mean_a) / spread_a, (b - mean_b) / spread_b, (c - mean_c) / spread_c, (d - mean_d) / spread_d
        return self._activate(senses)[0] > 0.5


class RandomBrain:
    def __init__(self):
        self.seen = []

    def act(self, senses):
        self.seen.append(senses)
        return random.random() < 0.5


def _scales_of(play):
    brain = RandomBrain()
    for _ in range(20):
        play(brain)
    return [(statistics.fmean(column), statistics.pstdev(column) or 1) for column in zip(*brain.seen, strict=True)]


def _score(play, config, scales, seed, genome):
    outside = random.getstate()
    random.seed(seed)
    score = play(Brain(genome, config, scales))
    random.setstate(outside)
    return score


def champions(play, target, seed, *, scaled, workers):
    """Each generation's best that reaches the target in every validation game."""
    population = new_population(4, 1, POPULATION, float("inf"), seed)
    scales = _scales_of(play) if scaled else None
    score = partial(_score, play, population.config, scales)
    bests = []

    def score_all(numbered, config):
        genomes = [genome for _, genome in numbered]
        scores = (pool.map if pool else map)(partial(score, f"{seed} {population.generation}"), genomes)
        for genome, fitness in zip(genomes, scores, strict=True):
            genome.fitness = fitness
        bests.append(max(genomes, key=lambda genome: genome.fitness))

    with multiprocessing.Pool(workers) if workers > 1 else nullcontext() as pool:
        for _ in range(MOST_GENERATIONS):
            population.run(score_all, 1)
            validations = (score(f"validation {game}", bests[-1]) for game in range(_VALIDATION_GAMES))
            if bests[-1].fitness >= target and all(each >= target for each in validations):
                yield Brain(bests[-1], population.config, scales)
