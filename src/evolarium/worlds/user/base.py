"""What a run remembers of a user's problem, so that it can be opened without that problem's code."""

import logging
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

from pydantic import BaseModel, ConfigDict

from evolarium.core.body import Body
from evolarium.core.errors import InputError
from evolarium.core.scores import Trait
from evolarium.worlds.problem import Metric, Problem

log = logging.getLogger(__name__)


class Origin(NamedTuple):
    name: str
    """As `world.name` has it."""
    sha256: str
    """Of its code; empty if that is not known."""
    make: Callable[[], type["UserProblem"]]
    """Makes the class again in another process."""


class Outline(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    sha256: str
    body: Body
    metrics: dict[str, Metric]
    traits: dict[str, Trait]
    agents: int
    deterministic: bool

    def compare(self, world: "UserProblem") -> None:
        """Refuse a world that the run's brains and history do not fit, and announce any other change."""
        now, name = world.outline(), world.origin.name
        parts = {"body": "senses or actions", "metrics": "metrics", "traits": "traits", "agents": "number of agents"}
        for field, part in (parts | {"deterministic": "use of luck"}).items():
            if repr(getattr(now, field)) != repr(getattr(self, field)):
                raise InputError(f"{name} does not have the {part} that the run was made with. Train a new run.")
        if now.sha256 not in ("", self.sha256):
            log.warning("%s has changed since the run began. Its old and new scores may not compare.", name)


class UserProblem(Problem):
    """Each user's problem is a subclass, made when it is loaded."""

    origin: ClassVar[Origin]

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, (self.origin.make, self.model_dump())

    def outline(self) -> Outline:
        return Outline(
            sha256=self.origin.sha256,
            body=self.body(),
            metrics=self.metrics,
            traits=self.traits(),
            agents=self.agents,
            deterministic=self.deterministic,
        )


def _arrive(make: Callable[[], type[UserProblem]], settings: dict[str, Any]) -> UserProblem:
    return make()(**settings)


class UnloadedProblem(UserProblem):
    """Stands in for a problem whose code is not loaded. Nothing can be played in it."""

    model_config = ConfigDict(extra="allow")
    excuse: ClassVar[str]
    remembered: ClassVar[Outline]

    @property
    def agents(self) -> int:
        return self.remembered.agents

    def body(self) -> Body:
        return self.remembered.body

    def traits(self) -> dict[str, Trait]:
        return self.remembered.traits


def absent(name: str, outline: Outline, why: str) -> type[UnloadedProblem]:
    class Stranger(UnloadedProblem):
        origin: ClassVar = Origin(name, outline.sha256, lambda: absent(name, outline, why))
        metrics: ClassVar = outline.metrics
        deterministic: ClassVar = outline.deterministic
        excuse: ClassVar = why
        remembered: ClassVar = outline

    return Stranger
