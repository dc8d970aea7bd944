"""Amaranth's netlist: where it is private, and what it shows of a board."""

import re
from pathlib import Path

import pytest

from evolarium import chip
from evolarium.chip.boards import BOARDS, Wired
from evolarium.chip.design import Design
from evolarium.chip.mazes import Puzzle
from evolarium.chip.simulators.netlist import cell_and_bit, nir
from evolarium.chip.top import TopLevel

pytestmark = pytest.mark.hardware

SOURCES = {path.name: path.read_text("utf-8") for path in Path(chip.__file__).parent.rglob("*.py")}


def test_amaranths_private_parts_are_where_they_were():
    from amaranth.hdl._ir import build_netlist  # noqa: F401

    moved = {name for name in re.findall(r"\bnir\.(\w+)", SOURCES["lowering.py"]) if not hasattr(nir, name)}
    assert not moved, "Amaranth's netlist has changed: see chip/simulators/netlist.py"
    assert cell_and_bit(nir.Net.from_cell(3, 5)) == (3, 5)
    assert [name for name, text in SOURCES.items() if re.search(r"from amaranth.*\b_\w", text)] == ["netlist.py"]


@pytest.mark.parametrize("name", ["ulx3s", "ulx3s-12f"])
def test_the_ulx3s_holds_wifi_gpio0_high(name):
    top = TopLevel(Puzzle.read(None, Design(rows=2, columns=2, moves=2, population=4)))
    files = BOARDS[name].platform().prepare(Wired(top, BOARDS[name]), debug_verilog=False).files
    assert 'LOCATE COMP "wifi_gpio0_0__io" SITE "L2";' in files["top.lpf"]
    buffer = re.search(r"^module \\top\.wifi_gpio0\b.*?^end", files["top.il"], re.DOTALL | re.MULTILINE)[0]
    assert re.search(r"connect \\o(\$\d+)? 1'1", buffer)
