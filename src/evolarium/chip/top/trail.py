"""The route on the screen, with no frame buffer."""

from typing import Any

from amaranth import Module, ResetInserter, Signal
from amaranth.lib.data import ArrayLayout
from amaranth.lib.wiring import Component, In, Out

from evolarium.chip.core.walker import Walker
from evolarium.chip.design import Design
from evolarium.chip.top.beam import LINE

_LATENCY = 3  # cycles from the start of a line until the walker shows its first move


class Trail(Component):
    """Walks the route anew before each line becomes visible, noting by which sides it crosses the cells of row `y`."""

    def __init__(self, design: Design) -> None:
        self.design = design
        super().__init__(
            {
                "walls": In(design.rows * design.columns),
                "route": In(2 * design.moves),
                "pixel": In(range(LINE.total)),
                "y": In(range(design.rows)),
                "sides": Out(ArrayLayout(4, design.columns)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        moves = self.design.moves
        m.submodules.walker = walker = ResetInserter(self.pixel == 0)(Walker(self.design))
        # In the line's first cycle the walker is reset, and from the second it takes a move in each.
        step = Signal(range(moves))
        last_move = Signal(2)
        heading = Signal(2)
        before = Signal.like(walker.cell)
        m.d.comb += [
            step.eq(self.pixel - 1),
            walker.walls.eq(self.walls),
            walker.move.eq(self.route.word_select(step, 2)),
        ]
        m.d.sync += [last_move.eq(walker.move), heading.eq(last_move), before.eq(walker.cell)]

        with m.If(self.pixel < _LATENCY):
            m.d.sync += self.sides.eq(0)
        with m.Elif((self.pixel < _LATENCY + moves) & (walker.cell != before)):
            for x, sides in enumerate(self.sides):
                for cell, side in (before, heading), (walker.cell, heading ^ 2):  # ^ 2 gives the opposite side
                    with m.If((cell.x == x) & (cell.y == self.y)):
                        m.d.sync += sides.eq(sides | 1 << side)
        return m
