"""Remembers the scores of genomes, so that a plain function is not asked twice about one."""

from collections.abc import Callable
from typing import Any

import numpy as np

from evolarium.core.errors import InputError
from evolarium.core.scores import Columns, Scores, padded
from evolarium.core.spaces import Space
from evolarium.core.types import Array, read_only
from evolarium.jit import Kernel
from evolarium.jit.random import derive

MOST_BYTES = 48 * 2**20
"""For what is remembered. When that is full, the older half is forgotten."""
_FIRST_ROOM = 4096  # entries
_GROWTH = 4
_MASK = 2**64 - 1
_MULTIPLIER = 0xD1342543DE82EF95  # for 64-bit congruential generators, from Steele and Vigna (2021)
_KEY_BYTES = 16
_VACANT = 0


def _find(words: Array, keys: Array, table: Array, known: int, count: int, entries: Array, fresh: Array) -> int:
    """Gives each row of `words` its entry in `keys`, adding those that are new, and returns the new count of keys.

    `table` is a hash table of the first `known` keys, which count from 1 there. It is brought up to `count` first.
    """
    for entry in range(known - 1, count - 1, -1):  # taking the newest out first leaves no gap in a chain of slots
        table[_slot(keys, table, entry)] = _VACANT
    for entry in range(known, count):
        table[_slot(keys, table, entry)] = entry + 1
    first = count
    for row in range(len(words)):
        keys[count, 0], keys[count, 1] = _fingerprint(words[row])
        slot = _slot(keys, table, count)
        if table[slot] == _VACANT:
            fresh[count - first] = row
            count += 1
            table[slot] = count
        entries[row] = table[slot] - 1
    return count


def _fingerprint(words: Array) -> tuple[int, int]:
    """128 bits, so that two genomes never share one."""
    first = derive(0, 0)
    second = first
    for index in range(len(words)):
        mixed = derive(words[index], index)
        first = first ^ mixed
        second = (second * _MULTIPLIER + mixed) & _MASK
    return first, second


def _slot(keys: Array, table: Array, entry: int) -> int:
    """Where the key is, or would go."""
    slot: Any = np.int64(keys[entry, 0] >> np.uint64(1)) & (len(table) - 1)
    while table[slot] != _VACANT:
        other = table[slot] - 1
        if keys[other, 0] == keys[entry, 0] and keys[other, 1] == keys[entry, 1]:
            break
        slot = (slot + 1) & (len(table) - 1)
    return slot


class Memo:
    """It holds a fingerprint of each genome, and not its genes."""

    _count: int
    _in_table: int
    _values: Array

    def __init__(self, space: Space, columns: Columns) -> None:
        self._columns = columns
        self._kernel = Kernel(_find, "the memory of scores")
        self.forget()
        self._find(space.none())

    @property
    def count(self) -> int:
        return self._count

    @property
    def state(self) -> dict[str, Array]:
        return {"memo.keys": self._keys[: self._count], "memo.values": self._values[: self._count]}

    def restore(self, state: dict[str, Array]) -> None:
        keys = state.get("memo.keys", self._keys[:0])
        values = state.get("memo.values", self._values[:0])
        if keys.shape != (len(values), 2) or values.ndim != 2 or values.shape[1] < len(self._columns.names):
            raise ValueError("its memory of scores is torn")
        self._hold(keys, values, _FIRST_ROOM)

    def forget(self) -> None:
        self._hold(np.zeros((0, 2), np.uint64), np.zeros((0, len(self._columns.names))), _FIRST_ROOM)

    def scores(self, genomes: Array, score: Callable[[Array], Scores]) -> Scores:
        """`score` is asked about each genome that is new, once. If it raises, nothing new is remembered."""
        entries, fresh = self._find(genomes)
        steps = 0
        if len(fresh):
            new = score(genomes if len(fresh) == len(genomes) else genomes.take(fresh, 0))
            self._keep(new.values)
            steps = new.steps
        return Scores(self._values.take(entries, 0), self._columns, steps)

    def add(self, genomes: Array, scores: Scores) -> None:
        """A genome that is known keeps the scores that it has."""
        _, fresh = self._find(genomes)
        self._keep(scores.values[fresh])

    def knows(self, genomes: Array) -> Array:
        return self._find(genomes)[0] < self._count

    def new_among(self, genomes: Array) -> Array:
        """Those that `scores` would ask about."""
        return genomes.take(self._find(genomes)[1], 0)

    def _keep(self, values: Array) -> None:
        """Those of the genomes that `_find` has just found to be new."""
        if values.shape[1] != self._values.shape[1]:
            if self._values.shape[1] > len(self._columns.names):
                raise InputError("The constraints return more or fewer numbers than in the stored run. Start anew.")
            self._values = padded(self._values, values.shape[1])
        self._values[self._count : self._count + len(values)] = values
        self._count += len(values)

    def _find(self, genomes: Array) -> tuple[Array, Array]:
        """Each genome's entry, and the rows of those that are new. The next search forgets them, unless kept."""
        self._make_room(len(genomes))
        words = np.packbits(genomes, axis=1) if genomes.itemsize == 1 else genomes.view(np.uint64)
        entries = np.empty(len(genomes), np.int64)
        fresh = np.empty(len(genomes), np.int64)
        count = self._kernel(read_only(words), self._keys, self._table, self._in_table, self._count, entries, fresh)
        self._in_table = count
        return entries, fresh[: count - self._count]

    def _make_room(self, wanted: int) -> None:
        full = self._count + wanted > _most_entries(self._values)
        if full or self._count + wanted > len(self._keys):
            kept = slice(self._count // 2 if full else 0, self._count)
            self._hold(self._keys[kept], self._values[kept], wanted)

    def _hold(self, keys: Array, values: Array, wanted: int) -> None:
        """Start again with only these entries, and room for `wanted` more."""
        count = len(keys)
        room = max(min(_GROWTH * (count + wanted), _most_entries(values)), count + wanted)
        self._keys = np.empty((room, 2), np.uint64)
        self._values = np.empty((room, values.shape[1]))
        self._keys[:count] = keys
        self._values[:count] = values
        self._table = np.zeros(1 << (2 * room - 1).bit_length(), np.int32)
        self._count = count
        self._in_table = 0


def _most_entries(values: Array) -> int:
    return MOST_BYTES // (_KEY_BYTES + values.itemsize * values.shape[1])
