"""A design as machine code, through the LLVM that comes with Numba: Verilator's speed with no C++ compiler."""

import ctypes
from typing import Any

import numpy as np
from amaranth.lib.wiring import Component, In, Out
from llvmlite import binding, ir

from evolarium.chip.simulators.lowering import Cycle, constant
from evolarium.chip.simulators.netlist import netlist_of
from evolarium.chip.simulators.samples import ports, put, record_type
from evolarium.core.types import Array

_SIGNATURE = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64)


class Compiled:
    def __init__(self, component: Component) -> None:
        inputs, outputs = ports(component, In), ports(component, Out)
        self._inputs = np.zeros(1, record_type(inputs))
        self._sample = record_type(outputs)
        self._engine = _compile(_loop(netlist_of(component, inputs | outputs), self._inputs.dtype, self._sample))
        self._run = _SIGNATURE(self._engine.get_function_address("run"))

    def run(self, cycles: int, **inputs: int) -> Array:
        for name, value in inputs.items():
            put(self._inputs[0], name, value)
        samples = np.empty(cycles, self._sample)
        if cycles:
            self._run(self._inputs.ctypes.data, samples.ctypes.data, cycles)
        return samples


def _loop(netlist: Any, input_type: Any, sample_type: Any) -> Any:
    """A module with one function: run(inputs, samples, cycles)."""
    module = ir.Module()
    pointer = ir.IntType(8).as_pointer()
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [pointer, pointer, ir.IntType(64)]), "run")
    inputs, samples, cycles = function.args
    entry, body, end = (function.append_basic_block() for _ in range(3))
    code = ir.IRBuilder(entry)

    def field(record: Any, start: int, kind: Any) -> Any:
        """A pointer to the field at byte `start`. It is typed, as the LLVM of older Numbas requires."""
        return code.bitcast(code.gep(record, [constant(start, 64)]), ir.IntType(8 * kind.itemsize).as_pointer())

    given = {name: code.load(field(inputs, start, kind), align=1) for name, (kind, start) in input_type.fields.items()}
    given = {name: code.trunc(value, ir.IntType(netlist.top.ports_i[name][1])) for name, value in given.items()}
    code.branch(body)

    code.position_at_end(body)
    done = code.phi(cycles.type)
    sample = code.gep(samples, [code.mul(done, constant(sample_type.itemsize, 64))])
    cycle = Cycle(netlist, code, given)
    for name, (kind, start) in sample_type.fields.items():
        value = cycle.resize(cycle.read(netlist.top.ports_o[name]), 8 * kind.itemsize)
        code.store(value, field(sample, start, kind), align=1)
    cycle.clock()
    one_more = code.add(done, constant(1, 64))
    done.add_incoming(constant(0, 64), entry)
    done.add_incoming(one_more, body)
    code.cbranch(code.icmp_signed("<", one_more, cycles), body, end)
    ir.IRBuilder(end).ret_void()
    return module


def _compile(source: Any) -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    machine = binding.Target.from_default_triple().create_target_machine(opt=1, jit=True)
    engine = binding.create_mcjit_compiler(binding.parse_assembly(str(source)), machine)
    engine.finalize_object()
    return engine
