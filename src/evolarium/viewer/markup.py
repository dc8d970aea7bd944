"""The bits of HTML in the page. Every name and message is escaped here."""

import html
from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from evolarium.brains.brain import Diagram

_WIDTH, _ROW, _LEFT, _RIGHT = 320, 14, 122, 62
_MOST_UNITS, _MOST_LINKS = 32, 90
_POSITIVE, _NEGATIVE = "#ffb020", "#40a8ff"


def text(message: str, *, error: bool = False) -> str:
    style = f"padding:2px 12px 8px;font-size:13px;overflow-wrap:anywhere;color:{'#ff8080' if error else '#aab'}"
    return f'<div style="{style}">{html.escape(message)}</div>'


def scoreboard(notes: Mapping[str, str]) -> str:
    cells = "".join(
        f'<div><b style="font-size:19px;color:#fff">{html.escape(value)}</b><br>{html.escape(name)}</div>'
        for name, value in notes.items()
    )
    style = "display:flex;justify-content:space-around;text-align:center;font-size:12px;padding:4px 6px 10px"
    return f'<div class="scoreboard" style="{style}">{cells}</div>'


def brain(diagram: Diagram) -> str:
    """Units from left to right, orange where positive and blue where negative, with the links that carry most."""
    columns = [column[:_MOST_UNITS].clip(-1, 1) for column in diagram.activations]
    height = _ROW * (max(map(len, columns)) + 1)
    xs = np.linspace(_LEFT, _WIDTH - _RIGHT, len(columns))
    ys = [
        height / 2 + (np.arange(len(column)) - (len(column) - 1) / 2) * min(2 * _ROW, height / (len(column) + 1))
        for column in columns
    ]
    parts = []
    for weights, sources, (left, right), (starts, ends) in zip(
        diagram.weights, columns, pairwise(xs), pairwise(ys), strict=False
    ):
        flows = weights[:_MOST_UNITS, :_MOST_UNITS] * sources[:, None]
        flows = flows / (abs(flows).max() or 1)
        strongest = np.argsort(-abs(flows), axis=None)[
            : min(np.count_nonzero(flows), _MOST_LINKS // len(diagram.weights))
        ]
        for source, target in zip(*np.unravel_index(strongest, flows.shape), strict=True):
            line = f'x1="{left:.0f}" y1="{starts[source]:.0f}" x2="{right:.0f}" y2="{ends[target]:.0f}"'
            parts.append(f"<line {line} {_paint('stroke', 0.8 * flows[source, target])}/>")
    for x, column_ys, column in zip(xs, ys, columns, strict=True):
        for y, value in zip(column_ys.tolist(), column.tolist(), strict=True):
            parts.append(f'<circle cx="{x:.0f}" cy="{y:.0f}" r="5" stroke="#667" {_paint("fill", value)}/>')
    for names, x, column_ys, anchor in (
        (diagram.inputs, _LEFT - 9, ys[0], "end"),
        (diagram.outputs, xs[-1] + 9, ys[-1], "start"),
    ):
        for name, y in zip(names, column_ys, strict=False):
            parts.append(
                f'<text x="{x:.0f}" y="{y + 4:.0f}" text-anchor="{anchor}">{html.escape(name.replace("_", " "))}</text>'
            )
    return f'<svg class="brain" viewBox="0 0 {_WIDTH} {height}" font-size="11" fill="#bbc">{"".join(parts)}</svg>'


def _paint(part: str, value: float) -> str:
    return f'{part}="{_POSITIVE if value > 0 else _NEGATIVE}" {part}-opacity="{abs(value):.2f}"'
