"""From bouncing contacts to a maze."""

from collections.abc import Sequence
from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import Component, In, Out

from evolarium.chip.core.walker import cell_of
from evolarium.chip.mazes import Puzzle


class Debouncer(Component):
    """`held` follows `contacts` once they have all been still for `settling` cycles. `pressed` lasts one cycle."""

    def __init__(self, names: Sequence[str], settling: int) -> None:
        self.settling = settling
        each = StructLayout(dict.fromkeys(names, 1))
        super().__init__({"contacts": In(each), "held": Out(each), "pressed": Out(each)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        contacts = self.contacts.as_value()
        held = self.held.as_value()
        now = Signal(len(contacts))
        before = Signal(len(contacts))
        still = Signal(range(self.settling + 1))
        m.submodules.synchroniser = FFSynchronizer(contacts, now)
        m.d.sync += [before.eq(now), self.pressed.eq(0)]
        with m.If(now != before):
            m.d.sync += still.eq(0)
        with m.Elif(still != self.settling):
            m.d.sync += still.eq(still + 1)
        with m.Else():
            m.d.sync += [held.eq(now), self.pressed.eq(now & ~held)]
        return m


class Editor(Component):
    """The maze, and a cursor that wraps round its edges. The start and the goal cannot become walls."""

    def __init__(self, puzzle: Puzzle) -> None:
        self.design = design = puzzle.design
        super().__init__(
            dict.fromkeys(("up", "right", "down", "left", "toggle"), In(1))
            | {
                "cursor": Out(cell_of(design)),
                "walls": Out(design.rows * design.columns, init=puzzle.bits),
                "changing": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        rows, columns = self.design.rows, self.design.columns
        x, y = self.cursor.x, self.cursor.y
        for place, size, forwards, backwards in (x, columns, self.right, self.left), (y, rows, self.up, self.down):
            with m.If(forwards):
                m.d.sync += place.eq(Mux(place == size - 1, 0, place + 1))
            with m.Elif(backwards):
                m.d.sync += place.eq(Mux(place == 0, size - 1, place - 1))
        for cell in range(1, rows * columns - 1):
            with m.If(self.toggle & (y == cell // columns) & (x == cell % columns)):
                m.d.sync += self.walls[cell].eq(~self.walls[cell])
                m.d.comb += self.changing.eq(1)
        return m
