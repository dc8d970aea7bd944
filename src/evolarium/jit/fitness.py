"""Calls a fitness function that the user has compiled with Numba, for many genomes and without Python."""

import io
import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numba
import numpy as np

from evolarium.core.errors import InputError
from evolarium.core.types import Array, read_only
from evolarium.jit import diagnosis
from evolarium.jit.atomics import fetch_add, hand_over
from evolarium.jit.native import NATIVE
from evolarium.jit.threads import Post

_MAY_WRAP = re.compile(
    r"(?<!readonly )array\(u?int8|(list|set|List|Dict)\w*[(\[][^)]*int8|(class|dtype)\(int8|arrayexpr|Dispatcher|ufunc"
)
"""Signs, in Numba's listing of a function's types, that it may do arithmetic in int8."""
NO_GENOME = -1


@lru_cache(maxsize=16)
def scoring_task(function: Any, genes: np.dtype) -> tuple[Post, np.dtype | None]:
    """A task that calls the function without Python, and the type to which genes are converted first, or None.

    The task's arguments are a shared counter, how many genomes a worker claims at once, the genomes, their `order`
    and an array for their fitness. Each worker also has a row in `rows` for the converted genes, and one in `at` to
    note the genome that it is scoring.
    """
    row_type = _row_type(function, genes)
    copies = row_type is not None

    def copy_and_score(genome: Array, row: Array) -> Any:
        for gene in range(len(row)):
            row[gene] = genome[gene]
        return function(row)

    score = numba.njit(copy_and_score if copies else lambda genome, row: function(genome), inline="always")

    def work(
        worker: int, unclaimed: Array, piece: int, genomes: Array, order: Array, fitness: Array, rows: Array, at: Array
    ) -> bool:
        first = claim(unclaimed, 0, piece)
        row = rows[worker, : genomes.shape[1]]
        for index in range(first, min(first + piece, len(order))):
            at[worker, 0] = order[index]
            value = score(genomes[order[index]], row)
            fitness[index] = np.nan if value is None else value
        at[worker, 0] = NO_GENOME
        return first + piece < len(order)

    claim = NATIVE[fetch_add]
    leave = NATIVE[hand_over]
    whole = np.zeros(1, np.int64)
    arguments = (
        whole,
        0,
        read_only(np.zeros((1, 1), genes)),
        whole,
        np.zeros(1),
        np.zeros((1, 1), row_type),
        whole[None],
    )
    kinds = numba.typeof(arguments)
    try:
        compiled = numba.njit((numba.intp, *kinds), no_cpython_wrapper=True, no_cfunc_wrapper=True)(work)
        # The arrays outlive this call, so it must not count references to them.
        post = numba.njit((numba.uint8[::1], kinds), _nrt=False)(lambda block, given: leave(block, compiled, given))
    except numba.core.errors.NumbaError as error:
        problem = InputError("A Numba fitness function should take one row of genes, and return one number.")
        raise diagnosis.explain(error, "Without @njit it runs as plain Python.") or problem from error
    return post, row_type


def _row_type(function: Any, genes: np.dtype) -> np.dtype | None:
    wide = np.promote_types(genes, np.int64)
    if genes == np.int8 and _only_reads_bits(function):
        return None
    with suppress(Exception):  # either it has a signature of its own, or the loop will not compile and says why
        function.compile((numba.typeof(np.zeros(1, wide)),))
        return wide
    declared = next((signature[0] for signature in function.signatures if signature), None)
    row_type = np.dtype(str(declared.dtype)) if isinstance(declared, numba.types.Array) else wide
    if (row_type.kind != "f" and not np.can_cast(genes, row_type)) or row_type.itemsize < genes.itemsize:
        raise InputError(f"The fitness function's signature takes {row_type}, which cannot hold genes of {genes}.")
    return row_type


def _only_reads_bits(function: Any) -> bool:
    """Whether the function can safely take bits as int8, which is twice as quick as converting them.

    Numba widens a single int8 in any arithmetic, so only arrays and lists of them can overflow. The function is safe
    if it compiles for a read-only row, holds int8 in no array or list of its own, and calls no helper.
    """
    signature = (numba.types.Array(numba.int8, 1, "C", readonly=True),)
    types = io.StringIO()
    try:
        function.compile(signature)
        function.inspect_types(types, signature)
    except Exception:
        return False
    return "::" in types.getvalue() and not _MAY_WRAP.search(types.getvalue())
