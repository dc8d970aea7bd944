"""A problem of the user's own, and what stands in for it when a run is opened without its code."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, cast

from pydantic import ConfigDict

from evolarium.core.body import NO_BODY, Body
from evolarium.core.errors import InputError
from evolarium.core.scores import Trait
from evolarium.core.variables import Variables
from evolarium.worlds.outline import Outline
from evolarium.worlds.problem import Contest, Problem, Simulation
from evolarium.worlds.user.space_tables import space_from, space_table
from evolarium.worlds.view import View


class Origin(NamedTuple):
    name: str
    """As `world.name` has it."""
    make: Callable[[], type["UserProblem"]]
    """Makes the class again in another process."""
    sha256: str = ""
    """Of its own code; empty if that is not known."""
    modules: Callable[[], dict[str, str]] = dict
    """Gives the SHA-256 of each other file of the user's that it may use, by name."""
    folder: Path = Path()
    """Where those names start from, if they are paths."""


class UserProblem(Problem):
    """Each user's problem is a subclass, made when it is loaded."""

    origin: ClassVar[Origin]
    senses_in_any_units: ClassVar = True

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (self.origin.make, self.model_dump())

    def outline(self) -> Outline:
        return Outline(
            sha256=self.origin.sha256,
            modules=self.origin.modules(),
            metrics=self.metrics,
            traits=self.traits(),
            deterministic=self.deterministic,
            body=self.body(),
            agents=self.agents,
            contest=self.contest.decided_by if self.contest else "",
            scripts=tuple(self.scripts),
            design=space_table(space) if (space := self.design_space()) else None,
            folder=self.origin.folder,
        )


def _rebuild(make: Callable[[], type[UserProblem]], settings: dict[str, Any]) -> UserProblem:
    return make()(**settings)


class UnloadedProblem(UserProblem, Simulation):
    """Stands in for a world or environment whose code is not loaded. Nothing can be played in it."""

    model_config = ConfigDict(extra="allow")
    remembered: ClassVar[Outline]

    @classmethod
    def define(cls, name: str, outline: Outline, why: str) -> type["UnloadedProblem"]:
        class Unloaded(UnloadedProblem):
            origin: ClassVar = Origin(name, lambda: cls.define(name, outline, why))
            metrics: ClassVar = outline.metrics
            deterministic: ClassVar = outline.deterministic
            contest: ClassVar = Contest(outline.contest) if outline.contest else None
            scripts: ClassVar[Any] = dict.fromkeys(outline.scripts)
            has_only_a_design: ClassVar = outline.body == NO_BODY
            why_unloaded: ClassVar = why
            remembered: ClassVar = outline

        return Unloaded

    @property
    def agents(self) -> int:
        return self.remembered.agents

    def body(self) -> Body:
        assert self.remembered.body
        return self.remembered.body

    def design_space(self) -> Variables | None:
        return cast(Variables, space_from(table)) if (table := self.remembered.design) else None

    def traits(self) -> dict[str, Trait]:
        return self.remembered.traits

    def make_view(self) -> View:
        raise InputError(self.why_unloaded)
