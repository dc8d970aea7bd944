"""A run whose calls are made outside it. A design that is handed out is an open call, and its result is the answer.

The search is told of results only when it is next asked, in the order of their trials, so their own order is no matter.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from evolarium.core.errors import InputError
from evolarium.core.types import Array
from evolarium.engine.answers import FAILURE, Answer, gathered, is_constraint, one_of
from evolarium.engine.backend import Backend
from evolarium.engine.function.dispatch import NO_NUMBER, Call
from evolarium.engine.function.layout import Layout, MoreConstraintsError
from evolarium.engine.function.log import Block, in_order
from evolarium.runs.closing import finish
from evolarium.runs.evolution import Evolution, Generation
from evolarium.runs.starting_over import started_over
from evolarium.runs.store.folder import RunFolder
from evolarium.runs.store.recorder import Recorder
from evolarium.runs.store.trial_files import TABLE
from evolarium.runs.trials import WAITING
from evolarium.search.ahead import Ahead

log = logging.getLogger(__name__)

_SECONDS_A_RESULT = 60.0  # it is not known, but it is long
_MOST_FRUITLESS = 200  # suggestions in a row that are not new
_SAME_DESIGN = 0.01  # of each variable's range: a spreadsheet may have rounded it
_SAME_RESULT = 1e-6


class Told(NamedTuple):
    where: str
    number: int | None
    genome: Array | None
    answer: Answer


class OpenStudy:
    """For the holder of the folder's lock."""

    def __init__(self, folder: RunFolder, evolution: Evolution, backend: Backend) -> None:
        if not (evolution.config.search.streams and evolution.matchmaker.exact):
            raise InputError(f"{folder.path} is no study: that takes the default search, and no noise.")
        self.folder = folder
        self.evolution = evolution
        self.space = evolution.search.space
        self.objectives = [*evolution.matchmaker.columns.objectives]
        self.table_path = folder.path / TABLE
        self._backend = backend
        self._calls = evolution.function.calls

    @property
    def pending(self) -> list[Call]:
        return [call for call in self._calls.open if call.answer is None]

    @contextmanager
    def writing(self, *, has_read_the_table: bool = False) -> Iterator[None]:
        unfinished = self.evolution.unfinished()
        self.folder.begin(self.evolution)
        self._recorder = Recorder(self.evolution, self.folder, lambda row: None)
        assert self.folder.trial_files
        files = self.folder.trial_files
        if not has_read_the_table and (copy := files.set_aside_if_edited(self._waiting())):
            log.warning("%s had been edited, and is now %s. To use its results, tell that file.", TABLE, copy)
        if unfinished:  # `minimize` has left it
            self.evolution.scorer.partial = None
            self._enqueue(unfinished.genomes)
            self._record(unfinished)
        self._take_the_answers()  # a kill may have come between storing one and taking it
        yield
        self._recorder.flush()
        evolution = self.evolution
        if evolution.champions.merit:
            evolution.progress.reopen()
            snapshot = evolution.snapshot()
            self.folder.close(snapshot, finish(evolution.matchmaker, snapshot, list, evolution.budget))
        files.write_the_table(self._waiting())

    def ask(self, count: int) -> list[Call]:
        self._observe(self._search.queue)
        self._search.hold(np.array([call.genome for call in self.pending] or self.space.none()))
        asked: list[Call] = []
        fruitless = 0
        while len(asked) < count and fruitless < _MOST_FRUITLESS:
            genomes = self._search.inner.suggest(count - len(asked), self._search.queue)
            new = self._enqueue(genomes[~self._observe(genomes)])
            asked += self._calls.reserve(new)
            fruitless = 0 if len(new) else fruitless + len(genomes)
        return asked

    def tell(self, results: Sequence[Told], *, replace: bool) -> None:
        """If any is refused, none is kept."""
        known = self._known()
        by_genome = {call.genome.tobytes(): call for call in known.values()}
        news: dict[bytes, Call] = {}
        corrects = False
        for told in results:
            call = self._meant(told, known, by_genome)
            key = call.genome.tobytes()
            earlier = news[key].answer if key in news else call.answer
            if earlier is not None and self._is_same(earlier, told.answer):
                continue
            if earlier is not None and not replace:
                raise InputError(f"There is already another result for {told.where}. To correct it, add replace=True.")
            corrects |= call.answer is not None
            news[key] = Call(call.number, call.genome, told.answer)
        if news:
            self._store([*news.values()])
        if corrects:
            self._start_over(None)
        self._take_the_answers()

    @property
    def _search(self) -> Ahead:
        assert isinstance(self.evolution.search, Ahead)
        return self.evolution.search

    def _known(self) -> dict[int, Call]:
        known = {call.number: call for call in self.pending}
        if self._calls.log.blocks:
            trials = in_order(self._calls.log.blocks)
            for row, number in enumerate(trials.numbers):
                if number >= self.evolution.state.scorer.outdated:
                    known[number] = Call(number, trials.genomes[row], one_of(trials.answers, row))
        return known

    def _meant(self, told: Told, known: dict[int, Call], by_genome: dict[bytes, Call]) -> Call:
        """A number counts only with its own design, since the table may be that of another run."""
        numbered = known.get(told.number) if told.number is not None else None
        if told.genome is None:
            if not numbered:
                raise InputError(f"There is no {told.where if told.number is not None else 'design in ' + told.where}.")
            return numbered
        genes = self.space.genes
        slack = np.where(genes.whole, 0, _SAME_DESIGN * (genes.high - genes.low))
        if (call := by_genome.get(told.genome.tobytes())) or not numbered:
            return call or Call(NO_NUMBER, told.genome)
        return numbered if (abs(numbered.genome - told.genome) <= slack).all() else Call(NO_NUMBER, told.genome)

    def _is_same(self, earlier: Answer, later: Answer) -> bool:
        keys = [key for key in earlier | later if key in self.objectives or is_constraint(key)]
        pairs = [(np.ravel(earlier.get(key, np.nan)), np.ravel(later.get(key, np.nan))) for key in keys]
        return all(
            (np.isnan(old).all() and np.isnan(new).all())
            or (old.shape == new.shape and np.allclose(old, new, _SAME_RESULT, 0, equal_nan=True))
            for old, new in pairs
        )

    def _store(self, calls: list[Call]) -> None:
        answers = gathered([call.answer or {} for call in calls])
        Layout.check(self.evolution.state.scorer.constraints, answers)
        for call in calls:
            if call.number == NO_NUMBER:
                call.number = self._calls.reserve(call.genome[None])[0].number
        genomes = np.array([call.genome for call in calls])
        self._calls.log.add([call.number for call in calls], genomes, answers, _SECONDS_A_RESULT * len(calls))
        by_number = {call.number: call.answer for call in calls}
        for call in self.pending:
            call.answer = by_number.get(call.number)

    def _take_the_answers(self) -> None:
        """Each is a generation of its own in the history."""
        for call in self._calls.open:
            if call.answer is None:
                continue
            evolution = self.evolution
            genomes = call.genome[None]
            try:
                scores = evolution.function.engine.layout.scores(self._calls.take(genomes, lambda: None))
            except MoreConstraintsError as finding:
                self._start_over(finding)
                self._take_the_answers()
                return
            evolution.function.add(genomes, scores)
            evolution.progress.steps += 1
            evolution.progress.invalid += int(scores.unscored.sum())
            self._enqueue(genomes)
            self._record(Generation(evolution.progress.generations + 1, genomes, scores, evolution.champions.leader))

    def _start_over(self, finding: MoreConstraintsError | None) -> None:
        """With a new search, which is told of all trials as they now stand."""
        earlier = self.evolution
        earlier.progress.steps = earlier.state.scorer.outdated
        self._calls.reopen_from(earlier.progress.steps)
        self.evolution = started_over(earlier, finding, self._backend, lambda evolution: None)
        self.folder = self.folder.started_over(self.evolution)
        self.folder.begin(self.evolution)
        self._recorder = Recorder(self.evolution, self.folder, lambda row: None)

    def _record(self, generation: Generation) -> None:
        self.evolution.progress.generations = generation.number
        self.evolution.latest = generation.best
        self._recorder.add(generation)

    def _observe(self, genomes: Array) -> Array:
        """Tell the search of those that have a result, and return which those are."""
        scorer = self.evolution.function
        is_known = scorer.is_known(genomes)
        if is_known.any():
            self._search.observe(genomes[is_known], scorer.remembered(genomes[is_known]))
        return is_known

    def _enqueue(self, genomes: Array) -> Array:
        """It returns those that were not in the queue yet."""
        queued = {genome.tobytes() for genome in self._search.queue}
        rows = {genome.tobytes(): row for row, genome in enumerate(genomes) if genome.tobytes() not in queued}
        new = genomes[[*rows.values()]]
        self._search.hold(np.concatenate([self._search.queue, new]))
        return new

    def _waiting(self) -> list[Block]:
        return [Block([call.number], call.genome[None], {FAILURE: [WAITING]}, 0) for call in self.pending]
