"""A brain as one C header or one C# class. Each is a frame round the same statements."""

import re
import unicodedata
from collections.abc import Iterable

from evolarium.exports.blueprint import Blueprint
from evolarium.exports.statements import SQUASH, Statements

_MEMBERS = {"Act", "Reset", "Squash", "SenseCount", "ActionCount", "System"}  # a class cannot be named after these


def c_header(blueprint: Blueprint, stem: str) -> bytes:
    """C99 that is also C++. Every name starts with the file's, so a program can include several brains."""
    name, body = "_".join(_words(stem)).lower(), blueprint.body
    code, macro = Statements(blueprint, prefix=f"{name}_", squash=f"{name}_squash"), name.upper()
    gives, also, call = (
        ("void", ", float *action", "{}, action)") if body.continuous else ("int", "", "int action = {})")
    )
    usage = [f"{name}_state state;", f"{name}_reset(&state);", call.format(f"{name}_act(&state, observation") + ";"]
    arrays = {"work": code.work} | ({"memory": code.memory} if code.memory else {})
    return _text(
        _heading(blueprint, usage, "state"),
        [f"#ifndef EVOLARIUM_{macro}_H", f"#define EVOLARIUM_{macro}_H"],
        [f"#define {macro}_SENSE_COUNT {len(body.senses)}", f"#define {macro}_ACTION_COUNT {len(body.actions)}"],
        _block("typedef struct", [f"float {array}[{size}];" for array, size in arrays.items()], f" {name}_state;"),
        *(_block(f"static const float {table}[] =", numbers, ";") for table, numbers in code.tables.items()),
        _block(f"static inline float {name}_squash(float x)", SQUASH) if code.squashes else [],
        _block(
            f"static inline void {name}_reset({name}_state *state)",
            [f"for (int i = 0; i < {size}; i++) state->{array}[i] = 0.0f;" for array, size in arrays.items()],
        ),
        _block(
            f"static inline {gives} {name}_act({name}_state *state, const float *observation{also})",
            [*(f"float *{array} = state->{array};" for array in arrays), *code.lines],
        ),
        ["#endif"],
    )


def csharp_class(blueprint: Blueprint, stem: str) -> bytes:
    """C# 4, which every Unity compiles. The class is named after the file, as Unity expects."""
    name, body = "".join(word[0].upper() + word[1:] for word in _words(stem)), blueprint.body
    name += "Brain" * (name in _MEMBERS)
    code = Statements(blueprint, prefix="", squash="Squash")
    gives, also, call = (
        ("void", ", float[] action", "{}, action)") if body.continuous else ("int", "", "int action = {})")
    )
    usage = [f"var brain = new {name}();", "brain.Reset();", call.format("brain.Act(observation") + ";"]
    lengths = {"observation": "SenseCount"} | ({"action": "ActionCount"} if body.continuous else {})
    checks = [
        f'if ({array}.Length != {count}) throw new System.ArgumentException("{array} needs " + {count} + " numbers.");'
        for array, count in lengths.items()
    ]
    members = _paragraphs(
        [f"public const int SenseCount = {len(body.senses)};", f"public const int ActionCount = {len(body.actions)};"],
        [f"readonly float[] work = new float[{code.work}];", f"readonly float[] memory = new float[{code.memory}];"],
        _block("public void Reset()", ["System.Array.Clear(memory, 0, memory.Length);"]),
        _block(f"public {gives} Act(float[] observation{also})", [*checks, *code.lines]),
        _block("static float Squash(float x)", SQUASH) if code.squashes else [],
        *(_block(f"static readonly float[] {table} =", numbers, ";") for table, numbers in code.tables.items()),
    )
    return _text(_heading(blueprint, usage, "instance"), _block(f"public sealed class {name}", members))


def _words(stem: str) -> list[str]:
    """A file's name as ASCII words, of which the first starts with a letter."""
    words = re.findall("[A-Za-z0-9]+", unicodedata.normalize("NFKD", stem).encode("ascii", "ignore").decode())
    return words if words and words[0][0].isalpha() else ["brain", *words]


def _heading(blueprint: Blueprint, usage: list[str], holder: str) -> list[str]:
    remark = "It has a memory: reset it when an episode starts." if blueprint.circuit.memory else "It has no memory."
    lines = _paragraphs(
        [f"A brain ({blueprint.kind}) evolved with Evolarium. Give each agent its own {holder}.", remark],
        [f"    {line}" for line in usage],
        blueprint.legend(),
    )
    return [f"// {line}".rstrip() for line in lines]


def _block(opening: str, lines: Iterable[str], closing: str = "") -> list[str]:
    return [f"{opening} {{", *(f"    {line}".rstrip() for line in lines), f"}}{closing}"]


def _paragraphs(*paragraphs: list[str]) -> list[str]:
    return [line for paragraph in paragraphs if paragraph for line in ("", *paragraph)][1:]


def _text(*paragraphs: list[str]) -> bytes:
    return "\n".join([*_paragraphs(*paragraphs), ""]).encode("ascii")
