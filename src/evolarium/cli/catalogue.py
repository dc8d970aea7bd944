"""`evolarium list`: everything that can be chosen, read from the registries."""

import inspect
import json
from typing import Any, Literal, get_args, get_origin

from rich.console import Console
from rich.padding import Padding
from rich.table import Table

from evolarium.core.settings import Settings, choose
from evolarium.runs.config.model import PLAIN_TABLES, ROLES
from evolarium.runs.config.sources import purposes
from evolarium.worlds.lookup import find_world, is_user_problem
from evolarium.worlds.problem import Problem


def show(only: str | None, as_json: bool) -> None:
    entries = {name: _entry(role, kind) for role, kinds in ROLES.items() for name, kind in kinds.items()}
    entries |= {table: _entry(table, kind) for table, kind in PLAIN_TABLES.items()}
    if only is not None and is_user_problem(only):
        entries = {only: _entry("world", find_world(only, only))}
    elif only is not None:
        entries = {only.lower(): choose(entries, only, "The name")}
    if as_json:
        print(json.dumps(entries))
        return
    console = Console(markup=False, highlight=False)
    for name, entry in entries.items():
        table = entry["table"]
        console.print(f"{table} {name}" if table in ROLES else table, style="bold")
        about = entry["about"] if only else entry["about"].partition("\n")[0]
        console.print(Padding("\n\n".join(" ".join(part.split()) for part in about.split("\n\n")), (0, 2)))
        grid = Table.grid(padding=(0, 2))
        for preset, purpose in entry.get("presets", {}).items():
            grid.add_row("--preset", preset, purpose)
        for key, setting in entry["settings"].items():
            choices = f" One of: {', '.join(setting['choices'])}." if setting["choices"] else ""
            default = "" if setting["default"] is None else json.dumps(setting["default"]).strip('"')
            grid.add_row(f"{table}.{key}", default, setting["about"] + choices)
        console.print(Padding(grid, (0, 2, 1, 2)))
    console.print("The values shown hold unless a preset or --set KEY=VALUE changes them.")


def _entry(table: str, kind: type[Settings]) -> dict[str, Any]:
    settings = {
        key: {
            "default": field.default,
            "about": field.description or "",
            "choices": get_args(field.annotation) if get_origin(field.annotation) is Literal else (),
        }
        for key, field in kind.model_fields.items()
    }
    entry: dict[str, Any] = {"table": table, "about": inspect.getdoc(kind), "settings": settings}
    if issubclass(kind, Problem):
        entry["presets"] = purposes(kind)
    return entry
