"""VGA's 640 x 480 at 60 frames a second. A line and a frame each begin with their sync pulse."""

from typing import Any, NamedTuple

from amaranth import Module, Mux
from amaranth.lib.wiring import Component, In, Out

PIXELS_A_SECOND = 25_000_000
"""What the boards' oscillators give. The standard's 25,175,000 is 0.7% more."""


class Timing(NamedTuple):
    sync: int
    back_porch: int
    visible: int
    front_porch: int

    @property
    def begin(self) -> int:
        return self.sync + self.back_porch

    @property
    def total(self) -> int:
        return sum(self)


LINE = Timing(sync=96, back_porch=48, visible=640, front_porch=16)
FRAME = Timing(sync=2, back_porch=33, visible=480, front_porch=10)


class Scan(Component):
    """One axis of the beam, which also measures off `tiles` tiles of `side` pixels, from the visible pixel `margin`."""

    def __init__(self, timing: Timing, margin: int, tiles: int, side: int) -> None:
        self.timing = timing
        self.margin = margin
        self.tiles = tiles
        self.side = side
        flags = dict.fromkeys(("ending", "sync", "visible", "in_maze"), Out(1))
        counters = {"position": Out(range(timing.total)), "tile": Out(range(tiles)), "offset": Out(range(side))}
        super().__init__({"advance": In(1)} | flags | counters)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        timing = self.timing
        position = self.position
        m.d.comb += [
            self.ending.eq(self.advance & (position == timing.total - 1)),
            self.sync.eq(position < timing.sync),
            self.visible.eq((position >= timing.begin) & (position < timing.begin + timing.visible)),
        ]
        with m.If(self.advance):
            m.d.sync += [position.eq(Mux(self.ending, 0, position + 1)), self.offset.eq(self.offset + 1)]
            with m.If(position == timing.begin + self.margin - 1):
                m.d.sync += [self.in_maze.eq(1), self.tile.eq(0), self.offset.eq(0)]
            with m.Elif(self.offset == self.side - 1):
                m.d.sync += [self.tile.eq(self.tile + 1), self.offset.eq(0)]
                with m.If(self.tile == self.tiles - 1):
                    m.d.sync += self.in_maze.eq(0)
        return m
