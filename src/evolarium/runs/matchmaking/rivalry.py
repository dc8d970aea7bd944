"""Finds out whether the agents of a user's world compete, by having players meet in many line-ups."""

from enum import Enum, auto
from typing import Any

import numpy as np

from evolarium.core.body import HOLDS
from evolarium.core.scores import Scores
from evolarium.core.types import Array
from evolarium.engine.base import Batch, Engine
from evolarium.runs.matchmaking.opponents import Opponent

_KEY = np.uint64(0)  # the answer is the world's, whatever the run's seed
_FEWEST_LINEUPS, _MOST_SEATS, _MOST_STEPS, _TRIALS = 16, 1024, 5_000_000, 2
_OPPOSED_FITNESS, _OPPOSED_METRIC = 0.2, 0.5  # correlations; partners may well share out a metric between them
_BEYOND_CHANCE = 4  # standard errors


class Relation(Enum):
    RIVALS = auto()
    """In some seat, what one agent gains the others lose."""
    PARTNERS = auto()
    """They share one fitness, gain together, or leave each other alone."""
    UNKNOWN = auto()
    """No player did better or worse than any other."""


@np.errstate(all="ignore")
def relation(engine: Engine, level: Any, agents: int, genomes: Array, random: Opponent, dealt: bool) -> Relation:
    """Any `genomes` take half of the seats, and random players the rest.

    Where the user has had agents `dealt` in against each other, it is enough that the genomes come out ahead.
    """

    def play(lineups: int) -> tuple[Scores, Array]:
        """With the seats that the genomes took."""
        players, generator = random.draw(_KEY, range(lineups * agents)), np.random.default_rng(0)
        players[:, 1] = np.resize(HOLDS, lineups).repeat(agents)
        seats: Array = len(genomes) + np.arange(len(players))
        if len(genomes):
            drawn = generator.integers(2 * len(genomes), size=len(seats))
            seats = np.where(drawn < len(genomes), drawn, seats)
        seats = seats.reshape(-1, 1, agents)
        return engine.play(Batch(level, [genomes, players], seats, _KEY, range(_TRIALS))), seats < len(genomes)

    scores, taken = play(_FEWEST_LINEUPS)
    affordable = min(_MOST_SEATS // agents, _FEWEST_LINEUPS * _MOST_STEPS // max(scores.steps, 1))
    if affordable > _FEWEST_LINEUPS:
        scores, taken = play(affordable)
    fitness, chance = np.nan_to_num(scores.fitness), min(_BEYOND_CHANCE / len(scores) ** 0.5, 0.9)
    if not np.ptp(fitness, axis=0).any():
        return Relation.UNKNOWN
    if (fitness == fitness[..., :1]).all():
        return Relation.PARTNERS
    marks = dict.fromkeys(scores.columns.metrics, _OPPOSED_METRIC) | {"fitness": _OPPOSED_FITNESS}
    opposed = any((_correlations(scores[name]) < -max(mark, chance)).any() for name, mark in marks.items())
    lead = ((fitness - fitness.mean(axis=2, keepdims=True)) * taken).sum(axis=(1, 2))
    return Relation.RIVALS if opposed or (dealt and lead.mean() > chance * lead.std()) else Relation.PARTNERS


def _correlations(values: Array) -> Array:
    """For each seat, between its value and the others' total: -1 in a zero-sum game."""
    values = np.where(np.isfinite(values), values, 0)
    own = values - values.mean(axis=0)  # without the luck of the trial and of the seat
    others = own.sum(axis=2, keepdims=True) - own
    return (own * others).sum(axis=(0, 1)) / np.sqrt((own**2).sum(axis=(0, 1)) * (others**2).sum(axis=(0, 1)))
