"""`minimize`, with no search named, on the problems of COCO (Hansen and others, 2021).

A score is the share of 51 targets reached, from 100 down to 1e-8 above the optimum. The defaults were chosen on
instances 1 to 5, and these are others.
"""

import contextlib
import functools
import math
import tempfile
from importlib.util import find_spec
from pathlib import Path

import cocoex
import numpy as np

from benchmarks.peers.optimisers import ngopt, pycma, scipy_de

INSTANCES = (11, 12, 13)
TARGETS = np.logspace(2, -8, 51)
FUNCTIONS = {"bbob": 24, "bbob-mixint": 24, "bbob-constrained": 54}


class Done(BaseException):
    """The budget is spent, or the last target is reached."""


class Problem:
    """Counts a call of the function, with or without its constraints, as one evaluation."""

    def __init__(self, suite, function, genes, instance, budget):
        self._suite = cocoex.Suite(suite, f"instances: {instance}", f"function_indices: {function} dimensions: {genes}")
        self._problem, self._left, self.gap = self._suite[0], budget, math.inf
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            self._problem._best_parameter("print")
            self._optimum = self._problem(np.loadtxt(Path("._bbob_problem_best_parameter.txt")))

    def __getattr__(self, name):
        return getattr(self._problem, name)

    def __call__(self, genome):
        if not self._left or self.gap <= TARGETS[-1]:
            raise Done
        self._left, value = self._left - 1, self._problem(genome)
        if value - self._optimum < self.gap and not (self.number_of_constraints and self.constraint(genome).max() > 0):
            self.gap = value - self._optimum
        return value


def ours(problem, budget, seed, **options):
    import evolarium as evo

    options["noisy"] = False  # the peers too take the function to be exact
    low, high, whole = problem.lower_bounds, problem.upper_bounds, problem.number_of_integer_variables
    if whole:
        space = {"whole": evo.Integers(whole, low[:whole], high[:whole])}
        space["real"] = evo.Reals(len(low) - whole, low[whole:], high[whole:])
        evo.minimize(
            lambda x: problem(np.append(x["whole"], x["real"])), space, evaluations=budget, seed=seed, **options
        )
    else:
        options["constraints"] = problem.constraint if problem.number_of_constraints else None
        evo.minimize(problem, evo.Reals(len(low), low, high), evaluations=budget, seed=seed, **options)


def share_reached(optimiser, suite, genes, evaluations_each, function, instance):
    problem = Problem(suite, function, genes, instance, genes * evaluations_each)
    with contextlib.suppress(Done):
        optimiser(problem, genes * evaluations_each, 100 * instance + function)
    return np.mean(problem.gap <= TARGETS)


def score(optimiser, suite, genes, evaluations_each):
    """The median over the instances, each with seeds of its own, of the mean over the functions."""
    reached = functools.partial(share_reached, optimiser, suite, genes, evaluations_each)
    functions = range(1, FUNCTIONS[suite] + 1)
    return np.median([np.mean([reached(function, instance) for function in functions]) for instance in INSTANCES])


def main():
    from benchmarks.measure import heading, row

    peers = {"pycma": pycma, "SciPy DE": scipy_de} | ({"NGOpt": ngopt} if find_spec("nevergrad") else {})
    for suite, sizes in (("bbob", (2, 5, 10, 20)), ("bbob-mixint", (5, 10)), ("bbob-constrained", (5, 10))):
        heading(f"{suite}: the share of targets reached")
        for genes in sizes:
            for evaluations_each in (100, 2000):
                case = suite, genes, evaluations_each
                theirs = [
                    f"{name} {score(peer, *case):.2f}"
                    for name, peer in peers.items()
                    if suite == "bbob" or peer is pycma
                ]
                row(
                    f"{genes} variables, {genes * evaluations_each:,} evaluations",
                    f"{score(ours, *case):.2f}",
                    ", ".join(theirs),
                )
