"""A brain as an ONNX model."""

import json

import numpy as np
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from evolarium.brains.circuit import Operand, Signal
from evolarium.core.body import WAIT, Body
from evolarium.exports.blueprint import Blueprint
from evolarium.exports.design import ExportedDesign
from evolarium.exports.legend import legend

# These versions of ONNX are old enough for the runtimes in game engines.
_OPSET = 13
_IR_VERSION = 7
_LOWEST = float(np.finfo(np.float32).min)
_OPERATORS = {
    "affine": "Gemm",
    "tanh": "Tanh",
    "floor": "Floor",
    "+": "Add",
    "-": "Sub",
    "*": "Mul",
    "/": "Div",
    "min": "Min",
    "max": "Max",
}


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self.names: dict[Signal, str] = {}

    def add(self, operator: str, *inputs: str, output: str = "", **attributes: int | list[int]) -> str:
        output = output or f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], name=output, **attributes))  # type: ignore[arg-type]
        return output

    def name(self, operand: Operand) -> str:
        if isinstance(operand, Signal):
            return self.names[operand]
        self.constants.append(numpy_helper.from_array(operand, f"constant_{len(self.constants)}"))
        return self.constants[-1].name

    def integers(self, *values: int) -> str:
        return self.name(np.array(values, np.int64))

    def real(self, value: float) -> str:
        return self.name(np.array(value, np.float32))

    def reshape(self, tensor: str, *shape: int, output: str = "") -> str:
        """The tensor as rows of this shape, as many as it fills."""
        return self.add("Reshape", tensor, self.integers(-1, *shape), output=output)

    def cast(self, tensor: str, to: int = TensorProto.FLOAT) -> str:
        return self.add("Cast", tensor, to=to)

    def where(self, flags: str, values: str, otherwise: str) -> str:
        return self.add("Where", self.cast(flags, TensorProto.BOOL), values, otherwise)

    def best_legal(self, values: str, flags: str) -> str:
        """A legal action beats a forbidden one even if its value is NaN or minus infinity."""
        lowest = self.real(_LOWEST)
        numbers = self.add("Where", self.add("Greater", values, lowest), values, lowest)
        best = self.add("ArgMax", self.where(flags, numbers, self.real(-np.inf)), axis=1)
        return self.where(self.add("ReduceMax", flags, axes=[1]), self.cast(best), self.real(WAIT))

    def numbered(self, index: str, body: Body) -> str:
        """An index from 0 as the world's own number for that action, which float32 might not hold."""
        whole = self.cast(index, TensorProto.INT64)
        if not body.first_action:
            return whole
        number = self.add("Add", whole, self.integers(body.first_action))
        return self.add("Where", self.add("Less", index, self.real(0)), self.integers(*body.waiting), number)

    def compute(self, signal: Signal) -> str:
        inputs = [*map(self.name, signal.operands)]
        match signal.operation, inputs:
            case "join", parts:
                return self.add("Concat", *parts, axis=1)
            case "part", [whole]:
                return self.add(
                    "Gather", whole, self.integers(*range(signal.start, signal.start + signal.size)), axis=1
                )
            case "at_least", _:
                return self.cast(self.add("GreaterOrEqual", *inputs))
            case "where", [values, flags, otherwise]:
                return self.where(flags, values, otherwise)
            case "argmax", [values]:
                return self.cast(self.add("ArgMax", values, axis=1))
            case "argmax", [values, flags]:
                return self.best_legal(values, flags)
            case "finite", [values, in_place_of_nan, limit]:
                numbers = self.add("Where", self.add("IsNaN", values), in_place_of_nan, values)
                return self.add("Max", self.add("Min", numbers, limit), self.add("Neg", limit))
            case "stack", [rows]:
                return self.reshape(rows, signal.size)
            case "row", [stack, index]:
                rows = self.reshape(stack, signal.operands[0].size // signal.size, signal.size)
                return self.add("GatherND", rows, self.cast(index, TensorProto.INT64), batch_dims=1)
        return self.add(_OPERATORS[signal.operation], *inputs)


def onnx_model(blueprint: Blueprint, design: ExportedDesign | None = None) -> bytes:
    """Inputs `observation`, perhaps `allowed` and `memory`; outputs `action`, perhaps `next_memory`; a row an agent."""
    _, body, observation, allowed, (action, memory), per_row = blueprint
    graph = _Graph()
    count = len(body.actions)
    takes = [_batch("observation", *body.observation_shape)]
    # Where actions are rated, the network sees each agent's rows as so many agents with the same memory.
    graph.names[observation] = graph.reshape("observation", observation.size) if per_row else "observation"
    if allowed:
        takes.append(_batch("allowed", count, kind=TensorProto.BOOL))
        graph.names[allowed] = graph.cast("allowed")
    if memory:
        takes.append(_batch("memory", memory.before.size))
        graph.names[memory.before] = "memory"
    if per_row and per_row.memory:
        before = per_row.memory.before
        graph.names[before] = graph.reshape(graph.add("Tile", "memory", graph.integers(1, count)), before.size)
    for signal in blueprint.circuit.steps():
        graph.names[signal] = graph.compute(signal)
    if body.discrete:
        number = graph.numbered(graph.name(action), body)
        gives = [_batch(graph.reshape(number, output="action"), kind=TensorProto.INT64)]
    else:
        gives = [_batch(graph.add("Identity", graph.name(action), output="action"), action.size)]
    if memory:
        gives.append(_batch(graph.add("Identity", graph.name(memory.after), output="next_memory"), memory.after.size))
    model = helper.make_model(
        helper.make_graph(graph.nodes, blueprint.kind, takes, gives, graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="Evolarium",
        doc_string="\n".join(legend(body)),
    )
    if design:
        helper.set_model_props(model, {"design": json.dumps(design.data)})
    return model.SerializeToString()


def _batch(name: str, *shape: int, kind: int = TensorProto.FLOAT) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, kind, ["batch", *shape])
