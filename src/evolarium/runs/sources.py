"""Builds a config from a preset, then a config file, then single settings. Each overrides those before it."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from evolarium.brains.brain import Brain
from evolarium.errors import InputError
from evolarium.runs.config import PLAIN_TABLES, ROLES, Config, Tables, table_of
from evolarium.search.search import Method
from evolarium.settings import SettingError, choose, number_hint
from evolarium.worlds import WORLDS
from evolarium.worlds.lookup import Code, find_world, is_outside
from evolarium.worlds.outside.outsider import Outsider
from evolarium.worlds.problem import Problem

MAX_CONFIG_BYTES = 100_000_000  # a config holds its maze


def presets(world: type[Problem]) -> dict[str, Path]:
    return {file.stem: file for file in sorted(world.presets.glob("*.toml"))}


def as_settings(
    settings: Mapping[str, Any] | None,
    brain: Brain | None = None,
    search: Method | None = None,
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
    return {**tables, **(settings or {}), **{key: value for key, value in given.items() if value is not None}}


def build_config(
    source: str | Path | type[Outsider], preset: str | None, settings: Mapping[str, Any], code: Code | None = None
) -> Config:
    """The config for a world or a TOML file, with `settings` such as `{"world.width": 8}` on top.

    `code` is the user's own world, if the file is for one.
    """
    changes = nest(settings)
    if isinstance(source, type):
        return _layered(source, {"world": {"name": source.origin.name}}, preset, changes)
    if not is_config_file(source):
        world = find_world(source, source if is_outside(source) else code)
        return _layered(world, {"world": {"name": source}}, preset, changes)
    file = Path(source)
    given = read_tables(file)
    with naming(file, unless=changes):
        if "name" not in given.get("world", {}):
            raise SettingError("world.name", f'is missing. Add [world] with name = "{next(iter(WORLDS))}", or another.')
        if (beside := file.parent / str(given["world"].get("file", ""))).is_file():
            given["world"]["file"] = beside
        return _layered(find_world(given["world"]["name"], code), given, preset, changes)


def _layered(world: type[Problem], given: Tables, preset: str | None, changes: Tables) -> Config:
    named_preset = given.pop("preset", "default")
    tables, own = read_tables(choose(presets(world), preset or named_preset, "preset")), nest(world.preferences())
    if "stop" in own and own["stop"].keys() == {"target"}:  # which may be out of reach
        own["stop"] |= tables["stop"]
    for layer in (own, given, changes):
        tables = overlay(tables, _paired(layer) if "brain" in tables else layer)
    if issubclass(world, Outsider) and tables["world"].get("name") != given["world"]["name"]:
        raise SettingError("world.name", "cannot be changed. Name the world itself.")
    return Config.from_tables(tables, world if issubclass(world, Outsider) else None)


def _paired(tables: Tables) -> Tables:
    """NEAT and the graph brain work only together, so naming one, by either name, names the other."""
    pair = {"brain": "graph", "search": "neat"}
    names = {role: str(tables[role]["name"]).lower() for role in pair if "name" in tables.get(role, {})}
    if not set(pair.values()) & set(names.values()):
        return tables
    unsettled = [role for role in pair if names.get(role, "neat") in pair.values()]
    return tables | {role: tables.get(role, {}) | {"name": pair[role]} for role in unsettled}


def is_config_file(source: str | Path) -> bool:
    is_world = str(source).lower() in WORLDS or is_outside(source)
    return Path(source).suffix.lower() == ".toml" or (not is_world and Path(source).is_file())


def read_tables(file: Path) -> Tables:
    try:
        if file.stat().st_size > MAX_CONFIG_BYTES:
            raise InputError(f"{file} is larger than a config may be ({MAX_CONFIG_BYTES:,} bytes).")
        text = file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    try:
        tables = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{file} is not valid TOML: {error}.{_show_line(text, str(error))}") from None
    with naming(file):
        return _checked(tables)


def _show_line(text: str, complaint: str) -> str:
    place = re.search(r"at line (\d+)", complaint)
    if not place:
        return ""
    line = text.split("\n")[int(place[1]) - 1].strip()[:200]
    key, equals, value = (part.strip() for part in line.partition("#")[0].partition("="))
    hint = number_hint(value) or (f' Write {key} = "{value}".' if equals and re.fullmatch(r"[a-z_]+", value) else "")
    return f" The line is: {line}{'.' if hint else ''}{hint}"


def nest(settings: Mapping[str, Any]) -> Tables:
    """`{"world.width": 8}` as `{"world": {"width": 8}}`."""
    tables: Tables = {}
    for path, value in settings.items():
        table, dot, key = path.partition(".")
        tables[table] = {**tables.get(table, {}), key: value} if dot else value
        _checked(tables)
    return tables


def _checked(tables: Tables) -> Tables:
    for table in (*ROLES, *PLAIN_TABLES):
        if not isinstance(tables.get(table, {}), dict):
            example = f"{table}.name" if table in ROLES else f"{table}.{next(iter(PLAIN_TABLES[table].model_fields))}"
            raise SettingError(table, f"is a table, and takes keys such as {example}.")
    return tables


def overlay(base: Tables, changes: Tables) -> Tables:
    """`base` with `changes`. Any limit replaces all limits, and another brain or search keeps none of the settings."""
    merged = dict(base)
    for name, table in changes.items():
        before = base.get(name)
        if isinstance(before, dict) and isinstance(table, dict):
            renamed = "name" in table and str(table["name"]).lower() != before.get("name", table["name"])
            before = _without_alternatives(before, table) if name == "world" else before
            merged[name] = table if table and (name == "stop" or renamed) else before | table
        else:
            merged[name] = table
    return merged


def _without_alternatives(world: Tables, changes: Tables) -> Tables:
    groups = WORLDS.get(str(world.get("name") or changes.get("name")).lower(), Problem).alternatives
    if not any(group & changes.keys() for group in groups):
        return world
    dropped = {key for group in groups if not group & changes.keys() for key in group}
    return {key: value for key, value in world.items() if key not in dropped}


@contextmanager
def naming(file: Path | None, unless: Tables | None = None) -> Iterator[None]:
    """Name the file in any error about a setting, unless that setting came from `unless`."""
    try:
        yield
    except SettingError as error:
        table, _, key = error.key.partition(".")
        given = (unless or {}).get(table)
        if file is None or (key in given if key and isinstance(given, dict) else given is not None):
            raise
        raise InputError(f"{file}: {error}") from None
