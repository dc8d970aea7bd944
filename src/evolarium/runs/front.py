"""The front of a run with several objectives: the genomes that no other beats in all of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from evolarium.core.errors import InputError
from evolarium.core.notebooks import Showable
from evolarium.core.scores import Metric, Scores, as_numbers
from evolarium.core.spaces import Space
from evolarium.core.types import Array
from evolarium.runs.config.model import Config
from evolarium.runs.state import Snapshot
from evolarium.search.nsga.sorting import as_points, costs_of

MOST_MEMBERS = 1000
"""In the front of a function, unless the population is larger."""
_FEW_OBJECTIVES = 4
_MOST_MEMBERS_OF_MANY = 250  # objectives, for which a hypervolume is slow to work out
MOST_ARCHIVED = 100_000
_MOST_ARCHIVED_GENES = 4_000_000
_LEAST_SORTED = 10_000  # genomes at once
_ARCHIVE = "archive.genomes", "archive.points"


class Members(NamedTuple):
    """As a run stores them, from the best in the first objective to the worst."""

    genomes: Array
    points: Array
    """Their objectives and then their violation, where less is better."""

    def undominated(self) -> "Members":
        members = self.take(self.undominated_rows())
        return members.take(np.lexsort(members.points.T[::-1]))

    def undominated_rows(self) -> Array:
        """If none is feasible, of those that come nearest. Equal points count once."""
        import moocore  # it takes as long to import as a small run takes in all

        violation = self.points[:, -1]
        rows = np.flatnonzero(violation == violation.min(initial=np.inf))
        return rows[moocore.is_nondominated(costs_of(self.points[rows]))] if len(rows) > 1 else rows

    def take(self, rows: Array) -> "Members":
        return Members(self.genomes[rows], self.points[rows])


@dataclass(frozen=True)
class Front(Showable):
    """The genomes that no other beats in every objective."""

    genomes: Any = field(repr=False)
    """A row for each member or, in a space of named variables, a dict."""
    scores: Array = field(repr=False)
    """A row for each member, with its objectives as they were given, from the best in the first to the worst."""
    objectives: dict[str, str]
    """For each name, `min` or `max`."""
    feasible: bool
    """False if no genome met the constraints. The members are then those that came nearest."""
    designs: list[dict[str, Any]] | None = field(default=None, repr=False, kw_only=True)
    """In a world with a `DESIGN`, that of each member."""

    def __len__(self) -> int:
        return len(self.scores)

    def hypervolume(self, reference: ArrayLike) -> float:
        """The volume between the front and a `reference` point that is worse in every objective. More is better."""
        import moocore

        point = as_numbers(reference)
        if point is None or point.shape != (len(self.objectives),) or not np.isfinite(point).all():
            raise InputError(f"The reference should be a number for each of {', '.join(self.objectives)}.")
        maximise = [direction == "max" for direction in self.objectives.values()]
        return float(moocore.hypervolume(self.scores, ref=point, maximise=maximise)) if self.feasible else 0.0


def members_from_end_to_end(front: Front, most: int) -> list[int]:
    """Evenly spaced ones, for a short table."""
    return sorted({round(row * (len(front) - 1) / (most - 1)) for row in range(most)}) if len(front) else []


def describe(members: Members, config: Config) -> dict[str, Any]:
    """The fields of a `Front`."""
    objectives = config.trade_offs
    space = config.space()
    design = config.design()
    return {
        "genomes": members.genomes if config.brain else space.decode_each(members.genomes),
        "scores": members.points[:, :-1] * [-metric.sign for metric in objectives.values()] + 0.0,
        "objectives": {name: "min" if metric.lower_is_better else "max" for name, metric in objectives.items()},
        "feasible": not members.points[:, -1].any(),
        "designs": design and design.space.decode_each(design.rows(members.genomes)),
    }


class Archive:
    """The scored genomes that no other dominates, oldest first. Newer ones are sorted out only now and then."""

    _members: Members

    def __init__(self, space: Space, objectives: Mapping[str, Metric]) -> None:
        self._objectives = objectives
        self._none = Members(space.none(), np.zeros((0, len(objectives) + 1)))
        self._room = max(min(MOST_ARCHIVED, _MOST_ARCHIVED_GENES // space.length), _MOST_MEMBERS_OF_MANY)
        self.forget()

    @property
    def state(self) -> dict[str, Array]:
        return dict(zip(_ARCHIVE, self._all(), strict=True))

    def restore(self, arrays: dict[str, Array], config: Config) -> None:
        self._members = _joined([self._none, _scored(arrays, config)])
        self._count = len(self._members.genomes)

    def forget(self) -> None:
        self._members = self._none
        self._new: list[tuple[Array, Scores]] = []
        self._count = 0
        self._sort_at = _LEAST_SORTED

    def add(self, genomes: Array, scores: Scores) -> None:
        self._new.append((genomes.copy(), scores))
        self._count += len(genomes)
        if self._count >= self._sort_at:
            members = self._all()
            rows = members.undominated_rows()[-self._room :]
            self._members = members.take(rows)
            self._count = len(rows)
            self._sort_at = max(2 * self._count, _LEAST_SORTED)

    def typical_member(self) -> Array | None:
        genomes = self._all().undominated().genomes
        return genomes[len(genomes) // 2] if len(genomes) else None

    def _all(self) -> Members:
        if self._new:
            genomes, scores = zip(*self._new, strict=True)
            new = Members(np.concatenate(genomes), as_points(Scores.join(scores), self._objectives))
            self._members = _joined([self._members, new])
            self._new = []
        return self._members


def with_members(arrays: dict[str, Array], genomes: Array, scores: Scores, config: Config) -> dict[str, Array]:
    """The arrays of an archive that also has these."""
    members = _joined([_scored(arrays, config), Members(genomes, as_points(scores, config.trade_offs))])
    return dict(zip(_ARCHIVE, members, strict=True))


def candidates(snapshot: Snapshot, config: Config) -> Members:
    """Those that a front is drawn from. Of too many, it keeps the ends, the search's own choice, and the newest."""
    members = _scored(snapshot.arrays, config)
    usual = MOST_MEMBERS if len(config.trade_offs) <= _FEW_OBJECTIVES else _MOST_MEMBERS_OF_MANY
    most = max(usual, config.search.population)
    if _ARCHIVE[0] not in snapshot.arrays or len(members.genomes) <= most:
        return members
    members = members.take(members.undominated_rows())
    chosen = snapshot.search_state["points"]
    priority = np.isin(costs_of(members.points).sum(axis=1), costs_of(chosen).sum(axis=1)).astype(int)
    priority[members.points[:, :-1].argmin(axis=0)] = 2
    return members.take(priority.argsort(kind="stable")[-most:])


def _scored(arrays: dict[str, Array], config: Config) -> Members:
    """With no archive: those that the search has kept, and any of the next generation that have been scored."""
    if _ARCHIVE[0] in arrays:
        return Members(*(arrays[name] for name in _ARCHIVE))
    kept = Members(arrays["search.parents"], arrays["search.points"])
    if not (partial := arrays.get("partial", np.zeros(0))).size:
        return kept
    points = as_points(Scores(partial, config.reported()), config.trade_offs)
    return _joined([kept, Members(arrays["search.genomes"][: len(points)], points)])


def _joined(parts: Sequence[Members]) -> Members:
    return Members(*map(np.concatenate, zip(*parts, strict=True)))
