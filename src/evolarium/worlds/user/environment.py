"""A Gymnasium environment as a problem. Gymnasium is imported only when one is asked for."""

from __future__ import annotations

import inspect
import logging
import math
import random
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from pydantic import Field, PrivateAttr, model_validator

from evolarium.core.body import Body
from evolarium.core.errors import InputError, blame, require
from evolarium.core.scene import Moment, Scene
from evolarium.core.scores import Metric
from evolarium.core.settings import SettingError, Texts
from evolarium.worlds.problem import Simulation, Tables
from evolarium.worlds.user.base import Origin, UserProblem
from evolarium.worlds.user.modules import hashes_for, import_as_it_is, source_hash, users_modules
from evolarium.worlds.view import View

if TYPE_CHECKING:
    from gymnasium import Env
    from gymnasium.envs.registration import EnvSpec

log = logging.getLogger(__name__)

PREFIX = "gym:"
FACTORY_PREFIX = PREFIX + "python:"
"""Starts the name of an environment that a function makes."""
_FEATURES, _MOST_HIDDEN = 4, 256  # hidden units: the fewest beside one for each output, and the most in all
_NO_DISPLAY = re.compile("display|glfw|opengl|egl|osmesa|x11|video (system|device)", re.IGNORECASE)
_USUAL_MAX_STEPS = 1000
_SURVEY_SHARE, _LEAST_SURVEY_SECONDS = 0.1, 1.0  # of a run that has a time limit


class Environment(UserProblem, Simulation):
    """Any Gymnasium environment whose observations flatten, and whose actions are one array of numbers."""

    presets: ClassVar = Path(__file__).with_name("presets") / "environment"
    metrics: ClassVar = {"return": Metric(), "steps": Metric()}
    registration: ClassVar[EnvSpec]

    arguments: dict[str, Any] = Field({}, description="For gymnasium.make, as in {g = 9.81}.")
    max_steps: int | None = Field(
        None, ge=1, description=f"An episode's time limit: the environment's own, or else {_USUAL_MAX_STEPS}."
    )
    action_reach: float = Field(1.0, gt=0, le=1e30, description="An unbounded action stays within plus or minus this.")
    sense_scales: tuple[tuple[float, float], ...] | None = Field(
        None, description="A [centre, spread] for each sense, measured in random play unless given; [] for none."
    )
    ignored: Texts = Field((), description="Parts of a Dict observation to leave out; unless given, any that is text.")
    masked: bool = Field(False, description='Keep to the actions in info["action_mask"]; on if reset gives one.')
    _body: Body = PrivateAttr()
    _drawable: bool = PrivateAttr()

    @classmethod
    def config_defaults(cls, given: Tables) -> Mapping[str, Any]:
        from evolarium.worlds.user.spaces import parts_that_are_no_numbers
        from evolarium.worlds.user.survey import has_masks, sense_scales

        settings = {key: value for key, value in given["world"].items() if key in cls.model_fields}
        plain, defaults = cls._unchecked(settings), dict[str, Any]()
        with plain.running(), closing(plain.make()) as env:
            if "ignored" not in settings and (ignored := parts_that_are_no_numbers(env.observation_space)):
                log.warning("The brain does not see %s, since a network takes only numbers.", ", ".join(ignored))
                settings["ignored"] = defaults["world.ignored"] = ignored
            world = cls(**settings)
            body = world.body()
            if "masked" not in settings and has_masks(env, body):
                body, defaults["world.masked"] = replace(body, masked=True), True
            if world.sense_scales is None:
                seconds = _seconds_to_survey(given.get("stop", {}).get("seconds"))
                defaults["world.sense_scales"] = sense_scales(env, body, world.ignored, seconds)
        if given.get("brain", {}).get("name", "mlp") == "mlp":
            defaults["brain.hidden"] = [min(4 * math.ceil((len(body.outputs) + _FEATURES) / 4), _MOST_HIDDEN)]
        threshold, usual_limit = cls.registration.reward_threshold, cls.registration.max_episode_steps
        if threshold is not None and world.time_limit == (usual_limit or world.time_limit):  # for which it was set
            defaults["stop.target"] = float(threshold)
        return defaults

    @model_validator(mode="after")
    def _meet_the_environment(self) -> Self:
        from evolarium.worlds.user.spaces import body_of

        with self.running(), closing(self.make()) as env:
            body = body_of(env, self.origin.name, self.action_reach, self.ignored)
            self._drawable = "rgb_array" in env.metadata.get("render_modes", ()) and _takes_a_render_mode(
                self.registration
            )
        scales, count = self.sense_scales or (), len(body.senses)
        if len(scales) not in (0, count) or any(spread <= 0 for _, spread in scales):
            raise SettingError("sense_scales", f"should be {count} pairs of a centre and a positive spread.")
        if self.masked and body.continuous:
            raise SettingError("masked", "is for actions that are chosen, and these are a Box.")
        self._body = replace(body, sense_scales=scales, masked=self.masked)
        return self

    @property
    def time_limit(self) -> int:
        own = self.arguments.get("max_episode_steps") or self.registration.max_episode_steps
        return self.max_steps or own or _USUAL_MAX_STEPS

    def body(self) -> Body:
        return self._body

    def make_view(self) -> View:
        return View(self._draw)

    def make(self, *, drawn: bool = False) -> Env[Any, Any]:
        import gymnasium

        if isinstance(entry := self.registration.entry_point, str):  # workers get the code that this process has
            self.registration.entry_point = gymnasium.envs.registration.load_env_creator(entry)  # type: ignore[assignment]
        ours: dict[str, Any] = {"max_episode_steps": self.time_limit, "disable_env_checker": True}
        drawing: dict[str, Any] = {"render_mode": "rgb_array"} if drawn and self._drawable else {}
        return gymnasium.make(self.registration, **self.arguments | ours | drawing)

    @contextmanager
    def running(self, generators: list[Any] | None = None) -> Iterator[None]:
        """Turn a failure of the environment into one message, and leave the global generators as they were.

        `generators` keeps the states that the environment left them in, from one call to the next.
        """
        generators = [] if generators is None else generators
        before = _swap_globals(generators)
        try:
            yield
        except InputError:
            raise
        except Exception as error:
            old = "expected 5, got 4" in str(error) or "unexpected keyword argument 'seed'" in str(error)
            hint = " It has the old Gym API: reset should take seed= and give 2 values, and step should give 5."
            raise InputError(f"{self.origin.name} failed.{hint * old} {blame(error)}") from error
        finally:
            generators[:] = _swap_globals(before)

    @classmethod
    def _unchecked(cls, settings: Tables) -> Environment:
        """Enough to make the environment, and see what else it needs."""
        arguments = settings.get("arguments")
        return cls.model_construct(arguments=arguments if isinstance(arguments, dict) else {})

    def _draw(self, moment: Moment) -> Scene:
        env, total, steps = moment.state
        with self.running():
            try:
                picture: Any = env.render() if env.render_mode == "rgb_array" else None
            except Exception as error:
                if not _NO_DISPLAY.search(f"{type(error).__name__} {error}"):
                    raise
                raise InputError(
                    f"{self.origin.name} needs a display to draw ({error!s:.200}). Without one, set MUJOCO_GL=egl or "
                    "MUJOCO_GL=osmesa for MuJoCo, or SDL_VIDEODRIVER=dummy for pygame, or run under xvfb-run."
                ) from error
        notes = {"return": f"{total:.4g}", "steps": f"{steps:,}"}
        if picture is None:
            return Scene(1, 1, notes=notes)
        return Scene(picture.shape[1], picture.shape[0], ground=np.ascontiguousarray(picture, np.uint8), notes=notes)


def _seconds_to_survey(limit: object) -> float:
    return max(_SURVEY_SHARE * limit, _LEAST_SURVEY_SECONDS) if isinstance(limit, int | float) else np.inf


def seed_globals(seed: int) -> None:
    """Many environments draw on these, and not on the generator that `reset` seeds."""
    random.seed(seed)
    np.random.seed(seed)


def _swap_globals(states: list[Any]) -> list[Any]:
    before = [random.getstate(), np.random.get_state()]
    if states:
        random.setstate(states[0])
        np.random.set_state(states[1])
    else:
        seed_globals(0)
    return before


def environment(identity: str) -> type[UserProblem]:
    require("gym", "gymnasium")
    from gymnasium import error, spec
    from gymnasium.envs.registration import find_highest_version, get_env_id, parse_env_id

    module, colon, registered = identity.rpartition(":")
    try:
        if module:
            import_as_it_is(module)
        namespace, name, version = parse_env_id(registered)
        registered = get_env_id(namespace, name, find_highest_version(namespace, name) if version is None else version)
        return _define(PREFIX + module + colon + registered, replace(spec(registered)))
    except (error.Error, ImportError) as cause:
        raise InputError(f"There is no environment {identity}. {cause}") from None


def made_by(factory: Callable[..., Any]) -> type[UserProblem]:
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
        raise InputError(f"{name} should return a Gymnasium environment, but returned {env!r:.80}.")
    with closing(env):
        limit = env.spec.max_episode_steps if env.spec else None
    return _define(FACTORY_PREFIX + name, gymnasium.envs.registration.EnvSpec(name, factory, max_episode_steps=limit))


def is_factory(code: object) -> bool:
    """Whether it is a class of environment, or a function that needs no argument. A fitness function needs one."""
    if isinstance(code, type):
        return any(base.__module__ == "gymnasium.core" for base in code.__mro__)
    if not (inspect.isroutine(code) or isinstance(code, partial)):
        return False
    try:
        inspect.signature(code).bind()
    except (TypeError, ValueError):
        return False
    return True


def _takes_a_render_mode(registration: EnvSpec) -> bool:
    parameters = inspect.signature(registration.entry_point).parameters.values()  # type: ignore[arg-type]
    return any(each.name == "render_mode" or each.kind is each.VAR_KEYWORD for each in parameters)


def _define(name: str, found: EnvSpec) -> type[UserProblem]:
    def modules() -> dict[str, str]:
        entry = found.entry_point
        own = getattr(entry, "__module__", "") in ("__main__", *users_modules())
        return hashes_for(entry) | {"its entry point": source_hash(entry)} if own else {}

    class Registered(Environment):
        origin: ClassVar = Origin(name, partial(_define, name, found), modules=modules)
        registration: ClassVar = found

    return Registered
