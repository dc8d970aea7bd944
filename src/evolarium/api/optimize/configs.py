"""From the arguments of `minimize` or of a study to the config of its run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

from evolarium.core.errors import InputError
from evolarium.core.objectives import as_objectives
from evolarium.core.spaces import Space
from evolarium.core.variables import Variable
from evolarium.runs.config.layers import nest, overlay
from evolarium.runs.config.model import Config
from evolarium.runs.config.sources import as_settings, build_config
from evolarium.runs.store.folder import RunFolder
from evolarium.search.base import SearchSettings
from evolarium.worlds.problem import Tables
from evolarium.worlds.user.function import FunctionCode, function_problem

AnySpace: TypeAlias = Space | Mapping[str, Variable]
_MINIMIZES = {"min": True, "minimize": True, "minimise": True, "max": False, "maximize": False, "maximise": False}


def goal_table(goal: Any) -> Tables:
    """From a direction, or several objectives."""
    if isinstance(goal, str) and "," not in goal:
        if goal.lower() not in _MINIMIZES:
            raise InputError(f'The goal should be "min" or "max", but got {goal!r:.80}.')
        return {"minimize": _MINIMIZES[goal.lower()], "objectives": ()}
    return objectives_table(goal)


def objectives_table(objectives: Any) -> Tables:
    if not (named := as_objectives(objectives)):
        raise InputError('objectives is empty. Give "min" or "max" for each, as in ["min", "max"].')
    return {"objectives": named}


def config_for(
    code: FunctionCode,
    world: Tables,
    stored: Path | None,
    search: SearchSettings | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    **limits: Any,
) -> Config:
    """A stored run keeps its own value for each setting that is not given, even if the default has changed since."""
    changes = as_settings({"world": world, **(settings or {})}, None, search, seed, **limits)
    problem = function_problem(code)
    if not stored:
        return build_config(problem, None, changes)
    if search:
        unset = type(search).model_fields.keys() - search.model_fields_set
        changes["search"] = {key: value for key, value in changes["search"].items() if key not in unset}
    before = RunFolder.open(stored, problem).config.to_tables()
    if before["world"].get("returns_constraints"):
        changes["world"].pop("constrained", None)
    return Config.from_tables(overlay(before, nest(changes), problem), problem)
