"""What a simulator takes and gives: NumPy records with a field for each port."""

from typing import Protocol

import numpy as np
from amaranth import Value
from amaranth.lib.wiring import Component, Flow

from evolarium.core.types import Array, Record


class Simulator(Protocol):
    def run(self, cycles: int, **inputs: int) -> Array:
        """Set these inputs, leave the others as they are, and give the outputs just before each clock edge."""


def ports(component: Component, flow: Flow) -> dict[str, Value]:
    members = component.signature.members.items()
    return {name: Value.cast(getattr(component, name)) for name, member in members if member.flow == flow}


def record_type(signals: dict[str, Value]) -> np.dtype:
    """Ports of up to 32 bits are numbers. Wider ones are bytes, to be read with `number`."""
    return np.dtype([(name, _field_type(len(signal))) for name, signal in signals.items()])


def _field_type(bits: int) -> str:
    if bits > 32:
        return f"V{(bits + 7) // 8}"
    return "<u4" if bits > 8 else "u1"


def number(field: Record) -> int:
    return int.from_bytes(field.tobytes(), "little")


def put(record: Record, name: str, value: int) -> None:
    kind = record.dtype[name]
    record[name] = np.frombuffer(value.to_bytes(kind.itemsize, "little"), kind)[0]
