"""Constraints and several objectives, on pymoo's problems and beside its algorithms, at equal evaluations.

Both are given the same batch function. Every figure is a median over the seeds.
"""

import logging
import statistics
import tempfile
import time

import moocore
import numpy as np
import pymoo.optimize
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.algorithms.moo.nsga3 import NSGA3
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.problems import get_problem
from pymoo.util.ref_dirs import get_reference_directions

import evolarium as evo
from benchmarks.measure import heading, row

SEEDS = range(101, 106)
CONSTRAINED_EVALUATIONS = 20_000
GENERATIONS = 250
ITEMS, BINS = 60, 5
# For each number of objectives: pymoo's directions, and a front to measure against, as parts of each axis.
PARTITIONS = {3: (12, 40), 5: (6, 14), 8: (3, 7)}


def timed(function, *arguments, **options):
    began = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - began


def space_of(problem):
    return evo.Reals(problem.n_var, problem.xl, problem.xu)


def objectives_of(problem):
    return lambda genomes: problem.evaluate(genomes, return_values_of=["F"])


def our_optimum(problem, seed, **options):
    def simulate(genomes):
        answers = problem.evaluate(genomes, return_values_of=["F", "G", "H"])
        return {
            key: each for key, each in zip(("fitness", "constraints", "equalities"), answers, strict=True) if each.size
        }

    options |= {"batch": True, "evaluations": CONSTRAINED_EVALUATIONS, "seed": seed}
    result, seconds = timed(evo.minimize, simulate, space_of(problem), **options)
    return result.fitness - problem.pareto_front().min() if result.feasible else np.inf, seconds


def their_optimum(problem, seed):
    result, seconds = timed(pymoo.optimize.minimize, problem, GA(), ("n_eval", CONSTRAINED_EVALUATIONS), seed=seed)
    return np.inf if result.F is None else result.F.min() - problem.pareto_front().min(), seconds


def directions(objectives, fine):
    return get_reference_directions("das-dennis", objectives, n_partitions=PARTITIONS[objectives][fine])


def population_for(problem):
    return 100 if problem.n_obj == 2 else len(directions(problem.n_obj, False))


def distance(problem, front):
    """Inverted generational distance: the mean, over the true front, of the distance to the nearest point found."""
    on_directions = problem.n_obj > 2 and type(problem).__name__ <= "DTLZ4"
    return moocore.igd(
        front, problem.pareto_front(directions(problem.n_obj, True)) if on_directions else true_front(problem)
    )


def true_front(problem):
    """pymoo would download those of DTLZ5 to DTLZ7."""
    if problem.n_obj == 2:
        return problem.pareto_front(1000)
    name, genomes = type(problem).__name__, np.random.default_rng(0).random((5000, problem.n_var))
    genomes[:, problem.n_obj - 1 :] = 0.5 if name == "DTLZ5" else 0
    return moocore.filter_dominated(objectives_of(problem)(genomes))


def our_front(problem, seed):
    """It goes by the last generation's survivors, as pymoo's does, and not by the far larger front of all it scored."""
    options = {"search": evo.NSGA(population=population_for(problem)), "batch": True, "generations": GENERATIONS}
    arguments = objectives_of(problem), space_of(problem), ["min"] * problem.n_obj
    _, seconds = timed(evo.pareto, *arguments, seed=seed, **options)
    with tempfile.TemporaryDirectory() as folder:
        evo.pareto(*arguments, seed=seed, out=folder, **options)
        survivors = evo.load(folder).snapshot.search_state["points"][:, :-1]
    return distance(problem, moocore.filter_dominated(survivors)), seconds


def their_front(problem, seed):
    algorithm = NSGA2() if problem.n_obj == 2 else NSGA3(directions(problem.n_obj, False))
    result, seconds = timed(pymoo.optimize.minimize, problem, algorithm, ("n_gen", GENERATIONS), seed=seed)
    return distance(problem, result.F), seconds


def medians(solve, problem, **options):
    return map(statistics.median, zip(*(solve(problem, seed, **options) for seed in SEEDS), strict=True))


def several_objectives():
    problems = {f"ZDT{number}": get_problem(f"zdt{number}") for number in (1, 2, 3, 4, 6)}
    for number, objectives in [*((number, 3) for number in range(1, 8)), (1, 5), (2, 5), (1, 8), (2, 8)]:
        genes = objectives - 1 + {1: 5, 7: 20}.get(number, 10)
        problems[f"DTLZ{number}, {objectives} objectives"] = get_problem(f"dtlz{number}", n_var=genes, n_obj=objectives)
    return problems


def items_in_bins(seed):
    """Each item goes in one bin, at two random costs. Returns the front's least costs, over the least possible."""
    costs = np.random.default_rng(seed).random((2, ITEMS, BINS))
    front = evo.pareto(
        costs.reshape(2, -1).dot,
        evo.Bits(ITEMS * BINS),
        ["min", "min"],
        equalities=lambda bits: bits.reshape(ITEMS, BINS).sum(axis=1) - 1,
        seed=seed,
    )
    return np.mean(front.scores.min(axis=0) / costs.min(axis=2).sum(axis=1))


def main():
    logging.disable(logging.WARNING)
    heading(f"{ITEMS} items in {BINS} bins, as bits")
    row("the ends of the front, over their bounds", f"{statistics.median(map(items_in_bins, SEEDS)):.2f}")
    heading(
        f"The g problems after {CONSTRAINED_EVALUATIONS:,} evaluations: how far above the optimum; inf is infeasible"
    )
    for number in (*range(1, 12), 13):
        problem = get_problem(f"g{number}")
        (gap, seconds), (theirs, their_seconds) = medians(our_optimum, problem), medians(their_optimum, problem)
        by_ga, ga_seconds = medians(our_optimum, problem, search=evo.GA(population=100))
        ga = f"our GA {by_ga:.2g} at {their_seconds / ga_seconds:.0f}x"
        row(f"g{number}", f"{gap:.2g}", f"at {their_seconds / seconds:.1f}x its speed; {ga}; pymoo's GA {theirs:.2g}")
    heading(f"After {GENERATIONS} generations: the distance from the true front")
    for name, problem in several_objectives().items():
        (gap, seconds), (theirs, their_seconds) = medians(our_front, problem), medians(their_front, problem)
        row(name, f"{gap:.4f}", f"pymoo {theirs:.4f}; ours is {their_seconds / seconds:.1f}x as quick")
