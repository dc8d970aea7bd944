"""A world's `SETTINGS` as fields of its config. Each has the type of its default."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator

from evolarium.core.numerals import split_numbers
from evolarium.core.settings import SettingError, split_texts


def is_text(default: Any) -> bool:
    """Text and lists of it are for `load` and `scene`, since compiled rules cannot read them."""
    return all(isinstance(part, str | Path) for part in _parts(default))


def setting_field(name: str, default: Any) -> tuple[Any, Any]:
    parts = _parts(default)
    kinds = {Path if isinstance(part, Path) else type(part) for part in parts} or {str}
    if not (is_text(default) or kinds <= {bool, int, float}):
        raise SettingError("SETTINGS", f"has {name!r}: {default!r:.80}. Give a number, text, or a list of either.")
    kind = next(kind for kind in (Path, str, float, int, bool) if kind in kinds)
    one: Any = Annotated[kind, BeforeValidator(_as_text)] if is_text(default) else kind
    if not isinstance(default, list | tuple):
        return one, parts[0]
    split = split_texts if is_text(default) else split_numbers
    return Annotated[tuple[one, ...], BeforeValidator(lambda value: _as_list(split(value)))], tuple(map(kind, parts))


def _parts(default: Any) -> list[Any]:
    parts = default if isinstance(default, list | tuple) else [default]
    return [part.item() if isinstance(part, np.generic) else part for part in parts]


def _as_text(value: Any) -> Any:
    """On the command line, `level=7` arrives as a number."""
    if not (isinstance(value, str | Path) or type(value) is int):
        raise ValueError('should be text, in "quotes" if it looks like something else')
    return str(value)


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, int | float | Path) else value
