"""A user's world, as the engine needs it. Each file, class or module becomes a subclass when it is loaded."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import model_validator

from evolarium.core.body import Body
from evolarium.core.errors import InputError, blame
from evolarium.core.scene import Moment, Scene
from evolarium.core.scores import Trait
from evolarium.jit.random import stream
from evolarium.worlds.base import Rules, World, make_level
from evolarium.worlds.problem import RANDOM, SELF, Tables
from evolarium.worlds.user import guards
from evolarium.worlds.user.base import Outline, UserProblem
from evolarium.worlds.user.data import Data, Loader
from evolarium.worlds.user.declarations import Declarations
from evolarium.worlds.user.functions import Functions
from evolarium.worlds.user.scripts import check_form
from evolarium.worlds.user.settings import is_text
from evolarium.worlds.view import View

_SELF_PLAY = {
    "scoring.seating": "teams",
    "scoring.opponent": SELF,
    "scoring.hall_share": 0.5,
    "scoring.exploration": 0.4,  # or players with no luck would learn only the few games that they have with each other
    "scoring.episodes": 16,
    "scoring.metric": "won",
    "scoring.yardstick_matches": 20,
}


class FileWorld(UserProblem, World):
    """The user's state and level are the fields `own` of ours."""

    presets: ClassVar = Path(__file__).with_name("presets") / "file"
    sense_limit: ClassVar = float(np.finfo(np.float32).max)
    declared: ClassVar[Declarations]
    defined: ClassVar[Functions]
    _opponents: ClassVar[Functions]
    _body: ClassVar[Body]
    _loader: ClassVar[Loader | None]

    max_steps: int | None = None

    @classmethod
    def config_defaults(cls, given: Tables) -> Mapping[str, Any]:
        seating = {"scoring.seating": "auto"} if cls.declared.AGENTS > 1 else {}
        contest = _SELF_PLAY | {"scoring.yardsticks": [RANDOM, *cls.scripts]} if cls.contest else {}
        return {**seating, **contest, **cls.declared.CONFIG}

    @model_validator(mode="after")
    def _load_now(self) -> Self:
        """So that a fault in the data is found at once, and the data is there when the world is sent elsewhere."""
        self._data()
        return self

    @property
    def agents(self) -> int:
        return self.declared.AGENTS

    @property
    def single_precision(self) -> bool:
        state = self.declared.state_type()
        return {state[name].base for name in state.names or () if state[name].base.kind in "fc"} == {np.dtype("f4")}

    def body(self) -> Body:
        return self._body

    def traits(self) -> dict[str, Trait]:
        return self.declared.TRAITS

    def niches(self) -> int:
        return self.declared.NICHES

    def state_type(self) -> np.dtype:
        return guards.state_type(self.declared, self.defined)

    def level(self) -> Any:
        return make_level({"own": make_level(self._numbers()), "blank": np.zeros(1, self.declared.state_type())})

    def rules(self) -> Rules:
        return guards.guarded(self.declared, self.defined, self._body)

    def outline(self) -> Outline:
        outline = super().outline()
        return outline.model_copy(update={"modules": outline.modules | self._data().hashes})

    def explain(self, error: Exception) -> None:
        """Raise a better error than this one from compiling, if the form of the actions may be its cause."""
        if isinstance(error, InputError):
            if (names := [*self.declared.branches]) and re.search(r"^    .*\b(actions?|allowed)\b", str(error), re.M):
                form = f"actions[agent].NAME and allowed.NAME, where NAME is one of {', '.join(names)}"
                raise InputError(f"{error}\nSince ACTIONS is a dict, the rules use {form}.") from None
            return
        state, level = np.zeros(1, (np.record, self.state_type()))[0], self.level()
        for name, opponent in self._opponents.items():
            self.rules().reset(state, level, rng := stream(0))
            check_form(name, opponent, self._body, opponent(state.own, level.own, 0, rng))

    def _settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.declared.SETTINGS} | {"max_steps": self.max_steps or 0}

    def _data(self) -> Data:
        loader = type(self)._loader
        return loader(self._settings()) if loader else Data({}, {}, {})

    def _numbers(self) -> dict[str, Any]:
        """All that compiled rules can read. Threads share the arrays, so nobody may write to them."""
        settings = {
            name: value for name, value in self._settings().items() if not is_text(self.declared.SETTINGS.get(name, 0))
        }
        numbers = {name: np.array(value) if isinstance(value, tuple) else value for name, value in settings.items()}
        numbers |= self._data().values
        for value in numbers.values():
            if isinstance(value, np.ndarray):
                value.setflags(write=False)
        return numbers

    def make_view(self) -> View:
        return View(partial(self._draw, level=make_level(self._settings() | self._numbers())), self.declared.PACE)

    def _draw(self, moment: Moment, level: Any) -> Scene:
        state = moment.state.own
        if "scene" not in self.defined:
            return Scene(
                1, 1, notes={name: state[name] for name in state.dtype.names[:6] if not state[name].ndim}
            ).finish()
        try:
            scene = self.defined["scene"](state.copy(), level)
        except Exception as error:
            raise blame(error) from error
        if not isinstance(scene, Scene):
            raise InputError(f"{self.origin.name}: scene should return a Scene, but returned {scene!r}.")
        return scene.finish()
