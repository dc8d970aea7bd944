"""Scores a whole generation of brains by the episodes that they play."""

import numpy as np

from evolarium.core.types import Array
from evolarium.jit.random import Purpose, stream_key
from evolarium.runs.budget import Budget
from evolarium.runs.champion import Champions
from evolarium.runs.matchmaking import SURVEY_EPISODES, Matchmaker
from evolarium.runs.scorers.base import Scored, Scorer
from evolarium.runs.state import RunState
from evolarium.search.base import Search, ranking
from evolarium.search.normalisation import Normalised

_MOST_INVALID_WITH_LUCK = 5  # since one unlucky episode may spoil a whole generation


class EpisodeScorer(Scorer):
    def __init__(
        self, matchmaker: Matchmaker, search: Search, state: RunState, budget: Budget, champions: Champions
    ) -> None:
        super().__init__(matchmaker, search, state, budget, champions)
        if not matchmaker.exact:
            self._most_invalid_at_once = _MOST_INVALID_WITH_LUCK

    def score(self, stage: int, hall: Array) -> Scored:
        if isinstance(self._search, Normalised) and self._search.survey_is_due:
            self._survey(self._search, stage)
        genomes = self._search.propose()
        scores = self._play(genomes, stage, hall)
        episode_steps = scores.steps / (len(genomes) * self._matchmaker.trials)
        self._rechecks.take_away_lucky_scores(genomes, scores, stage)
        against = self._against_yardsticks(genomes[ranking(scores.fitness)[0]]) if self._matchmaker.yardsticks else []

        self._progress.steps += scores.steps
        self._state.episode_steps = episode_steps
        return Scored(genomes, scores, against)

    def _survey(self, search: Normalised, stage: int) -> None:
        scouts = search.scouts(SURVEY_EPISODES)
        senses, steps = self._matchmaker.survey(scouts, self._progress.generations, stage, self._state.episode_steps)
        search.observe_senses(senses)
        self._progress.steps += steps

    def _against_yardsticks(self, genome: Array) -> list[float]:
        """The share won and the mean lead against each fixed opponent in turn, always in the same few matches."""
        matchmaker = self._matchmaker
        assert matchmaker.yardsticks
        key = stream_key(matchmaker.config.seed, 0, Purpose.YARDSTICK)
        matches = range(matchmaker.config.scoring.yardstick_matches)
        scores = matchmaker.yardsticks.mean(genome[None], matchmaker.schedule(key, matches))
        self._progress.steps += scores.steps
        return np.column_stack([scores["won"], scores["fitness"]]).ravel().tolist()
