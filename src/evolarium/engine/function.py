"""Scores genomes by a fitness function: plain Python, a NumPy batch, or compiled by Numba."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from evolarium.core.errors import FitnessError, InputError
from evolarium.core.scores import Scores, as_numbers
from evolarium.core.types import Array, read_only, widened
from evolarium.engine.base import Batch, Engine
from evolarium.jit.fitness import NO_GENOME, scoring_task
from evolarium.jit.threads import LINE, Pace, Threads
from evolarium.worlds.user.function import Function

_PIECE_SECONDS = 0.002


def is_compiled(world: Function) -> bool:
    return numba.extending.is_jitted(world.call) and not world.batch


class FunctionEngine(Engine):
    """The function is always handed a copy, as int64 or float64, so that it may keep or change its argument."""

    def __init__(self, world: Function, threads: Threads) -> None:
        super().__init__()
        self._world, self._score = world, self._in_one_batch if world.batch else self._one_by_one
        self._columns = world.score_columns()
        if is_compiled(world):
            function: Any = world.call
            self._task, self._row_type = scoring_task(function, world.space().dtype)
            has_own_threads = function.targetoptions.get("parallel")
            self._threads = Threads() if has_own_threads else threads
            self._threads.prepare()
            self._score, self._pace = self._compiled, Pace(_PIECE_SECONDS)

    def play(self, batch: Batch) -> Scores:
        if self._world.call is None:
            raise InputError("A run does not hold its fitness function. In Python, give it again as world=.")
        _, (genomes,), lineups, _, trials, *_ = batch
        order = lineups.ravel().repeat(len(trials) // lineups.shape[1])
        fitness = self._score(self._world.call, genomes, order)
        return Scores(fitness.reshape(len(lineups), len(trials), 1, 1), self._columns, len(order))

    def _one_by_one(self, function: Callable[..., Any], genomes: Array, order: Array) -> Array:
        fitness, wide = np.empty(len(order)), np.promote_types(genomes.dtype, np.int64)
        for index, row in enumerate(order.tolist()):
            self._heartbeat()
            try:
                value = function(genomes[row].astype(wide))
            except Exception as error:
                raise FitnessError.raised(error, genomes[row]) from error
            fitness[index] = value if isinstance(value, float | np.integer) else _one_number(value, genomes[row])
        return fitness

    def _in_one_batch(self, function: Callable[..., Any], genomes: Array, order: Array) -> Array:
        self._heartbeat()
        rows = genomes if np.array_equal(order, np.arange(len(genomes))) else genomes[order]
        try:
            answer = function(widened(rows))
        except Exception as error:
            raise FitnessError.raised(error, rows) from error
        fitness = as_numbers(answer)
        if fitness is None or fitness.shape not in ((len(order),), (len(order), 1)):
            got = f"{answer!r:.80}" if fitness is None or answer is None else f"shape {fitness.shape}"
            raise InputError(
                f"The batch function was given genomes of shape {(len(order), genomes.shape[1])}, and should return "
                f"one number for each row, shape {(len(order),)}, but returned {got}. Is axis=1 missing?"
            )
        return fitness

    def _compiled(self, function: Callable[..., Any], genomes: Array, order: Array) -> Array:
        count, fitness = len(order), np.empty(len(order))
        workers = self._pace.workers(count, self._threads)
        piece = int(max(1, min(_PIECE_SECONDS / (self._pace.seconds + 1e-12), count / (4 * workers))))
        rows, at = np.empty((workers, genomes.shape[1] + 8 * LINE), self._row_type), np.full((workers, LINE), NO_GENOME)
        try:
            arguments = np.zeros(1, np.int64), piece, read_only(genomes), order, fitness, rows, at
            self._pace.note(count, workers, self._threads.run(self._task, arguments, workers, self._heartbeat))
        except Exception as error:
            if at.max() == NO_GENOME:
                raise
            raise FitnessError.raised(error, genomes[at.max()]) from error
        return fitness


def _one_number(value: Any, genome: Array) -> float:
    if (fitness := as_numbers(value)) is None or fitness.size != 1:
        raise FitnessError(f"The fitness function should return one number, but returned {value!r:.80}", genome)
    return fitness.item()
