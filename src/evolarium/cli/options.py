"""The options that several commands share."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

import typer

from evolarium.errors import InputError


def count(text: str) -> int:
    """A whole number, also as 1_000_000 or 1.5e9."""
    try:
        if float(text).is_integer():
            return int(float(text))
    except ValueError:
        pass
    raise typer.BadParameter(f"{text!r} is not a whole number, such as 5000 or 1.5e9.")


def _count_option(help: str) -> Any:
    return typer.Option(help=help, parser=count, metavar="N")


RunPath = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")]
Preset = Annotated[str | None, typer.Option(metavar="NAME", help="Start from this preset, not default.")]
Seed = Annotated[int | None, typer.Option(metavar="N", help="Decides the whole run; 0 unless given.")]
Changes = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, as in world.width=12.")
]
Generations = Annotated[int | None, _count_option("Stop after this many generations in all.")]
Steps = Annotated[int | None, _count_option("Stop after this many steps of live agents in all.")]
Seconds = Annotated[float | None, typer.Option(metavar="S", help="Stop after this many seconds of evolving in all.")]
Workers = Annotated[int | None, typer.Option(metavar="N", help="Threads; one for each core unless given.")]
Generation = Annotated[int | None, typer.Option(metavar="N", help="Play this generation's best, from 1.")]
Force = Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")]
Watch = Annotated[bool, typer.Option("--watch", help="Show the run in the viewer as it evolves.")]
Host = Annotated[str, typer.Option(metavar="ADDRESS", help="Anyone who can reach this address can use the viewer.")]
Port = Annotated[int | None, typer.Option(metavar="N", help="The viewer's port; 8080, or any free one, unless given.")]
Browser = Annotated[bool, typer.Option(help="Open the viewer in a browser.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]


def parse_changes(changes: list[str] | None) -> dict[str, Any]:
    """Each value is read as TOML, or else kept as text, so that names need no quotes."""
    settings = {}
    for change in changes or []:
        key, equals, text = (part.strip() for part in change.partition("="))
        if not (key and equals):
            raise InputError(f"--set takes KEY=VALUE, as in world.width=12, but got {change!r}.")
        try:
            settings[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            settings[key] = text
    return settings
