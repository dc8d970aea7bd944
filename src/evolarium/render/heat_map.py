"""The archive of MAP-Elites."""

import numpy as np
from matplotlib.axes import Axes

from evolarium.core.scores import Trait
from evolarium.search.map_elites import Elites


def draw(axes: Axes, elites: Elites) -> None:
    """Fitness over the first two traits. With more traits, a cell shows the best along the others."""
    (across, columns), (up, rows) = [*elites.traits.items(), ("", Trait(0, 1, 1))][:2]
    shown = np.fmax.reduce(elites.fitness.reshape(columns.bins, rows.bins, -1), axis=2)
    extent = (columns.low, columns.high, rows.low, rows.high)
    image = axes.imshow(shown.T, origin="lower", extent=extent, aspect="auto", interpolation="nearest")
    filled = np.count_nonzero(~np.isnan(elites.fitness))
    axes.set(xlabel=across, ylabel=up, facecolor=(0.5, 0.5, 0.5, 0.15), **({} if up else {"yticks": []}))
    axes.set_title(f"{filled:,} elites in {elites.fitness.size:,} cells", fontsize=10)
    axes.figure.colorbar(image, label="fitness")
