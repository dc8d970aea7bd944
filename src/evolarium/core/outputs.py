"""Files that the user asks for: checked before the work is done, and written whole or not at all."""

import os
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from evolarium.core.errors import InputError

_TRIES = 20
_PAUSE_SECONDS = 0.05
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def check_output(path: Path, suffixes: Sequence[str], force: bool) -> None:
    if path.suffix.lower() not in suffixes:
        raise InputError(f"The name {path} should end in {' or '.join(suffixes)}.")
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent} to put {path.name} in.")
    if path.exists() and path.stat().st_size and not force:
        raise InputError(f"{path} exists. Choose another name, or add --force (force=True) to replace it.")


def write_output(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{uuid.uuid4().hex}")
    try:
        draft.write_bytes(content)
        move_into_place(draft, path)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def move_into_place(draft: Path, path: Path) -> None:
    """Windows refuses while either file is open, and a virus scanner opens each new file for a moment."""
    for _ in range(_TRIES - 1):
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(_PAUSE_SECONDS)
    draft.replace(path)


def guarded(text: str) -> str:
    """For a cell of a CSV file: with an apostrophe in front, if a spreadsheet would take it for a formula."""
    return f"'{text}" if text.lstrip("'").startswith(_FORMULA_STARTS) else text


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and guarded(cell[1:]) == cell else cell


def readable(path: str | Path) -> str:
    """A path as proper text, even where the locale could not decode it."""
    return os.fsencode(path).decode("utf-8", "replace")
