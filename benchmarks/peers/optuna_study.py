"""Optuna on a costly problem, with workers that are simulated in one process."""

import heapq
import math
import warnings

import numpy as np
import optuna

import evolarium as evo

SAMPLERS = {
    "TPE": lambda seed: optuna.samplers.TPESampler(seed=seed, multivariate=True, constant_liar=True),
    "GP": lambda seed: optuna.samplers.GPSampler(seed=seed, deterministic_objective=True),
}


def distribution(variable):
    """Numbers in order are given by their index, since our search too takes neighbours to be alike."""
    if isinstance(variable, evo.Real):
        return optuna.distributions.FloatDistribution(variable.low, variable.high, log=variable.log)
    if isinstance(variable, evo.Integer):
        return optuna.distributions.IntDistribution(variable.low, variable.high, log=variable.log)
    indices = range(len(variable.options))
    if len(indices) > 3 and not isinstance(variable.options[0], str):
        return optuna.distributions.IntDistribution(0, indices[-1])
    return optuna.distributions.CategoricalDistribution(indices)


def design_of(trial, space):
    return {
        name: space[name].options[value] if isinstance(space[name], evo.Choice) else value
        for name, value in trial.params.items()
    }


def finish(study, trial, answer):
    """Returns the cost, which is infinite unless the design is feasible.

    Optuna ignores a trial that is told as failed. So that it avoids such places, one is told as the worst so far.
    """
    if answer is None:
        done = study.get_trials(deepcopy=False, states=[optuna.trial.TrialState.COMPLETE])
        for name in done[0].constraints if done else ():
            trial.set_constraint(name, max(other.constraints[name] for other in done))
        study.tell(trial, max((other.value for other in done), default=math.nan))
        return math.inf
    for name, value in enumerate(answer["constraints"]):
        trial.set_constraint(str(name), value)
    study.tell(trial, answer["fitness"])
    return answer["fitness"] if max(answer["constraints"], default=0) <= 0 else math.inf


def costs(problem, seed, sampler, workers, evaluations):
    """In the order in which the trials finish. Their lengths vary threefold, and each is told as soon as it ends."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    rng = np.random.default_rng(seed)
    distributions = {name: distribution(variable) for name, variable in problem.space.items()}
    running = []
    finished = []
    now = 0.0
    with warnings.catch_warnings(action="ignore"):
        study = optuna.create_study(sampler=SAMPLERS[sampler](seed))
        while len(finished) < evaluations:
            while len(running) < min(workers, evaluations - len(finished)):
                heapq.heappush(running, (now + rng.uniform(1, 3), study.ask(distributions)))
            now, trial = heapq.heappop(running)
            finished.append(finish(study, trial, problem.simulate(**design_of(trial, problem.space))))
    return finished
