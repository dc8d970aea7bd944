"""What a user's callback is told after each generation. It ends the run by returning True."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from evolarium.core.errors import InputError
from evolarium.core.scores import VIOLATION
from evolarium.core.types import Array
from evolarium.engine.player import Player
from evolarium.runs.evolution import Evolution, Generation
from evolarium.runs.state import scores_in
from evolarium.search.base import ranking


class Step(NamedTuple):
    """In a run of a fitness function."""

    generation: int
    evaluations: int
    best: Any
    """The best so far. Where fitness is noisy, the best validated or, until there is one, the latest."""
    fitness: float
    genomes: Any
    """This generation's."""
    scores: Array
    """The fitness of each or, with several objectives, a row of them. `best` and `fitness` then go by the first."""
    feasible: bool
    """Whether `best` meets the constraints."""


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
    space = evolution.search.space
    names = [*evolution.matchmaker.columns.objectives]

    def describe(generation: Generation) -> Step:
        progress = evolution.progress
        scores = generation.scores
        validator = evolution.validator
        best = evolution.champions.leader
        merit = evolution.champions.merit
        if merit is None:
            best = generation.best
            merit = validator.merit(scores.values[ranking(scores.fitness)[0]])
        values = scores_in(merit, evolution.config)
        return Step(
            generation=generation.number,
            evaluations=progress.steps,
            best=space.decode(best),
            fitness=values[names[0]],
            genomes=space.decode_each(generation.genomes),
            scores=scores.values[:, : len(names)].copy() if len(names) > 1 else scores[names[0]].copy(),
            feasible=not values.get(VIOLATION),
        )

    return describe


def _training(evolution: Evolution) -> Callable[[Generation], TrainingStep]:
    config = evolution.config
    policy = evolution.config.policy()
    body = evolution.config.body()
    assert body

    def describe(generation: Generation) -> TrainingStep:
        number, genomes, scores, best, against = generation
        return TrainingStep(
            generation=number,
            steps=evolution.progress.steps,
            best=Player(best.copy(), policy, body, config),
            fitness=float(np.fmax.reduce(scores.fitness)),
            genomes=np.array(genomes),
            scores=scores.fitness,
            metrics={name: scores[name].copy() for name in scores.columns.metrics},
            against=dict(zip(config.yardsticks, against[::2], strict=True)),
        )

    return describe
