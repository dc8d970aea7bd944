"""A run in memory: ask, evaluate, tell; and now and then a validation.

Each method does all its playing before it changes anything, so one that is abandoned leaves the run as it was.
"""

import logging
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evolarium.core.errors import InputError
from evolarium.core.scores import Scores
from evolarium.core.types import Array
from evolarium.engine.backend import Backend
from evolarium.engine.memo import Memo, is_plain
from evolarium.runs.budget import Budget
from evolarium.runs.champion import Champions
from evolarium.runs.config.model import Config, within
from evolarium.runs.curriculum import Stages
from evolarium.runs.gambles import Rechecks
from evolarium.runs.matchmaking import FINAL_STAGE, Matchmaker
from evolarium.runs.restarts import Restarts
from evolarium.runs.retries import Retries
from evolarium.runs.state import Progress, Snapshot
from evolarium.runs.validation import Validator
from evolarium.search.base import check_size, ranking

log = logging.getLogger(__name__)

_VALIDATION_SLACK = 1.5  # the best genome's episodes may be far longer than was thought
_REPEATS_ALLOWED, _MOST_REPEATS = 100, 100_000  # for each new genome, and then in all
_MOST_INVALID = 200  # genomes in a row: fewer may be bad luck, from which a search recovers
_MOST_INVALID_AT_ONCE = 5  # that count where there is luck, since one unlucky episode may spoil a whole generation


class Generation(NamedTuple):
    number: int
    genomes: Array
    scores: Scores
    best: Array
    """The genome that the search then recommended."""
    yardstick: list[float]
    """How its fittest did against fixed opponents, in a world with a contest."""


class Evolution:
    def __init__(self, config: Config, backend: Backend) -> None:
        self.config, self.progress = config, Progress()
        space = config.space()
        with within("search"):
            check_size(space, config.search.population)  # before anything is compiled
        self.matchmaker = Matchmaker(config, backend)
        with within("search"):
            spec, device = self.matchmaker.spec(), self.matchmaker.prepare_to_train() or backend.processor
            self.search = config.search.start(self.matchmaker.space, seed=config.seed, spec=spec, device=device)
        self._note_the_relation()
        self.latest = self.search.propose()[0].copy()
        self.validator = Validator(self.matchmaker, progress=self.progress)
        self.budget = Budget.of(config, self.progress)
        self.champions = Champions(config, self.progress, self.latest)
        self.stages = Stages(self.validator, len(self.matchmaker.levels), self.progress)
        self._restarts, self._exact = Restarts(self.validator, self.progress), self.matchmaker.exact
        # An exact score is final, so only a restart could be worth more calls of a user's function.
        impatient = config.curriculum.patience not in (0, "auto")
        self._validates = impatient or not (self._exact and self.budget.counts_calls)
        self._partial: Scores | None = None
        self._retries = Retries(self.search.retry_share)
        self._rechecks = Rechecks(self.matchmaker, self.progress, self.budget)
        self._invalid_in_a_row = 0
        self._has_seen_a_valid_genome = self._restored = False
        self._memo = Memo(space, self.matchmaker.columns) if self._exact and is_plain(config.world) else None
        self._genome_count = space.size if self._memo else math.inf

    @property
    def attempt(self) -> int:
        """The one that the latest generation was part of."""
        return self.progress.restarts + self.search.restarts + 1

    def begin_with(self, genomes: Array) -> None:
        if len(genomes) > self.search.population and not self.config.search.restarts:
            raise InputError(
                f"There are {len(genomes):,} initial genomes, for a population of {self.search.population:,}."
            )
        self.search.begin_with(genomes)
        if self._exact and not np.array_equal(self.search.propose()[: len(genomes)], genomes):
            for genome in genomes:  # they will not be played as they are, and may be the best of all
                if self.budget.affords(1):
                    self.champions.offer(genome, self.validator.validate(genome))
                    self._charge()

    def snapshot(self) -> Snapshot:
        """Its arrays are the search's own, so store them before the next generation."""
        arrays = {f"search.{name}": np.asarray(array) for name, array in self.search.state.items()}
        arrays |= {"latest": self.latest, "leader": self.champions.leader, "hall": self.champions.hall}
        arrays["retries"] = self._retries.kept
        partial = self._partial.values if self._partial else np.zeros(0)
        return Snapshot(
            replace(self.progress), arrays | {"partial": partial} | (self._memo.state if self._memo else {})
        )

    def restore(self, snapshot: Snapshot) -> None:
        """Raises `ValueError` or `KeyError` if the snapshot is of another config."""
        arrays, state, champions = snapshot.arrays, snapshot.search_state, self.champions
        vars(self.progress).update(vars(snapshot.progress))
        self._note_the_relation()
        self.latest, champions.leader, champions.hall = arrays["latest"], arrays["leader"], arrays["hall"]
        self.search.restore(state, self.latest, self.progress.generations)
        columns, partial = self.matchmaker.columns, arrays.get("partial", np.zeros(0))
        self._partial = Scores(partial, columns) if partial.size else None
        self._retries.kept = arrays.get("retries", self._retries.kept).astype(np.int64).ravel()
        self._restored = self._has_seen_a_valid_genome = True
        if self._memo:
            self._memo.restore(arrays)
        if not all(map(self.search.space.holds, (self.latest, champions.leader, *champions.hall))):
            raise ValueError("a genome does not fit the brain")
        if partial.size and (partial.ndim != 2 or partial.shape[1] < len(columns.names)):
            raise ValueError("its last generation is torn")
        if not 0 <= self.progress.stage < self.stages.count or len(partial) >= self.search.population:
            raise ValueError("it is at a stage or genome that it does not have")

    def score_the_leader_again(self) -> None:
        """For a run that is resumed: the problem, or data that it reads, may have changed since it was stored."""
        if not (self._restored and self._exact and self.progress.leader_merit and self.budget.closing_episodes()):
            return
        validator = Validator(self.matchmaker)
        if (merit := validator.validate(self.champions.leader)) != self.progress.leader_merit:
            log.warning("The stored best now has another fitness. The history keeps the old scores.")
            self.progress.leader_merit = merit
            self.forget_scores()
        self.budget.charge_extra(validator.steps)

    def forget_scores(self) -> None:
        """For when a user's function has changed. What the search has kept is scored again."""
        if self.budget.counts_calls:
            self.search.change_problem()
            self._partial, self.progress.repeats = None, 0
        if self._memo:
            self._memo.forget()

    def advance(self) -> Generation | None:
        """Evolve one generation or, where the budget allows no more at once, score a part of it and return None."""
        progress, search, matchmaker = self.progress, self.search, self.matchmaker
        if search.wants_senses:
            senses, steps = matchmaker.survey(
                search.propose(), progress.generations, progress.stage, progress.episode_steps
            )
            search.observe(senses)
            self._charge(steps)
        genomes, done = search.propose(), len(self._partial or ())
        count = self.budget.affordable(len(genomes) - done, matchmaker.trials)
        played = genomes if count == len(genomes) else genomes[done : done + count]
        invalid_before = progress.invalid
        scores = self._memo.scores(played, self._score) if self._memo else self._score(played)
        episode_steps = scores.steps / (len(played) * matchmaker.trials)
        yardstick = self.validator.yardstick(played[ranking(scores.fitness)[0]]) if matchmaker.yardsticks else []
        if played is genomes and self._rechecks.is_due(progress.invalid > invalid_before):
            self._rechecks.take_away_lucky_scores(genomes, scores)

        self._charge(scores.steps)
        if self._memo:
            progress.repeats = max(0, progress.repeats + len(played) - _REPEATS_ALLOWED * scores.steps)
        progress.episode_steps = episode_steps
        if played is genomes:
            search.tell(scores)
            self._offer_if_exact(genomes, scores, search.best_row)
        else:
            self._offer_if_exact(played, scores, None)
            self._partial = scores = Scores.join([self._partial, scores] if self._partial else [scores])
            if len(scores) < len(genomes):
                return None
            search.tell(scores)
        if search.retry_share:
            self._retries.note(progress.generations, scores.fitness)
        self.latest = search.recommended
        self._partial = None
        progress.generations += 1
        return Generation(progress.generations, genomes, scores, self.latest, yardstick)

    def unfinished(self) -> Generation | None:
        """As much of the next generation as has been scored."""
        if not (scores := self._partial):
            return None
        genomes = self.search.propose()[: len(scores)]
        return Generation(self.progress.generations + 1, genomes, scores, genomes[ranking(scores.fitness)[0]], [])

    def validate_if_due(self) -> None:
        progress, scoring = self.progress, self.config.scoring
        due = self._validates and progress.generations >= progress.validated_at + scoring.validate_every
        episodes = 1 if self._exact else scoring.validation_episodes
        if not due or self._partial or not self.budget.affords(episodes):
            return
        if episodes * progress.longest_episode_steps > self.budget.steps_to_validate():
            return
        stage = self.stages.validated_in
        merit = self.validator.validate(self.latest, stage, self.budget.steps_to_validate(_VALIDATION_SLACK))
        episode_steps = self.validator.episode_steps
        passed = self.stages.is_passed(merit)
        restart = not passed and self._restarts.is_due(merit, self.search.stalled)
        # What a restart is about to forget may still be the best that the run finds.
        final_merit = merit if stage == FINAL_STAGE else self.validator.validate(self.latest) if restart else None
        starting_point = (
            self._restarts.starting_point(self.champions, self.latest, final_merit) if restart and final_merit else None
        )

        progress.validation_steps += self.validator.steps
        self._charge()
        progress.validated_at, progress.validated_episode_steps = progress.generations, episode_steps
        if merit[0] > -math.inf:
            self.champions.admit_to_the_hall(self.latest)
        if final_merit:
            self.champions.offer(self.latest, final_merit)
        if passed:
            self.stages.go_to(progress.stage + 1)
            self.search.change_problem()
        elif restart:
            self.search.restart(starting_point)
            self.stages.go_to(0)
            self._restarts.count(afresh=starting_point is None)
        else:
            self._restarts.note(merit)

    def limit_reached(self) -> str:
        """The name of the one that ends the run, if any does."""
        stop, merit = self.config.stop, self.progress.leader_merit
        if stop.target is not None and merit is not None and merit[0] >= self.validator.signed(stop.target):
            return "target"
        if self.budget.share_used >= 1 or not self.budget.affordable(1, self.matchmaker.trials):
            return self.budget.nearest_limit
        return "settled" if (stop.settled and self.search.settled) or self._is_exhausted() else ""

    def _is_exhausted(self) -> bool:
        """Whether the search has stopped finding genomes that are new. A number of generations is still run in full."""
        stop = self.config.stop
        if not self._memo or (stop.generations and not stop.steps) or self._partial:
            return False
        return self._memo.count >= self._genome_count or self.progress.repeats > _MOST_REPEATS

    def require_a_valid_genome(self) -> None:
        if self.progress.invalid and not self._has_seen_a_valid_genome:
            raise self._nothing_to_select(1)

    def _note_the_relation(self) -> None:
        self.progress.first_relation = str(self.matchmaker.first_relation or "")

    def _score(self, genomes: Array) -> Scores:
        generation, stage, search = self.progress.generations, self.progress.stage, self.search
        pairs = self._retries.numbers(generation, len(genomes)) if search.paired else None
        scores = self.matchmaker.train(genomes, generation, stage, self.champions.hall, search.starts, pairs)
        self._count_invalid(scores)
        return scores

    def _offer_if_exact(self, genomes: Array, scores: Scores, recommended_row: int | None) -> None:
        """With no luck in it, a score from training is as good as a validation."""
        if not (self._exact and self.stages.in_the_last):
            return
        if recommended_row is not None:
            self.champions.offer(self.search.recommended, self.validator.merit(scores.values[recommended_row]))
        elif not scores.saved:  # or a genome is only the end of a route
            row = ranking(scores.fitness)[0]
            self.champions.offer(genomes[row].copy(), self.validator.merit(scores.values[row]))

    def _count_invalid(self, scores: Scores) -> None:
        """A new attempt may start where none is valid."""
        objectives = scores.values[:, : len(scores.columns.objectives)]
        any_nan = math.isnan(objectives.flat[objectives.argmax()])  # several times quicker than a count
        invalid = int(scores.unscored.sum()) if any_nan else 0
        counted = invalid if self._exact or self.budget.counts_calls else min(invalid, _MOST_INVALID_AT_ONCE)
        self._invalid_in_a_row = self._invalid_in_a_row + counted if invalid == len(scores) else 0
        self._has_seen_a_valid_genome |= invalid < len(scores)
        if self._invalid_in_a_row >= _MOST_INVALID and not (
            self.config.search.restarts and self._has_seen_a_valid_genome
        ):
            raise self._nothing_to_select(self.progress.generations + 1)
        self.progress.invalid += invalid

    def _charge(self, steps: int = 0) -> None:
        """These, and the validator's since the last time."""
        self.progress.steps += steps + self.validator.steps
        self.validator.steps = 0

    @staticmethod
    def _nothing_to_select(generation: int) -> InputError:
        return InputError(
            f"Every fitness in generation {generation:,} is NaN or None, so there is nothing to select. Check that a "
            "number is returned, and look for 0/0 or the root or log of a negative."
        )
