"""A Gymnasium environment as a problem. Gymnasium is imported only when one is asked for."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from pydantic import Field, PrivateAttr, model_validator

from evolarium.core.body import Body
from evolarium.core.errors import InputError, blame
from evolarium.core.generators import GlobalGenerators, seed_globals
from evolarium.core.scene import Moment, Scene
from evolarium.core.scores import Metric
from evolarium.core.settings import SettingError, Texts
from evolarium.worlds.problem import Simulation, Tables
from evolarium.worlds.user.base import UserProblem
from evolarium.worlds.user.scales import SenseScales, check_scales
from evolarium.worlds.view import View

if TYPE_CHECKING:
    from gymnasium import Env
    from gymnasium.envs.registration import EnvSpec

Copies: TypeAlias = Literal["checked", "fresh", "unchecked"]
USUAL_MAX_STEPS = 1000
_NO_DISPLAY = re.compile("display|glfw|opengl|egl|osmesa|x11|video (system|device)", re.IGNORECASE)
_SIGNS_OF_THE_OLD_API = re.compile("expected 5, got 4|unexpected keyword argument 'seed'")
_ABOUT_THE_OLD_API = " It has the old Gym API: reset should take seed= and give 2 values, and step should give 5."


class Environment(UserProblem, Simulation):
    """Any Gymnasium environment whose observations flatten, and whose actions are one array of numbers."""

    presets: ClassVar = Path(__file__).with_name("presets") / "environment"
    metrics: ClassVar = {"return": Metric(), "steps": Metric()}
    measured: ClassVar = ("sense_scales", "copies", "cycles_until")
    registration: ClassVar[EnvSpec]

    arguments: dict[str, Any] = Field({}, description="For gymnasium.make, as in {g = 9.81}.")
    max_steps: int | None = Field(
        None, ge=1, description=f"An episode's time limit: the environment's own, or else {USUAL_MAX_STEPS}."
    )
    action_reach: float = Field(1.0, gt=0, le=1e30, description="An unbounded action stays within plus or minus this.")
    sense_scales: SenseScales = None
    ignored: Texts = Field((), description="Parts of a Dict observation to leave out; unless given, any that is text.")
    masked: bool = Field(False, description="Keep to the actions that the mask allows; on if a mask is found.")
    mask: str = Field(
        "info.action_mask",
        pattern=r"^(info|observation|env)\..+",
        description="Where the mask is: info.KEY, observation.KEY or env.METHOD. The usual places are found unasked.",
    )
    # Runs that were stored before there was this setting go on as they began.
    copies: Copies = Field(
        "unchecked",
        description="fresh plays each episode in a new copy of the environment. checked keeps one, and now and then "
        "compares it with a new one. Unless given, this is chosen by how the environment behaves.",
    )
    cycles_until: int = Field(
        0,
        ge=0,
        description="Once senses and rewards only repeat, training takes them to do so until this step, and plays no "
        "further; 0 always plays on. Unless given, it is what held for random brains.",
    )
    _body: Body = PrivateAttr()
    _observed: Any = PrivateAttr()
    _drawable: bool = PrivateAttr()

    @model_validator(mode="after")
    def _meet_the_environment(self) -> Self:
        from evolarium.worlds.user.spaces import body_of

        with self.running(), closing(self.make()) as env:
            body = body_of(env, self.origin.name, self.action_reach, self.ignored)
            self._observed = env.observation_space
            offers_pictures = "rgb_array" in env.metadata.get("render_modes", ())
            self._drawable = offers_pictures and _takes_a_render_mode(self.registration)
        check_scales(self.sense_scales, len(body.senses))
        if self.masked and body.continuous:
            raise SettingError("masked", "is for actions that are chosen, and these are a Box.")
        self._body = replace(body, sense_scales=self.sense_scales or (), masked=self.masked)
        return self

    @classmethod
    def with_only_arguments(cls, settings: Tables) -> Environment:
        """Enough to make the environment, and see what else it needs."""
        arguments = settings.get("arguments")
        return cls.model_construct(arguments=arguments if isinstance(arguments, dict) else {})

    def changed(self, settings: Tables) -> Self:
        """With another mask or time limit. It does not check them, and so need not make the environment again."""
        world = self.model_copy(update=settings)
        world._body = replace(self._body, masked=world.masked)
        return world

    @property
    def registered_limit(self) -> int | None:
        return self.arguments.get("max_episode_steps") or self.registration.max_episode_steps

    @property
    def time_limit(self) -> int:
        return self.max_steps or self.registered_limit or USUAL_MAX_STEPS

    def body(self) -> Body:
        return self._body

    def sensed(self, observation: Mapping[str, Any]) -> tuple[Any, Any]:
        from evolarium.worlds.user.spaces import flattener, parts_of

        parts = parts_of(self._observed).keys() - {*self.ignored}
        if not (parts and parts <= observation.keys()):
            return super().sensed(observation)
        holder, _, key = self.mask.partition(".")
        mask = observation.get(key) if self.masked and holder == "observation" else None
        return flattener(self._observed, self.ignored)(observation), mask

    def may_be_yes_or_no(self, column: str) -> bool:
        return column != "steps"

    def make_view(self) -> View:
        return View(self._draw)

    def make(self, *, drawn: bool = False) -> Env[Any, Any]:
        import gymnasium

        if isinstance(entry := self.registration.entry_point, str):  # workers get the code that this process has
            self.registration.entry_point = gymnasium.envs.registration.load_env_creator(entry)  # type: ignore[assignment]
        ours: dict[str, Any] = {"max_episode_steps": self.time_limit, "disable_env_checker": True}
        drawing: dict[str, Any] = {"render_mode": "rgb_array"} if drawn and self._drawable else {}
        seed_globals(0)  # so that all copies are alike, even if making one draws on them
        return gymnasium.make(self.registration, **self.arguments | ours | drawing)

    @contextmanager
    def running(self, generators: GlobalGenerators | None = None) -> Iterator[None]:
        """Turn a failure of the environment into one message, and leave the global generators as they were.

        `generators` keeps the states that the environment left them in, from one call to the next.
        """
        try:
            with (generators or GlobalGenerators()).in_use():
                yield
        except InputError:
            raise
        except Exception as error:
            hint = _ABOUT_THE_OLD_API if _SIGNS_OF_THE_OLD_API.search(str(error)) else ""
            raise InputError(f"{self.origin.name} failed.{hint} {blame(error)}") from error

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


def _takes_a_render_mode(registration: EnvSpec) -> bool:
    parameters = inspect.signature(registration.entry_point).parameters.values()  # type: ignore[arg-type]
    return any(each.name == "render_mode" or each.kind is each.VAR_KEYWORD for each in parameters)
