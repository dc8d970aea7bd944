"""From a Gymnasium id, or a function that makes an environment, to a subclass of `Environment`."""

from __future__ import annotations

import importlib
import inspect
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from evolarium.core.errors import InputError, blame, require
from evolarium.worlds.problem import Tables
from evolarium.worlds.user.base import Origin, UserProblem
from evolarium.worlds.user.environment import Environment
from evolarium.worlds.user.importing import import_as_it_is
from evolarium.worlds.user.modules import hashes_for, source_hash, users_modules

if TYPE_CHECKING:
    from gymnasium.envs.registration import EnvSpec

PREFIX = "gym:"
FACTORY_PREFIX = PREFIX + "python:"
"""Starts the name of an environment that a function makes."""
# Each registers environments when it is imported, with ids like these. A stored run may name any id, so no other
# package is imported unless the user names it.
_WELL_KNOWN = {
    "ale_py": r"ALE/.*|.*NoFrameskip-v\d",
    "minigrid": "(MiniGrid|BabyAI)-.*",
    "highway_env": r"(highway|merge|roundabout|parking|intersection|racetrack)(-.*)?",
    "gymnasium_robotics": "(Fetch|AdroitHand|HandManipulate|PointMaze|AntMaze).*",
    "evolarium.gym": "evolarium/.*",
}


def environment(identity: str) -> type[UserProblem]:
    """For `ID`, `MODULE:ID` or `MODULE:FUNCTION`."""
    require("gym", "gymnasium")
    from gymnasium import error

    module, colon, name = identity.rpartition(":")
    try:
        if module:
            _import(module)
        else:
            _import_what_registers(name)
        registration = _registered(name)
    except ImportError as cause:
        raise InputError(f"There is no environment {identity}. {cause}") from None
    except error.Error as cause:
        if module and is_factory(factory := getattr(sys.modules[module], name, None)):
            return made_by(factory, PREFIX + identity)  # type: ignore[arg-type]
        advice = "" if module or isinstance(cause, error.VersionNotFound | error.DeprecatedEnv) else _who_has(name)
        reason = "" if isinstance(cause, error.NamespaceNotFound) else f" {str(cause).rstrip('.')}."
        raise InputError(f"There is no environment {identity}.{reason.replace('?.', '?')}{advice}") from None
    return _define(PREFIX + module + colon + registration.id, registration)


def made_by(factory: Callable[..., Any], identity: str = "") -> type[UserProblem]:
    """Its wrappers may change the rewards, so no threshold holds for it."""
    require("gym", "gymnasium")
    import gymnasium

    maker = getattr(factory, "func", factory)
    name = re.sub(r"\W", "", getattr(maker, "__name__", type(maker).__name__)) or "factory"
    try:
        env = factory()
    except Exception as error:
        raise InputError(f"{name} should make an environment, but failed. {blame(error)}") from error
    if not isinstance(env, gymnasium.Env):
        refuse_other_environments(env)
        raise InputError(f"{name} should return a Gymnasium environment, but returned {env!r:.80}.")
    with closing(env):
        limit = env.spec.max_episode_steps if env.spec else None
    registration = gymnasium.envs.registration.EnvSpec(name, factory, max_episode_steps=limit)
    return _define(identity or FACTORY_PREFIX + name, registration)


def is_factory(code: object) -> bool:
    """Whether it is a class of environment, or a function that needs no argument. A fitness function needs one."""
    if isinstance(code, type):
        return _derives_from(code, "gymnasium.core")
    if not (inspect.isroutine(code) or isinstance(code, partial)):
        return False
    try:
        inspect.signature(code).bind()
    except (TypeError, ValueError):
        return False
    return True


def refuse_other_environments(code: object) -> None:
    """Say what to give in place of anything that is nearly a way to make one Gymnasium environment."""
    kind = code if isinstance(code, type) else type(code)
    if _derives_from(kind, "gymnasium.vector", "stable_baselines3.common.vec_env"):
        raise InputError(
            f"{kind.__name__} is a vector environment, but Evolarium spreads episodes over all cores itself. Give a "
            f"function that makes one plain environment, as in evo.train(lambda: {_call_that_makes(code)})."
        )
    if isinstance(code, list | tuple) and code and all(map(is_factory, code)):
        raise InputError("Evolarium makes its own copies of an environment, so give only one of these functions.")
    if _derives_from(kind, "gymnasium.core"):
        raise InputError(
            "Each worker needs an environment of its own, so give a function that makes one, as in "
            f"evo.train(lambda: {_call_that_makes(code)}). Put any wrappers inside that function."
        )
    if _derives_from(kind, "gym.core"):
        raise InputError(f"{kind.__name__} is for the old Gym. Derive it from gymnasium.Env, and follow that API.")
    if _derives_from(kind, "pettingzoo"):
        raise InputError(
            f"{kind.__name__} is a PettingZoo environment, which Evolarium cannot train in. Wrap it as a Gymnasium "
            "environment in which one agent acts, or write its rules as a world: `evolarium new NAME --like four`."
        )


def refuse_a_file_of_environments(file: str, members: Iterable[object]) -> None:
    """For a file that was given as a world, but declares none."""
    for member in members:
        if isinstance(member, type) and is_factory(member) and not member.__module__.startswith("gymnasium."):
            raise InputError(
                f"{file} has a Gymnasium environment, and no world. In that file's folder, give it as "
                f"{PREFIX}{Path(file).stem}:{member.__name__}, or there name a function that makes it."
            )


def _derives_from(kind: type, *modules: str) -> bool:
    return any(f"{base.__module__}.".startswith(f"{module}.") for base in kind.__mro__ for module in modules)


def _call_that_makes(env: Any) -> str:
    single = getattr(env, "envs", [env])[0]
    if spec := getattr(single, "spec", None):
        return f'gymnasium.make("{getattr(spec, "id", "ID")}")'
    is_plain = hasattr(single, "unwrapped") and not hasattr(single, "num_envs")
    return f"{type(single.unwrapped).__name__ if is_plain else 'MyEnv'}()"


def _import(module: str) -> None:
    """A module may be in the current folder, where the `evolarium` command would not look by itself."""
    top = module.partition(".")[0]
    if top.isidentifier() and top not in sys.modules and find_spec(top) is None:
        sys.path.append(str(Path.cwd()))
        importlib.invalidate_caches()
    import_as_it_is(module)


def _import_what_registers(name: str) -> None:
    for module, pattern in _WELL_KNOWN.items():
        if re.fullmatch(pattern, name) and find_spec(module):
            importlib.import_module(module)


def _registered(name: str) -> EnvSpec:
    """With no version, the highest."""
    from gymnasium import spec
    from gymnasium.envs.registration import find_highest_version, get_env_id, parse_env_id

    namespace, stem, version = parse_env_id(name)
    version = find_highest_version(namespace, stem) if version is None else version
    return replace(spec(get_env_id(namespace, stem, version)))


def _who_has(name: str) -> str:
    """Advice for an id that is not registered."""
    for module, pattern in _WELL_KNOWN.items():
        if re.fullmatch(pattern, name) and find_spec(module) is None:
            return f" It comes with another package: pip install {module.replace('_', '-')}"
    if likely := _module_that_mentions(re.sub(r"-v\d+$", "", name)):
        return f" {likely} may register it when it is imported. To import that, give {PREFIX}{likely}:{name}"
    return f" If a package or a file of yours registers it, name that module too, as in {PREFIX}my_package:{name}"


def _module_that_mentions(stem: str) -> str | None:
    """Among the packages that build on Gymnasium and the files in this folder. None is imported."""
    from importlib.metadata import distributions

    sources = {file: file.stem for file in sorted(Path().glob("*.py"))}
    for package in distributions():
        if package.name != "evolarium" and any(need.lower().startswith("gymnasium") for need in package.requires or ()):
            files = (file for file in package.files or () if file.suffix == ".py")
            sources |= {Path(file.locate()): Path(file.parts[0]).stem for file in files}
    spelling = "_?".join(map(re.escape, stem.rpartition("/")[2]))  # ALE makes SpaceInvaders from space_invaders
    quoted = re.compile(f"""["'/]{spelling}(-v|["'])""", re.IGNORECASE)
    for file, module in sources.items():
        text = file.read_text("utf-8", errors="replace") if file.is_file() else ""
        if "register" in text and quoted.search(text):
            return module
    return None


def _define(name: str, found: EnvSpec) -> type[UserProblem]:
    def modules() -> dict[str, str]:
        entry = found.entry_point
        own = getattr(entry, "__module__", "") in ("__main__", *users_modules())
        return hashes_for(entry) | {"its entry point": source_hash(entry)} if own else {}

    class Registered(Environment):
        origin: ClassVar = Origin(name, partial(_define, name, found), modules=modules)
        registration: ClassVar = found

        @classmethod
        def config_defaults(cls, given: Tables) -> Mapping[str, Any]:
            from evolarium.worlds.user.survey import defaults_for  # which imports Gymnasium

            return defaults_for(cls, given)

    return Registered
