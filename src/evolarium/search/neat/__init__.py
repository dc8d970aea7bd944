"""NEAT, which grows networks (after Stanley and Miikkulainen, 2002)."""

from typing import Annotated

from pydantic import Field

from evolarium.graphs import Graphs
from evolarium.search.search import MAX_POPULATION, Method, Search
from evolarium.settings import SettingError, Share
from evolarium.spaces import Space
from evolarium.trips import Terrain


class NEAT(Method):
    """Grows the graph brain's networks from no hidden units, and shelters new shapes in species of their own."""

    population: int = Field(150, ge=1, le=MAX_POPULATION, description="Genomes in each generation.")
    species: int = Field(10, ge=1, le=1000, description="About how many species to keep.")
    weight_importance: Annotated[float, Field(ge=0, le=1e6)] = Field(
        0.5, description="What a mean difference of 1 in weights adds to two genomes' distance. An odd link adds 1."
    )
    stagnation: int = Field(
        20, ge=1, description="A species dies after this many generations with no new record, unless among the best 2."
    )
    survivors: Share = Field(0.2, description="The best share of each species, which breeds.")
    elites: int = Field(1, ge=0, le=MAX_POPULATION, description="How many of each species' best stay unchanged.")
    crossover_rate: Share = Field(0.75, description="The share of children with two parents.")
    add_unit_rate: Share = Field(0.1, description="A child's chance of a new unit, which splits a link.")
    add_link_rate: Share = Field(0.5, description="A child's chance of a new link.")
    removal_rate: Share = Field(0.1, description="A child's chance of losing a link or a unit.")
    mutation_rate: Share = Field(0.2, description="Each weight's chance of a mutation.")
    mutation_step: Annotated[float, Field(ge=0, le=1e6)] = Field(
        1.5, description="The sigma of a weight's mutations, and of new weights."
    )
    redraw_rate: Share = Field(0.05, description="The share of those mutations that draw the weight anew.")
    first_links: Share = Field(1.0, description="The share of links from senses to actions that a first genome has.")

    def start(self, space: Space, *, seed: int = 0, terrain: Terrain | None = None) -> Search:
        if not isinstance(space, Graphs):
            raise SettingError("name", "cannot be 'neat' here: it grows only the graph brain's networks. Use 'ga'.")
        from evolarium.search.neat.species import Ecosystem

        return Ecosystem(self, space, seed)
