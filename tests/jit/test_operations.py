"""Each operation, on awkward numbers of every type: compiled and uncompiled agree, and say what Python says."""

import itertools
import math
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from evolarium.jit import Kernel
from evolarium.jit.checked import checked
from ordinary import choosing

VALUES = {
    "b": (bool, [False, True]),
    "i": (np.int64, [0, 1, -1, 2, -3, 7, 63, 64, 66, 300, 2**31, 2**62 + 1, 2**63 - 1, -(2**63)]),
    "n": (np.int8, [0, -128, 127, 3]),
    "p": (np.uint8, [0, 200]),
    "u": (np.uint64, [0, 5, 64, 2**63 + 3, 2**64 - 1]),
    "f": (np.float64, [0.0, -0.0, 0.15, 0.5, -1.0, 2.5, -7.25, 2.675, 800.0, 1e19, 1e200, math.inf, math.nan]),
    "s": (np.float32, [0.0, 0.1, -3.0, 1e30]),
}
FIELDS = [(name + side, kind) for name, (kind, _) in VALUES.items() for side in "12"]
STATE = np.dtype((np.record, np.dtype([*FIELDS, ("out", float)], align=True)))
ARITHMETIC = [f"A {sign} B" for sign in ("+", "-", "*", "/", "//", "%", "**", "<")] + ["min(A, B)", "max(A, B)"]
BITS = [f"A {sign} B" for sign in ("<<", ">>", "&", "|", "^")]
SINGLE = ["-A", "abs(A)", "A ** 2", "A ** 3", "int(A)", "round(A)", "math.floor(A)", "math.ceil(A)", "A == 0.1"]
MATH = [f"math.{name}(A)" for name in ("sqrt", "log", "exp", "sin", "tan", "acos")] + ["round(A, 1)", "round(A, 2)"]
CASES = [
    *itertools.product(ARITHMETIC, ["bb", "ii", "np", "uu", "ui", "ff", "si"]),
    *itertools.product(BITS, ["bb", "ii", "pn", "uu", "ui"]),
    *itertools.product(SINGLE, "binfs"),
    *itertools.product(MATH, "f"),
    *itertools.product(["~A"], "inp"),
    *itertools.product(["A.bit_count()", "A.bit_length()"], "binu"),
    *itertools.product(["(A * 2654435761 + B) & 0xFFFFFFFF", "(A * B << 7) % 2**20"], ["ii", "ui"]),
    ("sum((A, B, A))", "nn"), ("divmod(A, B)[1]", "ii"), ("2 ** -A", "n"), ("np.int8(A)", "i"), ("A is B", "bb"),
]  # fmt: skip
STORES = [*itertools.product("binpu", "bifu")]


def spelled(expression, kinds):
    return expression.replace("A", f"s.{kinds[0]}1").replace("B", f"s.{kinds[-1]}2")


def both_ways(statements, constants=""):
    """Uncompiled and compiled, a function that runs one of the statements."""
    Path("sums.py").write_text(f"import math, numpy as np\n{constants}\n{choosing(statements)}", "utf-8")
    function = checked({"step": runpy.run_path("sums.py")["run"]})["step"]
    return function, Kernel(function, "a test").prepare(0, np.zeros(1, STATE))


def after(functions, case, values, errors=(ArithmeticError, ValueError, TypeError)):
    """The state that both functions leave, or None if both raise."""
    results = []
    for function in functions:
        states = np.zeros(1, STATE)
        for name, value in values.items():
            states[name] = value
        try:
            function(case, states)
            results.append(states[0])
        except errors:
            results.append(None)
    uncompiled, compiled = (None if state is None else repr(state.item()) for state in results)
    assert uncompiled == compiled, (case, values)
    return results[1]


def inputs(kinds):
    """As Python's numbers."""
    for values in itertools.product(*(np.array(VALUES[kind][1], VALUES[kind][0]).tolist() for kind in kinds)):
        yield {kind + side: value for side, kind, value in zip("12", kinds, values, strict=False)}


def test_arithmetic_is_pythons_or_else_an_error():
    functions = both_ways(f"s.out = {spelled(*case)}" for case in CASES)
    for case, (text, kinds) in enumerate(CASES):
        for values in inputs(kinds):
            state, last = after(functions, case, values), [*values.values()][-1]
            if text in ("A ** B", "A << B") and type(last) is int and last > 1000:
                continue  # Python would take for ever
            try:
                right = eval(spelled(text, kinds), {"s": SimpleNamespace(**values), "math": math, "np": np})
                right = right % 2**64 if (text, kinds[0]) == ("A << B", "u") else right
                float(right)
            except (ArithmeticError, ValueError, TypeError):
                assert state is None or (text, last) == ("A / B", 0), (text, values)
                continue
            if state is not None:
                assert state.out == pytest.approx(float(right), rel=1e-15, abs=0, nan_ok=True), (text, values)
            else:
                too_large = -(2**63) in values.values() or not -(2**63) <= right < 2**63
                fraction = text == "A ** B" and type(last) is int and last < 0
                assert too_large or fraction or "u" in kinds, (text, values)


def test_a_field_holds_the_very_number_or_else_it_is_an_error():
    functions = both_ways(f"s.{field}2 = s.{kind}1" for field, kind in STORES)
    for case, (field, kind) in enumerate(STORES):
        for values in inputs(kind):
            (value,), state = values.values(), after(functions, case, values)
            with np.errstate(invalid="ignore"):
                fits = np.array(value).astype(VALUES[field][0]).item() == value and value != 1e19
            assert (state[field + "2"].item() == value) if fits else state is None, (field, values)


TABLES = """
GRID, WIDE = np.array([[0, 4], [2, 1]]), np.array([-2**63, 2**63 - 1])
TINY, HUGE, LISTED = np.array([-128, 127], np.int8), np.array([1, 2**64 - 1], np.uint64), [3, 62, 63, -1]
def changed_copy(place, value):
    chosen = GRID[GRID > 0]
    chosen[place] = value
    return GRID[0, chosen[place]] + chosen[place]
"""
LOOKUPS = [
    "GRID[1, GRID[0][A]]",
    "GRID[A, A] * B",
    "WIDE[A] + B",
    "TINY[A] * B",
    "HUGE[A] > 5",
    "1 << LISTED[A]",
    "changed_copy(A, B)",
]


def test_a_number_from_a_constant_table_keeps_every_check_that_it_could_fail():
    functions = both_ways((f"s.out = {spelled(lookup, 'ii')}" for lookup in LOOKUPS), TABLES)
    for case in range(len(LOOKUPS)):
        states = [after(functions, case, values, (ArithmeticError, IndexError, ValueError)) for values in inputs("ii")]
        assert {state is None for state in states} == {False, True}
