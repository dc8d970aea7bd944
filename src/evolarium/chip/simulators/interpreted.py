"""Amaranth's own simulator: slow, but it writes waves."""

from typing import Any

import numpy as np
from amaranth import ClockDomain, Module, sim
from amaranth.lib.wiring import Component, In, Out

from evolarium.chip.simulators.samples import ports, put, record_type
from evolarium.core.types import Array

_SECONDS_A_CYCLE = 1e-8


class Interpreted:
    def __init__(self, component: Component) -> None:
        self._inputs = ports(component, In)
        self._outputs = ports(component, Out)
        self._samples = np.zeros(0, record_type(self._outputs))
        self._taken = 0
        self._changes: dict[str, int] = {}

        m = Module()
        m.domains.sync = self._domain = ClockDomain()
        m.submodules.chip = component
        self._simulator = sim.Simulator(m)
        self._simulator.add_clock(_SECONDS_A_CYCLE)
        self._simulator.add_testbench(self._sample)
        self.write_vcd = self._simulator.write_vcd

    def run(self, cycles: int, **inputs: int) -> Array:
        self._samples = np.zeros(cycles, self._samples.dtype)
        self._taken = 0
        self._changes = inputs
        while self._taken < cycles:
            self._simulator.advance()
        return self._samples

    async def _sample(self, context: Any) -> None:
        while True:
            for name, value in self._changes.items():
                context.set(self._inputs[name], value)
            for name, port in self._outputs.items():
                put(self._samples[self._taken], name, context.get(port))
            self._taken += 1
            await context.negedge(self._domain.clk)
