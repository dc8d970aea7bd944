"""A fitness function as a problem. Its genomes are the answers themselves, so it needs no brain."""

import math
import sys
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from evolarium.core.errors import InputError
from evolarium.core.objectives import Objectives, by_name
from evolarium.core.scores import VIOLATION, Columns, Metric, ProblemSpec
from evolarium.core.spaces import Integers, Kind, Space
from evolarium.worlds.problem import Tables
from evolarium.worlds.user.base import Origin, UserProblem
from evolarium.worlds.user.modules import hashes_for, source_hash
from evolarium.worlds.user.space_tables import space_from

NAME = "function"
_USUAL_LIMITS = {"steps": 100_000}
# Rules of thumb for the default population.
_LARGEST_POPULATION = 200
_NSGA_POPULATION = 100  # at most, for few objectives
_FEW_OBJECTIVES = 4
_NSGA_GENERATIONS = 25  # that a small budget should still allow
_ASSUMED_NOISY_BUDGET = 10_000
_BATCHES = 800  # into which a batch function's budget is cut
_USUAL_BATCH = 20


class FunctionCode(NamedTuple):
    """What a config cannot hold. A run that was opened without it has none."""

    fitness: Callable[..., Any] | None = None
    constraints: tuple[Callable[..., Any], ...] = ()
    space: Space | None = None
    """It may have any objects as options."""
    equalities: tuple[Callable[..., Any], ...] = ()
    timeout: float | None = None
    """The seconds that one call may take."""
    catch: tuple[type[BaseException], ...] = ()
    """The exceptions that make a call fail, and do not end the run."""

    @property
    def all_constraints(self) -> tuple[Callable[..., Any], ...]:
        return (*self.constraints, *self.equalities)

    @property
    def functions(self) -> tuple[Any, ...]:
        return (self.fitness, *self.all_constraints)


class Function(UserProblem):
    presets: ClassVar = Path(__file__).with_name("presets") / "function"
    unit: ClassVar = "evaluations"
    code: ClassVar[FunctionCode]

    genes: Literal["bits", "integers", "reals", "permutation", "variables"]
    length: int
    low: float | tuple[float, ...] | None = None
    high: float | tuple[float, ...] | None = None
    variables: tuple[dict[str, Any], ...] | None = None
    minimize: bool = False
    objectives: Objectives = ()
    constrained: bool = False
    returns_constraints: bool = False
    """The fitness function gives some itself."""
    noisy: bool = False
    check_noise: bool = False
    batch: bool = False
    in_flight: int = Field(1, ge=1, le=100_000)
    """How many calls at once the search plans for."""
    study: bool = False
    """It began as a study, whose scores come from outside."""

    @property
    def deterministic(self) -> bool:  # type: ignore[override]
        return not self.noisy

    @property
    def is_compiled(self) -> bool:
        """Whether it runs without Python. With constraints or several objectives, Python calls a Numba function."""
        return is_jitted(self.code.fitness) and not (
            self.batch or self.constrained or self.objectives or self.code.catch
        )

    @classmethod
    def config_defaults(cls, given: Tables) -> Mapping[str, Any]:
        """With no search named, the space and the budget choose one."""
        world = cls(**{key: value for key, value in given["world"].items() if key != "name"})
        search = given.get("search", {})
        limits = given.get("stop") or _USUAL_LIMITS
        budget = _count(limits.get("steps"))
        generations = _count(limits.get("generations"))
        if world.objectives:
            most = _LARGEST_POPULATION if len(world.objectives) > _FEW_OBJECTIVES else _NSGA_POPULATION
            population = _population((budget or math.inf) / _NSGA_GENERATIONS, least=12, most=most)
            metric = next(iter(by_name(world.objectives)))
            return {"search": {"name": "nsga", "population": population}, "scoring.metric": metric}
        if search.keys() - {"budget"} and str(search.get("name")).lower() != "portfolio":
            return {}
        if world.noisy:
            return {"search": search_under_noise(world.own_space(), budget, world.in_flight), "stop": limits}
        search = {"name": "portfolio", "budget": budget}
        if generations:  # a few generations do little unless they are large
            search["population"] = _population((budget or math.inf) / generations, least=4)
        elif world.batch:  # which is quick only if it is given many genomes
            search["population"] = _population(budget / _BATCHES if budget else _USUAL_BATCH, least=4)
        return {"search": search, "stop": limits}

    def own_objectives(self) -> Objectives:
        return self.objectives

    def is_worth_memoising(self) -> bool:
        """A batch function or a compiled one may cost less than a look-up."""
        return not (self.batch or is_jitted(self.code.fitness))

    def score_columns(self) -> Columns:
        objectives = by_name(self.objectives) or {"fitness": Metric(lower_is_better=self.minimize)}
        metrics = {VIOLATION: Metric(lower_is_better=True)} if self.constrained else {}
        return Columns(objectives, metrics, constrained=self.constrained)

    def may_be_yes_or_no(self, column: str) -> bool:
        return self.noisy and column != VIOLATION

    def own_space(self) -> Space:
        return self.code.space or self._stored_space

    def told_to_the_search(self, spec: ProblemSpec) -> ProblemSpec:
        return spec._replace(in_flight=self.in_flight, study=self.study)

    def require_code(self) -> None:
        objects = any(
            "object" in each for table in self.variables or () for each in _tables_in(table.get("options", ()))
        )
        lacks_constraints = self.constrained and not (self.returns_constraints or self.code.all_constraints)
        if lacks_constraints or (objects and not self.code.space):
            what = "constraints" if lacks_constraints else "options that are objects"
            raise InputError(f"A run does not hold its {what}. In Python, make the same call again with resume=True.")
        if self.code.fitness is None:
            raise InputError("A run does not hold its fitness function. In Python, give it again as world=.")

    @cached_property
    def _stored_space(self) -> Space:
        return space_from(self.model_dump())


def is_jitted(function: object) -> bool:
    """Without loading Numba, which neither a worker nor a reader of a run needs."""
    return "numba" in sys.modules and sys.modules["numba"].extending.is_jitted(function)


def search_under_noise(space: Space, budget: int | None = None, in_flight: int = 1) -> Tables:
    """The table of the default search where scores have luck in them. The `budget` is in evaluations."""
    smooth = (space.genes.kind <= Kind.LOG).all() and not isinstance(space, Integers)
    size = math.sqrt(budget or _ASSUMED_NOISY_BUDGET)
    if smooth:
        return {"name": "cma", "population": _population(size / 2, least=8)}
    rounds = math.ceil(_population(size, least=8) / in_flight)  # of the workers, who wait for each whole generation
    return {"name": "ga", "population": rounds * in_flight}


def _population(wanted: float, *, least: int, most: int = _LARGEST_POPULATION) -> int:
    return int(np.clip(wanted, least, most))


def _count(limit: Any) -> int | None:
    """A wrong limit is refused later, by its own name."""
    return int(limit) if isinstance(limit, int | float | np.number) and 1 <= limit < math.inf else None


def _tables_in(options: list[Any]) -> list[dict[str, str]]:
    return [option for option in options if isinstance(option, dict)]


def function_problem(given: FunctionCode) -> type[UserProblem]:
    def hashes() -> dict[str, str]:
        constraints = given.all_constraints
        own = {"a constraint": "".join(map(source_hash, constraints))} if constraints else {}
        return hashes_for(*given.functions) | own

    class Given(Function):
        origin: ClassVar = Origin(NAME, partial(function_problem, given), source_hash(given.fitness), hashes)
        code: ClassVar = given

    return Given
