"""Where a GPU's threads read their genomes from. Waiting for weights is most of what a step can cost."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import Any

import numpy as np

from evolarium.brains.base import Policy
from evolarium.core.types import Array
from evolarium.engine.deciding import Locate
from evolarium.jit.gpu.compiler import THREADS_A_PROCESSOR
from evolarium.worlds.base import World

NO_GENOME = np.uint64(2**64 - 1)
_MOST_IN_REGISTERS = 128
_TRIALS_THAT_SHARE = 8


class Weights(Enum):
    IN_REGISTERS = auto()
    """A thread copies a small network when its episode starts, and reads no weight from memory after that."""
    BY_GENOME = auto()
    """As the search has them. A warp's threads play the trials of a few genomes, and so share each read."""
    BY_GENE = auto()
    """Transposed. A warp's threads play neighbouring genomes, so their reads of a weight fall together."""

    @classmethod
    def best(cls, world: World, policies: Sequence[Policy], trials: int) -> "Weights":
        if world.agents > 1:
            return cls.BY_GENOME
        if policies[0].stack and policies[0].space.length <= _MOST_IN_REGISTERS:
            return cls.IN_REGISTERS
        return cls.BY_GENOME if trials >= _TRIALS_THAT_SHARE else cls.BY_GENE

    def threads_a_processor(self, genes: int) -> int:
        """A processor's registers are shared out among its threads, so a larger network in them allows fewer."""
        if self is Weights.IN_REGISTERS and genes > _MOST_IN_REGISTERS // 2:
            return THREADS_A_PROCESSOR // 2
        return THREADS_A_PROCESSOR


def copier(genes: int) -> Locate:
    def copy_if_new(teams: Any, genome: np.uint64) -> np.uint64:
        registers, copied, rows = teams
        if copied[0] != genome:
            copied[0] = genome
            for gene in range(genes):
                registers[0, gene] = rows[genome, gene]
        return np.uint64(0)

    return copy_if_new


def transpose(index: int, worker: int, arguments: tuple[Array, Array]) -> None:
    rows, columns = arguments
    gene, genome = divmod(index, len(rows))
    columns[genome, gene] = rows[genome, gene]
