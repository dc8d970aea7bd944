"""Which generations keep a sample of their genomes, so that a whole generation can be replayed."""

import math

MOST_GENOMES = 100
MOST_BODIES = 30
"""In a world with a design. Fewer of those can be told apart in a picture, so more generations can be kept."""
MOST_BYTES = 2**20
MOST_BYTES_IN_ALL = 32 * 2**20
_LEAST_RATIO = 1.12
_PLANNED_GENERATIONS = 1e6
_FREE_BYTES = 2 * 2**20
_STEPS_A_BYTE = 20  # beyond those, so that writing takes a small share of any run's time


class SampleSchedule:
    """They lie ever further apart, by a ratio at which the room lasts. It does not depend on the clock."""

    def __init__(self, genome_bytes: int, stored_bytes: int) -> None:
        self.stored_bytes = stored_bytes
        sample_bytes = min(MOST_GENOMES * genome_bytes, MOST_BYTES)
        self._ratio = max(_LEAST_RATIO, _PLANNED_GENERATIONS ** (sample_bytes / MOST_BYTES_IN_ALL))
        self._next = 0.0

    def is_due(self, generation: int, steps: int) -> bool:
        if generation < self._next:
            return False
        self._next = self._ratio ** (math.floor(math.log(generation, self._ratio)) + 1)
        return self.stored_bytes <= min(_FREE_BYTES + steps / _STEPS_A_BYTE, MOST_BYTES_IN_ALL - 2 * MOST_BYTES)
