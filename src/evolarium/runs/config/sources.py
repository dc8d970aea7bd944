"""Builds a config from a preset, then a config file, then single settings. Each overrides those before it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evolarium.brains.base import Brain
from evolarium.core.errors import InputError
from evolarium.core.folders import files_in
from evolarium.core.settings import SettingError, choose
from evolarium.runs.config.layers import naming, nest, overlay, read_tables
from evolarium.runs.config.model import ROLES, Config, partner, table_of, within
from evolarium.search import SEARCHES
from evolarium.search.base import SearchSettings
from evolarium.worlds import WORLDS
from evolarium.worlds.lookup import Code, find_world, from_python, is_user_problem
from evolarium.worlds.problem import Problem, Tables
from evolarium.worlds.user.loop import Loop

_BREEDING = ("brain", "search")
_IN_ANY_PRESET = {"scoring": {"validation_share": 0.08}}  # a stored run that lacks this setting had no such limit


def presets(world: type[Problem]) -> dict[str, Path]:
    return {file.stem: file for file in files_in(world.presets, "*.toml")}


def purposes(world: type[Problem]) -> dict[str, str]:
    """What each preset is for, which the comment in its first line says."""
    first_lines = {preset: file.read_text("utf-8").partition("\n")[0] for preset, file in presets(world).items()}
    return {preset: line.removeprefix("# ") for preset, line in first_lines.items()}


def as_settings(
    settings: Mapping[str, Any] | None,
    brain: Brain | None = None,
    search: SearchSettings | None = None,
    seed: int | None = None,
    **limits: float | None,
) -> dict[str, Any]:
    """The arguments that a public function was given, as the settings that they stand for."""
    parts = {role: part for role, part in (("brain", brain), ("search", search)) if part is not None}
    for role, part in parts.items():
        if not isinstance(part, tuple(ROLES[role].values())):
            kinds = ", ".join(f"evo.{kind.__name__}()" for kind in ROLES[role].values())
            raise InputError(f"{role} should be one of {kinds}, but got {part!r}.")
    given = {"seed": seed} | {f"stop.{name}": limit for name, limit in limits.items()}
    tables = {role: table_of(part) for role, part in parts.items()}
    if search:
        tables["search"] |= search.functions
    return {**tables, **(settings or {}), **{key: value for key, value in given.items() if value is not None}}


def build_config(source: Code, preset: str | None, settings: Mapping[str, Any], code: Code | None = None) -> Config:
    """The config for a world or a TOML file, with `settings` such as `{"world.width": 8}` on top.

    `code` is the user's own world, if the file is for one.
    """
    changes = nest(settings)
    if not isinstance(source, str | Path):
        own = from_python(code or source, changes.get("world", ()))
        return _layered(own, {"world": {"name": own.origin.name}}, preset, changes)
    if not is_config_file(source):
        world = find_world(source, code or (source if is_user_problem(source) else None))
        return _layered(world, {"world": {"name": source}}, preset, changes)
    file = Path(source)
    given = read_tables(file)
    with naming(file, unless=changes):
        if "name" not in given.get("world", {}):
            raise SettingError("world.name", f'is missing. Add [world] with name = "{next(iter(WORLDS))}", or another.')
        return _layered(find_world(given["world"]["name"], code), given, preset, changes, file.parent)


def _layered(world: type[Problem], given: Tables, preset: str | None, changes: Tables, folder: Path = Path()) -> Config:
    name = given["world"]["name"]
    named_preset = given.pop("preset", "default")
    preset = preset or named_preset
    tables = overlay(_IN_ANY_PRESET, read_tables(choose(presets(world), preset, "preset")), world)
    with within("world"):
        own = nest(_own_defaults(world, overlay(given, changes, world)))
    if str(preset).lower() == "large":
        own = _without_sizes(own, tables)
    if "stop" in own and own["stop"].keys() == {"target"}:  # which may be out of reach
        own["stop"] |= tables["stop"]
    for layer, beside in ((own, Path()), (given, folder), (changes, Path())):
        if layer.get("scoring", {}).get("objectives") and "brain" in tables:
            tables = _for_trade_offs(tables)
        layer = _with_the_search_meant(layer, tables)
        tables = overlay(tables, _paired(layer) if "brain" in tables else layer, world, beside)
    if str(tables["world"]["name"]).lower() != str(name).lower():
        raise SettingError("world.name", "cannot be changed. Name the world itself.")
    return Config.from_tables(tables, world)


def _own_defaults(world: type[Problem], given: Tables) -> Mapping[str, Any]:
    """Only the engine can try a loop out, since that takes players."""
    if not issubclass(world, Loop):
        return world.config_defaults(given)
    if world.why_unloaded:
        raise InputError(world.why_unloaded)
    from evolarium.engine.loop.scouting import defaults_for

    return defaults_for(world, given)


def loop_settings(senses: object, actions: object, continuous: bool, batch: bool) -> dict[str, Any]:
    """The arguments that describe a user's own loop, as the settings that they stand for."""
    given = {"senses": senses, "actions": actions, "continuous": continuous or None, "batch": batch or None}
    return {f"world.{name}": value for name, value in given.items() if value is not None}


def _without_sizes(own: Tables, large: Tables) -> Tables:
    """A world's own settings were chosen for a processor, so the sizes and limits of the `large` preset hold."""
    sizes = {
        "search": {"population": large["search"]["population"]},
        "scoring": {"episodes": large["scoring"]["episodes"]},
    }
    target = {key: value for key, value in own.get("stop", {}).items() if key == "target"}
    return own | {table: own.get(table, {}) | size for table, size in sizes.items()} | {"stop": target}


def _for_trade_offs(tables: Tables) -> Tables:
    """A preset's search, stages and target are for one objective."""
    stop = {key: limit for key, limit in tables["stop"].items() if key != "target"}
    search = tables["search"] if tables["search"]["name"] == "nsga" else {"name": "nsga"}
    return tables | {"search": search, "curriculum": {}, "stop": stop}


def _with_the_search_meant(changes: Tables, base: Tables) -> Tables:
    """A search that was left to us gives way to the one whose settings are given, as `learning_rate` is the ES's."""
    given = changes.get("search", {})
    name = base.get("search", {}).get("name")
    if "name" in given or name != "adaptive":
        return changes
    meant = next((each for each in (name, *SEARCHES) if given.keys() <= SEARCHES[each].model_fields.keys()), name)
    return changes if meant == name else changes | {"search": given | {"name": meant}}


def _paired(tables: Tables) -> Tables:
    """A brain and a search with a special kind of genome are asked for by either's name, and each brings the other."""
    encodings = {name: getattr(kind, "encoding", None) for role in _BREEDING for name, kind in ROLES[role].items()}
    asked = {
        role: encodings.get(str(tables[role]["name"]).lower()) for role in _BREEDING if "name" in tables.get(role, {})
    }
    encoding = next(filter(None, asked.values()), None)
    roles = [role for role in _BREEDING if encoding and asked.get(role, encoding) == encoding]
    return tables | {role: tables.get(role, {}) | {"name": partner(role, encoding)} for role in roles}


def is_config_file(source: str | Path) -> bool:
    is_world = str(source).lower() in WORLDS or is_user_problem(source)
    return Path(source).suffix.lower() == ".toml" or (not is_world and Path(source).is_file())
