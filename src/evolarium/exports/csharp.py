"""A brain as one C# class, and any design as another."""

import json

from evolarium.exports.blueprint import Blueprint
from evolarium.exports.design import Constant, ExportedDesign
from evolarium.exports.layout import DESIGN_HEADING, block, heading, paragraphs, text, words
from evolarium.exports.statements import Dialect, Statements

_CSHARP = Dialect(floor="(float)(long){}", is_allowed="allowed[i]", squash="Squash")
_TAKEN = {"Act", "Reset", "Squash", "SenseCount", "ActionCount", "BranchCount", "System"}  # no class can have these
_TYPES = {float: "double", int: "long", bool: "bool", str: "string"}


def csharp_class(blueprint: Blueprint | None, stem: str, design: ExportedDesign | None = None) -> bytes:
    """C# 4, which every Unity compiles. The class is named after the file, as Unity expects."""
    name = "".join(word[0].upper() + word[1:] for word in words(stem))
    brain = _brain(blueprint, name + "Brain" * (name in _TAKEN)) if blueprint else []
    if not design:
        return text(brain)
    return text(
        brain, [DESIGN_HEADING, *block(f"public static class {name}Design", map(_constant, design.constants()))]
    )


def _constant(constant: Constant) -> str:
    """After `@`, a name may be one of the language's own words. C# reads JSON's text, numbers and bools as they are."""
    name, kind, values, is_array, remark = constant
    listed = ", ".join(map(json.dumps, values))
    if is_array:
        return f"public static readonly {_TYPES[kind]}[] @{name} = {{ {listed} }};"
    return f"public const {_TYPES[kind]} @{name} = {listed};{remark}"


def _brain(blueprint: Blueprint, name: str) -> list[str]:
    body = blueprint.body
    code = Statements(blueprint, _CSHARP)
    counts = {"Sense": len(body.senses), "Action": len(body.actions)}
    counts |= {"Branch": len(body.branches)} if body.branches else {}
    lengths = {"observation": "ActionCount * SenseCount" if body.rated else "SenseCount"}
    lengths |= {"allowed": "ActionCount"} if body.masked else {}
    lengths |= {} if body.discrete else {"action": "BranchCount" if body.branches else "ActionCount"}
    parameters = ", ".join(f"{'bool' if array == 'allowed' else 'float'}[] {array}" for array in lengths)
    call = f"{'int action = ' if body.discrete else ''}brain.Act({', '.join(lengths)});"
    usage = [f"var brain = new {name}();", "brain.Reset();", call]
    checks = [
        f"if ({array} == null || {array}.Length != {length}) "
        f'throw new System.ArgumentException("{array} needs a length of " + {length} + ".");'
        for array, length in lengths.items()
    ]
    members = paragraphs(
        [f"public const int {thing}Count = {count};" for thing, count in counts.items()],
        [f"readonly float[] work = new float[{code.work}];", f"readonly float[] memory = new float[{code.memory}];"],
        block("public void Reset()", ["System.Array.Clear(memory, 0, memory.Length);"]),
        block(f"public {'int' if body.discrete else 'void'} Act({parameters})", [*checks, *code.lines]),
        block("static float Squash(float x)", _CSHARP.tanh()) if code.squashes else [],
        *(block(f"static readonly float[] {table} =", numbers, ";") for table, numbers in code.tables.items()),
    )
    return paragraphs(heading(blueprint, usage, "instance"), block(f"public sealed class {name}", members))
