"""A user's world: one file of Python, wrapped so that none of its mistakes can corrupt or hang a run."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from pydantic import Field, create_model

from evolarium.core.body import Body
from evolarium.core.errors import InputError, blame
from evolarium.core.outputs import readable
from evolarium.core.scene import Moment, Scene
from evolarium.core.scores import Metric, Trait
from evolarium.core.settings import SettingError
from evolarium.core.types import Array, Record
from evolarium.jit.random import Stream
from evolarium.worlds.base import TERMINATED, TRUNCATED, Rules, World, make_level
from evolarium.worlds.problem import Tables
from evolarium.worlds.user.base import Origin, UserProblem
from evolarium.worlds.user.declarations import Declarations, functions
from evolarium.worlds.user.modules import SourceFile, run_file
from evolarium.worlds.view import View

ENDLESS = 1_000_000
_NEVER_ENDS = f"An episode has not ended after {ENDLESS:,} steps. Have step return True, or set MAX_STEPS."


class FileWorld(UserProblem, World):
    """The user's state and level are the fields `own` of ours."""

    presets: ClassVar = Path(__file__).with_name("presets") / "file"
    sense_limit: ClassVar = float(np.finfo(np.float32).max)
    declared: ClassVar[Declarations]
    defined: ClassVar[dict[str, Callable[..., Any]]]

    max_steps: int | None = None

    @classmethod
    def config_defaults(cls, given: Tables) -> Mapping[str, Any]:
        return ({"scoring.seating": "auto"} if cls.declared.AGENTS > 1 else {}) | cls.declared.CONFIG

    @property
    def agents(self) -> int:
        return self.declared.AGENTS

    def body(self) -> Body:
        return Body(self.declared.SENSES, self.declared.ACTIONS, self.declared.CONTINUOUS)

    def traits(self) -> dict[str, Trait]:
        return self.declared.TRAITS

    def niches(self) -> int:
        return self.declared.NICHES

    def state_type(self) -> np.dtype:
        return np.dtype([("ticks", np.int64), ("own", self.declared.state_type())], align=True)

    def level(self) -> Any:
        own = make_level(
            {name: getattr(self, name) for name in self.declared.SETTINGS} | {"max_steps": self.max_steps or 0}
        )
        return make_level({"own": own, "blank": np.zeros(1, self.declared.state_type())})

    def rules(self) -> Rules:
        own = Rules(**{name: function for name, function in self.defined.items() if name != "scene"})
        return _guarded(own, len(self.declared.SENSES), self.declared.NICHES)

    def make_view(self) -> View:
        return View(partial(self._draw, level=self.level()), self.declared.PACE)

    def _draw(self, moment: Moment, level: Any) -> Scene:
        state = moment.state.own
        if "scene" not in self.defined:
            return Scene(
                1, 1, notes={name: f"{state[name]:.3g}" for name in state.dtype.names[:6] if not state[name].ndim}
            )
        try:
            scene = self.defined["scene"](state.copy(), level.own)
        except Exception as error:
            raise blame(error) from error
        if not isinstance(scene, Scene):
            raise InputError(f"{self.origin.name}: scene should return a Scene, but returned {scene!r}.")
        return scene.finish()


def _guarded(own: Rules, sense_count: int, niches: int) -> Rules:
    """Each episode starts from zeros, so that nothing is left over from whichever one came before it."""
    own_reset, own_sense, own_step, own_score, own_alive, own_niche = own

    def reset(state: Record, level: Any, rng: Stream) -> None:
        state.ticks, state.own = 0, level.blank[0]
        own_reset(state.own, level.own, rng)

    def sense(state: Record, level: Any, agent: int, senses: Array) -> None:
        for index in range(sense_count):
            senses[index] = 0
        own_sense(state.own, level.own, agent, senses)

    def step(state: Record, level: Any, actions: Array, rng: Stream) -> int:
        state.ticks += 1
        ended = own_step(state.own, level.own, actions, rng)
        if ended is not None and ended:  # a step that returns nothing goes on
            return TERMINATED
        if state.ticks == ENDLESS and not level.own.max_steps:
            raise InputError(_NEVER_ENDS)
        return TRUNCATED if state.ticks == level.own.max_steps else 0

    def score(state: Record, level: Any, agent: int, result: Record) -> None:
        own_score(state.own, level.own, agent, result)

    def alive(state: Record, agent: int) -> bool:
        return bool(own_alive(state.own, agent))

    def niche(state: Record, level: Any) -> int:
        number = int(own_niche(state.own, level.own))
        if not 0 <= number < niches:
            raise InputError("niche should return a number from 0 to NICHES - 1.")
        return number

    return Rules(reset, sense, step, score, alive, niche)


def load_file(file: Path) -> type[UserProblem]:
    return _define(SourceFile.read(file), {})


def _define(source: SourceFile, known: Mapping[str, SourceFile]) -> type[UserProblem]:
    file, (namespace, imported, hashes) = Path(source.path), run_file(source, known)
    try:
        declared, defined = Declarations.read(namespace, source.text), functions(namespace)
        for name in declared.SETTINGS:
            if (
                hasattr(FileWorld, name)
                or hasattr(tuple, name)
                or name in ("name", *FileWorld.model_fields, *FileWorld.__class_vars__)
            ):
                raise SettingError("SETTINGS", f"has {name!r}, but that name is taken. Choose another.")
    except SettingError as error:
        raise InputError(f"{file.name}: {error}") from None
    fields: Any = {name: (type(value), value) for name, value in declared.SETTINGS.items()}
    cut_off = "An episode is cut off after this many steps."
    fields["max_steps"] = (int | None, Field(declared.MAX_STEPS, ge=1, le=10**12, description=cut_off))
    kind = create_model(readable(file.stem), __base__=FileWorld, __doc__=namespace["__doc__"], **fields)
    kind.origin = Origin(readable(file.name), partial(_define, source, imported), source.sha256, hashes.copy)
    kind.declared, kind.defined, kind.agents_compete = declared, defined, declared.COMPETITIVE
    kind.metrics, kind.deterministic = dict.fromkeys(declared.METRICS, Metric()), declared.DETERMINISTIC
    return kind
