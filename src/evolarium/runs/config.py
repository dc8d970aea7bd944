"""A run's complete settings. They are all that is needed to reproduce it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np
import tomli_w
from pydantic import Field

from evolarium.brains import BRAINS
from evolarium.brains.brain import Brain, Policy
from evolarium.brains.graph import Graph
from evolarium.brains.scaling import scaled
from evolarium.errors import suggest
from evolarium.kernels.random import MAX_SEED
from evolarium.runs.statistics import SUMMARIES
from evolarium.search import SEARCHES
from evolarium.search.explore import Explore
from evolarium.search.neat import NEAT
from evolarium.search.search import Method
from evolarium.settings import SettingError, Settings, Share, choose
from evolarium.worlds import WORLDS
from evolarium.worlds.outside.function import Function
from evolarium.worlds.outside.outsider import Outsider
from evolarium.worlds.problem import Problem

Tables = dict[str, Any]
"""A config as TOML gives it."""

YARDSTICKS = ("won_against_random", "lead_against_random")
MAX_EPISODES = 10_000_000
Episodes = Annotated[int, Field(ge=1, le=MAX_EPISODES)]
Seed = Annotated[int, Field(ge=0, le=MAX_SEED)]


class Scoring(Settings):
    """How genomes are scored, and how the champion is chosen."""

    episodes: Episodes = Field(1, description="Episodes for each genome in each generation.")
    seating: Literal["alone", "shared", "teams"] = Field(
        "alone",
        description="Where agents share an episode: a genome fills every seat, is dealt in among others, or is a team "
        "whose fitness is its lead.",
    )
    hall_of_fame: int = Field(50, ge=1, le=10_000, description="Past champions kept; one joins at each validation.")
    hall_share: Share = Field(0.0, description="The share of shared seats, or of opposing teams, that they get.")
    yardstick_matches: int = Field(
        4, ge=1, le=10_000, description="Matches of each generation's fittest against random genomes, for the history."
    )
    metric: str = Field("fitness", description="What the champion is chosen by. Fitness breaks ties.")
    caution: float = Field(
        0.0,
        ge=0,
        le=100,
        description="A validation counts the metric as this many standard errors worse than its mean.",
    )
    validate_every: int = Field(50, ge=1, description="Generations between validations of the search's best genome.")
    validation_episodes: Episodes = Field(200, description="Episodes in a validation.")
    test_episodes: Episodes = Field(1000, description="Unseen episodes in the closing report.")


class Curriculum(Settings):
    """Easier worlds to learn in first, and when to start over."""

    stages: tuple[dict[str, int | float], ...] = Field(
        (),
        max_length=100,
        description="Each stage caps some of the world's settings, as in [{width = 6}, {width = 8}].",
    )
    pass_mark: float | Literal["never"] = Field(
        0.0,
        description="The validated scoring.metric that ends a stage. never trains in the first one only.",
    )
    patience: int = Field(
        0, ge=0, description="Start over after this many generations with no better validation; 0 never does."
    )
    patience_growth: float = Field(1.0, ge=1, le=100, description="Each new start multiplies the patience by this.")
    least_gain: Share = Field(0.0, description="A validation is better only by more than this share of the metric.")
    comeback: int = Field(
        0,
        ge=0,
        description="Every so many times, start over from the best so far, and not at random; 0 never does.",
    )


class Stop(Settings):
    """When the run ends: at the first of these that is given and reached."""

    generations: int | None = Field(None, ge=1, description="Generations in all.")
    steps: int | None = Field(None, ge=1, description="Steps of live agents in all. The last generation is finished.")
    seconds: float | None = Field(None, gt=0, description="Seconds of evolving in all.")
    target: float | None = Field(None, description="The champion's validated scoring.metric.")
    settled: bool | None = Field(None, description="Stop when the search has nothing left to try. Only explore knows.")


class _Top(Settings):
    seed: Seed = 0


ROLES: dict[str, Mapping[str, type[Settings]]] = {"world": WORLDS, "brain": BRAINS, "search": SEARCHES}
"""The tables whose `name` says which settings they take."""
PLAIN_TABLES: dict[str, type[Settings]] = {"scoring": Scoring, "curriculum": Curriculum, "stop": Stop}


@dataclass(frozen=True)
class Config:
    seed: int
    world: Problem
    brain: Brain | None
    """None for a fitness function."""
    search: Method
    scoring: Scoring
    curriculum: Curriculum
    stop: Stop

    def __post_init__(self) -> None:
        if self.scoring.metric not in (judged := ["fitness", *self.world.judged_metrics()]):
            raise SettingError(
                "scoring.metric", f"cannot be {self.scoring.metric!r}. {suggest(self.scoring.metric, judged)}"
            )
        if (seats := self.search.population * self.scoring.episodes * self.world.agents) > MAX_EPISODES:
            raise SettingError(
                "scoring.episodes", f"makes {seats:,} scores in a generation, past the limit of {MAX_EPISODES:,}."
            )
        if self.scoring.seating == "teams" and not self.world.contest:
            raise SettingError("scoring.seating", "cannot be 'teams': this world has no team matches.")
        if self.scoring.seating == "shared" and self.world.deterministic:
            raise SettingError("scoring.seating", "cannot be 'shared' in a world that plays the same every time.")
        if self.stop.settled and not isinstance(self.search, Explore) and self.stop == Stop(settled=True):
            raise SettingError(
                "stop.settled", "is only ever reached by explore. Give a limit, such as --generations 100."
            )
        if isinstance(self.search, NEAT) and not isinstance(self.brain, Graph | None):
            raise SettingError("brain.name", 'should be "graph": the neat search grows no other brain.')
        if isinstance(self.brain, Graph) and not isinstance(self.search, NEAT):
            raise SettingError("search.name", 'should be "neat": no other search can grow the graph brain.')
        self.stages()

    @classmethod
    def from_tables(cls, tables: Tables, world: type[Problem] | None = None) -> "Config":
        """`world` is the class behind `world.name`, which must be given unless that is one of ours."""
        kinds: dict[str, type[Settings]] = {"world": world} if world else {}
        for role, known in ROLES.items():
            if role not in kinds and not (role == "brain" and issubclass(kinds["world"], Function)):
                kinds[role] = choose(known, tables.get(role, {}).get("name"), f"{role}.name")
        kinds |= PLAIN_TABLES
        for key in tables.keys() - kinds.keys() - {"seed"}:
            raise SettingError(key, f"is not a table. {_home(key, kinds) or suggest(key, ['seed', 'preset', *kinds])}")
        parts: dict[str, Any] = {"brain": None}
        for table, kind in kinds.items():
            values = {key: value for key, value in tables.get(table, {}).items() if key != "name" or table not in ROLES}
            if kind.model_config["extra"] == "forbid":
                for key in sorted(values.keys() - kind.model_fields.keys()):
                    _refuse_if_misplaced(table, key, kinds)
            with within(table):
                parts[table] = kind(**values)
        return cls(seed=_Top(seed=tables.get("seed", 0)).seed, **parts)

    def to_tables(self) -> Tables:
        parts = {name: getattr(self, name) for name in (*ROLES, *PLAIN_TABLES)}
        return {"seed": self.seed} | {name: table_of(part) for name, part in parts.items() if part is not None}

    def to_toml(self) -> str:
        return tomli_w.dumps(self.to_tables())

    def difference(self, other: "Config") -> str:
        """The first of our settings that `other` does not share, limits apart, as `key = value`; empty if none."""
        ours, theirs = (_flattened(replace(config, stop=self.stop).to_tables()) for config in (self, other))
        return next(
            (f"{key} = {ours.get(key)!r:.200}" for key in ours | theirs if ours.get(key) != theirs.get(key)), ""
        )

    def policy(self) -> Policy:
        """The brain, fitted to the world."""
        if isinstance(self.world, Function):
            return Policy(self.world.space(), np.array, _no_action, memory=0)
        assert self.brain
        body = self.world.body()
        with within("brain"):
            return scaled(self.brain.policy(body), body)

    @property
    def columns(self) -> tuple[str, ...]:
        """What an episode reports, in order."""
        return ("fitness", *self.world.metrics)

    @property
    def signs(self) -> list[int]:
        """For each of `columns`: 1, or -1 where lower is better."""
        return [metric.sign for metric in (self.world.objective, *self.world.metrics.values())]

    @property
    def history_columns(self) -> list[str]:
        """The columns of the history, after `generation`."""
        summaries = [f"{column}_{summary}" for column in self.columns for summary in SUMMARIES]
        return [*summaries, *(YARDSTICKS if self.world.contest else ())]

    @property
    def charted(self) -> dict[str, dict[str, str]]:
        """The curves worth drawing: for each title, the history's column for each of best, median and mean."""
        charts = {name: {summary: f"{name}_{summary}" for summary in SUMMARIES[::-1]} for name in self.columns[:2]}
        return charts | ({"lead against random": {"best": YARDSTICKS[1]}} if self.world.contest else {})

    def stages(self) -> list[Problem]:
        """The worlds to learn in, ending with the run's own."""
        with within("curriculum.stages"):
            capped = [_capped(self.world, caps) for caps in self.curriculum.stages]
        return [stage for index, stage in enumerate(capped) if stage not in (*capped[:index], self.world)] + [
            self.world
        ]


def _flattened(tables: Tables) -> dict[str, object]:
    seed = tables.pop("seed")
    return {"seed": seed} | {f"{name}.{key}": value for name, table in tables.items() for key, value in table.items()}


def _no_action(*_: object) -> bool:
    return True


def _capped(world: Problem, caps: Mapping[str, float]) -> Problem:
    """`world` under these ceilings, or as it is if its other settings leave no room for them."""
    settings = world.model_dump(exclude_none=True)
    numbers = [key for key, value in settings.items() if type(value) in (int, float)]
    for key in caps.keys() - numbers:
        raise SettingError(key, f"is not a number among the world's settings. {suggest(key, numbers)}")
    try:
        stage = type(world)(**settings | {key: min(cap, settings[key]) for key, cap in caps.items()})
    except SettingError as error:
        if error.key in caps:
            raise
        return world
    if (stage.body(), stage.agents) != (world.body(), world.agents):
        raise SettingError(", ".join(caps), "would change the agents' number, senses or actions.")
    if stage.terrain().state_bytes > world.terrain().state_bytes:
        raise SettingError(", ".join(caps), "would make a stage larger than the world itself.")
    return stage


def table_of(settings: Settings) -> Tables:
    """Settings as a TOML table, with the name of a world, brain or search on top."""
    names = [name for registry in ROLES.values() for name, kind in registry.items() if type(settings) is kind]
    names = [settings.origin.name] if isinstance(settings, Outsider) else names
    return ({"name": names[0]} if names else {}) | settings.model_dump(mode="json", exclude_none=True)


@contextmanager
def within(table: str) -> Iterator[None]:
    """Name the table in any error about a setting."""
    try:
        yield
    except SettingError as error:
        raise SettingError(f"{table}.{error.key}", error.problem) from None


def _refuse_if_misplaced(table: str, key: str, kinds: Mapping[str, type[Settings]]) -> None:
    if home := _home(key, kinds):
        raise SettingError(f"{table}.{key}", f"is in the wrong table. {home}")
    for name, kind in ROLES.get(table, {}).items():
        if key in kind.model_fields and not issubclass(kinds[table], Outsider):
            raise SettingError(f"{table}.{key}", f'is a setting of {name}. Add {table}.name = "{name}" to use that.')


def _home(key: str, kinds: Mapping[str, type[Settings]]) -> str:
    """Where a misplaced key belongs, if anywhere."""
    if key in ("seed", "preset"):
        return f"{key} goes at the top, before any table."
    return next((f"Did you mean {table}.{key}?" for table, kind in kinds.items() if key in kind.model_fields), "")
