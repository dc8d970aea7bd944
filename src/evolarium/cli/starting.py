"""The commands that help a user to begin."""

from typing import Annotated

import typer

import evolarium as evo
from evolarium.cli import output
from evolarium.cli.options import Changes, Force, Json, parse_changes
from evolarium.cli.preloading import preload

app = typer.Typer()


@app.command("list")
def list_(
    name: Annotated[str | None, typer.Argument(help="Show only this world, brain, search or table.")] = None,
    as_json: Json = False,
) -> None:
    """Show worlds, presets, brains, searches and settings."""
    from evolarium.cli import catalogue

    catalogue.show(name, as_json)


@app.command()
def new(
    name: Annotated[str, typer.Argument(metavar="NAME")],
    like: Annotated[
        str, typer.Option(help="The example to copy: catch, car, blocks, four, walker or buggy.")
    ] = "catch",
    force: Force = False,
) -> None:
    """Write a working world to NAME.py, to make your own from."""
    file = evo.new(name, like=like, force=force)
    print(f"Wrote {file}. To see it learn: {output.command('train', file, '--watch')}")


@app.command()
def check(file: Annotated[str, typer.Argument(metavar="FILE.py")], changes: Changes = None) -> None:
    """Test your world: it compiles, stays within its arrays, repeats from a seed, and ends."""
    preload()
    advice = evo.check(file, settings=parse_changes(changes))
    print(f"{file} keeps the contract.", *advice, sep="\n")
