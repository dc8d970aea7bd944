"""The chip's parameters, and the sizes that follow from them."""

import math

from pydantic import Field, field_validator

from evolarium.core.settings import Settings
from evolarium.worlds.maze.rules import CHIP_BONUS

NORTH, EAST, SOUTH, WEST = range(4)
MAX_SIDE = 16
MAX_MOVES = 128
SEED_BITS = 16
FRESH_GENERATIONS = 2
"""A search begins with this many random generations, since ranking is a generation behind breeding."""
XORSHIFT = 13, 17, 5
"""Left, right, left: Marsaglia's triple for 32 bits."""
_RANKING_LATENCY = 6  # cycles that ranking takes, besides one for each child
_GOLDEN_RATIO = 0x9E3779B9  # 2**32 / phi, whose multiples spread evenly over 32 bits


def bits_for(count: int) -> int:
    """The bits that it takes to number so many things from 0."""
    return (count - 1).bit_length()


class Design(Settings):
    population: int = Field(8, description="Children in a generation. Half as many survive to breed.")
    moves: int = Field(24, ge=2, le=MAX_MOVES, description="The length of a genome.")
    rows: int = Field(8, ge=2, le=MAX_SIDE)
    columns: int = Field(8, ge=2, le=MAX_SIDE)
    generations: int = Field(4000, ge=3, le=65_535, description="Give up after this many.")
    patience: int = Field(128, ge=2, le=65_535, description="Start afresh after this many generations with no gain.")

    @field_validator("population")
    @classmethod
    def _check_population(cls, population: int) -> int:
        if population not in (4, 8, 16, 32, 64):
            raise ValueError("should be 4, 8, 16, 32 or 64")
        return population

    @property
    def survivors(self) -> int:
        return self.population // 2

    @property
    def mutants(self) -> int:
        return self.population // 4

    @property
    def period(self) -> int:
        """Cycles in a generation: one for each move, unless ranking one child a cycle takes longer."""
        return max(self.moves, self.population + _RANKING_LATENCY)

    @property
    def idle(self) -> int:
        """Cycles of a generation before its first move."""
        return self.period - self.moves

    @property
    def salts(self) -> list[int]:
        """What each 32-bit generator XORs into the seed. There are enough to pick all parents in one cycle."""
        bits = 2 * self.population * bits_for(self.survivors)
        return [_GOLDEN_RATIO * (index + 1) % 2**32 for index in range(math.ceil(bits / 32))]

    def merit(self, x: int, y: int) -> int:
        """What a walk is ranked by: the fitness where it ends, and then the column, so that no two cells tie."""
        fitness = x * y + x + y + CHIP_BONUS * ((x, y) == (self.columns - 1, self.rows - 1))
        return fitness << bits_for(self.columns) | x

    @property
    def goal_merit(self) -> int:
        return self.merit(self.columns - 1, self.rows - 1)

    @property
    def merit_bits(self) -> int:
        return self.goal_merit.bit_length()
