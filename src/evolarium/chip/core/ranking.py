"""Scoring and ranking."""

import itertools
from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib.data import ArrayLayout
from amaranth.lib.wiring import Component, In, Out

from evolarium.chip.core.delay_line import sources_of
from evolarium.chip.core.walker import cell_of
from evolarium.chip.design import Design

_WALKS_END = 2
"""The cycle of the next generation in which the walkers show their last move."""


class Ranking(Component):
    """Scores one child a cycle, and inserts it into the survivors, which are sorted with the best first.

    A child that ends on the same cell as a survivor replaces it, so copies of the leader never crowd out the rest.
    """

    def __init__(self, design: Design) -> None:
        self.design = design
        super().__init__(
            {
                "phase": In(range(design.period)),
                "ends": In(ArrayLayout(cell_of(design), design.population)),
                "merits": Out(ArrayLayout(design.merit_bits, design.survivors)),
                "sources": Out(sources_of(design), init=range(design.survivors)),
                "improved": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        design = self.design
        sources = Signal.like(self.sources, name="sorted")
        merit = Signal.like(self.merits[0])
        source = Signal.like(sources[0])
        entering = Signal()

        queue = Signal(self.ends.shape(), reset_less=True)
        with m.If(self.phase == _WALKS_END):
            m.d.sync += queue.eq(self.ends)
        with m.Else():
            m.d.sync += [ahead.eq(behind) for ahead, behind in itertools.pairwise(queue)]

        child = self.phase - (_WALKS_END + 1)
        m.d.sync += [source.eq(design.survivors + child), entering.eq((child >= 0) & (child < design.population))]
        with m.Switch(queue[0].as_value()):  # a table, where x * y would take a multiplier
            for x, y in itertools.product(range(design.columns), range(design.rows)):
                with m.Case(cell_of(design).const({"x": x, "y": y}).as_bits()):
                    m.d.sync += merit.eq(design.merit(x, y))

        beaten = [entering & (merit >= held) for held in self.merits]
        tied = Cat(merit == held for held in self.merits).any()
        m.d.sync += self.improved.eq(beaten[0] & ~tied)
        for place in range(design.survivors):
            with m.If(beaten[place] & ~beaten[place - 1] if place else beaten[0]):
                m.d.sync += [self.merits[place].eq(merit), sources[place].eq(source)]
            if place:
                with m.Elif(beaten[place] & ~tied):
                    m.d.sync += [self.merits[place].eq(self.merits[place - 1]), sources[place].eq(sources[place - 1])]

        with m.If(self.phase == design.period - 2):
            m.d.sync += self.sources.eq(sources)
            m.d.sync += [held.eq(place) for place, held in enumerate(sources)]
        return m
