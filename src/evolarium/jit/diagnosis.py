"""Numba's account of why code does not compile, as one message about the user's own line."""

import re
import traceback
from collections.abc import Iterator
from pathlib import Path

from evolarium.core.errors import InputError, at_line, is_users

_UNCOMPILED = "To run it uncompiled, for print and pdb, add --backend python."
_NO_ROOM = "Compiled rules cannot make lists, arrays or text. Keep arrays in STATE, and work on one number at a time."
_HINTS = {
    r"Untyped global name 'breakpoint'|f-strings": _UNCOMPILED,
    r"^KeyError": "Declare a name after `state.` in STATE, and after `result.` in METRICS or TRAITS.",
    r"Unknown attribute .* of type Level": "Declare a name after `level.` in SETTINGS.",
    r"lowering Level|readonly|STORE_GLOBAL": "`level` and globals are constant. Keep all that changes in STATE.",
    r"Cannot unify|Can't unify": "Keep each variable, and each function's result, to one type.",
    r"etitem\((nested)?array\(.*?\), float": "An index must be a whole number: use // or int().",
    r"etitem\(nestedarray\(int32, \(\d+,\)\), (Uni)?Tuple": "A discrete action is just actions[agent].",
    r">>> clip\(": "Write min(max(x, low), high).",
    r"NRT|_allocate|list\(|DictType|unicode_type|>>> (\w+\(array|zeros|ones|empty|array)\(": _NO_ROOM,
}
_USUAL_HINT = "Compiled rules may use numbers, tuples, loops, `math` and helpers that do the same."
_PREAMBLE = re.compile(r"Failed in \w+ mode pipeline|^\s*$|^During:|^No implementation of function")
_PLACE = re.compile(r'File "(.+?)", line (\d+)|\b(?:at|from) (\S.*?\.py) \((\d+)\)')


def explain(error: Exception, hint: str = "") -> InputError | None:
    """None if no line of the user's is to blame."""
    report = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    report = re.sub(r"\w+\(Function\(<[^>]*?(\w+)'?>\), ", r"\1(", report)  # as it was before it was rewritten
    report = re.sub(r"'@(\w+?)_", r"'\1.", report)
    if isinstance(error, KeyError):
        report = f"KeyError: there is no field {report}"
    for filename, line in _places(error, report):
        if is_users(filename := str(Path(filename).resolve())):
            hint = hint or next((text for sign, text in _HINTS.items() if re.search(sign, report)), _USUAL_HINT)
            return at_line(filename, line, f"this cannot be compiled.{_reason(report) * (hint != _NO_ROOM)}", hint)
    return None


def _places(error: Exception, report: str) -> Iterator[tuple[str, int]]:
    """Innermost first: those in the report, and then wherever Numba was at work when it failed without one."""
    for match in _PLACE.finditer(report):
        yield match[1] or match[3], int(match[2] or match[4])
    for frame, _ in reversed([*traceback.walk_tb(error.__traceback__)]):
        place = getattr(frame.f_locals.get("self"), "__dict__", {}).get("loc")
        if place and getattr(place, "line", None):
            yield place.filename, place.line


def _reason(report: str) -> str:
    first = next((line.strip() for line in report.splitlines() if not _PREAMBLE.search(line)), "")
    first = re.sub(r"(Record|Level)\(.*\)", r"\1", first.replace(">>>", "There is no"))
    return " " + re.split(r", defined at|\. Raised from|: Cannot determine", first)[0][:200].rstrip(".") + "."
