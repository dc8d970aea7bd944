"""Scores genomes by a fitness function. It plans calls ahead for the workers, and checks that the scores still hold."""

import logging
import math

import numpy as np

from evolarium.core.errors import InputError
from evolarium.core.scores import Scores
from evolarium.core.types import Array
from evolarium.engine.answers import Answers, gathered, one_of
from evolarium.engine.function.calls import Calls
from evolarium.engine.function.engine import FunctionEngine
from evolarium.engine.function.layout import MoreConstraintsError
from evolarium.engine.function.log import in_order
from evolarium.runs.budget import Budget, CallBudget
from evolarium.runs.champion import Champions
from evolarium.runs.matchmaking import Matchmaker
from evolarium.runs.scorers.base import Scored
from evolarium.runs.scorers.calls import CallScorer
from evolarium.runs.scorers.checks import Checks, Known, spent_and_changed
from evolarium.runs.state import RunState, scores_in
from evolarium.search.ahead import Ahead
from evolarium.search.base import Search
from evolarium.worlds.user.function import Function

log = logging.getLogger(__name__)


class FunctionScorer(CallScorer):
    def __init__(
        self, matchmaker: Matchmaker, search: Search, state: RunState, budget: Budget, champions: Champions
    ) -> None:
        super().__init__(matchmaker, search, state, budget, champions)
        world = matchmaker.config.world
        assert isinstance(world, Function) and isinstance(budget, CallBudget)
        assert isinstance(matchmaker.engine, FunctionEngine)
        self.engine = matchmaker.engine
        self.engine.layout.widths = self._state.constraints
        self.log = self.calls.log
        stop = matchmaker.config.stop
        self.calls.expect(stop.steps or (stop.generations or 0) * search.population)
        self.world = world
        self._calls_left = budget.calls_left
        budget.planned = lambda: len(self._due_calls()) if self._has_a_queue else 0
        self._exact = matchmaker.exact
        self._checks_noise = world.check_noise and self._exact
        self._ahead = search if isinstance(search, Ahead) else None
        self._was_edited = False
        self._initial = search.space.none()
        self._given = search.space.none()
        self.checks = Checks(self.engine, state, search.space.none())

    @property
    def calls(self) -> Calls:
        return self.engine.calls

    @property
    def arrays(self) -> dict[str, Array]:
        own = {"initial": self._initial, "given": self._given}
        return super().arrays | own | self.checks.arrays | self.calls.state(self._progress.steps)

    def restore(self, arrays: dict[str, Array]) -> None:
        super().restore(arrays)
        self._initial = arrays.get("initial", self._initial)
        self._given = arrays.get("given", self._given)
        self.checks.restore(arrays)
        self.engine.layout.widths = self._state.constraints
        self.calls.restore(arrays, self._progress.steps)

    def score(self, stage: int, hall: Array) -> Scored:
        self.calls.forget_paid(self._progress.steps)
        if self._checks_noise and self.checks.is_due and (best := self._best_called()):
            self.checks.plan(best, len(self._queued_calls()) if self._has_a_queue else 0)
        if self._ahead:
            self._ahead.fill()
        if self.calls.has_workers or self._has_a_queue:
            self.calls.plan(self._due_calls(), self.engine.heartbeat)
        if self._state.check_at and self._calls_left() > 1:
            self.checks.take_its_turn()
        return super().score(stage, hall)

    def add(self, genomes: Array, scores: Scores) -> None:
        """Take in scores that are no part of a generation of the search's."""
        if self._memo:
            self._memo.add(genomes, scores)
        if self._archive:
            self._archive.add(genomes, scores)
        self._has_seen_a_valid_genome |= not scores.unscored.all()
        genome, merit = self._fittest(genomes, scores)
        if self._champions.is_beaten_by(merit):
            self._champions.crown(genome, merit)

    def given_scores(self, genomes: Array, answers: Answers) -> Scores:
        """Take in answers from the user, who may have rounded them. So they are never checked."""
        layout = self.engine.layout
        scores = layout.scores(answers)
        if scores.columns.constrained and not layout.widths:
            raise InputError("initial has scores, but none for the constraints. Give those too, or only the designs.")
        layout.is_assumed = True
        if self._exact:
            self.add(genomes, scores)
            self._given = genomes if self._archive else self._champions.leader[None]
        return scores

    def also_score(self, genomes: Array) -> None:
        """Before the first generation."""
        self._initial = genomes

    def is_known(self, genomes: Array) -> Array:
        return self._memo.knows(genomes) if self._memo else np.zeros(len(genomes), bool)

    def remembered(self, genomes: Array) -> Scores:
        assert self._memo
        return self._memo.scores(genomes, self.engine.scores)

    def note_an_edit(self) -> None:
        self._was_edited = True

    def prepare(self) -> bool:
        has_changed = self._exact and self._is_resumed and self._check_for_a_change()
        if len(genomes := self._affordable(self._initial)):
            scores = self._memo.scores(genomes, self._called) if self._memo else self._called(genomes)
            self._progress.steps += scores.steps
            self._initial = genomes[:0]
            self.add(genomes, scores)
        return has_changed

    def wind_up(self, ended: str) -> None:
        """Which of the planned calls have begun is luck, so all are made, unless the clock has ended the run anyway."""
        calls = self.calls
        if ended and ended != "seconds" and self._has_a_queue:
            calls.finish(calls.reserve(self._due_calls()), self.engine.heartbeat)
        calls.drain(self.engine.watcher)
        may_be_luck = ended in ("target", "settled") and self._checks_noise and self._calls_left() > len(calls.open)
        if may_be_luck and (best := self._best_called()):
            self.checks.require_no_noise(best)

    @property
    def spare(self) -> Scored | None:
        calls = [call for call in self.calls.open if call.answer]
        if not calls:
            return None
        answers = gathered([call.answer or {} for call in calls])
        return Scored(np.array([call.genome for call in calls]), self.engine.layout.scores(answers, len(calls)))

    def take_over(self, earlier: "FunctionScorer") -> None:
        """From the scorer of a run that has to start over. No call is made again.

        If no call has had a score yet, the search will ask for the same genomes again, so the open calls stay open.
        """
        calls = self.engine.calls = earlier.calls
        self.log = calls.log
        self._is_resumed = earlier._is_resumed
        self._state.constraints |= earlier.engine.layout.widths
        self._state.outdated = earlier._state.outdated
        self._progress.steps = earlier._progress.steps
        self._progress.seconds = earlier._budget.elapsed
        calls.rewind(self._progress.steps)
        if self._exact != earlier._exact:
            calls.drain(self.engine.watcher)
            calls.send_again(self.world)
            self._progress.steps += calls.discard_all()
        elif self._progress.steps > earlier._progress.invalid + self._state.outdated:
            calls.finish(calls.open, self.engine.heartbeat)
            self._progress.steps += calls.discard_all()
        if self._exact and calls.log.blocks:
            self._add_the_trials_taken()

    def _add_the_trials_taken(self) -> None:
        trials = in_order(self.calls.log.blocks)
        untaken = {call.number for call in self.calls.open} | {*range(self._state.outdated)}
        if rows := [row for row, number in enumerate(trials.numbers) if number not in untaken]:
            taken = trials.take(rows)
            scores = self.engine.layout.scores(taken.answers)
            self._progress.invalid = int(scores.unscored.sum())
            self.add(taken.genomes, scores)

    def _play(self, genomes: Array, stage: int, hall: Array) -> Scores:
        return self._called(genomes) if self._exact else super()._play(genomes, stage, hall)

    def _called(self, genomes: Array) -> Scores:
        scores = self.engine.scores(genomes)
        self._count_invalid(scores)
        self.checks.note(scores)
        return scores

    def _nothing_to_select(self, generation: int) -> InputError:
        for block in self.calls.log.blocks[-1:]:
            if reason := self.engine.layout.why_failed(one_of(block.answers, -1)):
                return InputError(f"Every call has failed, so there is nothing to select. The last one {reason}.")
        return super()._nothing_to_select(generation)

    @property
    def _has_a_queue(self) -> bool:
        return bool(self._ahead and len(self._ahead.queue))

    def _affordable(self, genomes: Array) -> Array:
        return genomes[: int(min(self._calls_left(), len(genomes)))]

    def _queued_calls(self, generations: float = math.inf) -> Array:
        """Those that so many generations need, of the ones that have been proposed."""
        genomes = self._search.propose()
        if self._ahead and (sizes := self._ahead.sizes):
            genomes = self._ahead.queue[: sum(sizes[: int(min(generations, len(sizes)))])]
        genomes = genomes[len(self.partial or ()) :]
        return self._memo.new_among(genomes) if self._memo else genomes.repeat(self._matchmaker.trials, axis=0)

    def _due_calls(self) -> Array:
        """In the order in which their answers will be taken, as far as the limits allow."""
        generations = self._matchmaker.config.stop.generations or math.inf
        genomes = self._queued_calls(generations - self._progress.generations)
        return self._affordable(self.checks.among(genomes, self._calls_left()))

    def _best_called(self) -> Known | None:
        """The best is the likeliest to have had luck. If the user gave its scores, the latest trial stands in."""
        merit = self._champions.merit
        genome = self._champions.leader
        member = self._archive.typical_member() if self._archive and self._memo else None
        if member is not None and self.is_known(member[None])[0]:
            genome = member  # an end of a front often lies where the function's data make no difference
        if not merit or (self._given == genome).all(axis=1).any():
            return self._latest_trial()
        if self.is_known(genome[None])[0]:
            return Known(genome, self.remembered(genome[None]).values[0])
        known = scores_in(merit, self._matchmaker.config)
        values = np.array([known[name] for name in self._matchmaker.columns.names])
        return Known(genome, values) if np.isfinite(values).all() else None

    def _latest_trial(self) -> Known | None:
        """Of those with a score. While calls are under way, only those count that the run has taken."""
        untaken = set() if self._is_resumed else {call.number for call in self.calls.open}
        if not self.calls.log.blocks:
            return None
        trials = in_order(self.calls.log.blocks[:])
        for row, number in reversed([*enumerate(trials.numbers)]):
            if number >= self._state.outdated and number not in untaken:
                scores = self.engine.layout.scores(trials.take([row]).answers)
                if not scores.unscored.any():
                    return Known(trials.genomes[row], scores.values[0])
        return None

    def _check_for_a_change(self) -> bool:
        """Data that the function reads may have changed since the run was stored, and only a call can tell.

        An edit to its code is no proof, since it may only have mended a crash. But a quick function loses little by it.
        """
        best = self._best_called()
        self._is_resumed = False
        if not (best and (now := self.checks.rescored(best))):
            return False
        is_spent = self._budget.share_used >= 1
        if now.change and is_spent:
            raise spent_and_changed(now.change)
        if now.change:
            log.warning("%s The search goes on from there, and the history keeps the old scores.", now.change)
        elif is_spent or not self._was_edited or self.calls.log.is_slow:
            return False
        self._progress.steps += self.calls.discard_all()
        self._state.outdated = self.calls.next_number
        self._state.check_at = 0
        self._state.constraints = self.engine.layout.widths = now.widths
        if now.widths and not self._matchmaker.columns.constrained:
            raise MoreConstraintsError(now.widths)
        self.forget()
        self._champions.crown(*self._fittest(best.genome[None], now.scores))
        self.add(best.genome[None], now.scores)
        return True
