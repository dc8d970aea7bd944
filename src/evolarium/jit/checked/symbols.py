"""What `prepare` puts in for text, constant dicts, patterns and records, as plain Python. `lowering` compiles them."""

import copy
from typing import Any

from evolarium.jit.checked import arrays


def spelled_out(constant: Any) -> Any:
    """A text or a dict that stands in a rule. In Python, such a dict is a new one each time."""
    return copy.deepcopy(constant)


def has_length(subject: Any, length: int) -> bool:
    """Whether it has the form of a pattern such as `case (0, y)`."""
    return isinstance(subject, tuple | list) and len(subject) == length


def entries(mapping: Any, name: str) -> Any:
    """The "keys" or the "values" of a record or a dict."""
    return getattr(mapping, name)()


def retyped(_record: Any, _layout: Any) -> Any:
    """Gives the state a type that knows its records, enums and text. Python gets objects in its place."""
    raise NotImplementedError("This has a meaning only in compiled code.")


def get(mapping: Any, key: Any, default: Any = None) -> Any:
    """`mapping.get`, which is compiled as it is."""
    return arrays.returned(mapping[key] if key in mapping else default)  # noqa: SIM401
