"""Scores genomes by a fitness function, whose calls may be dear: a few at a time if need be, and none twice.

A world that is only a design, with no luck, is scored so too. A call is then an episode.
"""

import math
from functools import partial

import numpy as np

from evolarium.core.scores import Scores
from evolarium.core.types import Array
from evolarium.engine.memo import Memo
from evolarium.runs.budget import Budget
from evolarium.runs.champion import Champions
from evolarium.runs.front import Archive
from evolarium.runs.matchmaking import Matchmaker
from evolarium.runs.scorers.base import Scored, Scorer
from evolarium.runs.state import Merit, RunState
from evolarium.search.base import Search, ranking

_REPEATS_A_NEW_GENOME = 100  # that a search may propose without counting as stuck
_MOST_REPEATS = 100_000  # beyond those


class CallScorer(Scorer):
    def __init__(
        self, matchmaker: Matchmaker, search: Search, state: RunState, budget: Budget, champions: Champions
    ) -> None:
        super().__init__(matchmaker, search, state, budget, champions)
        config = matchmaker.config
        # An exact score is final, so a validation is worth a call only if it may lead to a restart.
        self.needs_validations = not matchmaker.exact or config.curriculum.patience not in (0, "auto")
        memoises = matchmaker.exact and config.world.is_worth_memoising()
        self._memo = Memo(search.space, matchmaker.columns) if memoises else None
        self._archive = Archive(search.space, config.trade_offs) if matchmaker.exact and config.trade_offs else None
        # A number of generations is run in full, unless the calls are limited too.
        self._may_end_early = not config.stop.generations or bool(config.stop.steps)
        self._possible_genomes = search.space.size if self._memo else math.inf

    def score(self, stage: int, hall: Array) -> Scored:
        genomes = self._search.propose()
        done = len(self.partial or ())
        count = self._budget.affordable(len(genomes) - done, self._matchmaker.trials)
        due = genomes[done : done + count]
        play = partial(self._play, stage=stage, hall=hall)
        scores = self._memo.scores(due, play) if self._memo else play(due)
        calls = scores.steps
        if self._archive:
            self._archive.add(due, scores)
        if count == len(genomes):
            self._rechecks.take_away_lucky_scores(genomes, scores, stage)

        self._progress.steps += scores.steps
        self._state.episode_steps = calls / (count * self._matchmaker.trials)
        if self._memo:
            self._state.repeats = max(0, self._state.repeats + count - _REPEATS_A_NEW_GENOME * calls)
        if self.partial:
            scores = Scores.join([self.partial, scores])
        self.partial = scores if len(scores) < len(genomes) else None
        return Scored(genomes, scores)

    @property
    def exhausted(self) -> bool:
        if not (self._memo and self._may_end_early) or self.partial:
            return False
        return self._memo.count >= self._possible_genomes or self._state.repeats > _MOST_REPEATS

    @property
    def arrays(self) -> dict[str, Array]:
        remembered = self._memo.state if self._memo else {}
        remembered |= self._archive.state if self._archive else {}
        return remembered | {"partial": self.partial.values if self.partial else np.zeros(0)}

    def restore(self, arrays: dict[str, Array]) -> None:
        super().restore(arrays)
        if self._memo:
            self._memo.restore(arrays)
        if self._archive:
            self._archive.restore(arrays, self._matchmaker.config)
        values = arrays.get("partial", np.zeros(0))
        if not values.size:
            return
        columns = self._matchmaker.columns
        if values.ndim != 2 or values.shape[1] < len(columns.names) or len(values) >= self._search.population:
            raise ValueError("its last generation is torn")
        self.partial = Scores(values, columns)

    def forget(self) -> None:
        """What the search has kept is scored again too."""
        self._search.change_problem()
        self.partial = None
        self._state.repeats = 0
        if self._memo:
            self._memo.forget()
        if self._archive:
            self._archive.forget()

    def _fittest(self, genomes: Array, scores: Scores) -> tuple[Array, Merit]:
        row = ranking(scores.fitness)[0]
        return genomes[row].copy(), self._validator.merit(scores.values[row])
