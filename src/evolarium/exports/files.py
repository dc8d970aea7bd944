"""A brain as the content of a file."""

from evolarium.brains.base import Brain
from evolarium.core.body import Body
from evolarium.core.errors import require
from evolarium.core.types import Array
from evolarium.exports.blueprint import blueprint
from evolarium.exports.c import c_header
from evolarium.exports.csharp import csharp_class
from evolarium.exports.javascript import javascript_module


def brain_file(name: str, brain: Brain, body: Body, genome: Array, to: str, stem: str) -> bytes:
    """`name` is that of the kind of brain, and `stem` that of the file."""
    plan = blueprint(name, brain, body, genome, to)
    if to == "javascript":
        return javascript_module(plan)
    if to != "onnx":
        return (c_header if to == "c" else csharp_class)(plan, stem)
    require("onnx", "onnx")
    from evolarium.exports.model import onnx_model

    return onnx_model(plan)
