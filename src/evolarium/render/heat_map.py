"""The archive of MAP-Elites."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from evolarium.core.scores import Trait
from evolarium.core.types import Array
from evolarium.runs.config.model import Config
from evolarium.runs.wording import number
from evolarium.search.map_elites import Elites

_MOST_LABELS = 12
_MOST_PORTRAITS = 8  # along a trait
_PORTRAIT = 0.8  # of a cell


def draw(axes: Axes, elites: Elites, config: Config | None = None) -> None:
    """Fitness over the first two traits. With more traits, a cell shows the best along the others.

    Given the `config` of a world with a design, a small archive shows the body in each cell.
    """
    (across, columns), (up, rows) = [*elites.traits.items(), ("", Trait(0, 1, 1))][:2]
    fitness = elites.fitness.reshape(columns.bins, rows.bins, -1)
    shown = np.fmax.reduce(fitness, axis=2)
    extent = (columns.low, columns.high, rows.low, rows.high)
    image = axes.imshow(shown.T, origin="lower", extent=extent, aspect="auto", interpolation="nearest")
    filled = np.count_nonzero(~np.isnan(elites.fitness))
    axes.set(xlabel=across, ylabel=up, facecolor=(0.5, 0.5, 0.5, 0.15), **({} if up else {"yticks": []}))
    axes.set_title(f"{filled:,} elites in {elites.fitness.size:,} cells", fontsize=10)
    axes.figure.colorbar(image, label="fitness")
    for axis, trait in zip((axes.xaxis, axes.yaxis), elites.traits.values(), strict=False):
        _label_whole_numbers(axis, trait)
    if config and not config.world.why_unloaded and elites.designs is not None and max(shown.shape) <= _MOST_PORTRAITS:
        cells = np.nonzero(~np.isnan(shown))
        genomes = elites.genomes.reshape(*fitness.shape, -1)[*cells, np.nanargmax(fitness[cells], axis=1)]
        _add_portraits(axes, config, genomes, shown)


def _label_whole_numbers(axis: Axis, trait: Trait) -> None:
    """Where each cell holds one whole number, as with `(3, 8, 6)`, that stands in the cell's middle."""
    if trait.low % 1 == 0 and trait.high - trait.low + 1 == trait.bins <= _MOST_LABELS:
        middles = np.linspace(trait.low, trait.high, 2 * trait.bins + 1)[1::2]
        axis.set_ticks(middles, [number(trait.low + cell) for cell in range(trait.bins)])


def _add_portraits(axes: Axes, config: Config, genomes: Array, fitness: Array) -> None:
    from evolarium.render.portraits import portraits

    size = 1 / np.array(fitness.shape)
    for cell, picture in zip(np.argwhere(~np.isnan(fitness)), portraits(config, genomes), strict=False):
        inset = axes.inset_axes((*(cell + (1 - _PORTRAIT) / 2) * size, *_PORTRAIT * size))
        inset.imshow(picture)
        inset.set_axis_off()
