"""What the source files share: names, the comment at the top, blocks and paragraphs."""

import re
import unicodedata
from collections.abc import Iterable

from evolarium.exports.blueprint import Blueprint
from evolarium.exports.legend import legend

DESIGN_HEADING = "// A design evolved with Evolarium."


def words(stem: str) -> list[str]:
    """A file's name as ASCII words, of which the first starts with a letter."""
    found = re.findall("[A-Za-z0-9]+", unicodedata.normalize("NFKD", stem).encode("ascii", "ignore").decode())
    return found if found and found[0][0].isalpha() else ["brain", *found]


def heading(blueprint: Blueprint, usage: list[str], holder: str) -> list[str]:
    remark = "It has a memory: reset it when an episode starts." if blueprint.circuit.memory else "It has no memory."
    lines = paragraphs(
        [f"A brain ({blueprint.kind}) evolved with Evolarium. Give each agent its own {holder}.", remark],
        indented(usage),
        legend(blueprint.body),
    )
    return [f"// {line}".rstrip() for line in lines]


def indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}".rstrip() for line in lines]


def block(opening: str, lines: Iterable[str], closing: str = "") -> list[str]:
    return [f"{opening} {{", *indented(lines), f"}}{closing}"]


def paragraphs(*parts: list[str]) -> list[str]:
    return [line for part in parts if part for line in ("", *part)][1:]


def text(*parts: list[str]) -> bytes:
    return "\n".join([*paragraphs(*parts), ""]).encode("ascii")
