"""Finds out whether the agents of a user's world are partners or rivals, by having random players meet."""

from enum import Enum, auto
from typing import Any

import numpy as np

from evolarium.core.scores import Scores
from evolarium.core.types import Array
from evolarium.engine.base import Batch, Engine
from evolarium.runs.matchmaking.opponents import Opponent

_KEY = np.uint64(0)  # the answer is the world's, whatever the run's seed
_FEWEST_PAIRS, _MOST_SEATS, _MOST_STEPS, _TRIALS = 8, 512, 5_000_000, 2
_HOLDS = (1, 4, 16)  # steps for which an action is repeated: a jitter alone goes nowhere
_CLEARLY = 1.3  # a ratio of variances, well past what chance gives


class Relation(Enum):
    PARTNERS = auto()
    """They share one fitness, or plainly gain and lose together. A genome is judged with copies of itself."""
    UNRELATED = auto()
    """Random players did not affect each other. Skilled ones might, so a genome is judged against others."""
    RIVALS = auto()
    """Any other. That costs partners little, while a rival that meets only itself learns nothing."""


@np.errstate(all="ignore")
def relation(engine: Engine, level: Any, agents: int, nobody: Array, random: Opponent, dealt: bool) -> Relation:
    """Agents that the user has had `dealt` in against each other are partners only if they share one fitness."""

    def play(pairs: int) -> Scores:
        """In each pair of line-ups one player keeps its seat, among new company."""
        players = random.draw(_KEY, range(2 * pairs * agents))
        players[:, 1] = np.resize(_HOLDS, 2 * pairs).repeat(agents)
        first, second = seats = np.arange(len(players)).reshape(2, pairs, agents)
        kept = np.arange(pairs), np.arange(pairs) % agents
        second[kept] = first[kept]
        return engine.play(Batch(level, [nobody, players], seats.reshape(-1, 1, agents), _KEY, range(_TRIALS)))

    scores = play(_FEWEST_PAIRS)
    if (pairs := min(_MOST_SEATS // agents, _FEWEST_PAIRS * _MOST_STEPS // max(scores.steps, 1))) > _FEWEST_PAIRS:
        scores = play(pairs)
    fitness = np.nan_to_num(scores.fitness)
    if not np.ptp(fitness, axis=0).any():
        return Relation.RIVALS
    if (fitness == fitness[..., :1]).all():
        return Relation.PARTNERS
    rows = np.arange(len(fitness) // 2)
    before, after = (half[rows, :, rows % agents] for half in np.split(fitness, 2))
    if np.array_equal(before, after):
        return Relation.UNRELATED
    opposed = any(_variance_ratio(scores[name]) < 1 / _CLEARLY for name in scores.columns.ranked)
    return Relation.PARTNERS if _variance_ratio(fitness) > _CLEARLY and not (opposed or dealt) else Relation.RIVALS


def _variance_ratio(values: Array) -> float:
    """The variance of the agents' total over the total of their variances: 0 in a zero-sum game, 1 if unrelated."""
    deviations = values - values.mean(axis=0)  # without the luck of the trial and of the seat
    return float((deviations.sum(axis=2) ** 2).sum() / (deviations**2).sum())
