"""A brain as an ONNX model."""

import numpy as np
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from evolarium.brains.circuit import Operand, Signal
from evolarium.exports.blueprint import Blueprint

_OPSET, _IR_VERSION = 13, 7  # old enough for the runtimes in game engines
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

    def add(self, operator: str, *inputs: str, output: str = "", **attributes: int) -> str:
        output = output or f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], name=output, **attributes))  # type: ignore[arg-type]
        return output

    def name(self, operand: Operand) -> str:
        if isinstance(operand, Signal):
            return self.names[operand]
        self.constants.append(numpy_helper.from_array(operand, f"constant_{len(self.constants)}"))
        return self.constants[-1].name

    def compute(self, signal: Signal) -> None:
        inputs = [*map(self.name, signal.operands)]
        if signal.operation == "join":
            self.names[signal] = self.add("Concat", *inputs, axis=1)
        elif signal.operation == "at_least":
            self.names[signal] = self.add("Cast", self.add("GreaterOrEqual", *inputs), to=TensorProto.FLOAT)
        else:
            self.names[signal] = self.add(_OPERATORS[signal.operation], *inputs)


def onnx_model(blueprint: Blueprint) -> bytes:
    """Inputs `observation` and perhaps `memory`; outputs `action` and perhaps `next_memory`. Each row is one agent."""
    body, (outputs, memory), graph = blueprint.body, blueprint.circuit, _Graph()
    graph.names = {blueprint.observation: "observation"} | ({memory.before: "memory"} if memory else {})
    takes = [_rows(name, signal) for signal, name in graph.names.items()]
    for signal in blueprint.circuit.steps():
        graph.compute(signal)
    if body.continuous:
        gives = [_rows(graph.add("Identity", graph.name(outputs), output="action"), outputs)]
    else:
        index = graph.add(
            "ArgMax", graph.name(outputs), output="" if body.first_action else "action", axis=1, keepdims=0
        )
        if body.first_action:
            graph.add("Add", index, graph.name(np.array(body.first_action, np.int64)), output="action")
        gives = [helper.make_tensor_value_info("action", TensorProto.INT64, ["batch"])]
    if memory:
        gives.append(_rows(graph.add("Identity", graph.name(memory.after), output="next_memory"), memory.after))
    model = helper.make_model(
        helper.make_graph(graph.nodes, blueprint.kind, takes, gives, graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="Evolarium",
        doc_string="\n".join(blueprint.legend()),
    )
    return model.SerializeToString()


def _rows(name: str, signal: Signal) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", signal.size])
