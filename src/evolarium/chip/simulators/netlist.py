"""All that is taken from Amaranth's private modules: the netlist that it writes its Verilog from."""

from typing import Any

from amaranth import Value
from amaranth.hdl import Fragment, _ir, _nir
from amaranth.lib.wiring import Component

nir = _nir
"""The kinds of cell in a netlist."""


def netlist_of(component: Component, ports: dict[str, Value]) -> Any:
    return _ir.build_netlist(Fragment.get(component, None), {name: (port, None) for name, port in ports.items()})


def cell_and_bit(net: int) -> tuple[int, int]:
    """Amaranth numbers a net by its cell in the high bits, and by its bit of that cell in the low 16."""
    return divmod(net, 1 << 16)
