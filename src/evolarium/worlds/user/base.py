"""What a run remembers of a user's problem, so that it can be opened without that problem's code."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

from pydantic import BaseModel, ConfigDict

from evolarium.core.body import Body
from evolarium.core.errors import InputError
from evolarium.core.scores import Metric, Trait
from evolarium.worlds.problem import Contest, Problem, Simulation
from evolarium.worlds.view import View

LOADED = "level."
"""Among the hashes of files, this starts the name of a value that `load` gave."""


class Origin(NamedTuple):
    name: str
    """As `world.name` has it."""
    make: Callable[[], type["UserProblem"]]
    """Makes the class again in another process."""
    sha256: str = ""
    """Of its own code; empty if that is not known."""
    modules: Callable[[], dict[str, str]] = dict
    """Gives the SHA-256 of each other file of the user's that it may use, by name."""


class Outline(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    sha256: str
    modules: dict[str, str] = {}
    metrics: dict[str, Metric]
    traits: dict[str, Trait]
    deterministic: bool
    body: Body | None = None
    agents: int = 1
    contest: str = ""
    scripts: tuple[str, ...] = ()

    def check_fits(self, now: "Outline", name: str) -> None:
        """Refuse a problem that the run's brains and history do not fit."""
        parts = {"metrics": "metrics", "traits": "traits", "agents": "number of agents", "deterministic": "use of luck"}
        parts["contest"] = "CONTEST"
        different = [part for field, part in parts.items() if repr(getattr(now, field)) != repr(getattr(self, field))]
        if self.body and now.body and replace(self.body, action_dtype=now.body.action_dtype) != now.body:
            different.insert(0, "senses or actions")
        if different:
            raise InputError(f"{name} does not have the {different[0]} that the run was made with. Train a new run.")

    def edits(self, now: "Outline", name: str) -> str:
        """Which of the code is not as it was; empty if all is."""
        edited = [module for module, sha256 in now.modules.items() if self.modules.get(module, sha256) != sha256]
        if now.sha256 not in ("", self.sha256) and self.sha256:
            return name
        edited = [module for module in edited if not module.startswith(LOADED)] or edited
        return f"{', '.join(edited)}, which {name} uses," if edited else ""


class UserProblem(Problem):
    """Each user's problem is a subclass, made when it is loaded."""

    origin: ClassVar[Origin]
    senses_in_any_units: ClassVar = True

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (self.origin.make, self.model_dump())

    def outline(self) -> Outline:
        agents: dict[str, Any] = {}
        if isinstance(self, Simulation):
            contest = self.contest.decided_by if self.contest else ""
            agents = {"body": self.body(), "agents": self.agents, "contest": contest, "scripts": tuple(self.scripts)}
        return Outline(
            sha256=self.origin.sha256,
            modules=self.origin.modules(),
            metrics=self.metrics,
            traits=self.traits(),
            deterministic=self.deterministic,
            **agents,
        )


def _rebuild(make: Callable[[], type[UserProblem]], settings: dict[str, Any]) -> UserProblem:
    return make()(**settings)


class UnloadedProblem(UserProblem, Simulation):
    """Stands in for a world or environment whose code is not loaded. Nothing can be played in it."""

    model_config = ConfigDict(extra="allow")
    reason: ClassVar[str]
    remembered: ClassVar[Outline]

    @classmethod
    def define(cls, name: str, outline: Outline, why: str) -> type["UnloadedProblem"]:
        class Unloaded(UnloadedProblem):
            origin: ClassVar = Origin(name, lambda: cls.define(name, outline, why))
            metrics: ClassVar = outline.metrics
            deterministic: ClassVar = outline.deterministic
            contest: ClassVar = Contest(outline.contest) if outline.contest else None
            scripts: ClassVar[Any] = dict.fromkeys(outline.scripts)
            reason: ClassVar = why
            remembered: ClassVar = outline

        return Unloaded

    @property
    def agents(self) -> int:
        return self.remembered.agents

    def body(self) -> Body:
        assert self.remembered.body
        return self.remembered.body

    def traits(self) -> dict[str, Trait]:
        return self.remembered.traits

    def make_view(self) -> View:
        raise InputError(self.reason)
