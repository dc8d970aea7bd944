"""The colour of each pixel, worked out as the beam passes."""

from typing import Any

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib.wiring import Component, In, Out

from evolarium.chip.core.walker import cell_of, wall_at
from evolarium.chip.design import EAST, NORTH, SOUTH, WEST, Design
from evolarium.chip.top.beam import FRAME, LINE, Scan
from evolarium.chip.top.caption import Caption, Status
from evolarium.chip.top.trail import Trail

DEPTH = 2
"""Bits in each of red, green and blue."""
_BLACK = 0, 0, 0
_WHITE = 3, 3, 3
_FLOOR = 0, 0, 1
_WALL = 2, 2, 2
_ROUTE = 3, 3, 0
_START = 0, 2, 0
_GOAL = 3, 0, 0
_CURSOR = 0, 3, 3
_MAZE_SIDE = 400  # pixels
_MAZE_TOP = 24  # pixels


class Screen(Component):
    """The sync pulses are low, and the colour is black wherever the beam is not `visible`."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self.side = _MAZE_SIDE // max(design.rows, design.columns)
        super().__init__(
            {
                "walls": In(design.rows * design.columns),
                "cursor": In(cell_of(design)),
                "route": In(2 * design.moves),
                "status": In(Status),
                "starting": In(1),
                "counting": In(1),
                "colour": Out(3 * DEPTH),
            }
            | dict.fromkeys(("hsync", "vsync", "visible", "frame_ending"), Out(1))
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        design = self.design
        left = (LINE.visible - self.side * design.columns) // 2
        top = _MAZE_TOP + (_MAZE_SIDE - self.side * design.rows) // 2
        m.submodules.across = across = Scan(LINE, left, design.columns, self.side)
        m.submodules.down = down = Scan(FRAME, top, design.rows, self.side)
        m.submodules.trail = trail = Trail(design)
        m.submodules.caption = caption = Caption(design)
        cell = Signal(cell_of(design))
        m.d.comb += [
            across.advance.eq(1),
            down.advance.eq(across.ending),
            self.frame_ending.eq(down.ending),
            cell.x.eq(across.tile),
            cell.y.eq(design.rows - 1 - down.tile),
            trail.walls.eq(self.walls),
            trail.route.eq(self.route),
            trail.pixel.eq(across.position),
            trail.y.eq(cell.y),
            caption.pixel.eq(across.position),
            caption.line.eq(down.position),
            caption.status.eq(self.status),
            caption.starting.eq(self.starting),
            caption.counting.eq(self.counting),
        ]
        m.d.sync += [
            self.hsync.eq(~across.sync),
            self.vsync.eq(~down.sync),
            self.visible.eq(across.visible & down.visible),
        ]

        u, v = across.offset, down.offset  # the pixel within its tile
        in_maze = across.in_maze & down.in_maze
        layers = [  # the later covers the earlier
            (_FLOOR, 1),
            (_WALL, wall_at(design, self.walls, cell.x, cell.y)),
            (_START, (cell.x == 0) & (cell.y == 0)),
            (_GOAL, (cell.x == design.columns - 1) & (cell.y == design.rows - 1)),
            (_BLACK, ~(self._inset(u, 1) & self._inset(v, 1))),
            (_ROUTE, self._on_route(trail.sides[cell.x], u, v) & (self.status != Status.EDITING)),
            (_CURSOR, (cell == self.cursor) & ~(self._inset(u, 3) & self._inset(v, 3))),
            (_BLACK, ~in_maze),
            (_WHITE, caption.ink),
        ]
        for colour, shown in layers:
            with m.If(shown):
                m.d.sync += self.colour.eq(Cat(Const(level, DEPTH) for level in colour))
        return m

    def _inset(self, offset: Value, border: int) -> Value:
        """Whether this offset lies at least `border` pixels from both edges of its tile."""
        return (offset >= border) & (offset < self.side - border)

    def _on_route(self, sides: Value, u: Value, v: Value) -> Value:
        """A line from the middle of the tile to each of these sides."""
        near = self.side * 2 // 5
        far = self.side - near
        upright = self._inset(u, near) & (sides[NORTH] & (v < far) | sides[SOUTH] & (v >= near))
        level = self._inset(v, near) & (sides[WEST] & (u < far) | sides[EAST] & (u >= near))
        return upright | level
