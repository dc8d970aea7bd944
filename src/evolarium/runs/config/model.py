"""A run's complete settings. They are all that is needed to reproduce it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import tomli_w

from evolarium.brains import BRAINS
from evolarium.brains.base import Brain, Design, Policy
from evolarium.brains.none import NoBrain
from evolarium.brains.scaling import scaled
from evolarium.core.body import Body
from evolarium.core.errors import suggest
from evolarium.core.objectives import by_name
from evolarium.core.scores import VIOLATION, Columns, Metric
from evolarium.core.settings import SettingError, Settings, choose
from evolarium.core.spaces import Space
from evolarium.runs import designs
from evolarium.runs.config.tables import MAX_EPISODES, Curriculum, Scoring, SeedSetting, Stop
from evolarium.runs.statistics import SUMMARIES
from evolarium.search import SEARCHES
from evolarium.search.base import SearchSettings
from evolarium.worlds import WORLDS
from evolarium.worlds.problem import RANDOM, SELF, Contest, Problem, Simulation, Tables
from evolarium.worlds.user.base import UserProblem
from evolarium.worlds.user.environment import Environment
from evolarium.worlds.user.loop import Loop

ROLES: dict[str, Mapping[str, type[Settings]]] = {"world": WORLDS, "brain": BRAINS, "search": SEARCHES}
"""The tables whose `name` says which settings they take."""
PLAIN_TABLES: dict[str, type[Settings]] = {"scoring": Scoring, "curriculum": Curriculum, "stop": Stop}


@dataclass(frozen=True)
class Config:
    seed: int
    world: Problem
    brain: Brain | None
    """None for a fitness function."""
    search: SearchSettings
    scoring: Scoring
    curriculum: Curriculum
    stop: Stop

    def __post_init__(self) -> None:
        if self.scoring.metric not in (judged := [*self.reported().ranked]):
            raise SettingError(
                "scoring.metric", f"cannot be {self.scoring.metric!r}. {suggest(self.scoring.metric, judged)}"
            )
        if (seats := self.search.population * self.scoring.episodes * self.agents) > MAX_EPISODES:
            raise SettingError(
                "scoring.episodes", f"makes {seats:,} scores in a generation, past the limit of {MAX_EPISODES:,}."
            )
        if self.scoring.seating == "teams" and not self.contest:
            raise SettingError("scoring.seating", "cannot be 'teams': this world has no team matches.")
        self._check_opponents()
        self._check_objectives()
        if self.scoring.seating == "shared" and (not self.brain or isinstance(self.world, Environment | Loop)):
            raise SettingError("scoring.seating", "cannot be 'shared' here: only agents in a world share episodes.")
        if self.stop.settled and not (self.search.settles or self.search.stalls) and self.stop == Stop(settled=True):
            raise SettingError(
                "stop.settled", "is reached only by adaptive and explore. Give a limit, such as --generations 100."
            )
        if self.world.has_only_a_design and self.search.encoding:
            name = table_of(self.search)["name"]
            raise SettingError("search.name", f"cannot be {name!r}, which needs a brain. This world has only a DESIGN.")
        if self.brain and self.brain.encoding != self.search.encoding:
            role, other = ("brain", "search") if self.brain.encoding else ("search", "brain")
            part = getattr(self, role)
            name = table_of(part)["name"]
            needed = partner(other, part.encoding)
            raise SettingError(f"{other}.name", f'should be "{needed}": the {name} {role} works with no other.')
        self.stages()

    def _check_objectives(self) -> None:
        if self.scoring.objectives and not self.brain:
            raise SettingError("scoring.objectives", "is for a world. For a function with several, use pareto.")
        known = [*self.reported().names]
        for name in (name for name in self.trade_offs if name not in known):
            raise SettingError("scoring.objectives", f"cannot have {name!r}. {suggest(name, known)}")
        if self.trade_offs and not self.search.trades_off:
            name = table_of(self.search)["name"]
            raise SettingError("search.name", f"cannot be {name!r}, which has one objective. For several, use 'nsga'.")

    def _check_opponents(self) -> None:
        known = [RANDOM, *self.world.scripts]
        scoring = self.scoring
        for key, names, valid in (
            ("opponent", [scoring.opponent], [SELF, *known]),
            ("yardsticks", scoring.yardsticks, known),
        ):
            for name in sorted({*names} - {*valid}):
                raise SettingError(f"scoring.{key}", f"cannot be {name!r}. {suggest(name, valid)}")
        if scoring.opponent != RANDOM and not self.contest:
            raise SettingError("scoring.opponent", "is for a world with a CONTEST between two sides.")

    @classmethod
    def from_tables(cls, tables: Tables, world: type[Problem] | None = None) -> "Config":
        """`world` is the class behind `world.name`, which must be given unless that is one of ours."""
        kinds: dict[str, type[Settings]] = {"world": world} if world else {}
        if world and world.has_only_a_design:
            kinds["brain"] = NoBrain
            if tables.get("brain"):
                raise SettingError("brain", "is for a world with SENSES and ACTIONS, and this one has only a DESIGN.")
        for role, known in ROLES.items():
            if role not in kinds and (role != "brain" or issubclass(kinds["world"], Simulation)):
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
        return cls(seed=SeedSetting(seed=tables.get("seed", 0)).seed, **parts)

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

    @property
    def agents(self) -> int:
        return self.world.agents

    @property
    def contest(self) -> Contest | None:
        return self.world.contest

    @property
    def trade_offs(self) -> dict[str, Metric]:
        """The objectives, if there are several."""
        return by_name(self.world.own_objectives() or self.scoring.objectives)

    def body(self) -> Body | None:
        return self.world.body()

    def policy(self) -> Policy:
        """The brain, fitted to the world."""
        body = self.world.body()
        assert self.brain and body
        with within("brain"):
            return designs.evolving(scaled(self.brain.policy(body), body), self.brain, self.world.design_space())

    def design(self) -> Design | None:
        """Where a genome's design comes from, in a world with a `DESIGN`."""
        return self.policy().design if self.world.design_space() else None

    def space(self) -> Space:
        return self.world.own_space() or self.policy().space

    def reported(self) -> Columns:
        """What a validation or a test reports: the problem's own columns and, after a match, whether it was won."""
        columns = self.world.score_columns()
        return columns.with_verdict() if self.contest else columns

    @property
    def yardsticks(self) -> list[str]:
        """The opponents against which the history shows progress."""
        return [*dict.fromkeys(self.scoring.yardsticks)] if self.contest else []

    @property
    def yardstick_columns(self) -> list[str]:
        return [f"{result}_against_{name}" for name in self.yardsticks for result in ("won", "lead")]

    @property
    def history_columns(self) -> list[str]:
        """The columns of the history, after `generation`."""
        summaries = [f"{column}_{summary}" for column in self.world.score_columns().ranked for summary in SUMMARIES]
        return [*summaries, *self.yardstick_columns, *self.newer_columns]

    @property
    def newer_columns(self) -> list[str]:
        """Those that format 1 lacks."""
        return [*(f"{name}_so_far" for name in self.leader_columns), *self.course_columns]

    @property
    def leader_columns(self) -> list[str]:
        """With no luck and one objective, the best genome so far is known, and the history has these scores of it."""
        if not self.world.deterministic or self.agents > 1 or self.trade_offs:
            return []
        return [*dict.fromkeys(self.ranked_by)]

    @property
    def ranked_by(self) -> list[str]:
        """The columns of a `Merit`."""
        columns = self.reported()
        if columns.constrained:
            return [self.scoring.metric, VIOLATION, *columns.objectives]
        return [
            self.scoring.metric,
            *columns.objectives,
            *(name for name, each in columns.ranked.items() if each.lower_is_better),
        ]

    @property
    def course_columns(self) -> list[str]:
        """Those that say where the run was, if it can restart or has stages."""
        curriculum = self.curriculum
        restarts = self.search.stalls if curriculum.patience == "auto" else curriculum.patience > 0
        restarts |= self.search.restarts
        has_stages = bool(curriculum.stages) and curriculum.pass_mark != "never"
        return [name for name, applies in (("attempt", restarts), ("stage", has_stages)) if applies]

    def stages(self) -> list[Problem]:
        with within("curriculum.stages"):
            return self.curriculum.worlds(self.world)


def _flattened(tables: Tables) -> dict[str, object]:
    seed = tables.pop("seed")
    return {"seed": seed} | {f"{name}.{key}": value for name, table in tables.items() for key, value in table.items()}


def partner(role: str, encoding: str | None) -> str:
    """The name of the brain or search for that special kind of genome."""
    return next(name for name, kind in ROLES[role].items() if getattr(kind, "encoding", None) == encoding)


def table_of(settings: Settings) -> Tables:
    """Settings as a TOML table, with the name of a world, brain or search on top."""
    names = [name for registry in ROLES.values() for name, kind in registry.items() if type(settings) is kind]
    names = [settings.origin.name] if isinstance(settings, UserProblem) else names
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
        if key in kind.model_fields and not issubclass(kinds[table], UserProblem):
            raise SettingError(f"{table}.{key}", f'is a setting of {name}. Add {table}.name = "{name}" to use that.')


def _home(key: str, kinds: Mapping[str, type[Settings]]) -> str:
    """Where a misplaced key belongs, if anywhere."""
    if key in ("seed", "preset"):
        return f"{key} goes at the top, before any table."
    return next((f"Did you mean {table}.{key}?" for table, kind in kinds.items() if key in kind.model_fields), "")
