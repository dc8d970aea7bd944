"""A fitness function's genome, which is its own answer: as a picture, and as text."""

import math
from typing import Any

import numpy as np

from evolarium.core.colours import YELLOW, blend
from evolarium.core.scene import Scene
from evolarium.core.spaces import Kind, Space
from evolarium.core.types import Array
from evolarium.core.variables import Variables
from evolarium.runs.run import StoredRun
from evolarium.runs.wording import number

_LOW, _TRACK, _PALE = (40, 52, 96), (52, 60, 82), (200, 205, 220)
_MOST_ROWS, _MOST_NUMBERED, _MOST_OUTLINED = 16, 400, 10_000


def draw_answer(run: StoredRun, individual: Any) -> Scene:
    """Each gene's value, and where that lies between its bounds."""
    space, genes = run.config.space(), individual.genes.astype(float)
    low, high, logarithmic = space.genes.low, space.genes.high, space.genes.kind == Kind.LOG
    low, high, values = (np.log(each, out=each.copy(), where=logarithmic) for each in (low, high, genes))
    shares = (values - low) / np.where(high > low, high - low, 1)
    words = _words(space, individual.genome) if space.length <= _MOST_NUMBERED else []
    scene = _as_rows(space.labels, words, shares) if space.length <= _MOST_ROWS else _as_cells(words, shares)
    scene.notes = {name: f"{value:.7g}" for name, value in run.known_scores(individual).items()}
    return scene


def as_text(genome: Any) -> str:
    """In full precision, as Python would read it. A very long one is cut."""
    if isinstance(genome, dict):
        return "\n".join(f"{name} = {as_text(value)}" for name, value in genome.items())[:20_000]
    if isinstance(genome, np.ndarray):
        return repr(genome[:1000].tolist()) + f" and {len(genome) - 1000:,} more" * (len(genome) > 1000)
    return repr(genome)


def _words(space: Space, genome: Any) -> list[str]:
    if not isinstance(space, Variables):
        return [_word(value) for value in genome.tolist()]
    parts = (value.tolist() if isinstance(space.variables[name], Space) else [value] for name, value in genome.items())
    return [_word(value) for part in parts for value in part]


def _word(value: Any) -> str:
    return (number(value) if isinstance(value, float) else str(value)).replace("\n", " ")[:14]


def _as_rows(labels: list[str], words: list[str], shares: Array) -> Scene:
    rows = 1j * (np.arange(len(labels)) - (len(labels) - 1) / 2)
    scene = Scene(16, max(len(labels) + 1, 8))
    scene.text([label.replace("\n", " ")[-16:] for label in labels], rows - 3.4, 0.5, _PALE, align="right")
    scene.lines(rows - 3, rows + 3, 0.14, _TRACK)
    scene.add("ball", rows - 3 + 6 * shares, 0.45, YELLOW, z=0.1)
    scene.text(words, rows + 3.6, 0.5, align="left")
    return scene


def _as_cells(words: list[str], shares: Array) -> Scene:
    """In reading order, from dark at the lower bound to bright at the upper."""
    columns = math.ceil(math.sqrt(len(shares)))
    rows, colours = math.ceil(len(shares) / columns), blend(_LOW, YELLOW, shares).astype(np.uint8)
    scene = Scene(columns, rows, complex(columns - 1, rows - 1) / 2)
    if len(shares) > _MOST_OUTLINED:
        scene.ground = np.pad(colours, ((0, rows * columns - len(shares)), (0, 0))).reshape(rows, columns, 3)
        return scene
    places = np.arange(len(shares)) % columns + 1j * (np.arange(len(shares)) // columns)
    scene.add("box", places, (0.92, 0.92, 0.01), colours)
    if words:
        ink = np.where(shares[:, None] > 0.5, 20, 240).repeat(3, axis=1)
        scene.text(words, places, min(0.45, 1.5 / max(map(len, words))), ink)
    return scene
