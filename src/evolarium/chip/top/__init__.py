"""The whole machine: buttons to enter a maze, the core to solve it, and a screen. Its clock is the pixel clock."""

from typing import Any

from amaranth import Cat, EnableInserter, Module, Mux, Signal
from amaranth.lib.wiring import Component, In, Out

from evolarium.chip.core import Core
from evolarium.chip.design import SEED_BITS
from evolarium.chip.mazes import Puzzle
from evolarium.chip.top.beam import PIXELS_A_SECOND
from evolarium.chip.top.caption import Status
from evolarium.chip.top.controls import Debouncer, Editor
from evolarium.chip.top.screen import DEPTH, Screen

BUTTONS = "up", "right", "down", "left", "toggle", "search"
SWITCHES = "reverse", "slow"
SETTLING_CYCLES = PIXELS_A_SECOND // 100  # 10 ms, for a button to stop bouncing
FRAMES_A_SLOW_GENERATION = 4


class TopLevel(Component):
    """Wakes with `puzzle`'s maze. The first search has `seed`, and each later one the next. Inputs are high when on."""

    def __init__(self, puzzle: Puzzle, *, seed: int = 0, settling: int = SETTLING_CYCLES) -> None:
        self.puzzle = puzzle
        self.seed = seed
        self.settling = settling
        controls = dict.fromkeys(BUTTONS + SWITCHES, In(1))
        colours = dict.fromkeys(("red", "green", "blue"), Out(DEPTH))
        super().__init__(controls | colours | {"hsync": Out(1), "vsync": Out(1), "visible": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        running = Signal()
        m.submodules.core = core = EnableInserter(running)(Core(self.puzzle.design))
        m.submodules.debouncer = debouncer = Debouncer(BUTTONS + SWITCHES, self.settling)
        m.submodules.editor = editor = Editor(self.puzzle)
        m.submodules.screen = screen = Screen(self.puzzle.design)
        held = debouncer.held
        pressed = debouncer.pressed

        m.d.comb += [debouncer.contacts[name].eq(getattr(self, name)) for name in BUTTONS + SWITCHES]
        for way, opposite in ("up", "down"), ("down", "up"), ("left", "right"), ("right", "left"):
            m.d.comb += getattr(editor, way).eq(Mux(held.reverse, pressed[opposite], pressed[way]))
        m.d.comb += editor.toggle.eq(pressed.toggle)

        next_seed = Signal(SEED_BITS, init=self.seed)
        searched = Signal()
        m.d.comb += [core.start.eq(pressed.search), core.seed.eq(next_seed), core.walls.eq(editor.walls)]
        with m.If(editor.changing):
            m.d.sync += searched.eq(0)
        with m.Elif(core.start):
            m.d.sync += [searched.eq(1), next_seed.eq(next_seed + 1)]

        # In slow motion the core rests between generations, when its route is whole.
        frames = Signal(range(FRAMES_A_SLOW_GENERATION))
        ticked = Signal()
        m.d.sync += [frames.eq(frames + screen.frame_ending), ticked.eq(core.tick)]
        m.d.comb += running.eq(~(held.slow & core.tick) | core.start | (screen.frame_ending & (frames == 0)))

        progress = Mux(core.solved, Status.SOLVED, Mux(core.exhausted, Status.GAVE_UP, Status.SEARCHING))
        m.d.comb += [
            screen.walls.eq(editor.walls),
            screen.cursor.eq(editor.cursor),
            screen.route.eq(core.route),
            screen.starting.eq(core.start),
            screen.counting.eq(core.tick & ~ticked),
            screen.status.eq(Mux(searched, progress, Status.EDITING)),
            Cat(self.red, self.green, self.blue).eq(screen.colour),
            Cat(self.hsync, self.vsync, self.visible).eq(Cat(screen.hsync, screen.vsync, screen.visible)),
        ]
        return m
