"""Choosing parents. Each method returns the ranks of a mother and a father, where rank 0 is the fittest."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from evolarium.core.types import Array
from evolarium.jit.random import Stream, below, uniform


class MatingPool(NamedTuple):
    """A ranked generation to choose from."""

    wheel: Array
    """The running total of roulette weights, by rank."""
    survivors: int
    tournament: int


Selection: TypeAlias = Callable[[MatingPool, int, Stream], tuple[int, int]]
"""Called with the pool, the number of the couple and a stream."""
_Pick: TypeAlias = Callable[[MatingPool, int, Stream], int]
"""Called with the pool, how many of its best to choose among and a stream."""

_LARGEST = 1e308  # stands in for an infinite fitness


def fill_wheel(wheel: Array, fitness: Array, order: Array) -> None:
    """Weigh each genome by its fitness, or by its lead over the worst if any is negative.

    NaN and minus infinity weigh nothing, unless there is nothing else.
    """
    valid = len(order)
    while valid and not fitness[order[valid - 1]] > -math.inf:
        valid -= 1
    floor = min(_halved(fitness[order[valid - 1]]), 0.0) if valid else 0.0
    spread = _halved(fitness[order[0]]) - floor if valid else 0.0
    total = 0.0
    for rank in range(len(order)):
        if rank < valid or not valid:
            total += (_halved(fitness[order[rank]]) - floor) / spread if spread > 0 else 1.0
        wheel[rank] = total


def _halved(fitness: float) -> float:
    """Finite, and small enough that no difference overflows."""
    return min(fitness, _LARGEST) / 2


def _anyone(pool: MatingPool, count: int, rng: Stream) -> int:
    return below(rng, count)


def _fittest(pool: MatingPool, count: int, rng: Stream) -> int:
    return 0


def _runner_up(pool: MatingPool, count: int, rng: Stream) -> int:
    return min(1, count - 1)


def _spin(pool: MatingPool, count: int, rng: Stream) -> int:
    mark = uniform(rng) * pool.wheel[count - 1]
    low, high = 0, count - 1
    while low < high:
        middle = (low + high) >> 1
        low, high = (low, middle) if mark < pool.wheel[middle] else (middle + 1, high)
    return low


def _tournament(pool: MatingPool, count: int, rng: Stream) -> int:
    winner = count
    for _ in range(pool.tournament):
        winner = min(winner, below(rng, count))
    return winner


def _by_rank(pool: MatingPool, count: int, rng: Stream) -> int:
    """Weights fall in equal steps, from `count` for the fittest to 1 for the last."""
    ticket = below(rng, count * (count + 1) // 2)
    return count - 1 - int((math.sqrt(8.0 * ticket + 1.0) - 1.0) / 2.0)


def _couple(mother: _Pick, father: _Pick, *, survivors_only: bool = False) -> Selection:
    def select(pool: MatingPool, couple: int, rng: Stream) -> tuple[int, int]:
        count = pool.survivors if survivors_only else len(pool.wheel)
        return mother(pool, count, rng), father(pool, count, rng)

    return select


def _survivors_in_order(pool: MatingPool, couple: int, rng: Stream) -> tuple[int, int]:
    return 2 * couple % pool.survivors, (2 * couple + 1) % pool.survivors


SELECTIONS: dict[str, Selection] = {
    "tournament": _couple(_tournament, _tournament),
    "rank": _couple(_by_rank, _by_rank),
    "random": _couple(_anyone, _anyone),
    "roulette": _couple(_spin, _spin),
    "fittest_and_random": _couple(_fittest, _anyone),
    "fittest_and_roulette": _couple(_fittest, _spin),
    "random_of_survivors": _couple(_anyone, _anyone, survivors_only=True),
    "roulette_of_survivors": _couple(_spin, _spin, survivors_only=True),
    "fittest_two": _couple(_fittest, _runner_up),
    "survivors_in_order": _survivors_in_order,
}
