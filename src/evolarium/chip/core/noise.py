"""Random bits, new in every cycle."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib.wiring import Component, In, Out

from evolarium.chip.design import SEED_BITS, XORSHIFT, Design


class Noise(Component):
    """32-bit xorshift generators, side by side."""

    def __init__(self, design: Design) -> None:
        self.salts = design.salts
        super().__init__({"load": In(1), "seed": In(SEED_BITS), "bits": Out(32 * len(self.salts))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        left, right, left_again = XORSHIFT
        for index, salt in enumerate(self.salts):
            state = Signal(32, name=f"state_{index}")
            mixed = (state ^ state.shift_left(left))[:32]
            mixed ^= mixed.shift_right(right)
            mixed ^= mixed.shift_left(left_again)
            # A salt's halves differ, so no seed gives 0, where xorshift would stay.
            m.d.sync += state.eq(Mux(self.load, Cat(self.seed, self.seed) ^ salt, mixed))
            m.d.comb += self.bits.word_select(index, 32).eq(state)
        return m
