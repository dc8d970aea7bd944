"""Going on with a sweep's folder. Whatever would put runs that do not compare into one table is refused."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from evolarium.api.sweep.plan import SweepPlan, Variant
from evolarium.core.errors import InputError
from evolarium.runs.centring import with_centres
from evolarium.runs.config.model import Config
from evolarium.runs.config.tables import Stop
from evolarium.runs.state import Snapshot
from evolarium.runs.store.folder import RunFolder
from evolarium.worlds.user.base import UserProblem

_INSTEAD = "Give the same again, or another folder."


def extended(stored: SweepPlan, new: SweepPlan, configure: Callable[..., Config], path: Path) -> SweepPlan:
    """The stored variants and then the new ones, if the command that made those would also have made these."""
    if (keys := [*stored.variants[0].values]) != [*new.variants[0].values]:
        raise InputError(f"{path} holds a sweep that varies {', '.join(keys) or 'nothing'}. {_INSTEAD}")
    if new.seeds < stored.seeds:
        raise InputError(f"{path} holds a sweep of {stored.seeds} seeds. Give at least as many, or another folder.")
    variants = []
    for variant in stored.variants:
        config = configure(variant.values, _worked_out(variant.config, same_world=True))
        config = with_centres(config, getattr(variant.config.brain, "sense_centres", None))
        if difference := variant.config.difference(config):
            raise InputError(f"{path} holds a sweep with {difference}. {_INSTEAD} To go on as it is, use resume.")
        variants.append(Variant(variant.values, config))
    same_world = not any(key.partition(".")[0] == "world" for key in keys)
    done, kept = {variant.folder for variant in variants}, _worked_out(stored.variants[0].config, same_world)
    further = [variant.values for variant in new.variants if variant.folder not in done]
    return SweepPlan([*variants, *(Variant(values, configure(values, kept)) for values in further)], new.seeds)


def _worked_out(config: Config, same_world: bool) -> dict[str, Any]:
    """The defaults that were chosen or measured for it, which need not come out the same again."""
    settings: dict[str, Any] = {"scoring.yardsticks": config.scoring.yardsticks}
    if isinstance(config.world, UserProblem):
        settings["scoring.seating"] = config.scoring.seating
    if same_world:
        settings |= {f"world.{name}": getattr(config.world, name) for name in config.world.measured}
    return settings


def check_stored_runs(plan: SweepPlan, path: Path) -> None:
    for config, place in plan.runs():
        if not (path / place / "run.sqlite").exists():
            continue
        folder = RunFolder.open(path / place, type(config.world))
        folder.require(config)
        if folder.edits:
            raise InputError(f"{folder.edits} has changed since {path} began. Undo that, or give another folder.")
        if limit := _overshot(folder.config.stop, config, folder.read().snapshot):
            raise InputError(f"{folder.path} has gone past {limit} already. Give a higher limit, or another folder.")


def _overshot(before: Stop, config: Config, snapshot: Snapshot) -> str:
    """A limit that is new or tighter, and that would have stopped the run sooner."""
    for name in ("generations", "steps", "seconds"):
        old, new = getattr(before, name), getattr(config.stop, name)
        if new is not None and (old is None or new < old) and getattr(snapshot.progress, name) > new:
            return f"stop.{name} = {new}"
    target, sign = config.stop.target, config.reported().ranked[config.scoring.metric].sign
    tighter = target is not None and (before.target is None or sign * target < sign * before.target)
    if tighter and snapshot.leader_merit and snapshot.leader_merit[0] >= sign * (target or 0):
        return f"stop.target = {target}"
    return ""
