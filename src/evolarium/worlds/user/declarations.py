"""The names that a user's world file defines, checked."""

import difflib
import keyword
import re
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, ValidationInfo, field_validator, model_validator

from evolarium.core.body import NO_BODY, Body, Branch
from evolarium.core.errors import InputError, suggest
from evolarium.core.scores import Trait
from evolarium.core.settings import SettingError, Settings
from evolarium.core.variables import Variable, Variables
from evolarium.worlds.problem import RANDOM, SELF
from evolarium.worlds.user.layout import Layout, ReadOnly

MAX_STATE_BYTES = 16 * 2**20
MAX_NAMES = 100_000
COUNT_OR_NAMES = f"should be a count from 1 to {MAX_NAMES:,}, or a list of names"
_COMMON_WORDS: dict[str, Any] = {"CONTEST": str, "OPPONENTS": Mapping, "KEYS": Mapping, "IDLE": str | tuple | Mapping}
"""A world may have its own use for these, with a value of another type."""
_NO_WORLD = (
    "is missing, so this is no world. To evolve a game as it is, write a function play(brain) that returns its score, "
    "and call evo.train(play, senses=4, actions=2), as in the manual's your-loop.md. `evolarium new` starts a world."
)

Names = Annotated[
    tuple[Annotated[str, Field(coerce_numbers_to_str=True)], ...], Field(min_length=1, max_length=MAX_NAMES)
]


class Declarations(Settings):
    SENSES: Names
    ACTIONS: Names
    """Or a dict, which `branches` reads."""
    STATE: dict[str, Any] = {}
    DESIGN: Any = None
    CONTINUOUS: bool = False
    AGENTS: int = Field(1, ge=1, le=2000)
    COMPETITIVE: bool | None = None
    CONTEST: str = ""
    OPPONENTS: dict[str, Any] = {}
    SETTINGS: dict[str, Any] = {}
    METRICS: tuple[str, ...] = ()
    TRAITS: dict[str, Trait] = {}
    MAX_STEPS: int | None = Field(None, ge=1, le=10**12)
    DETERMINISTIC: bool = False
    NICHES: int = Field(0, ge=0, le=10**8)
    PACE: int = Field(30, ge=1, le=10_000)
    KEYS: Any = None
    IDLE: Any = None
    AGENT_NAMES: Any = None
    CONFIG: dict[str, Any] = {}

    @classmethod
    def read(cls, namespace: Mapping[str, Any], source: str) -> Self:
        def mentions(name: str) -> int:
            return len(re.findall(rf"\b{name}\b", source))

        for name in filter(str.isupper, namespace.keys() - cls.model_fields.keys()):
            meant = difflib.get_close_matches(name, cls.model_fields.keys() - namespace.keys(), n=1, cutoff=0.85)
            if meant and mentions(name) == 1:
                raise SettingError(name, f"is never used. Did you mean {meant[0]}?")
        given = {name: namespace[name] for name in cls.model_fields if name in namespace}
        designs = [name for name, value in namespace.items() if _is_a_design(value)]
        if "DESIGN" not in given and (unused := [name for name in designs if mentions(name) == 1]):
            raise SettingError(unused[0], "is never used. Did you mean DESIGN?")
        has_its_own_use = "DESIGN" not in designs and mentions("DESIGN") > 1
        if given.get("DESIGN") and has_its_own_use:
            del given["DESIGN"]
        if not given.keys() & {"SENSES", "ACTIONS"}:
            if "DESIGN" not in given:
                raise SettingError("SENSES", _NO_WORLD)
            given |= {"SENSES": NO_BODY.senses, "ACTIONS": NO_BODY.actions}
        for name, kind in _COMMON_WORDS.items():
            if not isinstance(given.get(name), kind) and mentions(name) > 1:
                given.pop(name, None)
        return cls(**given)

    @field_validator("SENSES", "ACTIONS", mode="before")
    @classmethod
    def _as_names(cls, value: Any, field: ValidationInfo) -> Any:
        """A count stands for numbered names, and a value such as the direction `(0, 1)` is its own name."""
        if isinstance(value, np.ndarray | np.integer):
            value = value.tolist()
        if type(value) is int and 1 <= value <= MAX_NAMES:
            return numbered("sense" if field.field_name == "SENSES" else "action", value)
        if isinstance(value, str | int | float):
            raise ValueError(COUNT_OR_NAMES)
        if isinstance(value, tuple | list):
            return [str(each) if isinstance(each, tuple | list | complex | np.ndarray) else each for each in value]
        return value

    @field_validator("SENSES", "ACTIONS", "METRICS", mode="before")
    @classmethod
    def _in_order(cls, value: Any) -> Any:
        """A set of text has another order in each process, so a worker or a resumed run would mix up the names."""
        if isinstance(value, set | frozenset) and any(isinstance(name, str) for name in value) and len(value) > 1:
            raise ValueError("should be a list, since a set has no order")
        return value

    @field_validator("METRICS", mode="before")
    @classmethod
    def _one_name(cls, value: Any) -> Any:
        """Without a comma, `("score")` is only text."""
        return (value,) if isinstance(value, str) else value

    @field_validator("ACTIONS", mode="wrap")
    @classmethod
    def _names_or_branches(cls, value: Any, as_names: Any) -> Any:
        if not (isinstance(value, Mapping) and value):
            return as_names(value)
        return {name: _branch_kind(name, kind) for name, kind in value.items()}

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        results = ("fitness", *self.METRICS, *self.TRAITS)
        if self.design and "design" in self.STATE:
            raise SettingError("STATE", "has 'design', which is where the rules find the DESIGN. Choose another name.")
        for name, _ in self.layout.walk():
            if fault := name_fault(name, taken=False):
                raise SettingError("STATE", f"has {name!r}, {fault}")
        for key in ("METRICS", "TRAITS", "SETTINGS", "ACTIONS"):
            for name in self.branches if key == "ACTIONS" else getattr(self, key):
                twice = key != "ACTIONS" and results.count(name) > 1
                if fault := name_fault(name, taken=key != "SETTINGS" and (hasattr(np.record, str(name)) or twice)):
                    raise SettingError(key, f"has {name!r}, {fault}")
        if (size := self.state_type().itemsize) > MAX_STATE_BYTES:
            raise SettingError("STATE", f"takes {size:,} bytes, past the limit of {MAX_STATE_BYTES:,}.")
        if self.branches and self.CONTINUOUS:
            raise SettingError("CONTINUOUS", "is for a list of ACTIONS. In a dict, give a number as float.")
        return self

    @model_validator(mode="after")
    def _check_the_contest(self) -> Self:
        results = ("fitness", *self.METRICS)
        if self.CONTEST and self.CONTEST not in results:
            raise SettingError(
                "CONTEST", f"names one of METRICS, but got {self.CONTEST!r}. {suggest(self.CONTEST, results)}"
            )
        if self.CONTEST and self.AGENTS % 2:
            raise SettingError("AGENTS", f"should be even, to make the two sides of a CONTEST, but is {self.AGENTS}.")
        if self.OPPONENTS and self.AGENTS == 1:
            raise SettingError("OPPONENTS", "need seats. Set AGENTS = 2, or more.")
        for name in self.OPPONENTS:
            if name in (RANDOM, SELF):
                raise SettingError("OPPONENTS", f"has {name!r}, which every world has already. Choose another name.")
            if not re.fullmatch(r"\w([\w. -]*\w)?", name):
                raise SettingError("OPPONENTS", f"has {name!r}. Use letters and digits, as in one_ahead.")
        return self

    @cached_property
    def branches(self) -> dict[str, Any]:
        """For each choice that is made at once: `float`, `bool`, or the names of its options."""
        return dict(self.ACTIONS) if isinstance(self.ACTIONS, dict) else {}

    @cached_property
    def design(self) -> Variables | None:
        if self.DESIGN is None:
            return None
        if not (isinstance(self.DESIGN, Mapping) and self.DESIGN):
            raise SettingError("DESIGN", f'is {self.DESIGN!r:.80}. Name its genes, as in {{"wheel": Real(0.2, 1)}}.')
        for name in self.DESIGN:
            if fault := name_fault(name, taken=False):
                raise SettingError("DESIGN", f"has {name!r}, {fault}")
        try:
            return Variables(self.DESIGN)
        except InputError as error:
            raise SettingError("DESIGN", f"cannot be used. {error}") from None

    @property
    def agent_names(self) -> tuple[str, ...]:
        """One for each agent, or else none."""
        names = self.AGENT_NAMES
        return tuple(map(str, names)) if isinstance(names, tuple | list) and len(names) == self.AGENTS else ()

    @property
    def has_only_a_design(self) -> bool:
        return self.body() == NO_BODY

    @property
    def state_fields(self) -> dict[str, Any]:
        """All that the rules find in the state when an episode starts."""
        return self.STATE | ({"design": ReadOnly((self.design.fields, self.AGENTS))} if self.design else {})

    def body(self, *, masked: bool = False, rated: bool = False) -> Body:
        options = {name: {float: (), bool: ("no", "yes")}.get(kind, kind) for name, kind in self.branches.items()}
        actions = [label for name, each in options.items() for label in [f"{name}: {x}" for x in each] or [name]]
        branches = tuple(Branch(name, len(each)) for name, each in options.items())
        return Body(
            self.SENSES, tuple(actions) or self.ACTIONS, self.CONTINUOUS, branches=branches, masked=masked, rated=rated
        )

    @cached_property
    def layout(self) -> Layout:
        """Its fields of type `str` can hold no text yet, since that depends on the rules."""
        try:
            return Layout.read(self.state_fields)
        except SettingError:
            raise
        except ValueError:  # NumPy's own limit
            raise SettingError("STATE", f"is past the limit of {MAX_STATE_BYTES:,} bytes.") from None

    def state_type(self) -> np.dtype:
        return self.layout.element


def numbered(stem: str, count: int) -> tuple[str, ...]:
    return tuple(f"{stem}_{index}" for index in range(count))


def _is_a_design(value: Any) -> bool:
    return isinstance(value, dict) and any(isinstance(gene, Variable) for gene in value.values())


def _branch_kind(name: str, kind: Any) -> Any:
    if kind is float or kind is bool:
        return kind
    options = range(kind) if type(kind) is int else kind
    if isinstance(options, tuple | list | range) and 1 <= len(options) <= MAX_NAMES:
        return tuple(map(str, options))
    raise SettingError("ACTIONS", f'has {name!r}: {kind!r:.80}. Give float, bool, or options such as ("low", "high").')


def name_fault(name: Any, *, taken: bool) -> str:
    """Why this cannot be the name of a field; empty if it can."""
    if not (isinstance(name, str) and name.isidentifier()) or keyword.iskeyword(name) or name.startswith("_"):
        return "which cannot follow a dot. Use a name such as top_speed."
    return "but that name is taken. Choose another." if taken else ""
