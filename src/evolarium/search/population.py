"""What the searches that keep a population have in common."""

from evolarium.core.types import Array
from evolarium.search.base import Search


class PopulationSearch(Search):
    """The generation that is to be scored is `state["genomes"]`."""

    def begin_with(self, genomes: Array) -> None:
        self.state["genomes"][: len(genomes)] = genomes

    def _propose(self) -> Array:
        return self.state["genomes"]
