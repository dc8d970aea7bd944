"""All that a run needs to go on exactly. Each part has one owner, and the names are stored in run folders."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple, TypeAlias

from pydantic import TypeAdapter

from evolarium.core.types import Array
from evolarium.runs.config.model import Config

Merit: TypeAlias = list[float]
"""What validations compare, in order: the chosen metric, then fitness, then any metric where lower is better.

Each is signed so that greater is better. The first is minus infinity for a genome that too often has no score. With
constraints, it is also minus infinity unless they are met, and the violation and the metric follow it.
"""


@dataclass
class Progress:
    """The totals that are shown to people."""

    generations: int = 0
    """How many are whole."""
    steps: int = 0
    seconds: float = 0.0
    invalid: int = 0
    """How many genomes had a fitness of NaN."""
    first_relation: str = ""
    """How the agents stood to each other in random play, unless the world says or has only one."""
    relation: str = ""
    """The same with evolved genomes, once the run has ended."""
    ended: str = ""
    """Why the run last ended: the name of a limit, or `callback`."""
    choosing_steps: int = 0
    """Those that chose the champion. They are apart from `steps`, so that stopping a run does not change its course."""
    choosing_seconds: float = 0.0
    test_steps: int = 0
    """Those of the closing report."""
    probe_steps: int = 0
    """Those that drew the start of the learning curve. They too are apart, since they decide nothing."""

    @property
    def totals(self) -> tuple[int, float]:
        """The steps and the seconds that it took to get the champion."""
        return self.steps + self.probe_steps + self.choosing_steps, self.seconds + self.choosing_seconds

    def reopen(self) -> None:
        """Forget the closing work, since the run goes on."""
        self.choosing_steps = 0
        self.choosing_seconds = 0.0
        self.test_steps = 0


@dataclass
class ScorerState:
    episode_steps: float = 0.0
    """The mean length of an episode in the last generation."""
    repeats: int = 0
    """Each genome that a function has scored before adds 1 to this, and each new one takes away many."""
    constraints: dict[str, int] = field(default_factory=dict)
    """How many numbers each key of a function's constraints has."""
    outdated: int = 0
    """How many of its first trials are from before it changed."""
    check_at: int = 0
    """The calls that come before the check for noise that is planned; 0 if none is."""
    checked_at: int = 0
    """The calls up to the last such check."""


@dataclass
class RecheckState:
    recheck_episodes: int = 0
    """How many it takes to expose a genome that often has no score; 0 until such genomes have been found."""
    recheck_until: int = 0
    """The generation up to which the fittest play those episodes, even if all genomes have a score."""
    next_look: int = 0
    """The first generation in which to look for such genomes, if none have been found."""


@dataclass
class ValidationState:
    validated_at: int = 0
    """The generation of the last validation."""
    validated_episode_steps: float = 0.0
    """The mean length of its episodes."""
    validation_steps: int = 0
    """Those of all validations."""
    probed_at: int = 0
    """The generation of the last probe."""


PROBE = 0
"""The stage of a record that is of only a few episodes, from before the first validation."""


class Record(NamedTuple):
    """A validation that was in a later stage than all before it, or the best so far in the latest."""

    generation: int
    stage: int
    """Counted from 1, or `PROBE`."""
    merit: Merit
    scores: dict[str, float]
    """The means of its episodes, where they are finite."""


@dataclass
class ChampionState:
    leader_merit: Merit | None = None
    """The best validation ever, under the final rules."""
    records: list[Record] = field(default_factory=list)
    """They are only ever drawn, and decide nothing."""


@dataclass
class StageState:
    stage: int = 0
    stage_began_at: int = 0
    """A generation."""


@dataclass
class RestartState:
    restarts: int = 0
    restarted_at: int = 0
    """In steps."""
    stage_merit: Merit | None = None
    """The best validation in this stage of this attempt."""
    improved_at: int = 0
    """The generation of that validation."""
    leader_attempt: int = 0
    """The number of restarts when the leader was found."""
    leader_steps: int = 0
    """Those of the finished attempts that led to the leader."""
    from_the_leader: bool = False
    """Whether this attempt began at the leader."""


@dataclass
class SettlingState:
    first_fitness: float | None = None
    """The median of the first generation that had any."""
    best_fitness: float | None = None
    """Of any genome in training."""
    gained_fitness: float | None = None
    """That of the last leader who was clearly better than the one in this place before."""
    gained_at: int = 0
    """The steps when that leader was found."""
    gained_attempt: int = 0
    """The number of restarts then."""


@dataclass(frozen=True)
class RunState:
    progress: Progress = field(default_factory=Progress)
    scorer: ScorerState = field(default_factory=ScorerState)
    rechecks: RecheckState = field(default_factory=RecheckState)
    validations: ValidationState = field(default_factory=ValidationState)
    champions: ChampionState = field(default_factory=ChampionState)
    stages: StageState = field(default_factory=StageState)
    restarts: RestartState = field(default_factory=RestartState)
    settling: SettlingState = field(default_factory=SettlingState)

    @property
    def longest_episode_steps(self) -> float:
        """About what one episode of the search's best genome takes."""
        return max(self.scorer.episode_steps, self.validations.validated_episode_steps)

    def to_json(self) -> dict[str, Any]:
        """The fields of all the parts, side by side."""
        return {name: value for part in vars(self).values() for name, value in vars(part).items()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "RunState":
        return _checker().validate_python(dict.fromkeys(cls.__dataclass_fields__, stored))

    def become(self, other: "RunState") -> None:
        """Each owner keeps hold of its part, which takes the other's values."""
        for name, part in vars(self).items():
            vars(part).update(vars(getattr(other, name)))


@cache
def _checker() -> TypeAdapter[RunState]:
    return TypeAdapter(RunState)


class Snapshot(NamedTuple):
    state: RunState
    arrays: dict[str, Array]
    """The search's state under `search.NAME`, its recommendation as `latest`, the best validated as `leader`, and past
    champions as `hall`. A scorer adds its own, such as `partial` for the scores of a generation that was cut short.
    """

    @property
    def progress(self) -> Progress:
        return self.state.progress

    @property
    def leader_merit(self) -> Merit | None:
        return self.state.champions.leader_merit

    @property
    def search_state(self) -> dict[str, Array]:
        return {
            name.removeprefix("search."): array for name, array in self.arrays.items() if name.startswith("search.")
        }


def scores_in(merit: Merit, config: Config) -> dict[str, float]:
    """The scores that a merit was made from, in their own signs."""
    metrics = config.reported().ranked
    return {name: value * metrics[name].sign + 0.0 for name, value in zip(config.ranked_by, merit, strict=True)}
