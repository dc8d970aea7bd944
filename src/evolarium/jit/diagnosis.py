"""Numba's account of why code does not compile, as one message about the user's own line."""

import linecache
import os
import re
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import FrameType
from typing import Any, Self

from numba.core.errors import TypingError

from evolarium.core.errors import InputError, at_line
from evolarium.core.ownership import is_users
from evolarium.jit.random import NO_METHODS

NO_DICTS_OR_TEXT = (
    "It makes a dict, a generator or new text.\n"
    "Use a list, or an array such as np.zeros((rows, columns), bool). Make text in `scene`, as a note."
)
_NO_ROOM = (
    "It makes a new array or list, and a GPU has no memory for that.\n"
    "Store the values in a spare array in STATE, as in state.spare[:] = a - b. Or use --backend cpu."
)
_FIELDS = "Declare a name after `state.` in STATE, and after `result.` in METRICS or TRAITS."
_HINTS = {
    r"Untyped global name 'breakpoint'": "Take it out once you have finished debugging.",
    r"f-strings": "Make text in `scene`, as a note.",
    r"^There is no field": _FIELDS,
    r"Unknown attribute .* of type Level": "A name after `level.` comes from SETTINGS, or from what `load` returns. "
    "A setting that is text is only for `load` and `scene`.",
    r"Unknown attribute .* of type nestedarray\(uint64, \(1,\)\)": NO_METHODS,
    r"readonly|STORE_GLOBAL|setattr.*Module": "`level`, `self` and globals are constant. Keep what changes in STATE.",
    r"Type of variable .* cannot be determined": "If this function has `:=`, assign in a line of its own.",
    r"Cannot unify .*int.* and array": "Start a sum of arrays with np.zeros(...), or write np.sum([...], axis=0).",
    r"Cannot unify|Can't unify": "Keep each variable, and each function's result, to one type.",
    r"etitem\((nested)?array\(.*?\), float": "An index must be a whole number: use // or int().",
}
_USUAL_HINT = "Write it with numbers, lists, arrays, loops and `math`. The manual's rules.md lists all that compiles."
_PREAMBLE = re.compile(
    r"Failed in \w+ mode pipeline|^\s*$|^During:|^No implementation of function|^- Resolution failure"
)
_PLACE = re.compile(r'File "(.+?)", line (\d+)|\b(?:at|from) ((?:(?! at ).)+?\.py|<[^<>]+>) \((\d+)\)')


class Refusal(TypingError):  # type: ignore[misc]  # noqa: N818
    """Why one of our operations rejects its arguments' types. Numba keeps only the text, so «» mark it."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"«{reason}»")

    @classmethod
    def no_room(cls) -> Self:
        """It holds its line, which a GPU's compiler does not add to an error that is not of its own class."""
        refusal = cls(_NO_ROOM)
        if place := next(filter(None, (_place_of(frame) for frame, _ in traceback.walk_stack(None))), None):
            refusal.args = (f'{refusal} File "{place.filename}", line {place.line}',)
        return refusal

    @classmethod
    def no_field(cls, name: str) -> Self:
        return cls(f"There is no field {name!r}.\n{_FIELDS}")


def explain(error: Exception, hint: str = "") -> InputError | None:
    """Numba's error as a message about the user's line, or None if no such line is to blame."""
    report = re.sub(r"\x1b\[[\d;]*m", "", str(error))  # a terminal's colours
    # Drop the part about the threads' wrapper, and spell each call as the user wrote it.
    report = re.sub(r"(?s)\A.*?<intrinsic _hand_over>.*?specific error:\s*\w+: ", "", report)
    report = re.sub(r"\w+\(Function\(<[^>]*?(\w+)'?>\), ", r"\1(", report)
    report = re.sub(r"'@(\w+?)_", r"'\1.", report)
    report = re.sub(r"#[0-9a-f]{17,}", "", report)  # the hash in the name of a `OneOf`
    if isinstance(error, KeyError):
        report = f"There is no {'field ' * isinstance(error.args[0], str)}{report}"
    for filename, line in _places(error, report):
        if not filename.startswith("<"):  # Numba makes it relative, and a notebook's text is kept under its full name
            linecache.checkcache(filename := os.path.normpath(Path(filename).absolute()))
        if line and is_users(filename):
            reason, hint = _advice(report, hint)
            return at_line(filename, line, f"this cannot be compiled. {reason}", hint)
    return None


def _advice(report: str, hint: str) -> tuple[str, str]:
    """What is wrong, and what to do. `hint` is for all that nothing else explains."""
    if refusal := re.search(r"«(.*?)»", report, re.DOTALL):
        reason, _, remedy = refusal[1].partition("\n")
        return reason, remedy.strip()
    hint = next((text for sign, text in _HINTS.items() if re.search(sign, _reason(report))), hint)
    return _reason(report), hint or _USUAL_HINT


def _places(error: Exception, report: str) -> Iterator[tuple[str, int]]:
    """The files and lines to blame, innermost first: those in the report, then those in Numba's traceback."""
    for match in _PLACE.finditer(report):
        yield match[1] or match[3], int(match[2] or match[4])
    for frame, _ in reversed([*traceback.walk_tb(error.__traceback__)]):
        if place := _place_of(frame):
            yield place.filename, place.line
        elif function := getattr(frame.f_locals.get("self"), "func_ir", None):
            yield function.loc.filename, function.loc.line


def _place_of(frame: FrameType) -> Any:
    """The line that this part of Numba is compiling, if it has one."""
    place = getattr(frame.f_locals.get("self"), "__dict__", {}).get("loc")
    return place if getattr(place, "line", None) else None


def _reason(report: str) -> str:
    first = next((line.strip() for line in report.splitlines() if not _PREAMBLE.search(line)), "")
    first = re.sub(r"(Record|Level)\(.*\)", r"\1", first.replace(">>>", "There is no"))
    return re.split(r", defined at|\. Raised from|: Cannot determine", first)[0][:200].rstrip(".") + "."
