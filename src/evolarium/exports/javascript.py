"""A brain and any design as one JavaScript module."""

from math import prod

from evolarium.exports.blueprint import Blueprint
from evolarium.exports.design import ExportedDesign
from evolarium.exports.layout import DESIGN_HEADING, block, heading, indented, paragraphs, text
from evolarium.exports.statements import Dialect, Statements

_JAVASCRIPT = Dialect(
    integer="let",
    real="let",
    suffix="",
    rounded="fround({})",
    as_integer="{}",
    as_real="{}",
    floor="Math.floor({})",
    is_allowed="allowed[i]",
)
# Nothing else in JavaScript would notice a value that is missing or misspelt: the brain would only play badly.
_CHECKED = """function checked(values, length, name) {
    if (values?.length !== length) throw new RangeError(`${name} should be an array of ${length} numbers.`);
    const bad = values.findIndex((value) => value === null || !Number.isFinite(fround(value)));
    if (bad >= 0) throw new RangeError(`${name}[${bad}] should be a finite number, but is ${values[bad]}.`);
    return values;
}""".splitlines()


def javascript_module(blueprint: Blueprint | None, design: ExportedDesign | None = None) -> bytes:
    """An ES module for browsers and Node. Its default export is the brain's class, and `design` is an object."""
    values = [DESIGN_HEADING, *block("export const design =", design.json_lines(), ";")] if design else []
    return text(*_brain(blueprint, values)) if blueprint else text(values)


def _brain(blueprint: Blueprint, design: list[str]) -> list[list[str]]:
    body = blueprint.body
    code = Statements(blueprint, _JAVASCRIPT)
    count = len(body.actions)
    width = len(body.senses)
    parameters = "senses, allowed" if body.masked else "senses"
    call = f"const action = brain.act({parameters});"
    usage = ["const brain = new Brain();  // the default export", "brain.reset();", call]
    arrays = {"observation": prod(body.observation_shape), "work": code.work, "memory": code.memory}
    lines = [f"const {{ {', '.join(arrays)} }} = this;"]
    if body.masked:
        lines += [
            f"if (allowed?.length !== {count} || allowed.some((flag) => flag > 1 || flag < 0))",
            f'    throw new RangeError("allowed should be {count} flags, true or false for each action.");',
        ]
    if body.rated:
        usage.append("// senses is one flat array, or an array of rows in which illegal ones may be missing")
        lines += _rows(count, width)
    else:
        lines.append(f'observation.set(checked(senses, {width}, "senses"));')
    lines += code.lines if body.discrete else ["const action = [];", *code.lines, "return action;"]
    members = paragraphs(
        [f"{array} = new Float32Array({size});" for array, size in arrays.items()],
        block("reset()", ["this.memory.fill(0);"]),
        block(f"act({parameters})", lines),
    )
    return [
        heading(blueprint, usage, "instance"),
        design,
        ["const { fround } = Math;"],
        block("export default class Brain", members),
        _CHECKED,
        block("function squash(x)", _JAVASCRIPT.tanh()) if code.squashes else [],
        *([f"const {table} = new Float32Array([", *indented(numbers), "]);"] for table, numbers in code.tables.items()),
    ]


def _rows(count: int, width: int) -> list[str]:
    """Copies the rows of the legal actions into `observation`."""
    return [
        f"const flat = senses.length === {count * width} && !senses.some((row) => row?.length !== undefined);",
        f"if (!flat && senses.length > {count})",
        f'    throw new RangeError("senses should be {count} rows, or one array of {count * width} numbers.");',
        *block(
            f"{_JAVASCRIPT.each(count, 'row')} if (allowed[row])",
            [
                f"const values = flat ? senses.slice(row * {width}, (row + 1) * {width}) : senses[row];",
                f"observation.set(checked(values, {width}, `senses[${{row}}]`), row * {width});",
            ],
        ),
    ]
