"""Several objectives as a setting: a direction and a name for each, as in `["max apples", "min steps"]`."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator

from evolarium.core.scores import VIOLATION, Metric
from evolarium.core.settings import SettingError, split_texts

MAX_OBJECTIVES = 20
_DIRECTION = re.compile(r"(min|max)(imi[sz]e|imum)?", re.IGNORECASE)
_NAME = re.compile(r"[^\W\d][^\r\n]{0,99}")


def as_objectives(given: Any) -> tuple[str, ...]:
    """It also takes a dict of directions by name, or directions alone, whose objectives are called f1, f2 and so on."""
    entries = split_texts(given)
    if isinstance(entries, Mapping):
        pairs = [(str(direction), str(name)) for name, direction in entries.items()]
    elif isinstance(entries, Sequence):
        pairs = [_direction_and_name(str(entry), f"f{place}") for place, entry in enumerate(entries, 1)]
    else:
        raise SettingError("objectives", f'should be a list such as ["min", "max"], but got {given!r:.80}.')
    if pairs and not 2 <= len(pairs) <= MAX_OBJECTIVES:
        hint = " For one, use minimize or maximize, or a world's own fitness." if len(pairs) == 1 else ""
        raise SettingError("objectives", f"should be from 2 to {MAX_OBJECTIVES}, but got {len(pairs)}.{hint}")
    names = [name for _, name in pairs]
    for direction, name in pairs:
        if not _DIRECTION.fullmatch(direction):
            raise SettingError("objectives", f"should say min or max for {name}, but got {direction!r}.")
        if not _NAME.fullmatch(name) or name == VIOLATION:
            raise SettingError(
                "objectives", f"cannot be called {name!r:.80}. Give a short name that starts with a letter."
            )
        if names.count(name) > 1:
            raise SettingError("objectives", f"have {name} twice.")
    return tuple(f"{direction[:3].lower()} {name}" for direction, name in pairs)


def _direction_and_name(entry: str, default_name: str) -> tuple[str, str]:
    words = entry.split(maxsplit=1) or [""]
    return words[0], words[1] if len(words) > 1 else default_name


Objectives = Annotated[tuple[str, ...], BeforeValidator(as_objectives)]


def by_name(objectives: Sequence[str]) -> dict[str, Metric]:
    return {entry[4:]: Metric(lower_is_better=entry.startswith("min")) for entry in objectives}
