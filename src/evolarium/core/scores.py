"""What an engine reports of genomes, and a search learns from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from evolarium.core.prior import Prior
from evolarium.core.types import Array

VIOLATION = "violation"
"""By how much a genome breaks the constraints, all together. It is feasible if this is 0."""
EQUALITY_TOLERANCE = 1e-4
"""As in the CEC 2006 problems. An equation h is two constraints in a row: h - tolerance, and -h - tolerance."""


class Metric(NamedTuple):
    share: bool = False
    """It lies from 0 to 1 in each episode, so its mean is a share."""
    lower_is_better: bool = False

    @property
    def sign(self) -> int:
        return -1 if self.lower_is_better else 1


class Trait(NamedTuple):
    """One axis of a behaviour descriptor: the range that a map of it covers, in equal bins."""

    low: float
    high: float
    bins: int = 20


@dataclass(frozen=True)
class Columns:
    """The numbers that a problem reports, by name and in order. Another kind of number is another group here."""

    objectives: Mapping[str, Metric]
    """What the search selects by."""
    metrics: Mapping[str, Metric] = field(default_factory=dict)
    """What people read. The first is the world's score, which the curves show."""
    traits: Mapping[str, Trait] = field(default_factory=dict)
    """The behaviour descriptor."""
    constrained: bool = False
    """Then the only metric is `VIOLATION`, and after it comes a column with no name for each constraint."""

    @cached_property
    def names(self) -> tuple[str, ...]:
        return (*self.objectives, *self.metrics, *self.traits)

    @cached_property
    def ranked(self) -> dict[str, Metric]:
        """Those that have a better and a worse end."""
        return {**self.objectives, **self.metrics}

    def with_verdict(self) -> "Columns":
        """After a match between two sides, with a draw as a half."""
        return Columns(self.objectives, {**self.metrics, "won": Metric(share=True)}, self.traits)


class SavedStates(NamedTuple):
    """Episodes that were stopped and can go on, one in each row. A row of no steps starts from the beginning."""

    states: Array
    """(episodes, bytes)."""
    steps: Array
    """Since the beginning."""
    niches: Array
    ended: Array
    """True if the world ended the episode, so that nothing can go on from there."""

    @classmethod
    def empty(cls, episodes: int, state_bytes: int) -> "SavedStates":
        steps, niches = np.zeros((2, episodes), np.int64)
        return cls(np.zeros((episodes, state_bytes), np.uint8), steps, niches, np.zeros(episodes, np.bool_))

    def copy(self) -> "SavedStates":
        return SavedStates(*map(np.ndarray.copy, self))


class ProblemSpec(NamedTuple):
    """All that a search may know of a problem before it starts."""

    traits: Mapping[str, Trait] = {}
    noisy: bool = False
    """The same genome may score differently next time."""
    niches: int = 0
    """How many kinds of saved state there are to return to."""
    state_bytes: int = 0
    relative: bool = False
    """A score is against rivals who evolve too, so it does not show progress."""
    most_genomes: int = 1_000_000
    """How many can be scored in one generation."""
    prior: Callable[[], Prior] | None = None
    trade_offs: Mapping[str, Metric] = {}
    """The columns to be traded off against each other, if there are several objectives."""
    same_episodes: bool = False
    """All genomes of a generation have to play the same episodes."""
    has_trajectories: bool = False
    """Scores can come with them."""
    in_flight: int = 1
    """How many calls of a function are under way at once."""
    study: bool = False
    """The scores come from outside, so each is dear whatever the budget."""


@dataclass(slots=True)
class Scores:
    """An engine gives them by (line-up, trial, agent), a seating by (genome, trial), and `tell` gets them by genome."""

    values: Array
    """Its last axis is the `columns`."""
    columns: Columns
    steps: int = 0
    """Those that live agents took to get them."""
    saved: SavedStates | None = None
    """Where each episode stopped, if it started from a saved state."""
    trajectories: Array | None = None
    """If they were asked for: by (line-up or genome, trial, moment, sense). `replace` and `mean` leave them out."""

    def __getitem__(self, name: str) -> Array:
        return self.values[..., self.columns.names.index(name)]

    def __len__(self) -> int:
        return len(self.values)

    @property
    def fitness(self) -> Array:
        """What ranks genomes among each other, where greater is better.

        It is the `objective`, except that those that break constraints come after all that do not, the worst last.
        """
        objective = self.objective
        if not (self.columns.constrained and (violation := self.violation).any()):
            return objective
        feasible = np.where(violation > 0, np.nan, objective)
        worst = feasible.min(where=np.isfinite(feasible), initial=0)
        ranks = np.unique(violation, return_inverse=True)[1].reshape(violation.shape) + 1
        return np.where(violation > 0, worst - max(1, -worst) * ranks / ranks.size, objective)

    @property
    def objective(self) -> Array:
        """The first, with the sign that makes greater better."""
        lower_is_better = next(iter(self.columns.objectives.values())).lower_is_better
        return -self.values[..., 0] if lower_is_better else self.values[..., 0].copy()

    @property
    def unscored(self) -> Array:
        """Where an objective is NaN. A genome that breaks a constraint needs none."""
        return np.isnan(self.values[..., : len(self.columns.objectives)]).any(axis=-1) & (self.violation == 0)

    def take_away(self, rows: Array) -> None:
        """Leave these genomes with no score. What they broke of any constraints stays."""
        columns = self.columns
        self.values[rows, ..., : len(columns.objectives if columns.constrained else columns.ranked)] = np.nan

    @property
    def violation(self) -> Array:
        place = len(self.columns.objectives)
        return self.values[..., place] if self.columns.constrained else np.zeros(self.values.shape[:-1])

    @property
    def constraints(self) -> Array:
        """The value of each, which should be at most 0."""
        return self.values[..., len(self.columns.names) :]

    def signed(self, metrics: Mapping[str, Metric]) -> Array:
        """A column for each, with the sign that makes greater better."""
        places = [self.columns.names.index(name) for name in metrics]
        return self.values[..., places] * [metric.sign for metric in metrics.values()]

    @property
    def descriptors(self) -> Array:
        return self.values[..., len(self.columns.ranked) : len(self.columns.names)]

    def replace(self, values: Array) -> "Scores":
        return Scores(values, self.columns, self.steps, self.saved)

    def mean(self) -> "Scores":
        """The mean over the innermost axis. One NaN spoils an objective, and is left out of anything else."""
        values = self.values
        count = values.shape[-2]
        if count == 1:
            return self.replace(values[..., 0, :])
        means = np.einsum("...ec->...c", values) / count  # on so short an axis, several times quicker than `mean`
        if np.isnan(spoiled := means[..., len(self.columns.objectives) :]).any():
            repaired = moments(values)[0][..., len(self.columns.objectives) :]
            np.copyto(spoiled, repaired, where=np.isnan(spoiled))
        return self.replace(means)

    @staticmethod
    def join(parts: Sequence["Scores"], axis: int = 0) -> "Scores":
        if len(parts) == 1:
            return parts[0]
        width = max(part.values.shape[-1] for part in parts)
        values = np.concatenate([padded(part.values, width) for part in parts], axis)
        saved = [part.saved for part in parts if part.saved]
        joined = SavedStates(*map(np.concatenate, zip(*saved, strict=True))) if saved else None
        sensed = [part.trajectories for part in parts if part.trajectories is not None]
        trajectories = np.concatenate(sensed, axis) if sensed else None
        return Scores(values, parts[0].columns, sum(part.steps for part in parts), joined, trajectories)


def padded(values: Array, width: int) -> Array:
    """Until a call has given its constraints, those that failed have no columns for them. These are then NaN."""
    if values.shape[-1] == width:
        return values
    return np.concatenate([values, np.full((*values.shape[:-1], width - values.shape[-1]), np.nan)], axis=-1)


def moments(values: Array) -> tuple[Array, Array]:
    """The mean over the last axis but one, without NaN, and its standard error."""
    valid = ~np.isnan(values)
    count = valid.sum(axis=-2)
    with np.errstate(all="ignore"):
        mean = np.where(valid, values, 0).sum(axis=-2) / count
        squares = np.where(valid, values - mean[..., None, :], 0) ** 2
        return mean, np.sqrt(squares.sum(axis=-2) / np.maximum(count - 1, 1) / count)


def as_numbers(given: Any) -> Array | None:
    """A user's scores as float64, with NaN for each that is None or masked. None if they are not numbers."""
    try:
        if isinstance(given, list | tuple):
            given = [None if each is np.ma.masked else each for each in given]
        if (array := np.asanyarray(given)).dtype.kind in "biufO":
            return np.asarray(np.ma.filled(array.astype(np.float64), np.nan))
    except (TypeError, ValueError, OverflowError):
        pass
    return None
