"""A fitness function's genome, as a scene and as text. It has no episode to replay."""

import math
from typing import Any

import numpy as np

from evolarium.core.colours import PALE_GREY, YELLOW, blend
from evolarium.core.scene import Scene
from evolarium.core.spaces import Kind, Space
from evolarium.core.types import Array
from evolarium.core.variables import Variables
from evolarium.runs.run import StoredRun
from evolarium.runs.wording import short

_LOW_COLOUR = 40, 52, 96
_TRACK_COLOUR = 52, 60, 82
_MOST_ROWS = 16  # more genes than this are drawn as cells
_MOST_NUMBERED = 400  # more cells than this have no room for their values
_MOST_OUTLINED = 10_000  # more cells than this are the pixels of one picture
_MOST_LETTERS = 20_000
_MOST_VALUES = 1000


def draw_answer(run: StoredRun, individual: Any) -> Scene:
    """Each gene's value, and where that lies between its bounds."""
    space = run.config.space()
    shares = gene_shares(space, individual.genes)
    words = gene_words(space, individual.genome) if space.length <= _MOST_NUMBERED else []
    scene = _as_rows(space.labels, words, shares) if space.length <= _MOST_ROWS else _as_cells(words, shares)
    scene.notes = {name: f"{value:.7g}" for name, value in run.known_scores(individual).items()}
    return scene


def as_text(genome: Any) -> str:
    """In full precision, as Python would read it. A very long one is cut."""
    if isinstance(genome, dict):
        return "\n".join(f"{name} = {as_text(value)}" for name, value in genome.items())[:_MOST_LETTERS]
    if isinstance(genome, np.ndarray):
        rest = f" and {len(genome) - _MOST_VALUES:,} more" if len(genome) > _MOST_VALUES else ""
        return f"{genome[:_MOST_VALUES].tolist()}{rest}"
    return repr(genome)


def gene_shares(space: Space, genes: Array) -> Array:
    """Where each gene lies, from 0 at its lower bound to 1 at its upper."""
    low, high, values = (
        np.log(each, out=each.copy(), where=space.genes.kind == Kind.LOG)
        for each in (space.genes.low, space.genes.high, genes.astype(float))
    )
    return (values - low) / np.where(high > low, high - low, 1)


def gene_words(space: Space, genome: Any) -> list[str]:
    if not isinstance(space, Variables):
        return [short(value) for value in genome.tolist()]
    parts = (value.tolist() if isinstance(space.variables[name], Space) else [value] for name, value in genome.items())
    return [short(value) for part in parts for value in part]


def _as_rows(labels: list[str], words: list[str], shares: Array) -> Scene:
    """A slider for each gene, with its name on the left and its value on the right."""
    rows = 1j * (np.arange(len(labels)) - (len(labels) - 1) / 2)
    names = [label.replace("\n", " ")[-16:] for label in labels]
    scene = Scene(width=16, height=max(len(labels) + 1, 8))
    scene.text(names, at=rows - 3.4, size=0.5, colour=PALE_GREY, align="right")
    scene.lines(rows - 3, rows + 3, width=0.14, colour=_TRACK_COLOUR)
    scene.add("ball", at=rows - 3 + 6 * shares, size=0.45, colour=YELLOW, z=0.1)
    scene.text(words, at=rows + 3.6, size=0.5, align="left")
    return scene


def _as_cells(words: list[str], shares: Array) -> Scene:
    """In reading order, from dark at the lower bound to bright at the upper."""
    columns = math.ceil(math.sqrt(len(shares)))
    rows = math.ceil(len(shares) / columns)
    colours = blend(_LOW_COLOUR, YELLOW, shares).astype(np.uint8)
    scene = Scene(columns, rows, complex(columns - 1, rows - 1) / 2)
    if len(shares) > _MOST_OUTLINED:
        scene.ground = np.pad(colours, ((0, rows * columns - len(shares)), (0, 0))).reshape(rows, columns, 3)
        return scene
    places = np.arange(len(shares)) % columns + 1j * (np.arange(len(shares)) // columns)
    scene.add("box", places, size=(0.92, 0.92, 0.01), colour=colours)
    if words:
        ink = np.where(shares[:, None] > 0.5, 20, 240).repeat(3, axis=1)  # dark on bright cells, and light on dark
        scene.text(words, places, size=min(0.45, 1.5 / max(map(len, words))), colour=ink)
    return scene
