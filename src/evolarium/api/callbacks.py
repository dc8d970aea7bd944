"""What a user's callback is told after each generation. It ends the run by returning True."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from evolarium.core.errors import InputError
from evolarium.core.types import Array, widened
from evolarium.runs.evolution import Evolution, Generation
from evolarium.runs.player import Player
from evolarium.search.base import ranking


class Step(NamedTuple):
    """In a run of a fitness function."""

    generation: int
    evaluations: int
    best: Array
    """The best so far. Where fitness is noisy, the best validated or, until there is one, the latest."""
    fitness: float
    genomes: Array
    """This generation's."""
    scores: Array
    """The fitness of each."""


class TrainingStep(NamedTuple):
    """In a run of a world."""

    generation: int
    steps: int
    best: Player
    """The genome that the search now recommends, ready to `act`."""
    fitness: float
    """The greatest in this generation."""
    genomes: Array
    scores: Array
    """The fitness of each."""
    metrics: dict[str, Array]
    """Each metric of each."""
    against: dict[str, float]
    """In a contest, the share that the fittest won against each fixed opponent."""


def asking(callback: Callable[[Any], object] | None, evolution: Evolution) -> Callable[[Generation], bool] | None:
    if callback is None:
        return None
    if not callable(callback):
        raise InputError(f"callback should be a function that takes one argument, but got {callback!r}.")
    describe = _training(evolution) if evolution.config.brain else _optimising(evolution)

    def enough(generation: Generation) -> bool:
        answer = callback(describe(generation))
        return answer is True or answer is np.True_  # not whatever a lambda happens to return

    return enough


def _optimising(evolution: Evolution) -> Callable[[Generation], Step]:
    def describe(generation: Generation) -> Step:
        progress, scores = evolution.progress, generation.scores["fitness"].copy()
        if progress.leader_merit:
            best, fitness = evolution.champions.leader, evolution.validator.signed(progress.leader_merit[0])
        else:
            best, fitness = generation.best, float(scores[ranking(generation.scores.fitness)[0]])
        return Step(generation.number, progress.steps, widened(best), fitness, widened(generation.genomes), scores)

    return describe


def _training(evolution: Evolution) -> Callable[[Generation], TrainingStep]:
    config, policy, body = evolution.config, evolution.config.policy(), evolution.config.body()
    assert body

    def describe(generation: Generation) -> TrainingStep:
        number, genomes, scores, best, yardstick = generation
        return TrainingStep(
            generation=number,
            steps=evolution.progress.steps,
            best=Player(best.copy(), policy, body),
            fitness=float(np.fmax.reduce(scores.fitness)),
            genomes=np.array(genomes),
            scores=scores.fitness,
            metrics={name: scores[name].copy() for name in scores.columns.metrics},
            against=dict(zip(config.yardsticks, yardstick[::2], strict=True)),
        )

    return describe
