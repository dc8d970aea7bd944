"""Which runs a sweep is made of. `sweep.json` holds their complete configs, so a sweep resumes from its folder."""

import hashlib
import itertools
import json
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from evolarium.core.errors import InputError
from evolarium.core.outputs import write_output
from evolarium.engine.backend import Backend
from evolarium.runs.config.layers import naming, nest, overlay
from evolarium.runs.config.model import Config
from evolarium.runs.config.tables import SeedSetting
from evolarium.runs.evolution import Evolution
from evolarium.runs.store.folder import SWEEP_FILE
from evolarium.runs.store.migrations import upgraded
from evolarium.worlds.lookup import Code, find_world

FORMAT = 2
MAX_VARIANTS, MAX_RUNS = 1000, 100_000


class Variant(NamedTuple):
    values: dict[str, Any]
    config: Config
    """Its seed is the first."""

    @property
    def folder(self) -> str:
        """A name that any file system takes, and that other values do not have."""
        exact = ",".join(f"{key}={value}" for key, value in self.values.items()) or "preset"
        plain = re.sub(r"[^a-z0-9_=,.-]+", "_", exact.lower())[:80].rstrip(".")
        return plain if plain == exact else f"{plain}-{hashlib.sha256(exact.encode()).hexdigest()[:8]}"


@dataclass(frozen=True)
class SweepPlan:
    variants: list[Variant]
    seeds: int

    def __post_init__(self) -> None:
        _check_size(len(self.variants), self.seeds)
        SeedSetting(seed=self.variants[0].config.seed + self.seeds - 1)

    @classmethod
    def make(
        cls, configure: Callable[[dict[str, Any]], Config], vary: Mapping[str, Sequence[Any]], seeds: int
    ) -> "SweepPlan":
        for key, values in vary.items():
            if isinstance(values, str) or not hasattr(values, "__len__") or not len(values):
                raise InputError(f"{key} should be varied over a list of values, but got {values!r}.")
            if key in ("seed", "world.name"):
                raise InputError(f"{key} cannot be varied: a sweep has one world, and counts through its seeds.")
            if len(set(map(str, values))) < len(values):
                raise InputError(f"{key} has the same value twice.")
        _check_size(math.prod(map(len, vary.values())), seeds)
        plain = json.loads(json.dumps([[*values] for values in vary.values()], default=_plain))  # as it will be stored
        combinations = (dict(zip(vary, combination, strict=True)) for combination in itertools.product(*plain))
        return cls([Variant(values, configure(values)) for values in combinations], seeds)

    @classmethod
    def read(cls, path: Path, code: Code | None) -> "SweepPlan":
        file = path / SWEEP_FILE
        try:
            stored = json.loads(file.read_text("utf-8"))
            if stored["format"] > FORMAT:
                raise InputError(
                    f"{file} has format {stored['format']}, and this Evolarium reads {FORMAT}. Upgrade it."
                )
            _check_size(len(stored["variants"]), stored["seeds"])
            with naming(file):
                world = find_world(stored["variants"][0]["config"]["world"]["name"], code)
                variants = [
                    Variant(dict(entry["values"]), Config.from_tables(upgraded(entry["config"]), world))
                    for entry in stored["variants"]
                ]
            return cls(variants, stored["seeds"])
        except InputError:
            raise
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(
                f"{file} is missing or damaged ({error}). Delete it, and give the sweep's own command again."
            ) from None

    def write(self, path: Path) -> None:
        variants = [{"values": values, "config": config.to_tables()} for values, config in self.variants]
        text = json.dumps({"format": FORMAT, "seeds": self.seeds, "variants": variants}, indent=1)
        write_output(path / SWEEP_FILE, text.encode())

    def with_limits(self, limits: Mapping[str, Any]) -> "SweepPlan":
        """These replace each run's limits, but for any that the sweep varies."""
        variants = []
        for values, config in self.variants:
            varied = {key: value for key, value in values.items() if key.partition(".")[0] == "stop"}
            for key in limits.keys() & varied.keys() if "stop" not in varied else limits:
                raise InputError(f"This sweep varies {key}, so it cannot have one value for all runs.")
            tables = overlay(config.to_tables(), nest({**limits, **varied}), world := type(config.world))
            variants.append(Variant(values, Config.from_tables(tables, world) if limits else config))
        return replace(self, variants=variants)

    def runs(self) -> Iterator[tuple[Config, Path]]:
        """Variant by variant: each run's config, and its folder within the sweep's."""
        for variant in self.variants:
            for seed in range(variant.config.seed, variant.config.seed + self.seeds):
                yield replace(variant.config, seed=seed), Path(variant.folder, f"seed-{seed}")

    def rehearse(self, backend: Backend) -> None:
        """Refuse what cannot run, before there is a folder; and compile, so that the workers need not."""
        for variant in self.variants:
            variant.config.world.check_solvable()
            with Backend(backend=backend.backend.replace("dask", "cpu"), workers=1) as here:
                Evolution(variant.config, here)


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _check_size(variants: int, seeds: int) -> None:
    if not isinstance(seeds, int) or seeds < 1:
        raise InputError(f"seeds should be a whole number from 1, but got {seeds!r}.")
    if variants > MAX_VARIANTS or variants * seeds > MAX_RUNS:
        raise InputError(
            f"The limits are {MAX_VARIANTS:,} settings and {MAX_RUNS:,} runs, but got {variants:,} on {seeds:,} seeds."
        )
