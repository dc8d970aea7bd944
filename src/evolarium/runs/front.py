"""The front of a run with several objectives: the genomes that no other beats in all of them."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from evolarium.core.errors import InputError
from evolarium.core.notebooks import Showable
from evolarium.core.scores import Scores, as_numbers
from evolarium.core.types import Array
from evolarium.runs.config.model import Config
from evolarium.runs.state import Snapshot
from evolarium.search.nsga.sorting import as_points, front_numbers


class Members(NamedTuple):
    """As a run stores them, from the best in the first objective to the worst."""

    genomes: Array
    points: Array
    """Their objectives and then their violation, where less is better."""

    def undominated(self) -> "Members":
        """If none is feasible, those that come nearest."""
        if not len(self.points):
            return self
        fronts = front_numbers(self.points)
        rows = np.flatnonzero(fronts == fronts.min())
        return self.take(rows[np.unique(self.points[rows], axis=0, return_index=True)[1]])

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


def survivors(snapshot: Snapshot, config: Config) -> Members:
    """Those that the search has kept, and any of the next generation that have been scored."""
    state = snapshot.search_state
    partial = snapshot.arrays.get("partial", np.zeros(0))
    members = Members(state["parents"], state["points"])
    if not partial.size:
        return members
    points = as_points(Scores(partial, config.reported()), config.trade_offs)
    return Members(np.vstack([members.genomes, state["genomes"][: len(points)]]), np.vstack([members.points, points]))
