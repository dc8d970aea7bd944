"""Numbers as people type them, in which a comma may part a list, mark thousands or be a decimal point."""

import re
from typing import Any


def split_numbers(value: Any) -> Any:
    """Lets a list of numbers be given as `64,64` or as one number."""
    if not isinstance(value, int | str):
        return value
    if cut_number(str(value)):
        raise ValueError("should be numbers with no thousands marked")
    return re.findall(r"[^,;\s()]+", str(value))


def cut_number(text: str) -> str:
    """The first number in `text`, such as 1,024 or 0,05, that a list would cut in two. A leading zero gives it away."""
    found = re.search(r"(?<![\w.])-?(0|[1-9]\d*)[,\s]+0\d+([,\s]0\d\d)*(\.\d+)?(?![\w.])", text)
    return found[0] if found else ""


def number_hint(given: Any) -> str:
    """How to write a number that was given with a decimal comma or with thousands marked."""
    if not isinstance(given, str):
        return ""
    if re.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+", given):
        return f" Write {given.replace(',', '')}."
    return f" Write {given.replace(',', '.')}." if re.fullmatch(r"-?\d+,\d+", given) else ""
