"""Compares and crosses two genomes, by aligning their links by innovation number. Both come without their padding."""

from evolarium.core.graphs import innovation
from evolarium.core.types import Array
from evolarium.jit.random import Stream, bits


def _seek(links: Array, start: int, number: float) -> int:
    """The first place from `start` whose innovation is not before `number`, or else the last place."""
    while start < len(links) - 1 and innovation(links[start]) < number:
        start += 1
    return start


def distance(first: Array, second: Array, weight_importance: float) -> float:
    """The links that only one has, plus the mean difference in weight of those that both have."""
    place = 0
    shared = 0
    difference = 0.0
    for index in range(len(first)):
        place = _seek(second, place, innovation(first[index]))
        if innovation(second[place]) == innovation(first[index]):
            shared += 1
            difference += float(abs(first[index].weight - second[place].weight))
    return len(first) + len(second) - 2 * shared + weight_importance * difference / max(shared, 1)


def cross(child: Array, other: Array, rng: Stream) -> None:
    """`child` is a copy of the fitter parent. Each link that the `other` has too takes either's weight."""
    place = 0
    for index in range(len(child)):
        place = _seek(other, place, innovation(child[index]))
        if innovation(other[place]) == innovation(child[index]) and bits(rng) >> 63:
            child[index].weight = other[place].weight
