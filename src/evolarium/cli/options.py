"""The options that several commands share."""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from evolarium.core.errors import InputError
from evolarium.core.numerals import cut_number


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


WorldName = Annotated[
    str,
    typer.Argument(
        metavar="WORLD|CONFIG.toml", help="snake, maze, forage, arena, FILE.py, FILE.py:play, gym:ID, or a config file."
    ),
]
RunPath = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")]
Preset = Annotated[str | None, typer.Option(metavar="NAME", help="Start from this preset, not default.")]
Seed = Annotated[int | None, typer.Option(metavar="N", help="Decides the whole run; 0 unless given.")]
Changes = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, as in world.width=12.")
]
Generations = Annotated[int | None, _count_option("Stop after this many generations in all.")]
Steps = Annotated[int | None, _count_option("Stop after this many steps of live agents in all.")]
Seconds = Annotated[float | None, typer.Option(metavar="S", help="Stop after this many seconds of evolving in all.")]
Workers = Annotated[int | None, typer.Option(metavar="N", help="Cores to use; all unless given.")]
BackendName = Annotated[
    str,
    typer.Option(
        "--backend", metavar="cpu|cuda|dask|python", help="python runs a world uncompiled, for print and pdb."
    ),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="A Dask cluster to join; else a local one is started.")
]
OwnWorld = Annotated[
    str | None,
    typer.Option("--world", metavar="FILE.py|gym:ID", help="Your own world, whose code only this option runs."),
]
Generation = Annotated[int | None, typer.Option(metavar="N", help="Play this generation's best, from 1.")]
Member = Annotated[int | None, typer.Option(metavar="N", help="Play this member of the front, from 0.")]
Force = Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")]
Watch = Annotated[bool, typer.Option("--watch", help="Show the run in the viewer as it evolves.")]
Host = Annotated[str, typer.Option(metavar="ADDRESS", help="Where the viewer listens; 0.0.0.0 for other machines.")]
Port = Annotated[int | None, typer.Option(metavar="N", help="The viewer's port; 8080, or any free one, unless given.")]
Browser = Annotated[bool, typer.Option(help="Open the viewer in a browser.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]


def parse_changes(changes: list[str] | None) -> dict[str, Any]:
    return {key: _value(text) for key, text in _pairs(changes, "--set takes KEY=VALUE, as in world.width=12")}


def parse_variations(variations: list[str] | None) -> dict[str, list[Any]]:
    varied: dict[str, list[Any]] = {}
    for key, text in _pairs(variations, "--vary takes KEY=A,B,C, as in search.population=50,200"):
        values = _value(f"[{text}]")
        if isinstance(values, str) and (number := cut_number(text)):
            raise InputError(
                f"--vary {key}={text} would cut {number} in two, since commas separate the values. "
                "Write numbers as 1000 or 0.05."
            )
        varied.setdefault(key, []).extend(
            values if isinstance(values, list) else [_value(x.strip()) for x in text.split(",")]
        )
    return varied


def _pairs(options: list[str] | None, form: str) -> Iterator[tuple[str, str]]:
    for option in options or []:
        key, equals, text = (part.strip() for part in option.partition("="))
        if not (key and equals):
            raise InputError(f"{form}, but got {option!r}.")
        yield key, text


def _value(text: str) -> Any:
    """Read as TOML, or else kept as text, so that names need no quotes."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text
