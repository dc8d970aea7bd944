"""The command line: thin commands over the Python API. Each imports what it needs only when it runs."""

import logging
import sys

from evolarium.cli.commands import app
from evolarium.errors import InputError, NoSolutionError

NO_SOLUTION, BAD_INPUT = 1, 2


def main() -> None:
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
