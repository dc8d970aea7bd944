"""Numba's account of why code does not compile, as one message about the user's own line."""

import re

from evolarium.errors import InputError, at_line, is_users

UNCOMPILED = "To run it uncompiled, for print and pdb, add --backend python."
_NO_ROOM = "Compiled rules cannot make lists, arrays or text. Keep arrays in STATE, and use numbers and tuples."
_HINTS = {
    r"NRT|list\(|List|dict|unicode_type|array\(.*\)\)? *<|built-in function (array|zeros|empty)": _NO_ROOM,
    r"Field '\w+' was not found": "Declare a name after `state.` in STATE, and after `result.` in METRICS.",
    r"Unknown attribute .* of type Level": "Names after `level.` are declared in SETTINGS.",
    r"setattr|Cannot resolve setattr": "Check the name, and that the value is one number. `level` cannot change.",
    r"Cannot unify|Can't unify": "Keep each variable, and each function's result, to one type.",
    r"(get|set)item.*\n+.*\(.*, float\d\d": "An index must be a whole number: use // or int().",
    r"(get|set)item.*\n+.*\(array\(int32, 1d, C\), (Uni)?Tuple": "A discrete action is actions[agent].",
    r"array\(float32, 1d": "Work with one number at a time. Continuous actions are actions[agent, index].",
    r"readonly|STORE_GLOBAL": "Globals are constants here. Keep all that changes in STATE.",
    r"Untyped global name 'breakpoint'": UNCOMPILED,
    r"name '\w+' is not defined": "Check the spelling, or import it.",
}
_USUAL_HINT = "Compiled rules may use numbers, tuples, loops, `math` and helpers that do the same."
_PREAMBLE = re.compile(r"Failed in \w+ mode pipeline|^\s*$|^During:|^No implementation of function")


def explain(error: Exception, hint: str = "") -> InputError | None:
    """None if no line of the user's is to blame."""
    report = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    places = [
        (match[1] or match[3], int(match[2] or match[4]))
        for match in re.finditer(r'File "(.+?)", line (\d+)|\bat (.+?) \((\d+)\)', report)
    ]
    for filename, line in places:
        if is_users(filename):
            cause = report[: report.find("\nFile ")] if "\nFile " in report else report
            hint = hint or next((text for pattern, text in _HINTS.items() if re.search(pattern, cause)), _USUAL_HINT)
            return at_line(filename, line, f"this cannot be compiled. {_reason(cause)}", hint)
    return None


def _reason(cause: str) -> str:
    first = next((line.strip() for line in cause.splitlines() if not _PREAMBLE.search(line)), "")
    first = re.sub(r"(Record|Level)\(.*\)", r"\1", first.replace(">>>", "There is no"))
    return re.split(r", defined at|\. Raised from", first)[0][:200].rstrip(".") + "."
