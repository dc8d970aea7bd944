"""One genome as a figure: a player's design and links, or a function's genes."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb

from evolarium.brains.base import Diagram
from evolarium.engine.player import Individual, Player
from evolarium.render import designs
from evolarium.render.figures import Plot

_MOST_UNITS = 48  # in a column
_MOST_LARGE_DOTS = 200
_NEGATIVE = to_rgb("C0")
_POSITIVE = to_rgb("C1")


class _Panel(NamedTuple):
    draw: Callable[[Axes], None]
    width: float
    rows: int


def figure(individual: Individual) -> Plot:
    if isinstance(individual, Player):
        return _player(individual)
    plot = Plot(width=7, height=3)
    axes = plot.subplots()
    axes.plot(individual.genes, "o" if len(individual.genes) < _MOST_LARGE_DOTS else ",")
    axes.set(xlabel="gene", ylabel="value")
    axes.locator_params("x", integer=True)
    return plot


def at_rest(player: Player, senses: float = 0) -> Diagram:
    """Its brain outside any episode, with every sense at this value."""
    body = player.body
    memory = np.zeros(player.config.policy().memory, np.float32)
    idle = np.zeros(1, body.action_type)[0]
    return player.config.brain.diagram(body, player.genome, np.full(player.senses, senses, np.float32), memory, idle)


def _player(player: Player) -> Plot:
    """Its brain and its design side by side, or whichever it has."""
    panels: list[_Panel] = []
    if not player.config.world.has_only_a_design:
        diagram = at_rest(player)
        panels.append(_Panel(partial(_links, diagram=diagram), width=6, rows=max(map(len, diagram.activations))))
    if design := player.config.design():
        draw = partial(designs.draw_sliders, space=design.space, row=design.row(player.genes))
        panels.append(_Panel(draw, width=4, rows=design.space.length))
    draws, widths, rows = zip(*panels, strict=True)
    plot = Plot(width=sum(widths), height=max(2.5, 0.6 + 0.2 * min(max(rows), _MOST_UNITS)))
    for axes, draw in zip(plot.subplots(1, len(panels), width_ratios=widths, squeeze=False)[0], draws, strict=True):
        draw(axes)
    return plot


def _links(axes: Axes, diagram: Diagram) -> None:
    """Units from the senses to the actions. The greater a weight, the darker its line."""
    counts = [min(len(column), _MOST_UNITS) for column in diagram.activations]
    places = [np.column_stack([np.full(count, x), (np.arange(count) + 0.5) / count]) for x, count in enumerate(counts)]
    for (start, end), weights in diagram.weights.items():
        sources, targets = np.nonzero(weights[: counts[start], : counts[end]])
        values = weights[sources, targets]
        strengths = abs(values) / abs(values).max(initial=1e-30)
        colours = np.column_stack([np.where(values[:, None] > 0, _POSITIVE, _NEGATIVE), strengths])
        lines = np.stack([places[start][sources], places[end][targets]], axis=1)
        axes.add_collection(LineCollection(list(lines), colors=colours, linewidths=1.4))
    across, down = np.vstack(places).T
    axes.scatter(across, down, s=60, c="white", edgecolors="0.3", zorder=3)
    for names, column, gap, side in (
        (diagram.inputs, places[0], -9, "right"),
        (diagram.outputs, places[-1], 9, "left"),
    ):
        for name, place in zip(names, column, strict=False):
            axes.annotate(name, place, (gap, 0), textcoords="offset points", ha=side, va="center", parse_math=False)
    axes.set_title("Orange weights are positive, and blue ones negative", fontsize=10)
    axes.set_ylim(1, 0)
    axes.set_axis_off()
