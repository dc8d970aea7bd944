"""One individual's walk."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import Component, In, Out

from evolarium.chip.design import EAST, NORTH, SOUTH, WEST, Design, bits_for


def cell_of(design: Design) -> StructLayout:
    """A cell's x and y, counted from the start at the bottom left."""
    return StructLayout({"x": range(design.columns), "y": range(design.rows)})


def wall_at(design: Design, walls: Value, x: Value, y: Value) -> Value:
    """Bit y * columns + x of `walls`. Padding each row to a power of two saves the multiplication."""
    padding = Const(0, 2 ** bits_for(design.columns) - design.columns)
    padded = Cat(Cat(walls.word_select(row, design.columns), padding) for row in range(design.rows))
    return padded.bit_select(Cat(x, y), 1)


class Walker(Component):
    """Takes a move in each cycle, from the start again when it is the `first`. Two cycles later `cell` shows it.

    Since a wall ends the walk, no step depends on the walls. A scout makes every move blindly, and the walker follows
    it for as long as it may: the slow look at the maze is thus outside the loop from one move to the next.
    """

    def __init__(self, design: Design) -> None:
        self.design = design
        super().__init__(
            {"walls": In(design.rows * design.columns), "first": In(1), "move": In(2), "cell": Out(cell_of(design))}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        design = self.design
        scout = Signal(cell_of(design))
        outside = Signal()
        setting_out = Signal()
        stopped = Signal()

        x, y = Mux(self.first, 0, scout.x), Mux(self.first, 0, scout.y)
        m.d.sync += [scout.x.eq(x), scout.y.eq(y), setting_out.eq(self.first)]
        with m.Switch(self.move):
            with m.Case(NORTH):
                m.d.sync += [scout.y.eq(y + 1), outside.eq(y == design.rows - 1)]
            with m.Case(EAST):
                m.d.sync += [scout.x.eq(x + 1), outside.eq(x == design.columns - 1)]
            with m.Case(SOUTH):
                m.d.sync += [scout.y.eq(y - 1), outside.eq(y == 0)]
            with m.Case(WEST):
                m.d.sync += [scout.x.eq(x - 1), outside.eq(x == 0)]

        follows = (setting_out | ~stopped) & ~outside & ~wall_at(design, self.walls, scout.x, scout.y)
        at_goal = (scout.x == design.columns - 1) & (scout.y == design.rows - 1)
        m.d.sync += stopped.eq(~follows | at_goal)
        with m.If(follows):
            m.d.sync += self.cell.eq(scout)
        with m.Elif(setting_out):
            m.d.sync += self.cell.eq(0)
        return m
