"""A player as the content of a file: its brain, its design, or both."""

from evolarium.core.errors import InputError, require
from evolarium.engine.player import Player
from evolarium.exports.blueprint import blueprint
from evolarium.exports.c import c_header
from evolarium.exports.csharp import csharp_class
from evolarium.exports.design import ExportedDesign
from evolarium.exports.javascript import javascript_module
from evolarium.exports.layout import indented, text
from evolarium.runs.config.model import table_of


def player_file(player: Player, to: str, stem: str) -> bytes:
    """`stem` is the name of the file, without its ending."""
    config = player.config
    source = config.design()
    design = source and ExportedDesign(source.space, source.row(player.genome))
    if to == "json":
        if not design:
            raise InputError(
                "JSON is for a world's DESIGN, and this has none. Export to javascript, c, csharp or onnx."
            )
        return text(["{", *indented(design.json_lines()), "}"])
    plan = None
    if not config.world.has_only_a_design:
        plan = blueprint(table_of(config.brain)["name"], config.brain, player.body, player.genome, to)
    if to == "javascript":
        return javascript_module(plan, design)
    if to != "onnx":
        return (c_header if to == "c" else csharp_class)(plan, stem, design)
    if not plan:
        raise InputError(
            "ONNX is for a brain, and this world has only a DESIGN. Export to json, javascript, c or csharp."
        )
    require("onnx", "onnx")
    from evolarium.exports.model import onnx_model

    return onnx_model(plan, design)
