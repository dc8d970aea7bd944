"""The log of a function's finished calls, which are known as trials."""

import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from evolarium.core.types import Array
from evolarium.engine.answers import Answers
from evolarium.engine.function.caller import SLOW_SECONDS

MOST_QUICK_CALLS = 50_000
MOST_QUICK_GENES = 200_000
"""Past either limit only slow calls are kept, since a table of the others would cost more than they did."""
_SECONDS_A_GENE = 1e-5  # that a call must also take then, so that huge genomes do not fill the memory


class Block(NamedTuple):
    """Some finished calls."""

    numbers: Sequence[int]
    """The order in which the run asked for them, from 0."""
    genomes: Array
    answers: Answers
    seconds: float

    def take(self, rows: Sequence[int]) -> "Block":
        answers = {key: [column[row] for row in rows] for key, column in self.answers.items()}
        return Block([self.numbers[row] for row in rows], self.genomes[[*rows]], answers, self.seconds)


def joined(blocks: Sequence[Block]) -> Block:
    """Of one block or more, in their order."""
    answers: Answers = {key: [] for block in blocks for key in block.answers}
    for block in blocks:
        for key, column in answers.items():
            part = block.answers.get(key)
            if part is None:
                part = [None] * len(block.numbers)
            column += part.tolist() if isinstance(part, np.ndarray) else part
    numbers = [number for block in blocks for number in block.numbers]
    genomes = np.concatenate([block.genomes for block in blocks])
    return Block(numbers, genomes, answers, sum(block.seconds for block in blocks))


def in_order(blocks: Sequence[Block]) -> Block:
    """By number. Of two trials with one number, the later is a correction."""
    whole = joined(blocks)
    rows = {number: row for row, number in enumerate(whole.numbers)}
    numbers = sorted(rows)
    return whole if numbers == whole.numbers else whole.take([rows[number] for number in numbers])


class TrialLog:
    """Any thread may add to it. `save` is handed each block before `add` returns."""

    def __init__(self, genes: int) -> None:
        self.blocks: list[Block] = []
        self.save: Callable[[Block], None] = lambda block: None
        self._most_quick = min(MOST_QUICK_CALLS, MOST_QUICK_GENES // genes)
        self._slow_seconds = max(SLOW_SECONDS, _SECONDS_A_GENE * genes)
        self._lock = threading.Lock()

    def add(self, numbers: Sequence[int], genomes: Array, answers: Answers, seconds: float) -> None:
        if numbers[0] >= self._most_quick and seconds < self._slow_seconds * len(numbers):
            return
        block = Block(numbers, genomes.copy(), answers, seconds)
        with self._lock:
            self.blocks.append(block)
            self.save(block)

    @property
    def is_slow(self) -> bool:
        """Whether the calls are slow on average."""
        calls = sum(len(block.numbers) for block in self.blocks)
        return sum(block.seconds for block in self.blocks) > SLOW_SECONDS * calls
