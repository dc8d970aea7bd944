"""A run's complete settings. They are all that is needed to reproduce it."""

import itertools
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import tomli_w

from evolarium.brains import BRAINS
from evolarium.brains.base import Brain, Policy
from evolarium.brains.scaling import scaled
from evolarium.core.errors import suggest
from evolarium.core.settings import SettingError, Settings, choose
from evolarium.runs.config.tables import MAX_EPISODES, Curriculum, Scoring, Stop, Top
from evolarium.runs.statistics import SUMMARIES
from evolarium.search import SEARCHES
from evolarium.search.base import SearchSettings
from evolarium.worlds import WORLDS
from evolarium.worlds.problem import Problem
from evolarium.worlds.user.base import UserProblem
from evolarium.worlds.user.function import Function

Tables = dict[str, Any]
"""A config as TOML gives it."""

YARDSTICKS = ("won_against_random", "lead_against_random")


ROLES: dict[str, Mapping[str, type[Settings]]] = {"world": WORLDS, "brain": BRAINS, "search": SEARCHES}
"""The tables whose `name` says which settings they take."""
PLAIN_TABLES: dict[str, type[Settings]] = {"scoring": Scoring, "curriculum": Curriculum, "stop": Stop}
PARTNERS = {"brain": "graph", "search": "neat"}
"""These work only together."""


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
        if self.stop.settled and not self.search.settles and self.stop == Stop(settled=True):
            raise SettingError(
                "stop.settled", "is only ever reached by explore. Give a limit, such as --generations 100."
            )
        for (role, name), (other_role, other) in itertools.permutations(PARTNERS.items()):
            parts = getattr(self, role), getattr(self, other_role)
            if (
                self.brain
                and isinstance(parts[0], ROLES[role][name])
                and not isinstance(parts[1], ROLES[other_role][other])
            ):
                raise SettingError(f"{other_role}.name", f'should be "{other}": the {name} {role} works with no other.')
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
        return cls(seed=Top(seed=tables.get("seed", 0)).seed, **parts)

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
        with within("curriculum.stages"):
            return self.curriculum.worlds(self.world)


def _flattened(tables: Tables) -> dict[str, object]:
    seed = tables.pop("seed")
    return {"seed": seed} | {f"{name}.{key}": value for name, table in tables.items() for key, value in table.items()}


def _no_action(*_: object) -> bool:
    return True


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
