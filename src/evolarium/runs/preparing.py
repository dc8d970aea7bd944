"""The config for a new run, once its world has been tried."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeVar

from evolarium.core.errors import InputError
from evolarium.engine.backend import Backend
from evolarium.runs.centring import centred
from evolarium.runs.config.model import Config
from evolarium.runs.config.sources import build_config
from evolarium.runs.matchmaking import Matchmaker
from evolarium.worlds.lookup import Code

_Result = TypeVar("_Result")


def config_for_a_run(
    source: Code, preset: str | None, settings: Mapping[str, Any], code: Code | None, backend: str
) -> Config:
    """As `build_config`. Only playing shows whether a user's rules compile, and the default budget depends on that."""
    config = build_config(source, preset, settings, code)
    centre = partial(centred, config, backend)
    config = uncompiled_or_as_written(config, centre) if backend == "python" else centre()
    if not config.world.why_uncompiled:
        return config
    config.world.say_why_uncompiled()
    return centred(build_config(source, preset, settings, type(config.world)), backend)


def uncompiled_or_as_written(config: Config, play: Callable[[], _Result]) -> _Result:
    """Call `play`, which compiles nothing.

    Even so, its rules are those rewritten for compiling, and Python that does not compile may fail in that form. So
    after a failure the compiler is asked, and if it refuses, the rules are played as they are written.
    """
    was = config.world.why_uncompiled
    try:
        return play()
    except InputError:
        with Backend(workers=1) as here:
            Matchmaker(config, here)
        if config.world.why_uncompiled == was:
            raise
    return play()
