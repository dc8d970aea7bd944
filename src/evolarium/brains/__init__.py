"""Brains turn a genome and senses into actions. They know no one world, and no search."""

from evolarium.brains.base import Brain
from evolarium.brains.graph import Graph
from evolarium.brains.mlp import MLP
from evolarium.brains.recurrent import Recurrent
from evolarium.brains.reflex import Reflex
from evolarium.brains.route import Route

BRAINS: dict[str, type[Brain]] = {
    "mlp": MLP,
    "recurrent": Recurrent,
    "graph": Graph,
    "route": Route,
    "reflex": Reflex,
}
