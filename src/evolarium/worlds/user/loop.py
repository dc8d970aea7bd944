"""The user's own game loop as a problem: a function that is given a brain, plays with it, and returns a score."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, model_validator

from evolarium.core.body import Body
from evolarium.core.errors import InputError, suggest
from evolarium.core.outputs import readable
from evolarium.core.ownership import adopt
from evolarium.core.scores import Metric
from evolarium.core.settings import SettingError, Texts, split_texts
from evolarium.worlds.problem import Simulation
from evolarium.worlds.user.base import Origin, UserProblem
from evolarium.worlds.user.declarations import COUNT_OR_NAMES, MAX_NAMES, numbered
from evolarium.worlds.user.importing import run_file
from evolarium.worlds.user.modules import SourceFile, hashes_for, source_hash
from evolarium.worlds.user.scales import SenseScales, check_scales
from evolarium.worlds.view import Controls, View

PREFIX = "loop:"
"""Starts the name of a loop that was given as a function."""
IN_A_FILE = re.compile(r"(.+\.py):(\w+)", re.IGNORECASE)
"""The name of any other, as in game.py:play."""


def _count_or_names(given: Any) -> int | tuple[str, ...]:
    given = split_texts(given.tolist() if hasattr(given, "tolist") else given)
    if isinstance(given, list | tuple) and all(isinstance(name, str) for name in given):
        if len({*given}) < len(given):
            raise ValueError("should have no name twice")
        if 1 <= len(given) <= MAX_NAMES:
            return tuple(given)
    if type(given) is int and 1 <= given <= MAX_NAMES:
        return given
    raise ValueError(COUNT_OR_NAMES)


CountOrNames = Annotated[int | tuple[str, ...], BeforeValidator(_count_or_names)]


class Loop(UserProblem, Simulation):
    """Your own function, which is given a brain, plays one game with it, and returns a score."""

    presets: ClassVar = Path(__file__).with_name("presets") / "loop"
    measured: ClassVar = ("sense_scales",)
    runs_its_own_loop: ClassVar = True
    play: ClassVar[Any]

    senses: CountOrNames = Field(description="How many numbers act is given, or their names.")
    actions: CountOrNames = Field(description="How many actions there are, or their names.")
    continuous: bool = Field(False, description="act returns a number from -1 to 1 for each action, and not an index.")
    batch: bool = Field(False, description="The function is given a list of brains, and returns a score for each.")
    max_steps: int = Field(1_000_000, ge=1, description="A game in which a brain acts more often counts as endless.")
    max_pause: float = Field(30.0, gt=0, description="So does one in which no brain acts for so many seconds.")
    reports: Texts | None = Field(None, description="The metrics that it returns with fitness; found in random play.")
    masked: bool = Field(False, description="act is also given a flag for each action; found in random play.")
    sense_scales: SenseScales = None

    @model_validator(mode="before")
    @classmethod
    def _require_a_body(cls, given: dict[str, Any]) -> dict[str, Any]:
        advice = "Give senses=4, actions=2, or else --set world.senses=4 --set world.actions=2."
        for name in ("senses", "actions"):
            if name not in given:
                raise SettingError(name, f"is missing. {advice}")
        return given

    @model_validator(mode="after")
    def _check_the_body(self) -> Self:
        body = self._unscaled_body()
        if len(body.actions) == 1 and not self.continuous:
            raise SettingError(
                "actions",
                "should be at least 2, since act returns the index of one of them. For yes or no, give 2. For one "
                "number from -1 to 1, add continuous=True.",
            )
        check_scales(self.sense_scales, len(body.senses))
        return self

    @property
    def metrics(self) -> dict[str, Metric]:  # type: ignore[override]
        return dict.fromkeys(self.reports or (), Metric())

    @property
    def plays_in_one_call(self) -> bool:  # type: ignore[override]
        return self.batch

    @property
    def function_name(self) -> str:
        return self.origin.name.rpartition(":")[2]

    def body(self) -> Body:
        return replace(self._unscaled_body(), sense_scales=self.sense_scales or ())

    def may_be_yes_or_no(self, column: str) -> bool:
        return True

    def make_view(self) -> View:
        brains = "[run.champion]" if self.batch else "run.champion"
        raise InputError(f"Your own loop draws its game. To see the champion, call {self.function_name}({brains}).")

    def key_controls(self) -> Controls:
        raise InputError("Your own loop reads its own keys, so it cannot be played here.")

    def _unscaled_body(self) -> Body:
        # NumPy's float32 would spread through the game's arithmetic, while its float64 is a Python float.
        return Body(
            _names(self.senses, "sense"),
            _names(self.actions, "action"),
            self.continuous,
            action_dtype="float64" if self.continuous else "float32",
            masked=self.masked,
        )


def _names(given: int | tuple[str, ...], stem: str) -> tuple[str, ...]:
    return given if isinstance(given, tuple) else numbered(stem, given)


def takes_a_brain(code: object) -> bool:
    """Whether it can be called with one argument, and is no world."""
    if not callable(code) or isinstance(code, type) or hasattr(code, "SENSES"):
        return False
    try:
        inspect.signature(code).bind(None)
    except (TypeError, ValueError):
        return False
    return True


def from_function(play: Any) -> type[UserProblem]:
    if not takes_a_brain(play):
        raise InputError(f"Your own loop is a function of one argument, as in def play(brain), but got {play!r:.200}.")
    inner = getattr(play, "func", play)
    if str(getattr(inner, "__module__", "")).startswith("__world_"):  # its file is being run for the command line
        raise InputError('This would train whenever the file is opened. Put it under if __name__ == "__main__":')
    name = PREFIX + re.sub(r"\W", "", getattr(inner, "__name__", type(inner).__name__))
    return _define(play, Origin(name, partial(from_function, play), source_hash(play), partial(hashes_for, play)))


def from_file(name: str) -> type[UserProblem]:
    """For a name such as game.py:play."""
    file, _, function = name.rpartition(":")
    return _from_source(SourceFile.read(Path(file)), function, {})


def without_its_code(name: str) -> type[UserProblem]:
    """Its settings say all that a reader of a run needs."""
    function = name.rpartition(":")[2]
    kind = _define(None, Origin(name, partial(without_its_code, name)))
    in_a_file = name if IN_A_FILE.fullmatch(name) else f"FILE.py:{function}"
    kind.why_unloaded = f"A run does not hold its loop. Give it again as world={function}, or --world {in_a_file}"
    return kind


def _from_source(source: SourceFile, function: str, known: Mapping[str, SourceFile]) -> type[UserProblem]:
    adopt(source.path, with_its_package=True)
    file = Path(source.path)
    loaded = run_file(source, known)
    loops = [name for name, value in loaded.namespace.items() if takes_a_brain(value)]
    if function not in loops:
        advice = f" {suggest(function, loops)}" if loops else ""
        raise InputError(f"{readable(file.name)} has no function {function} that takes one argument.{advice}")
    make = partial(_from_source, source, function, loaded.sources)
    play = loaded.namespace[function]
    origin = Origin(f"{readable(file.name)}:{function}", make, source_hash(play), loaded.hashes.copy, file.parent)
    return _define(play, origin)


def _define(function: Callable[..., Any] | None, found: Origin) -> type[UserProblem]:
    class Given(Loop):
        origin: ClassVar = found
        play: ClassVar = staticmethod(function)  # type: ignore[arg-type]

    Given.__doc__ = Loop.__doc__
    return Given
