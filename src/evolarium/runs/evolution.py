"""A run in memory: ask, score, tell; and now and then a validation.

Each method does all its playing before it changes anything, so one that is abandoned leaves the run as it was.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evolarium.core.errors import InputError
from evolarium.core.scores import Scores
from evolarium.core.types import Array
from evolarium.engine.backend import Backend
from evolarium.runs.budget import Budget
from evolarium.runs.champion import Champions
from evolarium.runs.config.model import Config, within
from evolarium.runs.curriculum import Stages
from evolarium.runs.front import with_members
from evolarium.runs.matchmaking import FINAL_STAGE, Matchmaker
from evolarium.runs.restarts import Restarts
from evolarium.runs.scorers.base import Scorer
from evolarium.runs.scorers.calls import CallScorer
from evolarium.runs.scorers.episodes import EpisodeScorer
from evolarium.runs.scorers.function import FunctionScorer
from evolarium.runs.settling import Settling
from evolarium.runs.state import PROBE, Merit, Record, RunState, Snapshot
from evolarium.runs.validation import Validator
from evolarium.search.ahead import planned_ahead
from evolarium.search.base import Search, check_size, ranking
from evolarium.search.normalisation import Normalised
from evolarium.worlds.user.function import Function

_VALIDATION_SLACK = 1.5  # the best genome's episodes may be far longer than was thought


class Generation(NamedTuple):
    number: int
    genomes: Array
    scores: Scores
    best: Array
    """The genome that the search then recommended."""
    against: Sequence[float] = ()
    """How its fittest did against fixed opponents, in a world with a contest."""


class Evolution:
    """`latest` is the genome that the search recommends."""

    def __init__(self, config: Config, backend: Backend) -> None:
        space = config.space()
        with within("search"):
            check_size(space, config.search.population)  # before anything is compiled
        self.config = config
        self.state = RunState()
        self.progress = self.state.progress
        self.matchmaker = Matchmaker(config, backend)
        self.search = _start_the_search(self.matchmaker, backend)
        self.latest = self.search.propose()[0].copy()
        self.budget = Budget.of(config, self.progress)
        self.validator = Validator(self.matchmaker, rechecks=self.state.rechecks)
        self.champions = Champions(config, self.state.champions, self.latest)
        scorer = _scorer_for(self.matchmaker)
        self.scorer = scorer(self.matchmaker, self.search, self.state, self.budget, self.champions)
        self.stages = Stages(self.validator, len(self.matchmaker.levels), self.state.stages)
        self._restarts = Restarts(self.validator, self.state.restarts, self.progress)
        self._exact = self.matchmaker.exact
        self._settling = Settling(self.state, has_luck=not self._exact)
        self._note_the_relation()

    @property
    def attempt(self) -> int:
        """The one that the latest generation was part of, counted from 1."""
        return self.state.restarts.restarts + self.search.restarts + 1

    @property
    def function(self) -> FunctionScorer:
        """The scorer, in a run of a fitness function."""
        assert isinstance(self.scorer, FunctionScorer)
        return self.scorer

    def begin_with(self, genomes: Array) -> None:
        if len(genomes) > self.search.population and not self.config.search.restarts:
            raise InputError(
                f"There are {len(genomes):,} initial genomes, for a population of {self.search.population:,}."
            )
        self.search.begin_with(genomes)
        if self._exact and not np.array_equal(self.search.propose()[: len(genomes)], genomes):
            self.function.also_score(genomes)  # they will not be played as they are, and may be the best of all

    def snapshot(self) -> Snapshot:
        """It shares the run's own state and arrays, so store it before the next generation."""
        arrays = {f"search.{name}": np.asarray(array) for name, array in self.search.state.items()}
        arrays |= {"latest": self.latest, "leader": self.champions.leader, "hall": self.champions.hall}
        return Snapshot(self.state, arrays | self.scorer.arrays)

    def restore(self, snapshot: Snapshot) -> None:
        """Raises `ValueError` or `KeyError` if the snapshot is of another config."""
        self.state.become(snapshot.state)
        self._note_the_relation()
        self.latest = snapshot.arrays["latest"]
        self.champions.leader = snapshot.arrays["leader"]
        self.champions.hall = snapshot.arrays["hall"]
        if not all(map(self.search.space.holds, (self.latest, self.champions.leader, *self.champions.hall))):
            raise ValueError("a genome does not fit the brain")
        if not 0 <= self.stages.current < self.stages.count:
            raise ValueError("it is at a stage that it does not have")
        self.search.restore(snapshot.search_state, self.latest, self.progress.generations)
        self.scorer.restore(snapshot.arrays)

    def closing_snapshot(self) -> Snapshot:
        """Calls that were made ahead count for the outcome. The run takes them in only if it goes on, in their turn."""
        state, arrays = self.snapshot()
        if self._exact and (spare := self.scorer.spare):
            row = ranking(spare.scores.fitness)[0]
            if self.champions.is_beaten_by(merit := self.validator.merit(spare.scores.values[row])):
                state = replace(state, champions=replace(state.champions, leader_merit=merit))
                arrays["leader"] = spare.genomes[row]
            if self.config.trade_offs:
                arrays |= with_members(arrays, spare.genomes, spare.scores, self.config)
        return Snapshot(state, arrays)

    def advance(self) -> Generation | None:
        """Evolve one generation or, where the budget allows no more at once, score a part of it and return None."""
        genomes, scores, against = self.scorer.score(self.stages.current, self.champions.hall)
        whole = len(scores) == len(genomes)
        if whole:
            self.search.tell(scores)
        if self._exact and self.stages.in_the_last:  # with no luck, a score from training is as good as a validation
            self._offer_the_fittest(genomes, scores, self.search.best_row if whole else None)
        if not whole:
            return None
        if self.config.search.stalls:
            self._settling.note_a_generation(scores.fitness)
        self.latest = self.search.recommended
        self.progress.generations += 1
        return Generation(self.progress.generations, genomes, scores, self.latest, against)

    def unfinished(self) -> Generation | None:
        """As much of the next generation as has been scored."""
        if not (scores := self.scorer.partial):
            return None
        genomes = self.search.propose()[: len(scores)]
        return Generation(self.progress.generations + 1, genomes, scores, genomes[ranking(scores.fitness)[0]])

    def validate_if_due(self) -> None:
        """A validation may crown a leader, end a stage or start the search over."""
        if not self._is_time_to_validate():
            self._probe_if_due()
            return
        validations = self.state.validations
        stage = self.stages.validated_in
        steps = self.budget.steps_to_validate(validations.validation_steps, _VALIDATION_SLACK)
        merit = self.validator.validate(self.latest, stage, steps)
        episode_steps = self.validator.episode_steps
        stage_number = self.stages.count if stage == FINAL_STAGE else stage + 1
        validation = Record(self.progress.generations, stage_number, merit, self.validator.validated_scores)
        passed = self.stages.is_passed(merit, self.progress.generations)
        restart = not passed and self._restarts.is_due(merit, self.search.stalled)
        final_merit = merit if stage == FINAL_STAGE else None
        starting_point = None
        if restart:  # what it is about to forget may still be the best that the run finds
            final_merit = final_merit or self.validator.validate(self.latest)
            starting_point = self._restarts.starting_point(
                self.champions, self.latest, final_merit, self.state.longest_episode_steps
            )

        validations.validated_at = self.progress.generations
        validations.validated_episode_steps = episode_steps
        validations.validation_steps += self.validator.steps
        self.progress.steps += self.validator.take_steps()
        if merit[0] > -math.inf:
            self.champions.admit_to_the_hall(self.latest)
            self.champions.keep_if_a_record(validation)
        if final_merit:
            self._offer(self.latest, final_merit)
        if passed:
            self.search.change_problem()
            self._go_to(self.stages.current + 1)
        elif restart:
            self.search.restart(starting_point)
            self._go_to(0)
            self._restarts.note_a_restart(from_the_leader=starting_point is not None)
        else:
            self._restarts.note_a_validation(merit)

    def limit_reached(self) -> str:
        """The name of the one that ends the run, if any does."""
        stop = self.config.stop
        merit = self.champions.merit
        if stop.target is not None and merit is not None and merit[0] >= self.validator.signed(stop.target):
            return "target"
        if self.budget.share_used >= 1 or not self.budget.affordable(1, self.matchmaker.trials):
            return self.budget.nearest_limit
        has_settled = self.search.settled and (self._settling.gains_nothing or not self.config.search.stalls)
        return "settled" if (stop.settled and has_settled) or self.scorer.exhausted else ""

    def _is_time_to_validate(self) -> bool:
        scoring = self.config.scoring
        validations = self.state.validations
        if self.progress.generations < validations.validated_at + scoring.validate_every:
            return False
        episodes = 1 if self._exact else scoring.validation_episodes
        if not self.scorer.needs_validations or self.scorer.partial or not self.budget.affords(episodes):
            return False
        steps = episodes * self.state.longest_episode_steps
        return steps <= self.budget.steps_to_validate(validations.validation_steps)

    def _probe_if_due(self) -> None:
        """Much is learned before the first validation, so generations 1, 2, 4... play a few episodes for the curve."""
        generation = self.progress.generations
        validations = self.state.validations
        is_due = generation.bit_count() == 1 and generation > validations.probed_at and not validations.validated_at
        if is_due and self.config.world.saved_state_bytes() and not self._exact:  # only a compiled world has those
            validator = Validator(self.matchmaker)  # one of its own, so that the run's course stays the same
            merit = validator.validate(self.latest, self.stages.validated_in, steps=0)
            self.champions.keep_if_a_record(Record(generation, PROBE, merit, validator.validated_scores))
            self.progress.probe_steps += validator.steps
            validations.probed_at = generation

    def _go_to(self, stage: int) -> None:
        self.stages.go_to(stage, self.progress.generations)
        self._restarts.note_a_new_stage()

    def _offer(self, genome: Array, merit: Merit) -> None:
        if self.champions.is_beaten_by(merit):
            self.champions.crown(genome, merit)
            self._restarts.note_a_new_leader()
            self._settling.note_a_new_leader(merit[1])

    def _offer_the_fittest(self, genomes: Array, scores: Scores, recommended_row: int | None) -> None:
        if recommended_row is not None:
            self._offer(self.search.recommended, self.validator.merit(scores.values[recommended_row]))
        elif not scores.saved:  # a genome that went on from a saved state is only the end of a route
            row = ranking(scores.fitness)[0]
            self._offer(genomes[row].copy(), self.validator.merit(scores.values[row]))

    def _note_the_relation(self) -> None:
        self.progress.first_relation = str(self.matchmaker.first_relation or "")


def _scorer_for(matchmaker: Matchmaker) -> type[Scorer]:
    """The score of a design with no brain, no luck and no stages is a function of the genome too."""
    world = matchmaker.config.world
    if isinstance(world, Function):
        return FunctionScorer
    return CallScorer if world.has_only_a_design and matchmaker.exact and len(matchmaker.levels) == 1 else EpisodeScorer


def _start_the_search(matchmaker: Matchmaker, backend: Backend) -> Search:
    config = matchmaker.config
    with within("search"):
        spec = matchmaker.spec()._replace(same_episodes=config.world.plays_in_one_call)
        device = matchmaker.prepare_to_train() or backend.processor
        search = config.search.start(matchmaker.space, seed=config.seed, spec=spec, device=device)
    if not config.brain:
        return planned_ahead(search, config.search, spec)
    if not (spec.prior and (body := config.body())):
        return search
    # Where moves are rated, scaling by what early players meet made CMA-ES far worse on the example `blocks`.
    by_default = config.world.senses_in_any_units and not body.rated
    return (
        Normalised(search, spec.prior(), device) if config.search.normalises_senses(by_default=by_default) else search
    )
