"""Scores genomes by a fitness function: plain Python, a NumPy batch, or compiled by Numba."""

import io
import re
import time
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numba
import numpy as np

from evolarium.core.errors import FitnessError, InputError
from evolarium.core.scores import Scores, as_numbers
from evolarium.core.types import Array, widened
from evolarium.engine.base import Batch, Engine, Heartbeat
from evolarium.engine.parallel.threads import ThreadPool
from evolarium.jit import diagnosis
from evolarium.worlds.user.function import Function

_SLICE_SECONDS = 0.02  # after which Python gets a say
_WORTH_A_THREAD = 0.0002  # seconds
_MAY_WRAP = re.compile(r"(?<!readonly )array\(u?int8|(list|set|List|Dict)\w*[(\[][^)]*int8|arrayexpr|Dispatcher|ufunc")


def is_compiled(world: Function) -> bool:
    return numba.extending.is_jitted(world.call) and not world.batch


class FunctionEngine(Engine):
    """The function is always handed a copy, as int64 or float64, so that it may keep or change its argument."""

    def __init__(self, world: Function, threads: int) -> None:
        super().__init__()
        self._world, self._score = world, self._in_one_batch if world.batch else self._one_by_one
        self._columns = world.score_columns()
        if is_compiled(world):
            function: Any = world.call
            self._loop, self._row_type = _compiled_loop(function, world.space().dtype)
            self._threads = ThreadPool(
                1 if function.targetoptions.get("parallel") else threads
            )  # it has threads of its own
            self._score, self._seconds_each = self._compiled, _SLICE_SECONDS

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
        fitness, genomes = np.empty(len(order)), genomes.view()
        genomes.setflags(write=False)
        size = int(max(1, min(_SLICE_SECONDS / self._seconds_each, -(-len(order) // self._threads.size))))
        starts = iter(range(0, len(order), size))

        def work(heartbeat: Heartbeat) -> int:
            row, reached, began = (
                np.empty(genomes.shape[1], self._row_type),
                np.zeros(1, np.int64),
                time.perf_counter_ns(),
            )
            for start in starts:
                heartbeat()
                try:
                    self._loop(genomes, order[start : start + size], fitness[start:], row, reached)
                except Exception as error:
                    raise FitnessError.raised(error, genomes[reached[0]]) from error
            return time.perf_counter_ns() - began

        helpers = len(order) * self._seconds_each / _WORTH_A_THREAD
        self._seconds_each = (1 + self._threads.run(work, helpers, self._heartbeat)) / 1e9 / len(order)
        return fitness


@lru_cache(maxsize=16)
def _compiled_loop(function: Any, genes: np.dtype) -> tuple[Any, np.dtype | None]:
    """A loop that calls the function without Python, and the type of the copy that it takes, if it needs one."""
    row_type = _row_type(function, genes)
    copies = row_type is not None

    def copy_and_score(genome: Array, row: Array) -> Any:
        for gene in range(len(row)):
            row[gene] = genome[gene]
        return function(row)

    score = numba.njit(copy_and_score if copies else lambda genome, row: function(genome), inline="always")

    def loop(genomes: Array, order: Array, fitness: Array, row: Array, reached: Array) -> None:
        for index in range(len(order)):
            reached[0] = order[index]
            value = score(genomes[order[index]], row)
            fitness[index] = np.nan if value is None else value

    genomes, whole = np.zeros((1, 1), genes), np.zeros(1, np.int64)
    genomes.setflags(write=False)
    signature = tuple(map(numba.typeof, (genomes, whole, np.zeros(1), np.zeros(1, row_type), whole)))
    try:
        return numba.njit(signature, nogil=True)(loop), row_type
    except numba.core.errors.NumbaError as error:
        problem = InputError("A Numba fitness function should take one row of genes, and return one number.")
        raise diagnosis.explain(error, "Without @njit it runs as plain Python.") or problem from error


def _row_type(function: Any, genes: np.dtype) -> np.dtype | None:
    declared = None if function._can_compile else function.signatures[0][0]
    if not isinstance(declared, numba.types.Array):
        return None if genes == np.int8 and _only_reads_bits(function) else np.promote_types(genes, np.int64)
    row_type = np.dtype(str(declared.dtype))
    if (row_type.kind != "f" and not np.can_cast(genes, row_type)) or row_type.itemsize < genes.itemsize:
        raise InputError(f"The fitness function's signature takes {row_type}, which cannot hold genes of {genes}.")
    return row_type


def _only_reads_bits(function: Any) -> bool:
    """Then it can have them as int8, which is twice as quick: Numba widens a single number in any arithmetic.

    That is so if it compiles for a read-only row, holds int8 in no array or list of its own, and calls no helper.
    """
    signature, types = (numba.types.Array(numba.int8, 1, "C", readonly=True),), io.StringIO()
    try:
        function.compile(signature)
        function.inspect_types(types, signature)
    except Exception:
        return False
    return "::" in types.getvalue() and not _MAY_WRAP.search(types.getvalue())


def _one_number(value: Any, genome: Array) -> float:
    if (fitness := as_numbers(value)) is None or fitness.size != 1:
        raise FitnessError(f"The fitness function should return one number, but returned {value!r:.80}", genome)
    return fitness.item()
