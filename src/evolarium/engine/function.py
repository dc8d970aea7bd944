"""Scores genomes by a fitness function: plain Python, a NumPy batch, or compiled by Numba."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numba.extending import is_jitted

from evolarium.core.errors import FitnessError, InputError, blame
from evolarium.core.scores import Scores
from evolarium.core.types import Array, read_only
from evolarium.core.variables import Variables
from evolarium.engine.answers import AnswerError, constraints_of, objectives_of
from evolarium.engine.base import Batch, Engine
from evolarium.jit.fitness import NO_GENOME, scoring_task
from evolarium.jit.threads import LINE, Pace, Threads
from evolarium.worlds.user.function import Function

_PIECE_SECONDS = 0.002  # a thread claims about this much work at a time
_PIECES_PER_WORKER = 4  # at least, so that the threads finish together
_GENES_AT_ONCE = 100_000  # that are decoded
_NUMBERS = (float, np.integer)  # answers of these types need no checking


def is_compiled(world: Function) -> bool:
    """Whether it runs without Python. With constraints or several objectives, Python calls a Numba function."""
    return is_jitted(world.code.fitness) and not (world.batch or world.constrained or world.objectives)


class FunctionEngine(Engine):
    """Each function is handed a copy of its own, so that it may keep or change its argument."""

    def __init__(self, world: Function, threads: Threads | None = None) -> None:
        super().__init__()
        self._world = world
        self._space = world.space()
        self._columns = world.score_columns()
        self._fitness: Any = world.code.fitness
        self._objectives = [*self._columns.objectives]
        self._constraint_count: int | None = None
        if isinstance(self._space, Variables) and any(map(is_jitted, (self._fitness, *world.code.constraints))):
            raise InputError("A Numba function cannot take a dict. Give a plain function that passes it the values.")
        if is_compiled(world):
            self._task, self._row_type = scoring_task(self._fitness, self._space.dtype)
            has_own_threads = getattr(self._fitness, "targetoptions", {}).get("parallel")
            self._threads = threads if threads and not has_own_threads else Threads()
            self._threads.prepare()
            self._score = self._compiled
            self._pace = Pace(_PIECE_SECONDS)
        elif world.batch:
            self._score = self._in_one_batch
        else:
            self._score = self._one_by_one if len(self._columns.names) > 1 else self._fitness_one_by_one
        self._has_code = False

    def play(self, batch: Batch) -> Scores:
        if not self._has_code:
            self._world.require_code()
            self._has_code = True
        order = batch.lineups.ravel().repeat(len(batch.trials) // batch.lineups.shape[1])
        values = self._score(batch.teams[0], order)
        if self._world.constrained:
            objectives = values[:, : len(self._objectives)]
            constraints = values[:, len(self._objectives) :]
            with np.errstate(over="ignore"):
                values = np.column_stack([objectives, np.maximum(constraints, 0).sum(axis=1), constraints])
        return Scores(values.reshape(len(batch.lineups), len(batch.trials), 1, -1), self._columns, len(order))

    def _fitness_one_by_one(self, genomes: Array, order: Array) -> Array:
        """The usual case, with as little as can be around each call."""
        fitness = self._fitness
        heartbeat = self._heartbeat
        answers: list[Any] = []
        for genome in self._decoded(genomes, order):
            heartbeat()
            try:
                answer = fitness(genome)
                if not isinstance(answer, _NUMBERS):
                    answer = objectives_of(answer, self._objectives, None).item()
            except Exception as error:
                raise self._failure(error, "The fitness function", genomes[order[len(answers)]]) from error
            answers.append(answer)
        return np.array(answers, np.float64)

    def _decoded(self, genomes: Array, order: Array) -> Iterator[Any]:
        count = 1 + _GENES_AT_ONCE // genomes.shape[1]
        for first in range(0, len(order), count):
            yield from self._space.decode_each(genomes.take(order[first : first + count], 0))

    def _one_by_one(self, genomes: Array, order: Array) -> Array:
        """All functions are asked about one genome before the next, so that they can share a simulation."""
        return np.concatenate([self._answers(genomes[row]) for row in order.tolist()])

    def _in_one_batch(self, genomes: Array, order: Array) -> Array:
        return self._answers(genomes if np.array_equal(order, np.arange(len(genomes))) else genomes[order])

    def _answers(self, genes: Array) -> Array:
        """The objectives and then the constraints, for a row or a batch."""
        rows = None if genes.ndim == 1 else len(genes)
        decode = self._space.decode if rows is None else self._space.decode_batch
        self._heartbeat()
        asked = "The fitness function"
        count = 0
        try:
            tables = [objectives_of(self._fitness(decode(genes)), self._objectives, rows)]
            asked = "A constraint"
            for constraint in self._world.code.constraints:
                tables.append(constraints_of(constraint(decode(genes)), rows, count))
                count += tables[-1].shape[1]
            if self._constraint_count not in (None, count):
                raise AnswerError(f"The constraints returned {self._constraint_count} numbers before, and now {count}")
        except Exception as error:
            raise self._failure(error, asked, genes) from error
        self._constraint_count = count
        return np.concatenate(tables, axis=1) if count else tables[0]

    def _failure(self, error: Exception, asked: str, genes: Array) -> FitnessError:
        problem = f"{asked} failed. {blame(error)}"
        if isinstance(error, AnswerError):
            problem = str(error)
            if error.row is not None and genes.ndim > 1:
                genes = genes[error.row]
        if genes.ndim == 1:
            return FitnessError(problem, self._space.decode(genes))
        return FitnessError(problem, self._space.decode_batch(genes), "batch")

    def _compiled(self, genomes: Array, order: Array) -> Array:
        count = len(order)
        fitness = np.empty(count)
        workers = self._pace.workers(count, self._threads)
        piece = int(max(1, min(_PIECE_SECONDS / (self._pace.seconds + 1e-12), count / (_PIECES_PER_WORKER * workers))))
        # Each thread's copy of a genome, and that genome's number, padded so that no two share a cache line.
        rows = np.empty((workers, genomes.shape[1] + 8 * LINE), self._row_type)
        at = np.full((workers, LINE), NO_GENOME)
        try:
            arguments = np.zeros(1, np.int64), piece, read_only(genomes), order, fitness, rows, at
            self._pace.note(count, workers, self._threads.run(self._task, arguments, workers, self._heartbeat))
        except Exception as error:
            if at.max() == NO_GENOME:
                raise
            raise self._failure(error, "The fitness function", genomes[at.max()]) from error
        return fitness
