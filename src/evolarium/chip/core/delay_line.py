"""Where genomes wait until they have been ranked."""

from typing import Any

from amaranth import Array, Module, Signal
from amaranth.lib.data import ArrayLayout, StructLayout
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import Component, In, Out

from evolarium.chip.design import Design, bits_for


def moves_of(individuals: int) -> ArrayLayout:
    """The same move of several genomes."""
    return ArrayLayout(2, individuals)


def sources_of(design: Design) -> ArrayLayout:
    """For each survivor, which it is of the former survivors followed by the ranked children."""
    return ArrayLayout(bits_for(design.survivors + design.population), design.survivors)


class DelayLine(Component):
    """A delay line in one memory, a generation long. Parents go round once, and children twice."""

    def __init__(self, design: Design) -> None:
        self.design = design
        super().__init__(
            {
                "parents": In(moves_of(design.survivors)),
                "children": In(moves_of(design.population)),
                "sources": In(sources_of(design)),
                "survivors": Out(moves_of(design.survivors)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        word = StructLayout(
            {"parents": self.parents.shape(), "unranked": self.children.shape(), "ranked": self.children.shape()}
        )
        m.submodules.memory = memory = Memory(shape=word, depth=2 ** bits_for(self.design.period), init=[])
        write = memory.write_port()
        read = memory.read_port()
        address = Signal.like(write.addr)
        m.d.sync += address.eq(address + 1)
        m.d.comb += [
            write.en.eq(1),
            write.addr.eq(address),
            write.data.parents.eq(self.parents),
            write.data.unranked.eq(self.children),
            write.data.ranked.eq(read.data.unranked),
            read.addr.eq(address - (self.design.period - 2)),  # reading takes a cycle, and choosing another
        ]
        candidates = Array([*read.data.parents, *read.data.ranked])
        for survivor, source in zip(self.survivors, self.sources, strict=True):
            m.d.sync += survivor.eq(candidates[source])
        return m
