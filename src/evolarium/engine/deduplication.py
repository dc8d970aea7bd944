"""Finds genomes that are exact copies of each other. In a deterministic world, only one of them need play."""

import numpy as np

from evolarium.core.types import Array
from evolarium.jit import Kernel

_VACANT = -1


def _group(rows: Array, salts: Array, table: Array, firsts: Array, groups: Array) -> int:
    """`table` is a hash table of group numbers, at least twice as long as `rows`."""
    count = 0
    for row in range(len(rows)):
        total = np.uint32(0)
        for column in range(rows.shape[1]):
            total = np.uint32(total + np.uint64(salts[column]) * rows[row, column] & np.uint64(0xFFFFFFFF))
        slot = np.int64(total) * len(table) >> 32
        while table[slot] != _VACANT and not _same(rows[row], rows[firsts[table[slot]]]):
            slot = (slot + 1) % len(table)
        if table[slot] == _VACANT:
            table[slot] = count
            firsts[count] = row
            count += 1
        groups[row] = table[slot]
    return count


def _same(first: Array, second: Array) -> bool:
    differences = np.uint8(0)
    for column in range(len(first)):
        differences = np.uint8(differences | first[column] ^ second[column])
    return differences == 0


_kernel = Kernel(_group, "the search for copies")


class Deduplicator:
    def __init__(self, genome_bytes: int) -> None:
        self._salts = np.random.default_rng(0).integers(2**32, size=genome_bytes, dtype=np.uint32)
        self.find(np.zeros((0, 0), np.uint8))

    def find(self, genomes: Array) -> tuple[Array, Array]:
        """The first row of each distinct genome, and for each row its index among those."""
        rows = genomes.view(np.uint8)
        rows.setflags(write=False)
        firsts, groups = np.empty((2, len(rows)), np.int64)
        count = _kernel(rows, self._salts, np.full(4 * len(rows) + 1, _VACANT), firsts, groups)
        return firsts[:count], groups
