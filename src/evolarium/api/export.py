"""Files made from runs: plots, replays and brains."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias

from evolarium.api.load import load
from evolarium.core.errors import InputError, require
from evolarium.core.outputs import check_output, write_output
from evolarium.core.settings import choose
from evolarium.exports.blueprint import blueprint
from evolarium.exports.c import c_header
from evolarium.exports.csharp import csharp_class
from evolarium.exports.javascript import javascript_module
from evolarium.runs.config.model import table_of
from evolarium.runs.front import Front
from evolarium.runs.run import StoredRun

Plotted: TypeAlias = StoredRun | Front | str | Path
_FORMATS = {
    "gif": (".gif",),
    "html": (".html", ".htm"),
    "onnx": (".onnx",),
    "c": (".h",),
    "csharp": (".cs",),
    "javascript": (".mjs", ".js"),
}


def plot(runs: Plotted | Iterable[Plotted], out: str | Path, *, force: bool = False) -> None:
    """Draw runs, or fronts from `pareto`, as PNG, SVG or PDF, as the name ends.

    A run has the best, median and mean of its fitness and score, and any archive or front.
    """
    check_output(Path(out), (".png", ".svg", ".pdf"), force)
    given = [runs] if isinstance(runs, Plotted) else runs
    if not (opened := [each if isinstance(each, Front) else _opened(each) for each in given]):
        raise InputError("There is no run to plot.")
    from evolarium.render import curves

    write_output(Path(out), curves.as_bytes(opened, Path(out).suffix[1:].lower()))


def export(
    run: StoredRun | str | Path,
    out: str | Path,
    *,
    to: str | None = None,
    generation: int | None = None,
    member: int | None = None,
    episode: int = 0,
    force: bool = False,
) -> None:
    """Write the champion, a generation's best or a member of the front, in the format `to` or that of the name.

    `onnx`, `c`, `csharp` and `javascript` hold its brain, and `gif` and `html` a replay of an unseen `episode`.
    """
    path = Path(out)
    named = {suffix: name for name, suffixes in _FORMATS.items() for suffix in suffixes}
    to = str(to or path.suffix[1:]).lower().replace("c#", "csharp")
    to = named.get(f".{to}", to)
    check_output(path, choose(_FORMATS, to, "The format"), force)
    run = _opened(run)
    individual = run.pick(generation, member)
    if to == "gif":
        from evolarium.render.gif import replay_gif

        write_output(path, replay_gif(run, individual, episode))
    elif to == "html":
        from evolarium.viewer.recording import replay_html

        write_output(path, replay_html(run, individual, episode))
    else:
        write_output(path, _brain_file(run, individual, to, path.stem))


def _brain_file(run: StoredRun, player: Any, to: str, stem: str) -> bytes:
    if (brain := run.config.brain) is None:
        raise InputError(f"{run.path} is of a fitness function, so it has no brain to export to {to}.")
    plan = blueprint(table_of(brain)["name"], brain, player.body, player.genome, to)
    if to == "javascript":
        return javascript_module(plan)
    if to != "onnx":
        return (c_header if to == "c" else csharp_class)(plan, stem)
    require("onnx", "onnx")
    from evolarium.exports.model import onnx_model

    return onnx_model(plan)


def _opened(run: StoredRun | str | Path) -> StoredRun:
    run = run if isinstance(run, StoredRun) else load(run)
    run.require_a_generation()
    return run
