"""The contract of a scorer, and what all of them do about genomes that have no score."""

import logging
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from evolarium.core.errors import InputError
from evolarium.core.scores import Scores
from evolarium.core.trajectories import moments_for
from evolarium.core.types import Array
from evolarium.engine.function.log import TrialLog
from evolarium.runs.budget import Budget
from evolarium.runs.champion import Champions
from evolarium.runs.gambles import Rechecks, unscored_count
from evolarium.runs.matchmaking import Matchmaker
from evolarium.runs.state import RunState
from evolarium.runs.validation import Validator
from evolarium.search.base import Search

log = logging.getLogger(__name__)

_MOST_INVALID = 200  # genomes in a row: fewer may be bad luck, from which a search recovers


class Scored(NamedTuple):
    """The genomes of a generation, and the scores of as many of the first ones as have been scored."""

    genomes: Array
    scores: Scores
    against: Sequence[float] = ()
    """How the fittest did against fixed opponents, in a world with a contest."""


class Scorer(ABC):
    """It charges the run for what it plays, but only once all of that has been played."""

    log: TrialLog | None = None
    """Of a function's finished calls."""
    partial: Scores | None = None
    """The scores of a generation's first genomes, while the others have none yet."""
    needs_validations = True
    _most_invalid_at_once = math.inf
    """How many genomes a generation with no score at all counts for, towards giving up."""

    def __init__(
        self, matchmaker: Matchmaker, search: Search, state: RunState, budget: Budget, champions: Champions
    ) -> None:
        self._matchmaker = matchmaker
        self._search = search
        self._state = state.scorer
        self._progress = state.progress
        self._budget = budget
        self._champions = champions
        self._validator = Validator(matchmaker, rechecks=state.rechecks)
        self._is_resumed = False
        self._rechecks = Rechecks(matchmaker, state.rechecks, state.progress, budget)
        self._invalid_in_a_row = 0
        self._has_seen_a_valid_genome = False

    @abstractmethod
    def score(self, stage: int, hall: Array) -> Scored:
        """Score the search's generation, or as much more of it as the budget allows at once."""

    @property
    def exhausted(self) -> bool:
        """Whether the search has stopped finding genomes that are worth scoring."""
        return False

    @property
    def arrays(self) -> dict[str, Array]:
        """What a snapshot has to hold for `restore`."""
        return {}

    def restore(self, arrays: dict[str, Array]) -> None:
        self._is_resumed = True
        self._has_seen_a_valid_genome = True

    def prepare(self) -> bool:
        """Whether the problem of a resumed run has changed, which data that it reads may have done."""
        champions = self._champions
        if not (self._is_resumed and self._matchmaker.exact and champions.merit):
            return False
        merit = self._validator.validate(champions.leader)
        if merit == champions.merit:
            return False
        log.warning("The stored best now has another fitness. The history keeps the old scores.")
        champions.crown(champions.leader, merit)
        self.forget()
        return True

    def wind_up(self, ended: str) -> None:  # noqa: B027 (only a function's calls are planned ahead)
        """The run has `ended` for this reason, or else by an error."""

    @property
    def spare(self) -> Scored | None:
        """Calls that have been made, but whose turn has not come."""
        return None

    def note_an_edit(self) -> None:
        """The user's code is not as it was when the run began."""
        self.forget()

    def forget(self) -> None:  # noqa: B027 (only a function's scores are remembered)
        """The problem has changed, so no score that is remembered still holds."""

    def require_a_valid_genome(self) -> None:
        if self._progress.invalid and not self._has_seen_a_valid_genome:
            raise self._nothing_to_select(generation=1)

    def _play(self, genomes: Array, stage: int, hall: Array) -> Scores:
        moments = self._moments(len(genomes))
        search = self._search
        scores = self._matchmaker.train(
            genomes, self._progress.generations, stage, hall, search.starts, search.pair_episodes, moments
        )
        self._count_invalid(scores)
        return scores

    def _moments(self, genomes: int) -> int:
        """How many to keep of each episode's trajectory."""
        config = self._matchmaker.config
        if not (self._search.wants_trajectories and (body := config.body())):
            return 0
        ticks = self._state.episode_steps / config.agents
        return moments_for(ticks, genomes * self._matchmaker.trials, len(body.senses))

    def _count_invalid(self, scores: Scores) -> None:
        invalid = unscored_count(scores)
        if invalid < len(scores):
            self._has_seen_a_valid_genome = True
            self._invalid_in_a_row = 0
        else:
            self._invalid_in_a_row += int(min(invalid, self._most_invalid_at_once))
        # A search that restarts by itself may begin an attempt where nothing is valid, and will leave it again.
        will_recover = self._matchmaker.config.search.restarts and self._has_seen_a_valid_genome
        if self._invalid_in_a_row >= _MOST_INVALID and not will_recover:
            raise self._nothing_to_select(self._progress.generations + 1)
        self._progress.invalid += invalid

    def _nothing_to_select(self, generation: int) -> InputError:
        return InputError(
            f"Every fitness in generation {generation:,} is NaN or None, so there is nothing to select. Check that a "
            "number is returned, and look for 0/0 or the root or log of a negative. For a world, check may find the "
            "line."
        )
