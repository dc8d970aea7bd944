"""A design as source code. Its values are plain data, as JSON has them."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from evolarium.core.types import Array
from evolarium.core.variables import Choice, Variables
from evolarium.worlds.user.space_tables import as_plain_data


class Constant(NamedTuple):
    """One variable, for a language in which its type must not depend on which value evolution chose."""

    name: str
    """In ASCII, with other letters escaped as C and C# both read them."""
    kind: type
    values: list[Any]
    is_array: bool = False
    remark: str = ""


class ExportedDesign(NamedTuple):
    space: Variables
    row: Array

    @property
    def data(self) -> dict[str, Any]:
        return as_plain_data(self.space.decode(self.row))

    def json_lines(self) -> list[str]:
        """A line for each variable, in ASCII. Each is JavaScript too, even within a page's script."""
        lines = [
            f"{json.dumps(name)}: {json.dumps(value)}".replace("<", "\\u003c") for name, value in self.data.items()
        ]
        return [f"{line}," for line in lines[:-1]] + lines[-1:]

    def constants(self) -> Iterator[Constant]:
        """A choice is its option if all of those have one plain type, and otherwise its index."""
        for name, value in self.data.items():
            variable = self.space.variables[name]
            escaped = "".join(letter if letter.isascii() else _escaped(ord(letter)) for letter in name)
            if not isinstance(variable, Choice):
                values = value if isinstance(value, list) else [value]
                yield Constant(escaped, type(values[0]), values, is_array=values is value)
            elif kind := _shared_type([*variable.options]):
                yield Constant(escaped, kind, [kind(value)])
            else:
                index = int(self.row[self.space.labels.index(name)])
                yield Constant(escaped, int, [index], remark="  // the index of its option")


def _escaped(code: int) -> str:
    return f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"


def _shared_type(options: list[Any]) -> type | None:
    data = as_plain_data(options)
    kinds = {type(each) for each in data}
    if data != options or any(isinstance(each, int) and abs(each) >= 2**53 for each in data):
        return None
    if kinds == {int, float}:
        return float
    return kinds.pop() if kinds in ({str}, {bool}, {int}, {float}) else None
