"""Choosing parents, crossover and mutation."""

from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib.data import ArrayLayout
from amaranth.lib.wiring import Component, In, Out

from evolarium.chip.core.delay_line import moves_of
from evolarium.chip.design import Design, bits_for


class Variation(Component):
    """Makes one move of every child in each cycle. While `fresh`, parents and children alike are random.

    The low bits of `noise` give each child its mask or its random move. Those above give the random parents, or the
    bits to mutate. As a generation is `ending`, all of it picks the next parents.
    """

    def __init__(self, design: Design) -> None:
        self.design = design
        super().__init__(
            {
                "phase": In(range(design.period)),
                "ending": In(1),
                "fresh": In(1),
                "noise": In(32 * len(design.salts)),
                "survivors": In(moves_of(design.survivors)),
                "parents": Out(moves_of(design.survivors)),
                "children": Out(moves_of(design.population)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        design = self.design
        spare = self.noise[2 * design.population :]
        m.d.comb += self.parents.eq(Mux(self.fresh, spare, self.survivors))

        couples = Signal(ArrayLayout(ArrayLayout(bits_for(design.survivors), 2), design.population))
        with m.If(self.ending):
            m.d.sync += couples.eq(self.noise)
        for index, (child, (mother, father)) in enumerate(zip(self.children, couples, strict=True)):
            chance = self.noise.word_select(index, 2)  # a random move, whose low bit is also the crossover mask
            move = self.survivors[Mux(chance[0], father, mother)]
            # The mutants come last, and so win ties in the ranking: that lets harmless changes build up.
            if (mutant := index - (design.population - design.mutants)) >= 0:
                move ^= self._flip(m, spare.word_select(mutant, bits_for(2 * design.moves)), f"mutant_{mutant}")
            m.d.sync += child.eq(Mux(self.fresh, chance, move))
        return m

    def _flip(self, m: Module, draw: Value, name: str) -> Value:
        """What to XOR into each move of a genome, so that exactly one of its bits changes."""
        accepted = Signal.like(draw, name=f"{name}_accepted")
        site = Signal(range(2 * self.design.period), name=f"{name}_site")
        with m.If(draw < 2 * self.design.moves):  # rejection sampling keeps all bits equally likely
            m.d.sync += accepted.eq(draw)
        with m.If(self.ending):
            m.d.sync += site.eq(accepted + 2 * self.design.idle)
        return (self.phase == site[1:]) << site[0]
