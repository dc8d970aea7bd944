"""A brain as one C header."""

from evolarium.exports.blueprint import Blueprint
from evolarium.exports.layout import block, heading, text, words
from evolarium.exports.statements import Dialect, Statements


def c_header(blueprint: Blueprint, stem: str) -> bytes:
    """C99 that is also C++. Every name starts with the file's, so a program can include several brains."""
    body = blueprint.body
    name = "_".join(words(stem)).lower()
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
    return text(
        heading(blueprint, usage, "state"),
        [f"#ifndef EVOLARIUM_{macro}_H", f"#define EVOLARIUM_{macro}_H"],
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
        ["#endif"],
    )
