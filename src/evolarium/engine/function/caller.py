"""Calls a fitness function in this process: plain Python, a NumPy batch, or compiled by Numba."""

import itertools
import time
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np

from evolarium.core.errors import FitnessError, InputError, blame
from evolarium.core.types import Array, read_only
from evolarium.core.variables import Variables
from evolarium.engine.answers import (
    CONSTRAINTS,
    EQUALITIES,
    AnswerError,
    Answers,
    add_constraints,
    failed,
    gathered,
    read,
)
from evolarium.jit.threads import LINE, Heartbeat, Pace, Threads
from evolarium.worlds.user.function import Function, is_jitted

SLOW_SECONDS = 0.01
"""Answers are handed on as soon as their calls have taken this long together."""
_PIECE_SECONDS = 0.002  # a thread claims about this much work at a time
_PIECES_PER_WORKER = 4  # at least, so that the threads finish together
_GENES_AT_ONCE = 100_000  # that are decoded
_NUMBERS = (float, np.integer)  # answers of these types need no checking

Keep: TypeAlias = Callable[[int, Answers, float], None]
"""Is given how many more calls have finished, their answers, and the seconds that they took."""


class Caller:
    """Each function is handed a copy of its own, so that it may keep or change its argument."""

    def __init__(self, world: Function, threads: Threads | None = None) -> None:
        code = world.code
        self._space = world.own_space()
        self._fitness: Any = code.fitness
        self._constraints = [(CONSTRAINTS, each) for each in code.constraints]
        self._constraints += [(EQUALITIES, each) for each in code.equalities]
        self._caught = code.catch
        self._objectives = [*world.score_columns().objectives]
        if isinstance(self._space, Variables) and any(map(is_jitted, code.functions)):
            raise InputError("A Numba function cannot take a dict. Give a plain function that passes it the values.")
        self.call: Callable[[Array, Keep, Heartbeat], None] = self._in_one_batch if world.batch else self._one_by_one
        if world.is_compiled:
            from evolarium.jit.fitness import scoring_task  # only now, so that a worker starts without Numba

            self._task, self._row_type = scoring_task(self._fitness, self._space.dtype)
            has_own_threads = getattr(self._fitness, "targetoptions", {}).get("parallel")
            self._threads = threads if threads and not has_own_threads else Threads()
            self._threads.prepare()
            self._pace = Pace(_PIECE_SECONDS)
            self.call = self._compiled

    def _one_by_one(self, genomes: Array, keep: Keep, heartbeat: Heartbeat) -> None:
        """The usual case, with as little as can be around each call. What has finished is kept whatever happens."""
        fitness = self._fitness
        clock = time.perf_counter
        bare = () if self._constraints or len(self._objectives) > 1 else _NUMBERS
        answers: list[Any] = []
        heartbeat()
        began = clock()
        try:
            for row, genome in enumerate(self._decoded(genomes)):
                try:
                    answer = fitness(genome)
                    if not isinstance(answer, bare):
                        answer = self._completed(answer, genomes[row])
                except Exception as error:
                    answer = self._failure(error, genomes[row])
                answers.append(answer)
                if clock() - began >= SLOW_SECONDS:
                    finished, answers = answers, []
                    keep(len(finished), self._gathered(finished), clock() - began)
                    if row + 1 < len(genomes):
                        heartbeat()
                    began = clock()
        finally:
            if answers:
                keep(len(answers), self._gathered(answers), clock() - began)

    def _decoded(self, genomes: Array) -> Iterable[Any]:
        count = 1 + _GENES_AT_ONCE // genomes.shape[1]
        if len(genomes) <= count:
            return self._space.decode_each(genomes)
        parts = (genomes[first : first + count] for first in range(0, len(genomes), count))
        return itertools.chain.from_iterable(map(self._space.decode_each, parts))

    def _gathered(self, answers: list[Any]) -> Answers:
        name = self._objectives[0]
        try:
            return {name: np.array(answers, np.float64)}
        except TypeError:
            return gathered([each if isinstance(each, dict) else {name: float(each)} for each in answers])

    def _in_one_batch(self, genomes: Array, keep: Keep, heartbeat: Heartbeat) -> None:
        heartbeat()
        began = time.perf_counter()
        try:
            answers = self._completed(self._fitness(self._space.decode_batch(genomes)), genomes)
        except Exception as error:
            answers = gathered([self._failure(error, genomes)] * len(genomes))
        keep(len(genomes), answers, time.perf_counter() - began)

    def _completed(self, returned: Any, genes: Array) -> Answers:
        """All functions are asked about one genome, or one batch, before the next, so they can share a simulation."""
        rows = None if genes.ndim == 1 else len(genes)
        decode = self._space.decode if rows is None else self._space.decode_batch
        answer = read(returned, self._objectives, rows)
        for key, constraint in self._constraints:
            try:
                values = constraint(decode(genes))
            except Exception as error:
                raise _ConstraintError from error
            add_constraints(answer, key, values, rows)
        return answer

    def _failure(self, error: BaseException, genes: Array) -> Answers:
        """The answer of a call whose exception is to be caught. Any other exception ends the run."""
        asked = "The fitness function"
        if isinstance(error, _ConstraintError) and error.__cause__:
            asked = "A constraint"
            error = error.__cause__
        if isinstance(error, AnswerError):
            problem = str(error)
        elif isinstance(error, self._caught):
            return failed(self._objectives, f"raised {type(error).__name__}: {error}".removesuffix(": "))
        else:
            problem = f"{asked} failed. {blame(error)}"
        if genes.ndim == 1:
            raise FitnessError(problem, self._space.decode(genes)) from error
        raise FitnessError(problem, self._space.decode_batch(genes), "batch") from error

    def _compiled(self, genomes: Array, keep: Keep, heartbeat: Heartbeat) -> None:
        from evolarium.jit.fitness import NO_GENOME

        began = time.perf_counter()
        count = len(genomes)
        fitness = np.empty(count)
        workers = self._pace.workers(count, self._threads)
        piece = int(max(1, min(_PIECE_SECONDS / (self._pace.seconds + 1e-12), count / (_PIECES_PER_WORKER * workers))))
        # Each thread's copy of a genome, and that genome's number, padded so that no two share a cache line.
        rows = np.empty((workers, genomes.shape[1] + 8 * LINE), self._row_type)
        at = np.full((workers, LINE), NO_GENOME)
        try:
            arguments = np.zeros(1, np.int64), piece, read_only(genomes), np.arange(count), fitness, rows, at
            self._pace.note(count, workers, self._threads.run(self._task, arguments, workers, heartbeat))
        except Exception as error:
            if at.max() != NO_GENOME:
                self._failure(error, genomes[at.max()])
            raise
        keep(count, {self._objectives[0]: fitness}, time.perf_counter() - began)


class _ConstraintError(Exception):
    """Its cause was raised by a constraint, and not by the fitness function."""
