"""Rules that are methods, and rules from a notebook's cells."""

import ast
import linecache
import runpy
from pathlib import Path

import numpy as np
import pytest

from evolarium import InputError
from evolarium.engine.uncompiled import uncompiled
from evolarium.jit import Kernel
from evolarium.jit.checked import checked

FAMILY = """
import dataclasses, numpy as np
@dataclasses.dataclass
class Engine:
    power: int = 7
def borrowed(world, n): return world.GRAVITY * n
class Base:
    GRAVITY, MOVES, table = 2, [(1, 2), (3, 4)], bytearray(1)
    def __init__(self, wind): self.wind, self.engine, self.__gust, self.grid = wind, Engine(), 5, np.arange(3)
    @property
    def drag(self): return self.wind + 1
    @classmethod
    def pull(cls): return cls.GRAVITY
    @staticmethod
    def fixed(n): return Base.GRAVITY * n + Base.pull()
    def bonus(self, n, extra=1): return n + extra + self.__gust
    def step(self, row):
        row[0], row[1], row[2] = self.wind * self.GRAVITY, self.pull() + self.fixed(10), self.bonus(1)
class World(Base):
    GRAVITY = 3
    def bonus(self, n): return 100 * super().bonus(n, extra=2)
    def step(self, row):
        Base.step(self, row)
        row[3], row[4] = self.drag + self.engine.power, borrowed(self, 2) + self.grid[2]
        row[5] = sum(dx * self.GRAVITY for dx, _ in self.MOVES)
    def changes(self, row): self.wind += 1
    def writes(self, row): self.grid[0] = 1
    def misspells(self, row): row[0] = self.gravity
    def looks_up(self, row): row[0] = self.table[0]
"""


def played(rule):
    row = np.zeros(6, int)
    rule(row)
    return row.tolist()


def compiled(rule):
    return Kernel(checked({"step": rule})["step"], "a test")


@pytest.fixture
def family():
    Path("family.py").write_text(FAMILY, "utf-8")
    return runpy.run_path("family.py")


def test_a_method_does_what_it_does_in_python_whichever_constant_changes(family):
    world, seen = family["World"](4), []
    for owner, name in [(world, "wind"), (world.engine, "power"), (family["Base"], "GRAVITY"), (world, "grid")]:
        setattr(owner, name, getattr(owner, name) + 1)
        seen.append(played(world.step))
        assert played(compiled(world.step)) == played(checked({"step": world.step})["step"]) == seen[-1]
    assert len({*map(tuple, seen)}) == 4


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("changes", r'cannot change self.wind.*"wind" in STATE'),
        ("writes", "the rules cannot change them.*STATE"),
        ("misspells", "self.gravity is not defined.*Did you mean GRAVITY"),
        ("looks_up", "self.table is or holds a bytearray"),
    ],
)
def test_a_mistake_in_a_method_names_its_line(family, method, message):
    line = FAMILY[: FAMILY.index(f"def {method}")].count("\n") + 1
    with pytest.raises(InputError, match=f"(?s)^family.py, line {line}: .*{message}"):
        played(compiled(getattr(family["World"](4), method)))


def test_cells_are_rewritten_though_each_statement_was_compiled_alone(caplog):
    namespace = {}
    for name, text in {
        "<cell-1>": "import math\ndef root(x):\n    return math.sqrt(x)\n",
        "<cell-2>": "step, other = lambda row: root(row.max() - 1), lambda row: 0\n",
    }.items():
        linecache.cache[name] = len(text), None, text.splitlines(True), name
        for statement in ast.parse(text).body:
            exec(compile(ast.Module([statement], []), name, "exec"), namespace)
    with pytest.raises(ArithmeticError):
        played(compiled(namespace["step"]))
    with pytest.raises(InputError, match=r"^<cell-1>, line 3: ValueError.*\n    return math.sqrt"):
        played(uncompiled(checked({"step": namespace["step"]})["step"]))
    assert not caplog.text
