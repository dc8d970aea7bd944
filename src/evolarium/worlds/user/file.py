"""A user's world, as the engine needs it. Each file, class or module becomes a subclass when it is loaded."""

import inspect
import linecache
import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import model_validator

from evolarium.core.body import Body
from evolarium.core.errors import InputError
from evolarium.core.ownership import is_editable, is_users
from evolarium.core.scene import Moment, Scene
from evolarium.core.scores import Trait
from evolarium.core.variables import Variables
from evolarium.jit.checked import NoSourceError, checked
from evolarium.worlds.base import NoLongerCompilableError, Rules, World, make_level
from evolarium.worlds.outline import Outline
from evolarium.worlds.problem import RANDOM, SELF, Script, Tables
from evolarium.worlds.user import guards, keys, scenes
from evolarium.worlds.user.as_written import as_written, state_maker
from evolarium.worlds.user.assigned import Snapshot, variables
from evolarium.worlds.user.base import UserProblem
from evolarium.worlds.user.data import Data, Loader
from evolarium.worlds.user.declarations import Declarations
from evolarium.worlds.user.function import search_under_noise
from evolarium.worlds.user.functions import OPPONENT, Functions, rules_among
from evolarium.worlds.user.layout import Layout, texts_in
from evolarium.worlds.user.modules import SourceFile
from evolarium.worlds.user.quantities import quantities
from evolarium.worlds.user.records import Field, on_objects
from evolarium.worlds.user.scripts import script
from evolarium.worlds.user.settings import is_text
from evolarium.worlds.view import Controls, View

log = logging.getLogger(__name__)

_NO_DATA = Data({}, {}, {})
_NO_LINE_TO_BLAME = "The compiler named no line. See that each rule and opponent always returns values of one type."
_AT_PYTHONS_SPEED = {
    "stop.settled": True,
    "stop.generations": 3000,
    "stop.steps": 5_000_000,
    "scoring.validation_episodes": 30,
    "scoring.test_episodes": 100,
}
_WITH_NO_LUCK = {"name": "portfolio", "rugged": True, "population": 20}  # enough to share among workers, and to watch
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
    layout: Layout
    new_state: Callable[[], Any] | None = None
    """Makes the state of an episode, if the rules are played as they are written."""


class FileWorld(UserProblem, World):
    """The user's state and level are the fields `own` of ours."""

    presets: ClassVar = Path(__file__).with_name("presets") / "file"
    sense_limit: ClassVar = float(np.finfo(np.float32).max)
    has_checked_rules: ClassVar = True
    declared: ClassVar[Declarations]
    defined: ClassVar[Functions]
    """The user's functions, as they are written."""
    _prepared: ClassVar[dict[int, _Prepared]]
    """By the id of the `Data` that they go with."""
    _source: ClassVar[str]
    _body: ClassVar[Body]
    _loader: ClassVar[Loader | None]
    _why_uncompiled: ClassVar[str] = ""
    _has_said_why: ClassVar[bool] = False

    max_steps: int | None = None

    @classmethod
    def config_defaults(cls, given: Tables) -> Mapping[str, Any]:
        seating = {"scoring.seating": "auto"} if cls.declared.AGENTS > 1 else {}
        contest = _SELF_PLAY | {"scoring.yardsticks": [RANDOM, *cls.declared.OPPONENTS]} if cls.contest else {}
        return {**seating, **contest, **cls._search(given), **cls._budget(), **cls.declared.CONFIG}

    @classmethod
    def _search(cls, given: Tables) -> Mapping[str, Any]:
        """With no brain, the design is searched as a fitness function's variables are."""
        space = cls.declared.design
        if not (space and cls.has_only_a_design) or cls.declared.CONFIG.keys() & {"search", "search.name"}:
            return {}
        if given.get("scoring", {}).get("objectives", cls.declared.CONFIG.get("scoring.objectives")):
            return {"search.name": "nsga"}
        has_luck = cls.declared.AGENTS > 1 or not cls.deterministic
        return {"search": search_under_noise(space) if has_luck else _WITH_NO_LUCK}

    @classmethod
    def _budget(cls) -> Mapping[str, Any]:
        """A limit in `CONFIG` replaces all of ours, as it replaces a preset's."""
        if cls.declared.STATE and not (cls._why_uncompiled or cls.declared.layout.why_uncompiled()):
            return {}
        has_limits = any(key.startswith("stop") and key != "stop.target" for key in cls.declared.CONFIG)
        return {key: value for key, value in _AT_PYTHONS_SPEED.items() if not (has_limits and key.startswith("stop."))}

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (self.origin.make, self.model_dump(), self._why_uncompiled)

    @model_validator(mode="after")
    def _load_now(self) -> Self:
        """So that a fault is found at once, and the data is there when the world is sent elsewhere."""
        self._prepare()
        return self

    @property
    def compilable(self) -> bool:
        return bool(self.declared.STATE) and not self._why_uncompiled

    @property
    def why_uncompiled(self) -> str:
        return self._why_uncompiled

    def say_why_uncompiled(self) -> None:
        if self._why_uncompiled and not self._has_said_why:
            type(self)._has_said_why = True
            advice = "`evolarium check` lists all that slows it."
            log.warning("This world runs as plain Python, which is far slower. %s\n%s", advice, self._why_uncompiled)

    @contextmanager
    def compiling(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._stop_compiling(error)
            raise NoLongerCompilableError from error

    def _stop_compiling(self, cause: Exception | str) -> None:
        log.debug("The rules did not compile: %s", cause)
        is_for_the_user = isinstance(cause, str | InputError | NoSourceError)
        type(self)._why_uncompiled = str(cause) if is_for_the_user else _NO_LINE_TO_BLAME
        self._prepared.clear()

    @property
    def scripts(self) -> Mapping[str, Script]:  # type: ignore[override]
        return {name: script(name, opponent, self._body) for name, opponent in self._opponents().items()}

    @property
    def agents(self) -> int:
        return self.declared.AGENTS

    @property
    def single_precision(self) -> bool:
        kinds = {field.element for _, field in self.declared.layout.walk()}
        return {kind for kind in kinds if kind.kind in "fc"} == {np.dtype(np.float32)}

    def body(self) -> Body:
        return self._body

    def design_space(self) -> Variables | None:
        return self.declared.design

    def is_worth_memoising(self) -> bool:
        return self.has_only_a_design

    def may_be_yes_or_no(self, column: str) -> bool:
        return column not in quantities(self._source)

    def traits(self) -> dict[str, Trait]:
        return self.declared.TRAITS

    def niches(self) -> int:
        return self.declared.NICHES

    def state_type(self) -> np.dtype:
        own = self.declared.state_type() if self.compilable else np.dtype(object)
        return guards.state_type(own, self.declared, self.defined)

    def level(self) -> Any:
        if not self.compilable:
            return make_level({"own": self._whole_level()})
        return make_level({"own": make_level(self._numbers()), "blank": np.zeros(1, self.declared.state_type())})

    def rules(self) -> Rules:
        rules, _, new_state = self._prepare()
        return guards.guarded(self.declared, rules, self._body, new_state)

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
        if self.compilable and (reason := self.declared.layout.why_uncompiled() or data.why_uncompiled):
            self._stop_compiling(reason)
        key = id(data if data.for_rules else _NO_DATA)
        if key in self._prepared:
            return self._prepared[key]
        self._put_back()
        rules = rules_among(self.defined)
        if self.compilable:
            with suppress(NoLongerCompilableError), self.compiling():
                self._prepared[key] = self._rewritten(rules)
        if not self.compilable:
            played = as_written(rules, self._body, self._put_back if data.for_rules else None)
            self._prepared[key] = _Prepared(played, self.declared.layout, state_maker(self.declared, rules))
        return self._prepared[key]

    def _rewritten(self, rules: Functions) -> _Prepared:
        layout = self.declared.layout
        if not layout.is_plain:
            layout = Layout.read(self.declared.state_fields, texts=texts_in([*variables(rules).values()]))
        copies = checked(rules, layout.element)
        return _Prepared({name: on_objects(rule, layout) for name, rule in copies.items()}, layout)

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

    def _whole_level(self) -> Any:
        """As plain Python gets it: with the settings that are text."""
        return make_level(self._settings() | self._numbers())

    def key_controls(self) -> Controls:
        if self.has_only_a_design:
            raise InputError("This world has no ACTIONS, so there is nothing to play by hand.")
        by_clicks = "draw_action" in self.defined
        controls = keys.controls(self.declared, self.origin.name, by_clicks=by_clicks)
        draw_action = partial(self._draw_action, level=self._whole_level()) if by_clicks else None
        return controls._replace(draw_action=draw_action, most_ticks=self.max_steps)

    def make_view(self) -> View:
        return View(partial(self._draw, level=self._whole_level()), self.declared.PACE, names=self.declared.agent_names)

    def _draw(self, moment: Moment, level: Any) -> Scene:
        return scenes.drawn(self.defined, self._to_draw(moment.state), level)

    def _draw_action(self, state: Any, action: int, level: Any) -> Scene:
        return scenes.drawn_action(self.defined, self._to_draw(state), level, action)

    def _to_draw(self, state: Any) -> Any:
        """The user's own state, as plain Python sees it."""
        self._put_back()
        if not self.compilable:
            return state.own
        layout = self._prepare().layout
        return state.own.copy() if layout.is_plain else Field(layout).unpacked(state.own.copy())


def _rebuild(make: Callable[[], Any], settings: dict[str, Any], why_uncompiled: str) -> FileWorld:
    """In a worker, which need not try again what did not compile."""
    kind = make()
    kind._why_uncompiled = why_uncompiled
    kind._has_said_why = True
    return kind(**settings)
