"""Scores genomes on seeds that training never sees: validation seeds to choose by, and test seeds to report on."""

import math
from collections.abc import Iterable

import numpy as np

from evolarium.core.scores import Scores, moments
from evolarium.core.types import Array
from evolarium.jit.random import Purpose, stream_key
from evolarium.runs.budget import OutOfTime
from evolarium.runs.gambles import tolerated_share, unreliable
from evolarium.runs.matchmaking import FINAL_STAGE, Matchmaker
from evolarium.runs.matchmaking.base import Schedule, Seating
from evolarium.runs.state import Merit, RecheckState
from evolarium.runs.statistics import Estimate, Evaluation, estimate, is_yes_or_no
from evolarium.worlds.problem import RANDOM

STEP_BUDGET = 500_000_000
"""A validation or a closing report plays fewer episodes than asked, but at least `_FEWEST`, to stay near this."""
_FEWEST = 8
_SEATS_A_BATCH = 100_000
_HALL_SHARE = 0.8  # random opponents hardly tell good from better


class Validator:
    """`steps` counts those of all that it has played, and `episode_steps` is their mean in the latest episodes.

    `validated_scores` are the finite means of the latest validation, by name.
    """

    def __init__(
        self, matchmaker: Matchmaker, seating: Seating | None = None, rechecks: RecheckState | None = None
    ) -> None:
        self.config = matchmaker.config
        self.seating = seating or matchmaker.testing
        self._rechecks = rechecks or RecheckState()
        self.steps = 0
        self.episode_steps = 0.0
        self.validated_scores: dict[str, float] = {}
        self.against = "" if self.seating is matchmaker.alone else RANDOM
        self._schedule = matchmaker.schedule
        self._metrics = matchmaker.columns.ranked
        self._ranked_by = self.config.ranked_by
        self._constrained = matchmaker.columns.constrained
        self._places = [(matchmaker.columns.names.index(name), self._metrics[name].sign) for name in self._ranked_by]
        self._key = stream_key(self.config.seed, 0, Purpose.VALIDATION)

    def take_steps(self) -> int:
        """The `steps` so far, for whoever pays for them. The count then begins again."""
        steps = self.steps
        self.steps = 0
        return steps

    def signed(self, value: float) -> float:
        """A value of the chosen metric as it stands in a `Merit`, and the other way round."""
        return value * self._places[0][1]

    def merit(self, means: Array) -> Merit:
        """From one genome's mean scores. NaN is the least."""
        values = means.tolist()
        merit = [-math.inf if math.isnan(values[column]) else values[column] * sign for column, sign in self._places]
        if not self._constrained:
            return merit
        _, violation, *rest = merit
        if violation:
            return [-math.inf, violation, *rest]
        # A feasible genome with no score comes after those that break a constraint.
        return [-math.inf, -math.inf, *rest] if any(map(math.isnan, values)) else merit

    def validate(self, genome: Array, stage: int = FINAL_STAGE, steps: float = math.inf) -> Merit:
        """It meets no target or pass mark if it often has no score."""
        episodes = self.config.scoring.validation_episodes
        scores = self._on_validation_seeds(genome[None], episodes, min(steps, STEP_BUDGET), None, stage)
        means = zip(scores.columns.names, moments(scores.values)[0][0].tolist(), strict=False)
        self.validated_scores = {name: mean for name, mean in means if name in self._metrics and math.isfinite(mean)}
        return self._merits(scores, scores.unscored.mean(axis=1) > tolerated_share(self._rechecks))[0]

    def compare(self, genomes: Array, episodes: int, budget: float, hall: Array | None = None) -> list[Merit]:
        """Each genome's merit on the validation seeds. Where agents compete, it mostly meets the `hall`."""
        scores = self._on_validation_seeds(genomes, episodes, budget, hall, FINAL_STAGE)
        return self._merits(scores, self._unreliable(scores, self._ranked_by[:1]))

    def _on_validation_seeds(
        self, genomes: Array, episodes: int, budget: float, hall: Array | None, stage: int
    ) -> Scores:
        schedule = self._schedule(self._key, range(episodes), stage)
        schedule = schedule._replace(hall=hall, hall_share=_HALL_SHARE, validating=True)
        return Scores.join(self._sample(genomes, schedule, budget), axis=1)

    def _merits(self, scores: Scores, ranked_last: Array) -> list[Merit]:
        """The genomes that are flagged as `ranked_last` come after all others."""
        no_fitness = np.isnan(scores.fitness)
        for name in self._ranked_by[:2]:  # a rare episode without a score counts as the worst that was played
            values = scores[name]
            sign = self._metrics[name].sign
            if (failed := no_fitness & np.isnan(values)).any() and not np.isnan(values).all():
                values[failed] = sign * np.nanmin(sign * values)
        means, errors = moments(scores.values)
        if caution := self.config.scoring.caution:
            chosen, sign = self._places[0]
            means[:, chosen] -= sign * caution * errors[:, chosen]
        merits = [self.merit(row) for row in means]
        for row in np.flatnonzero(ranked_last):
            merits[row][0] = -math.inf
        return merits

    def means(self, genomes: Array, episodes: int, budget: float, purpose: Purpose) -> Scores:
        """Each genome's mean scores, on the validation seeds or the test seeds. NaN is left out of them.

        On the validation seeds, a genome that lacks an objective more often than another has no scores at all.
        """
        schedule = self._schedule(stream_key(self.config.seed, 0, purpose), range(episodes))
        scores = Scores.join(self._sample(genomes, schedule, budget), axis=1)
        means = scores.replace(moments(scores.values)[0])
        if purpose is Purpose.VALIDATION:
            means.take_away(self._unreliable(scores, self.config.trade_offs))
        return means

    def test(self, genome: Array, seed: int, episodes: int, budget: float, hurried: bool = False) -> Evaluation:
        """If it is `hurried`, it reports on the episodes that were finished when time ran out."""
        schedule = self._schedule(stream_key(seed, 0, Purpose.TEST), range(episodes))._replace(reporting=True)
        parts = self._sample(genome[None], schedule, budget, hurried)
        return self.report({name: np.concatenate([[], *(part[name][0] for part in parts)]) for name in self._metrics})

    def report(self, values: dict[str, Array]) -> Evaluation:
        """From each column's value in each episode. A world with metrics shows its fitness only if that was NaN."""
        metrics_only = self.config.brain and len(self._metrics) > 1 and not np.isnan(values["fitness"]).any()
        hides_fitness = metrics_only and not self.config.world.runs_its_own_loop
        shown = [name for name in self._metrics if name != "fitness" or not hides_fitness]
        episodes = len(values[shown[0]])
        shares = {name: self._is_share(name, values[name]) for name in shown}
        if self.seating.exact and episodes:
            exactly = {name: Estimate.exactly(values[name].item(), shares[name]) for name in shown}
            return Evaluation(1, exactly, self.against)

        def of(chosen: Array) -> Evaluation:
            estimates = {name: estimate(values[name][chosen], share=shares[name]) for name in shown}
            return Evaluation(int(chosen.sum()), estimates, self.against)

        roles = tuple((seats, of(chosen)) for seats, chosen in self.seating.roles_in(episodes) if chosen.any())
        return of(np.ones(episodes, bool))._replace(roles=roles)

    def _is_share(self, name: str, values: Array) -> bool:
        possible = self.config.world.may_be_yes_or_no(name)
        return self._metrics[name].share or (possible and is_yes_or_no(values, self.config.agents))

    def _sample(self, genomes: Array, schedule: Schedule, budget: float, hurried: bool = False) -> list[Scores]:
        """Play a few episodes, then as many more as the budget of steps seems to allow."""
        episodes = min(len(schedule.trials), 1 if self.seating.exact else math.inf)
        most = max(_FEWEST, _SEATS_A_BATCH // self.config.agents)
        parts: list[Scores] = []
        played = 0
        steps = 0
        affordable = float(_FEWEST)
        while played < episodes and affordable >= 1:
            trials = range(
                played, played + int(min(episodes - played, affordable, played + 1 if hurried else most, most))
            )
            try:
                parts.append(self._play(genomes, schedule._replace(trials=trials)))
            except OutOfTime:
                if hurried:
                    break
                raise
            played = trials.stop
            steps = steps + parts[-1].steps
            affordable = max((budget - steps) * played / max(steps, 1), _FEWEST - played)
        return parts

    def _play(self, genomes: Array, schedule: Schedule) -> Scores:
        scores = self.seating.play(genomes, schedule)
        self.episode_steps = scores.steps / (len(genomes) * len(schedule.trials))
        self.steps += scores.steps
        return scores

    def _unreliable(self, scores: Scores, names: Iterable[str]) -> Array:
        """From scores by (genome, trial): those that lack a fitness, or one of these, more often than another."""
        missing = scores.unscored
        for name in names:
            missing |= np.isnan(scores[name]) & (scores.violation == 0)
        return unreliable(missing.sum(axis=1), missing.shape[1], self._rechecks)
