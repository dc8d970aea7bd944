"""Only its answers show that a function has constraints, or noise. The run then starts over, and keeps its calls."""

import logging
from collections.abc import Callable

from evolarium.engine.backend import Backend
from evolarium.engine.function.layout import MoreConstraintsError
from evolarium.runs.config.model import Config
from evolarium.runs.evolution import Evolution
from evolarium.runs.scorers.checks import NoiseError
from evolarium.worlds.user.function import Function, search_under_noise

log = logging.getLogger(__name__)

Finding = MoreConstraintsError | NoiseError


def started_over(
    earlier: Evolution, finding: Finding | None, backend: Backend, begin: Callable[[Evolution], None]
) -> Evolution:
    """`begin` gives a new run what the user gave the first."""
    if isinstance(finding, NoiseError):
        log.warning("%s The run starts over from its best, as with noisy=True.", finding.finding)
    evolution = Evolution(_revised(earlier.config, earlier.function.world, finding), backend)
    evolution.function.take_over(earlier.function)
    if isinstance(finding, NoiseError) or earlier.state.scorer.outdated:
        evolution.latest = earlier.champions.leader
        evolution.begin_with(evolution.latest[None])
    else:
        begin(evolution)
    return evolution


def _revised(config: Config, world: Function, finding: Finding | None) -> Config:
    tables = config.to_tables()
    if isinstance(finding, MoreConstraintsError):
        tables["world"] |= {"constrained": True, "returns_constraints": True}
    elif isinstance(finding, NoiseError):
        tables["world"]["noisy"] = True
        if tables["search"]["name"] == "portfolio":
            tables["search"] = search_under_noise(world.own_space(), config.stop.steps, world.in_flight)
    tables["search"] |= config.search.functions
    return Config.from_tables(tables, type(world))
