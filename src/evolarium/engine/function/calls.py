"""Gives a run the answers that it asks for, in its own order, whenever and wherever the calls were made.

A call is open from when it is planned until the run takes its answer. One that was made ahead, or before a kill, or in
a laboratory, is found by its genome. So a search sees the same whichever call finishes first, and none is made twice.
"""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from evolarium.core.types import Array
from evolarium.engine.answers import Answers, gathered, one_of
from evolarium.engine.function.caller import Caller
from evolarium.engine.function.dispatch import NO_NUMBER, Call, Dispatcher
from evolarium.engine.function.log import Block, TrialLog, joined
from evolarium.engine.parallel.processes import Pool
from evolarium.engine.parallel.shipping import StaleCodeError
from evolarium.jit.threads import Heartbeat, Threads
from evolarium.worlds.user.function import Function

log = logging.getLogger(__name__)


class Calls:
    """With no `pool`, a call is made in this process, and only when its answer is wanted."""

    def __init__(self, world: Function, pool: Pool | None, threads: Threads | None) -> None:
        self._space = world.own_space()
        self._pool = pool
        self._caller = Caller(world, threads)
        self.log = TrialLog(self._space.length)
        self._dispatcher = pool and Dispatcher(world, pool, self.log)
        self._open: dict[bytes, list[Call]] = {}
        self.next_number = 0
        self._recovered: set[int] = set()
        self._taken = 0
        self._latest_taken: list[tuple[Sequence[int], Array]] = []

    @property
    def has_workers(self) -> bool:
        return self._dispatcher is not None

    @property
    def open(self) -> list[Call]:
        """Oldest first."""
        return sorted((call for calls in self._open.values() for call in calls), key=lambda call: call.number)

    def expect(self, calls: int) -> None:
        if self._dispatcher:
            self._dispatcher.expected_calls = calls

    def plan(self, genomes: Array, heartbeat: Heartbeat) -> list[Call]:
        """Open a call for each, unless there is one. Workers begin on them at once."""
        calls = self.reserve(genomes)
        self._send(calls, heartbeat)
        return calls

    def reserve(self, genomes: Array) -> list[Call]:
        calls = []
        seen = Counter[bytes]()
        for genome in genomes:
            alike = self._open.setdefault(key := genome.tobytes(), [])
            if seen[key] == len(alike):
                while self.next_number in self._recovered:
                    self.next_number += 1
                alike.append(Call(self.next_number, genome.copy()))
            calls.append(alike[seen[key]])
            seen[key] += 1
            self.next_number = max(self.next_number, calls[-1].number + 1)
        return calls

    def take(self, genomes: Array, heartbeat: Heartbeat) -> Answers:
        """Their answers. The calls are then closed."""
        if self._open or self._dispatcher:
            calls = self.reserve(genomes)
            self.finish(calls, heartbeat)
            numbers: Sequence[int] = [call.number for call in calls]
            answers = gathered([call.answer or {} for call in calls])
            self.discard(calls)
        else:
            numbers = range(self.next_number, self.next_number + len(genomes))
            answers = self._call_here(numbers, genomes, heartbeat)
            self.next_number = numbers[-1] + 1
        self._taken += len(genomes)
        self._latest_taken.append((numbers, genomes))
        return answers

    def check(self, genome: Array, heartbeat: Heartbeat) -> Answers:
        """A call that is no trial."""
        self.finish([call := Call(NO_NUMBER, genome)], heartbeat)
        return gathered([call.answer or {}])

    def finish(self, calls: Sequence[Call], heartbeat: Heartbeat) -> None:
        """See that each has its answer."""
        self._send(calls, heartbeat)
        if self._dispatcher:
            self._dispatcher.wait_for(calls, heartbeat)
        elif due := [call for call in calls if call.answer is None]:
            numbers = [call.number for call in due if call.number != NO_NUMBER]
            answers = self._call_here(numbers, np.array([call.genome for call in due]), heartbeat)
            for row, call in enumerate(due):
                call.answer = one_of(answers, row)

    def drain(self, heartbeat: Heartbeat) -> None:
        """Wait for the calls that have begun. No others begin until they are planned again."""
        if self._dispatcher:
            self._dispatcher.drain(heartbeat)

    def discard(self, calls: Iterable[Call]) -> None:
        for call in calls:
            alike = self._open[key := call.genome.tobytes()]
            alike.remove(call)
            if not alike:
                del self._open[key]

    def discard_all(self) -> int:
        """It returns how many had their answers, which the run now has to pay for."""
        calls = self.open
        self.next_number = max([self.next_number, *(call.number + 1 for call in calls)])
        self._open = {}
        answered = sum(call.answer is not None for call in calls)
        self._taken += answered
        return answered

    def close(self) -> None:
        """End the workers. New ones start if they are needed again."""
        if self._dispatcher:
            self._dispatcher.close()

    def send_again(self, world: Function) -> None:
        """New workers get the problem as it now is."""
        self.close()
        self._dispatcher = self._pool and Dispatcher(world, self._pool, self.log)

    def state(self, paid: int) -> dict[str, Array]:
        """The run has `paid` for so many calls. Any that it took after those were for work that it gave up."""
        calls = [*self.open, *self._unpaid(paid)]
        return {
            "calls.next": np.array([self.next_number], np.int64),
            "calls.open": np.array([call.number for call in calls], np.int64),
            "calls.genomes": np.array([call.genome for call in calls]) if calls else self._space.none(),
        }

    def restore(self, state: dict[str, Array], paid: int) -> None:
        """The log must hold the stored trials. Those that the run had not taken are open again."""
        [self.next_number] = state.get("calls.next", np.array([paid])).tolist()
        numbers = state.get("calls.open", np.zeros(0, int)).tolist()
        genomes = state.get("calls.genomes", self._space.none())
        if not all(map(self._space.holds, genomes)):
            raise ValueError("a call does not fit the space")
        self._open = {}
        self._reopen([Call(number, genome) for number, genome in zip(numbers, genomes, strict=True)], paid)

    def forget_paid(self, paid: int) -> None:
        """Calls that the run has `paid` for are never opened again, so their genomes need not fill the memory."""
        if paid >= self._taken:
            self._latest_taken.clear()

    def rewind(self, paid: int) -> None:
        """Open the calls again that were taken after the run had `paid` for so many."""
        self._reopen(self._unpaid(paid), paid)

    def reopen_from(self, number: int) -> None:
        """Open all trials again from this one on."""
        self.next_number = number
        self._reopen([], paid=number)

    def _unpaid(self, paid: int) -> list[Call]:
        calls: list[Call] = []
        for numbers, genomes in reversed(self._latest_taken):
            if len(calls) >= self._taken - paid:
                break
            calls += map(Call, numbers, genomes)
        return calls

    def _reopen(self, calls: list[Call], paid: int) -> None:
        still_open = {call.number for call in self.open}
        by_number = {call.number: call for call in calls}
        for block in [*self.log.blocks]:
            for row, number in enumerate(block.numbers):
                if number in by_number or (number >= self.next_number and number not in still_open):
                    by_number[number] = Call(number, block.genomes[row], one_of(block.answers, row))
        for call in by_number.values():
            alike = self._open.setdefault(call.genome.tobytes(), [])
            alike.append(call)
            alike.sort(key=lambda each: each.number)
        self._recovered = {call.number for call in self.open}
        self._taken = paid
        self._latest_taken.clear()

    def _send(self, calls: Sequence[Call], heartbeat: Heartbeat) -> None:
        if not (dispatcher := self._dispatcher):
            return
        if dispatcher.is_needless:
            dispatcher.drain(heartbeat)
            dispatcher.close()
            self._dispatcher = None
        elif due := [call for call in calls if not call.sent and call.answer is None]:
            try:
                dispatcher.send(due, heartbeat)
            except StaleCodeError as error:
                if not dispatcher.is_optional:
                    raise
                log.warning("All the work stays in this process. %s", error)
                self._dispatcher = None

    def _call_here(self, numbers: Sequence[int], genomes: Array, heartbeat: Heartbeat) -> Answers:
        blocks: list[Block] = []
        done = 0

        def keep(count: int, answers: Answers, seconds: float) -> None:
            nonlocal done
            rows = slice(done, done + count)
            done += count
            blocks.append(Block(range(count), genomes[rows], answers, seconds))
            if numbers:
                self.log.add(numbers[rows], genomes[rows], answers, seconds)

        self._caller.call(genomes, keep, heartbeat)
        return blocks[0].answers if len(blocks) == 1 else joined(blocks).answers
