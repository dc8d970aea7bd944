"""The genetic algorithm in hardware.

Genomes are never held whole. They stream past, one move of every individual in each cycle:

    delay_line --survivors--> variation --children--> walkers --where they end--> ranking --who survives--> delay_line

A generation is ranked while the next one walks, and its best breed in the one after that. Nothing ever waits.
"""

from typing import Any

from amaranth import Cat, Module, ResetInserter, Signal
from amaranth.lib.wiring import Component, In, Out

from evolarium.chip.core.delay_line import DelayLine
from evolarium.chip.core.noise import Noise
from evolarium.chip.core.ranking import Ranking
from evolarium.chip.core.variation import Variation
from evolarium.chip.core.walker import Walker
from evolarium.chip.design import FRESH_GENERATIONS, SEED_BITS, SOUTH, Design


class Core(Component):
    """Hold `start` high for a cycle to take `walls` and `seed` and begin; docs/chip.md describes every port."""

    def __init__(self, design: Design) -> None:
        self.design = design
        nowhere = sum(SOUTH << 2 * move for move in range(design.moves))  # a route that never leaves the start
        super().__init__(
            {
                "start": In(1),
                "seed": In(SEED_BITS),
                "walls": In(design.rows * design.columns),
                "busy": Out(1),
                "solved": Out(1),
                "exhausted": Out(1),
                "tick": Out(1),
                "generation": Out(range(design.generations + 1)),
                "route": Out(2 * design.moves, init=nowhere),
                "children": Out(2 * design.population),
                "merits": Out(design.merit_bits * design.survivors),
            }
        )
        self._phase = Signal(range(design.period), name="phase")  # the cycle within a generation
        self._ending = Signal(name="ending")  # high in a generation's last cycle
        self._age = Signal(range(FRESH_GENERATIONS + 1), name="age")  # generations since the last restart

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        design = self.design
        m.submodules.noise = noise = Noise(design)
        m.submodules.delay_line = delay_line = DelayLine(design)
        m.submodules.variation = variation = Variation(design)
        m.submodules.ranking = ranking = ResetInserter(self._age == 0)(Ranking(design))
        m.d.comb += [
            noise.load.eq(self.start),
            noise.seed.eq(self.seed),
            delay_line.sources.eq(ranking.sources),
            delay_line.parents.eq(variation.parents),
            delay_line.children.eq(variation.children),
            variation.phase.eq(self._phase),
            variation.ending.eq(self._ending),
            variation.fresh.eq(self._age < FRESH_GENERATIONS),
            variation.noise.eq(noise.bits),
            variation.survivors.eq(delay_line.survivors),
            ranking.phase.eq(self._phase),
            self.children.eq(variation.children),
            self.merits.eq(ranking.merits),
        ]

        held_walls = Signal.like(self.walls)
        first = Signal()
        with m.If(self.start):
            m.d.sync += held_walls.eq(self.walls)
        m.d.sync += first.eq(self._phase == design.idle)
        for child in range(design.population):
            m.submodules[f"walker_{child}"] = walker = Walker(design)
            m.d.comb += [
                walker.walls.eq(held_walls),
                walker.first.eq(first),
                walker.move.eq(variation.children[child]),
                ranking.ends[child].eq(walker.cell),
            ]
        self._control(m, ranking, delay_line)
        return m

    def _control(self, m: Module, ranking: Ranking, delay_line: DelayLine) -> None:
        """Count cycles and generations, keep the best route, and restart or stop."""
        leader = ranking.merits[0]
        stalled = Signal(range(self.design.patience + 1))  # generations since the leader improved
        record = Signal.like(leader)  # the best merit so far
        copying = Signal()  # high while the leader's moves stream into `route`

        m.d.sync += [
            self._phase.eq(self._phase + self.busy),
            self._ending.eq(self._phase == self.design.period - 2),
            self.tick.eq(self._ending),
        ]
        with m.If(ranking.improved):
            m.d.sync += stalled.eq(0)
        with m.If(copying):
            m.d.sync += self.route.eq(Cat(self.route[2:], delay_line.survivors[0]))

        with m.If(self._ending):
            m.d.sync += [self._phase.eq(0), self.generation.eq(self.generation + 1), copying.eq(0)]
            with m.If(stalled == self.design.patience):
                m.d.sync += [stalled.eq(0), self._age.eq(0)]
            with m.Else():
                m.d.sync += [stalled.eq(stalled + 1), self._age.eq(self._age + (self._age < FRESH_GENERATIONS))]
            with m.If(record == self.design.goal_merit):
                m.d.sync += [self.busy.eq(0), self.solved.eq(1)]
            with m.Elif(self.generation == self.design.generations - 1):
                m.d.sync += [self.busy.eq(0), self.exhausted.eq(1)]
            with m.Elif(leader > record):
                m.d.sync += [record.eq(leader), copying.eq(1)]

        with m.If(self.start):
            outputs = self.solved, self.exhausted, self.tick, self.generation, self.route
            registers = self._phase, self._age, stalled, record, copying, self._ending
            m.d.sync += [*(signal.eq(signal.init) for signal in outputs + registers), self.busy.eq(1)]
