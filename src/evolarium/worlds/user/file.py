"""A user's world, as the engine needs it. Each file, class or module becomes a subclass when it is loaded."""

import inspect
import linecache
import logging
import re
from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import model_validator

from evolarium.core.body import Body
from evolarium.core.errors import InputError, blame, is_editable, is_users
from evolarium.core.scene import Moment, Scene
from evolarium.core.scores import Trait
from evolarium.jit.checked import NoSourceError, checked
from evolarium.jit.random import stream
from evolarium.worlds.base import Rules, World, make_level
from evolarium.worlds.outline import Outline
from evolarium.worlds.problem import RANDOM, SELF, Script, Tables
from evolarium.worlds.user import guards, keys
from evolarium.worlds.user.as_written import as_written
from evolarium.worlds.user.assigned import Snapshot, variables
from evolarium.worlds.user.base import UserProblem
from evolarium.worlds.user.data import Data, Loader
from evolarium.worlds.user.declarations import Declarations
from evolarium.worlds.user.functions import OPPONENT, Functions, rules_among
from evolarium.worlds.user.modules import SourceFile
from evolarium.worlds.user.quantities import quantities
from evolarium.worlds.user.scripts import check_form, script
from evolarium.worlds.user.settings import is_text
from evolarium.worlds.view import Controls, View

log = logging.getLogger(__name__)

_NO_DATA = Data({}, {}, {})
_MOST_NOTES = 6  # fields of the state, which are shown where a world has no scene
_SELF_PLAY = {
    "scoring.seating": "teams",
    "scoring.opponent": SELF,
    "scoring.hall_share": 0.5,
    "scoring.exploration": 0.4,  # or players with no luck would learn only the few games that they have with each other
    "scoring.episodes": 16,
    "scoring.metric": "won",
    "scoring.yardstick_matches": 20,
}


class _Prepared(NamedTuple):
    """The user's rules and opponents, ready to be played with what one call of `load` assigned."""

    rules: Functions
    compilable: bool


class FileWorld(UserProblem, World):
    """The user's state and level are the fields `own` of ours."""

    presets: ClassVar = Path(__file__).with_name("presets") / "file"
    sense_limit: ClassVar = float(np.finfo(np.float32).max)
    declared: ClassVar[Declarations]
    defined: ClassVar[Functions]
    """The user's functions, as they are written."""
    _prepared: ClassVar[dict[int, _Prepared]]
    """By the id of the `Data` that they go with."""
    _source: ClassVar[str]
    _body: ClassVar[Body]
    _loader: ClassVar[Loader | None]

    max_steps: int | None = None

    @classmethod
    def config_defaults(cls, given: Tables) -> Mapping[str, Any]:
        seating = {"scoring.seating": "auto"} if cls.declared.AGENTS > 1 else {}
        contest = _SELF_PLAY | {"scoring.yardsticks": [RANDOM, *cls.declared.OPPONENTS]} if cls.contest else {}
        return {**seating, **contest, **cls.declared.CONFIG}

    @model_validator(mode="after")
    def _load_now(self) -> Self:
        """So that a fault is found at once, and the data is there when the world is sent elsewhere."""
        self._prepare()
        return self

    @property
    def compilable(self) -> bool:
        return self._prepare().compilable

    @property
    def scripts(self) -> Mapping[str, Script]:  # type: ignore[override]
        return {name: script(name, opponent, self._body) for name, opponent in self._opponents().items()}

    @property
    def agents(self) -> int:
        return self.declared.AGENTS

    @property
    def single_precision(self) -> bool:
        state = self.declared.state_type()
        return {state[name].base for name in state.names or () if state[name].base.kind in "fc"} == {np.dtype("f4")}

    def body(self) -> Body:
        return self._body

    def may_be_yes_or_no(self, column: str) -> bool:
        return column not in quantities(self._source)

    def traits(self) -> dict[str, Trait]:
        return self.declared.TRAITS

    def niches(self) -> int:
        return self.declared.NICHES

    def state_type(self) -> np.dtype:
        return guards.state_type(self.declared, self.defined)

    def level(self) -> Any:
        return make_level({"own": make_level(self._numbers()), "blank": np.zeros(1, self.declared.state_type())})

    def rules(self) -> Rules:
        return guards.guarded(self.declared, self._prepare().rules, self._body)

    def constants(self) -> dict[Any, str]:
        self._put_back()
        return Snapshot.of(rules_among(self.defined)).digests if self._loader else {}

    def outline(self) -> Outline:
        outline = super().outline()
        return outline.model_copy(update={"modules": self._installed() | outline.modules | self._data().hashes})

    def _installed(self) -> dict[str, str]:
        """The hash of each installed module that holds a rule or a helper, since an upgrade may change it."""
        used = filter(inspect.isfunction, variables(rules_among(self.defined)).values())
        files = {function.__module__: function.__code__.co_filename for function in used}
        installed = {name: file for name, file in files.items() if is_users(file) and not is_editable(file)}
        return {name: SourceFile(file, "".join(linecache.getlines(file))).sha256 for name, file in installed.items()}

    def explain(self, error: Exception) -> None:
        """The form of the actions, or of an opponent's answer, may be the cause."""
        if isinstance(error, InputError):
            if (names := [*self.declared.branches]) and re.search(r"^    .*\b(actions?|allowed)\b", str(error), re.M):
                form = f"actions[agent].NAME and allowed.NAME, where NAME is one of {', '.join(names)}"
                raise InputError(f"{error}\nSince ACTIONS is a dict, the rules use {form}.") from None
            return
        state = np.zeros(1, (np.record, self.state_type()))[0]
        level = self.level()
        for name, opponent in self._opponents().items():
            rng = stream(0)
            self.rules().reset(state, level, rng)
            check_form(name, opponent, self._body, opponent(state.own, level.own, 0, rng))

    def _settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.declared.SETTINGS} | {"max_steps": self.max_steps or 0}

    def _data(self) -> Data:
        loader = type(self)._loader
        return loader(self._settings()) if loader else _NO_DATA

    def _put_back(self) -> None:
        if loader := type(self)._loader:
            loader.put_back(self._data())

    def _prepare(self) -> _Prepared:
        """The rules take globals and attributes for constants, so they are rewritten only after `load` has run."""
        data = self._data()
        key = id(data if data.for_rules else _NO_DATA)
        if key not in self._prepared:
            self._put_back()
            rules = rules_among(self.defined)
            try:
                self._prepared[key] = _Prepared(checked(rules, self.declared.state_type()), compilable=True)
            except NoSourceError as error:
                _warn_once(str(error))
                self._prepared[key] = _Prepared(as_written(rules, self._put_back), compilable=False)
        return self._prepared[key]

    def _opponents(self) -> Functions:
        return {name: self._prepare().rules[OPPONENT + name] for name in self.declared.OPPONENTS}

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

    def key_controls(self) -> Controls:
        return keys.controls(self.declared, self.origin.name)

    def make_view(self) -> View:
        return View(partial(self._draw, level=make_level(self._settings() | self._numbers())), self.declared.PACE)

    def _draw(self, moment: Moment, level: Any) -> Scene:
        state = moment.state.own
        if "scene" not in self.defined:
            notes = {name: state[name] for name in state.dtype.names[:_MOST_NOTES] if not state[name].ndim}
            return Scene(1, 1, notes=notes).finish()
        self._put_back()
        try:
            scene = self.defined["scene"](state.copy(), level)
        except Exception as error:
            raise blame(error) from error
        if not isinstance(scene, Scene):
            raise InputError(f"{self.origin.name}: scene should return a Scene, but returned {scene!r}.")
        return scene.finish()


@cache
def _warn_once(cause: str) -> None:
    log.warning(
        "%s So this world runs as plain Python, which is thousands of times slower. To have it compiled, define it "
        "in a file or a notebook, and import that again after an edit.",
        cause,
    )
