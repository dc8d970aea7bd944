"""The bits of HTML in the page, whose looks are in page.css. Every name and message is escaped here."""

import html
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from evolarium.brains.base import Design, Diagram
from evolarium.core.spaces import Space
from evolarium.core.types import Array
from evolarium.core.variables import Choice
from evolarium.render.answers import gene_shares, gene_words
from evolarium.render.generation import GenerationReplay
from evolarium.render.subjects import ReplayGroup
from evolarium.runs import wording
from evolarium.runs.config.model import Config
from evolarium.runs.store.folder import Glance

# The layout of a brain's diagram, in the units of the SVG's view box. The margins hold the names.
_WIDTH = 320
_ROW = 14
_LEFT = 122
_RIGHT = 62
_LETTER = 6.3  # the width of one, on average
_MOST_UNITS = 32
_MOST_LINKS = 160
_POSITIVE = "#ffb020"
_NEGATIVE = "#40a8ff"
_FAINT = 0.14  # the least opacity of a link
_MOST_VARIABLES = 40  # of a design
_MOST_BARS = 100  # of an array in it
_MOST_NUMBERED = 6  # more bars have no room for their values
_CAPS = {"arrowleft": "←", "arrowright": "→", "arrowup": "↑", "arrowdown": "↓", "escape": "Esc"}
_Unit = tuple[int, int]  # its column, and its place there


def text(message: str, *, error: bool = False) -> str:
    return message and f'<div class="note{" error" * error}">{html.escape(message)}</div>'


def scoreboard(notes: Mapping[str, str]) -> str:
    cells = "".join(f"<div><b>{html.escape(value)}</b><br>{html.escape(name)}</div>" for name, value in notes.items())
    return f'<div class="scoreboard">{cells}</div>'


def status(name: str, glance: Glance, headline: str, failure: str = "") -> str:
    """How a run stands and, if it has a champion, its score. The tab takes its title from this."""
    config, progress, generations, report, _ = glance
    why = wording.why_it_ended(config, progress) if headline == "Finished" else failure
    lines = [
        f"<b>{headline}.</b> {html.escape(why)}",
        html.escape(f"{name}: {wording.totals(config, progress, generations)}"),
    ]
    if relation := wording.relation(progress):
        lines.append(html.escape(relation))
    if report and report.episodes:
        cells = ("".join(f"<td>{html.escape(cell)}</td>" for cell in row) for row in wording.scores(report, config))
        lines.append(f"{html.escape(wording.heading(report, config))}<table><tr>{'</tr><tr>'.join(cells)}</tr></table>")
    return f'<div class="status" data-title="{html.escape(name)} - Evolarium">{"<br>".join(lines)}</div>'


def has_episodes(config: Config) -> bool:
    """Whether one episode differs from the next."""
    return bool(config.brain) and not (config.world.deterministic and config.agents == 1)


def playing(titles: Sequence[str], episode: int | None, *, paused: bool = False, hurried: bool = False) -> str:
    who = " beside ".join(f"<b>{html.escape(title)}</b>" for title in titles)
    where = "" if episode is None else f", in episode {episode}"
    remark = " It is sped up." if hurried else ""
    if paused:
        remark = ' <span class="paused">The replay is paused.</span>'
    return f'<div class="note playing">Showing {who}{where}.{remark}</div>'


def answer(genome: str) -> str:
    return f'<pre class="answer">{html.escape(genome)}</pre>'


def designs(group: ReplayGroup) -> str:
    """That of each who plays, or who stands out in a generation."""
    shown = ""
    for part, title in zip(group.shown, group.titles, strict=True):
        if part.replayer and part.marked and (source := part.replayer.policy.design):
            whose = "the leader" if isinstance(part.replay, GenerationReplay) else ""
            if len(group.shown) > 1:
                whose = f"{whose} of {title}" if whose else title
            shown += design(f"The design of {whose}:" if whose else "Its design:", source, part.marked.genome)
    return shown


def design(title: str, source: Design, genome: Array) -> str:
    """Each variable's value, with a bar that shows where that lies between its bounds."""
    space = source.space
    row = source.row(genome)
    genes = zip(gene_shares(space, row).tolist(), gene_words(space, space.decode(row)), strict=True)
    lines = []
    for name, variable in itertools.islice(space.variables.items(), _MOST_VARIABLES):
        own = [*itertools.islice(genes, variable.length if isinstance(variable, Space) else 1)]
        cells = "".join(_gene(share, word, with_word=len(own) <= _MOST_NUMBERED) for share, word in own[:_MOST_BARS])
        kind = "array" if isinstance(variable, Space) else "choice" if isinstance(variable, Choice) else "number"
        lines.append(f'<span>{html.escape(name)}</span><div class="{kind}">{cells}</div>')
    return f'{text(title)}<div class="design">{"".join(lines)}</div>'


def _gene(share: float, word: str, *, with_word: bool) -> str:
    word = html.escape(word)
    return f'<b title="{word}" style="--share: {share:.0%}">{word * with_word}</b>'


def buttons(keys: Mapping[str, str]) -> str:
    """From each key's name and what it does: a button for each of those, which shows its keys and presses the first."""
    names: dict[str, list[str]] = {}
    for name, label in keys.items():
        names.setdefault(label, []).append(name)
    entries = []
    for label, each in names.items():
        caps = "".join(f"<kbd>{html.escape(_CAPS.get(name, name.capitalize()))}</kbd>" for name in each)
        entries.append(f'<button data-key="{html.escape(each[0])}">{caps}{html.escape(label)}</button>')
    return f'<div class="keys">{"".join(entries)}</div>'


def brain(diagram: Diagram) -> str:
    """Units from left to right, orange where positive and blue where negative, with the links that carry most."""
    columns = [column[:_MOST_UNITS].clip(-1, 1) for column in diagram.activations]
    height = _ROW * (max(map(len, columns)) + 1)
    right = np.clip(12 + _LETTER * max(map(len, diagram.outputs), default=0), _RIGHT, _LEFT)
    xs = np.linspace(_LEFT, _WIDTH - right, len(columns))
    ys = [
        height / 2 + (np.arange(len(column)) - (len(column) - 1) / 2) * min(2 * _ROW, height / (len(column) + 1))
        for column in columns
    ]
    parts = []
    for (start, source), (end, target), flow in _links(diagram, columns):
        x1, y1 = xs[start], ys[start][source]
        x2, y2 = xs[end], ys[end][target]
        # A link that leads backwards bows out, and one to the unit itself is a loop.
        bow = "L" if start < end else f"C{x1 + 22:.0f} {y1 - 22:.0f} {x2 - 22:.0f} {y2 - 22:.0f}"
        parts.append(f'<path d="M{x1:.0f} {y1:.0f}{bow} {x2:.0f} {y2:.0f}" fill="none" {_paint("stroke", flow)}/>')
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


def _links(diagram: Diagram, columns: list[Array]) -> Iterator[tuple[_Unit, _Unit, float]]:
    """The ends and signed opacity of the links that carry most. Idle ones are faint, so a small network shows whole."""
    blocks = {pair: weights[:_MOST_UNITS, :_MOST_UNITS] for pair, weights in diagram.weights.items()}
    share = min(1, _MOST_LINKS / max(1, sum(map(np.count_nonzero, blocks.values()))))
    for (start, end), weights in blocks.items():
        flows = weights * columns[start][:, None]
        flows = flows / (abs(flows).max() or 1)
        sources, targets = np.nonzero(weights)
        for link in np.argsort(-abs(flows[sources, targets]))[: math.ceil(share * len(sources))]:
            at = sources[link], targets[link]
            opacity = max(0.8 * abs(flows[at]), _FAINT)
            yield (start, at[0]), (end, at[1]), math.copysign(opacity, flows[at] or weights[at])


def _paint(part: str, value: float) -> str:
    return f'{part}="{_POSITIVE if value > 0 else _NEGATIVE}" {part}-opacity="{abs(value):.2f}"'
