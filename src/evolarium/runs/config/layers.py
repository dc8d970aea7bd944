"""Settings before they are checked: read from TOML or from dotted keys, and laid one over another."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from evolarium.core.errors import InputError
from evolarium.core.numerals import number_hint
from evolarium.core.settings import SettingError
from evolarium.runs.config.model import PLAIN_TABLES, ROLES
from evolarium.worlds.problem import Problem, Tables

MAX_CONFIG_BYTES = 100_000_000  # a config holds its maze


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


def overlay(base: Tables, changes: Tables, world: type[Problem], folder: Path = Path()) -> Tables:
    """`base` with `changes`. Any limit replaces all limits, and another brain or search keeps none of the settings."""
    merged = dict(base)
    for name, table in changes.items():
        before = base.get(name, {})
        if not (isinstance(before, dict) and isinstance(table, dict)):
            merged[name] = table
        elif name == "world":
            merged[name] = world.overlay_table(before, table, folder)
        else:
            renamed = "name" in table and str(table["name"]).lower() != before.get("name", table["name"])
            merged[name] = table if table and (name == "stop" or renamed) else before | table
    return merged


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
