"""A brain and any design as one C header."""

import json
import re
from typing import Any

from evolarium.exports.blueprint import Blueprint
from evolarium.exports.design import Constant, ExportedDesign
from evolarium.exports.layout import DESIGN_HEADING, block, heading, text, words
from evolarium.exports.statements import Dialect, Statements

_TYPES = {float: "double", int: "long long", bool: "int", str: "char *const"}


def c_header(blueprint: Blueprint | None, stem: str, design: ExportedDesign | None = None) -> bytes:
    """C99 that is also C++. Every name starts with the file's, so a program can include several brains."""
    name = "_".join(words(stem)).lower()
    guard = f"EVOLARIUM_{name.upper()}_H"
    comment, *brain = _brain(blueprint, name) if blueprint else [[]]
    values = [DESIGN_HEADING, *(_constant(each, name) for each in design.constants())] if design else []
    return text(comment, [f"#ifndef {guard}", f"#define {guard}"], values, *brain, ["#endif"])


def _constant(constant: Constant, prefix: str) -> str:
    name, kind, values, is_array, remark = constant
    listed = ", ".join(map(_literal, values))
    assigned = f"[{len(values)}] = {{{listed}}}" if is_array else f" = {listed}"
    return f"static const {_TYPES[kind]} {prefix}_design_{name}{assigned};{remark}"


def _literal(value: Any) -> str:
    """Text is in UTF-8. All but plain characters are written in octal, since even a question mark can mean more."""
    if not isinstance(value, str):
        return json.dumps(int(value) if isinstance(value, bool) else value)
    escaped = re.sub(rb"[^\w .,+-]", lambda found: b"\\%03o" % ord(found[0]), value.encode(errors="replace"))
    return f'"{escaped.decode()}"'


def _brain(blueprint: Blueprint, name: str) -> list[list[str]]:
    """The comment at the top, and then the paragraphs of code."""
    body = blueprint.body
    macro = name.upper()
    dialect = Dialect(squash=f"{name}_squash", prefix=f"{name}_")
    code = Statements(blueprint, dialect)
    counts = {"SENSE": len(body.senses), "ACTION": len(body.actions)}
    counts |= {"BRANCH": len(body.branches)} if body.branches else {}
    takes = {"observation": "const float"} | ({"allowed": "const bool"} if body.masked else {})
    takes |= {} if body.discrete else {"action": "float"}
    parameters = ", ".join(f"{kind} *{array}" for array, kind in takes.items())
    call = f"{'int action = ' if body.discrete else ''}{name}_act(&state, {', '.join(takes)});"
    remark = "  // NULL allows nothing" if body.masked else ""
    usage = [f"{name}_state state;", f"{name}_reset(&state);", call + remark]
    arrays = {"work": code.work} | ({"memory": code.memory} if code.memory else {})
    return [
        heading(blueprint, usage, "state"),
        ["#include <stdbool.h>"] if body.masked else [],
        [f"#define {macro}_{thing}_COUNT {count}" for thing, count in counts.items()],
        block("typedef struct", [f"float {array}[{size}];" for array, size in arrays.items()], f" {name}_state;"),
        *(block(f"static const float {table}[] =", numbers, ";") for table, numbers in code.tables.items()),
        block(f"static inline float {dialect.squash}(float x)", dialect.tanh()) if code.squashes else [],
        block(
            f"static inline void {name}_reset({name}_state *state)",
            [f"{dialect.each(size)} state->{array}[i] = 0.0f;" for array, size in arrays.items()],
        ),
        block(
            f"static inline {'int' if body.discrete else 'void'} {name}_act({name}_state *state, {parameters})",
            [*(f"float *{array} = state->{array};" for array in arrays), *code.lines],
        ),
    ]
