"""Evolarium evolves agents in simulated worlds at compiled speed."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evolarium.authoring import check as check
    from evolarium.authoring import new as new
    from evolarium.brains.graph import Graph as Graph
    from evolarium.brains.mlp import MLP as MLP
    from evolarium.brains.recurrent import Recurrent as Recurrent
    from evolarium.brains.reflex import Reflex as Reflex
    from evolarium.brains.route import Route as Route
    from evolarium.errors import FitnessError as FitnessError
    from evolarium.errors import InputError as InputError
    from evolarium.errors import NoSolutionError as NoSolutionError
    from evolarium.evaluator import Evaluator as Evaluator
    from evolarium.exporting import export as export
    from evolarium.exporting import plot as plot
    from evolarium.kernels.random import below as below
    from evolarium.kernels.random import between as between
    from evolarium.kernels.random import normal as normal
    from evolarium.kernels.random import shuffle as shuffle
    from evolarium.kernels.random import uniform as uniform
    from evolarium.optimising import Result as Result
    from evolarium.optimising import maximize as maximize
    from evolarium.optimising import minimize as minimize
    from evolarium.runs.run import Run as Run
    from evolarium.runs.run import load as load
    from evolarium.runs.training import resume as resume
    from evolarium.runs.training import train as train
    from evolarium.scene import Scene as Scene
    from evolarium.search.cma import CMA as CMA
    from evolarium.search.es import ES as ES
    from evolarium.search.explore import Explore as Explore
    from evolarium.search.ga import GA as GA
    from evolarium.search.map_elites import MapElites as MapElites
    from evolarium.search.neat import NEAT as NEAT
    from evolarium.solving import solve as solve
    from evolarium.spaces import Bits as Bits
    from evolarium.spaces import Integers as Integers
    from evolarium.spaces import Permutation as Permutation
    from evolarium.spaces import Reals as Reals
    from evolarium.sweeping import resume_sweep as resume_sweep
    from evolarium.sweeping import sweep as sweep
    from evolarium.viewer.playing import play as play
    from evolarium.viewer.watching import watch as watch

# Each name is imported when it is first used, so that `evolarium --help` loads next to nothing.
_HOMES = {
    "train": "runs.training",
    "resume": "runs.training",
    "load": "runs.run",
    "Run": "runs.run",
    "solve": "solving",
    "Reflex": "brains.reflex",
    "Route": "brains.route",
    "Explore": "search.explore",
    "watch": "viewer.watching",
    "play": "viewer.playing",
    "plot": "exporting",
    "export": "exporting",
    "Graph": "brains.graph",
    "Recurrent": "brains.recurrent",
    "NEAT": "search.neat",
    "MLP": "brains.mlp",
    "GA": "search.ga",
    "ES": "search.es",
    "Bits": "spaces",
    "Integers": "spaces",
    "Reals": "spaces",
    "Permutation": "spaces",
    "maximize": "optimising",
    "minimize": "optimising",
    "Result": "optimising",
    "Evaluator": "evaluator",
    "new": "authoring",
    "check": "authoring",
    "CMA": "search.cma",
    "MapElites": "search.map_elites",
    "FitnessError": "errors",
    "Scene": "scene",
    "uniform": "kernels.random",
    "between": "kernels.random",
    "below": "kernels.random",
    "normal": "kernels.random",
    "shuffle": "kernels.random",
    "sweep": "sweeping",
    "resume_sweep": "sweeping",
    "InputError": "errors",
    "NoSolutionError": "errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'evolarium' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"evolarium.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
