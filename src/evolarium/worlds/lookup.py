"""From a name to a problem. A user's code is loaded only when the user names it, and never because a file does."""

import inspect
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from evolarium.core.errors import InputError
from evolarium.core.settings import SettingError, choose
from evolarium.worlds import WORLDS
from evolarium.worlds.outline import Outline
from evolarium.worlds.problem import Problem
from evolarium.worlds.user import function, loop
from evolarium.worlds.user.base import UnloadedProblem, UserProblem
from evolarium.worlds.user.loading import OBJECT_PREFIX, load_file, load_object
from evolarium.worlds.user.registration import (
    FACTORY_PREFIX,
    PREFIX,
    environment,
    is_factory,
    made_by,
    refuse_other_environments,
)

Code: TypeAlias = str | Path | Callable[..., Any] | object
"""A user's own problem: a world's file, class or module, a `gym:` id or factory, a loop, or a fitness function."""


def is_user_problem(name: object) -> bool:
    return _kind(name) in ("environment", "file", "loop")


def is_world_object(code: object) -> bool:
    """Whether it is a module, a class or an instance, and so no name and no plain function."""
    return not (code is None or isinstance(code, str | Path) or inspect.isroutine(code))


def needs_naming(name: object) -> bool:
    """Whether it would run code by its name: a file, or a Gymnasium id with a module, as in `gym:pkg:Env-v0`."""
    return _kind(name) in ("file", "loop") or (_kind(name) == "environment" and str(name).count(":") > 1)


def find_world(name: Any, code: Code | None = None) -> type[Problem]:
    """The problem that a config calls `name`. This runs `code`, if it is given."""
    kind = _kind(name)
    if isinstance(code, type) and issubclass(code, Problem):  # loaded already
        return code if kind and issubclass(code, UserProblem) else find_world(name)
    if kind is None:
        found = _built_in(name)
        if code is not None and str(code).lower() != str(name).lower():
            raise InputError(f"--world is for a world of your own, but {name} is built in. Leave it out.")
        return found
    if kind == "loop":
        return _loop(name, code)
    if kind == "environment" and is_factory(code):
        return made_by(code)  # type: ignore[arg-type]
    if kind == "file" and is_world_object(code):
        return load_object(code)
    if code is not None and kind != ("function" if callable(code) else _kind(code)):
        raise InputError(f"This is for the {kind} {name}, and {code} is no {kind}.")
    if kind == "function":
        return function.function_problem(function.FunctionCode(code if callable(code) else None))
    if str(code or name).startswith((OBJECT_PREFIX, FACTORY_PREFIX)):
        shown = str(name).rpartition(":")[2]
        raise InputError(f"This is for {shown}, which was defined in Python. There, add world={shown}.")
    if code is None and needs_naming(name):
        raise InputError(_asking_for(name, name))
    return load_file(Path(str(code))) if kind == "file" else environment(str(code or name)[len(PREFIX) :])


def from_python(code: object, settings: Collection[str] = ()) -> type[UserProblem]:
    """A world, an environment or a loop that is given as an object. `settings` names those that it is given."""
    if isinstance(code, type) and issubclass(code, UserProblem):
        return code
    if {"senses", "actions"} & {*settings} and (inspect.isroutine(code) or loop.takes_a_brain(code)):
        return loop.from_function(code)
    if is_factory(code):
        return made_by(code)  # type: ignore[arg-type]
    if loop.takes_a_brain(code):
        raise InputError(
            f"If {getattr(code, '__name__', 'this')} plays a game with a brain, say how many senses and actions that "
            "has, as in evo.train(play, senses=4, actions=2). For a fitness function, use evo.maximize or evo.minimize."
        )
    refuse_other_environments(code)
    return load_object(code)


def stored_world(table: Mapping[str, Any], outline: Outline, code: Code | None, folder: Path) -> type[Problem]:
    """The problem in the table `world` of the run in `folder` or, if that is not at hand nor asked for, a stand-in."""
    settings = dict(table)
    name = settings.pop("name")
    try:
        found = find_world(name, code)
        if code is None:
            found(**settings)  # an environment may be registered, yet lack its simulator
        return found
    except InputError as error:
        if code is not None:
            raise
        has_a_copy = _kind(name) == "file" and Path(folder / name).is_file()  # as in a run that the viewer has started
        return UnloadedProblem.define(name, outline, _asking_for(name, folder / name) if has_a_copy else str(error))


def _asking_for(name: str, code: str | Path) -> str:
    return f"This is for {name}, which is run only if you name it. If you trust it, add --world {code}"


def _loop(name: str, code: Code | None) -> type[UserProblem]:
    if code is None:
        return loop.without_its_code(name)
    if not isinstance(code, str | Path):
        return loop.from_function(code)
    is_named = loop.IN_A_FILE.fullmatch(str(code))
    return loop.from_file(str(code) if is_named else f"{code}:{name.rpartition(':')[2]}")


def _built_in(name: object) -> type[Problem]:
    try:
        return choose(WORLDS, name, "world.name")
    except SettingError as error:
        own = "" if "Did you mean" in error.problem else f" For a file or an environment, give {name}.py or gym:{name}."
        raise SettingError(error.key, error.problem + own) from None


def _kind(name: object) -> str | None:
    text = str(name).lower()
    if text.startswith(PREFIX):
        return "environment"
    if text.startswith(loop.PREFIX) or loop.IN_A_FILE.fullmatch(text):
        return "loop"
    is_file = text.endswith(".py") or text.startswith(OBJECT_PREFIX)
    return "file" if is_file else "function" if text == function.NAME else None
