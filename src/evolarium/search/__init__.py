"""Searches know genomes and their fitness, and nothing of worlds or brains."""

from evolarium.search.adaptive import Adaptive
from evolarium.search.base import SearchSettings
from evolarium.search.cma import CMA
from evolarium.search.de import DE
from evolarium.search.es import ES
from evolarium.search.ga import GA
from evolarium.search.go_explore import Explore
from evolarium.search.map_elites import MapElites
from evolarium.search.neat import NEAT
from evolarium.search.novelty import Novelty
from evolarium.search.nsga import NSGA
from evolarium.search.portfolio import Portfolio

SEARCHES: dict[str, type[SearchSettings]] = {
    "ga": GA,
    "es": ES,
    "cma": CMA,
    "de": DE,
    "nsga": NSGA,
    "portfolio": Portfolio,
    "adaptive": Adaptive,
    "map_elites": MapElites,
    "explore": Explore,
    "neat": NEAT,
    "novelty": Novelty,
}
