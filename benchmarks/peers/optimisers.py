"""Other libraries' optimisers on a COCO problem. Each runs until the problem raises `Done`."""

import warnings

import numpy as np


def pycma(problem, budget, seed):
    """With restarts that double the population, and with its own handling of integers and constraints."""
    import cma

    low, high = problem.lower_bounds, problem.upper_bounds
    rng = np.random.default_rng(seed)
    options = {"bounds": [low, high], "CMA_stds": high - low, "seed": seed + 1, "verbose": -9, "tolfun": 1e-11}
    options["integer_variables"] = list(range(problem.number_of_integer_variables))

    def start():
        return low + (high - low) * rng.uniform(0.1, 0.9, len(low))

    while True:
        if problem.number_of_constraints:
            lagrangian = cma.ConstrainedFitnessAL(problem, problem.constraint)
            cma.fmin2(lagrangian, start(), 0.2, options | {"tolstagnation": 0}, callback=lagrangian.update)
            options |= {"seed": options["seed"] + 1}
        else:
            cma.fmin2(problem, start, 0.2, options, restarts=20)


def scipy_de(problem, budget, seed):
    """With its defaults, which include a closing polish, and then again."""
    from scipy.optimize import differential_evolution

    rng = np.random.default_rng(seed)
    while True:
        differential_evolution(
            problem, [*zip(problem.lower_bounds, problem.upper_bounds, strict=True)], rng=rng, tol=1e-10
        )


def ngopt(problem, budget, seed):
    import nevergrad

    space = nevergrad.p.Array(shape=(problem.dimension,), lower=problem.lower_bounds, upper=problem.upper_bounds)
    space.random_state = np.random.RandomState(seed)
    optimiser = nevergrad.optimizers.NGOpt(space, budget)
    with warnings.catch_warnings(action="ignore"):
        while True:
            candidate = optimiser.ask()
            optimiser.tell(candidate, problem(candidate.value))
