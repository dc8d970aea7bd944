"""What a design costs on a Cyclone V, and how fast it runs on an ECP5."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from amaranth import Cat, Module, Signal
from amaranth.back import rtlil
from amaranth.lib.wiring import Component, In, Out

from evolarium.chip.simulators.samples import ports
from evolarium.chip.tools import temporary_folder, yowasp

_CYCLONE_V = "synth_intel_alm -family cyclonev -noiopad -noclkbuf -top top"
_ECP5 = "--package=CABGA381", "--speed=6"  # as on the ULX3S; that is the slowest grade
_WANTED_MHZ = 100
HIDE_ELEMENTS = "rename -hide w:*]"
"""Amaranth names an array's element `queue[2]`, which Yosys can confuse with bit 2 of `queue` on the way to an ECP5."""


class Resources(NamedTuple):
    cells: int
    flip_flops: int
    memory_blocks: int
    dsp_blocks: int


def resources(component: Component) -> Resources:
    with temporary_folder({"top.il": rtlil.convert(component)}) as folder:
        yowasp(folder, "yosys", "-q", "-p", f"read_rtlil top.il; {_CYCLONE_V}; tee -o cells.json stat -json")
        counts = json.loads((folder / "cells.json").read_bytes())["design"]["num_cells_by_type"]

    def total(*kinds: str) -> int:
        return sum(count for name, count in counts.items() if name.removeprefix("MISTRAL_").startswith(kinds))

    return Resources(total("ALUT", "NOT"), total("FF"), total("M10K", "MLAB"), total("MUL"))


def megahertz(component: Component) -> float:
    """The fastest clock after placing and routing, with a register at every port."""
    with temporary_folder({"top.il": rtlil.convert(_Registered(component))}) as folder:
        yowasp(folder, "yosys", "-q", "-p", f"read_rtlil top.il; {HIDE_ELEMENTS}; synth_ecp5 -top top -json top.json")
        return place_and_route(folder, "--25k", f"--freq={_WANTED_MHZ}", "--timing-allow-fail")


def place_and_route(folder: Path, *options: str) -> float:
    """Lay out top.json on an ECP5, and give its fastest clock in MHz."""
    yowasp(folder, "nextpnr_ecp5", "--quiet", "--json=top.json", "--report=timing.json", *_ECP5, *options)
    return min(clock["achieved"] for clock in json.loads((folder / "timing.json").read_bytes())["fmax"].values())


class _Registered(Component):
    """Brings any number of ports down to two pins, in a way that leaves none of their logic unused."""

    def __init__(self, inner: Component) -> None:
        self.inner = inner
        super().__init__({"serial": In(1), "parity": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.inner = self.inner
        inputs, outputs = (Cat(ports(self.inner, flow).values()) for flow in (In, Out))
        shifted_in = Signal(len(inputs))
        captured = Signal(len(outputs))
        m.d.sync += [shifted_in.eq(Cat(self.serial, shifted_in)), captured.eq(outputs)]
        m.d.comb += [inputs.eq(shifted_in), self.parity.eq(captured.xor())]
        return m
