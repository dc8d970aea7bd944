"""The command line: thin commands over the Python API. Each imports what it needs only when it runs."""

import io
import logging
import sys
from typing import Annotated

import typer

from evolarium.cli import chip, evolving, showing, starting
from evolarium.core.errors import InputError, NoSolutionError

# Exit statuses.
NO_SOLUTION = 1
BAD_INPUT = 2

app = typer.Typer(
    help="Evolve agents in simulated worlds at compiled speed. Try: evolarium train snake",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (evolving, showing, starting):
    app.add_typer(group.app)
app.add_typer(chip.app, name="chip")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("evolarium"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the locale cannot write is no reason to fail
    log = logging.getLogger("evolarium")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    try:
        app(prog_name="evolarium")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except NoSolutionError as error:
        print(error, file=sys.stderr)
        sys.exit(NO_SOLUTION)
