"""`minimize` beside Optuna on small budgets, with 8 calls in flight. Each figure is the least feasible cost.

Optuna's runs are kept in build/costly, so that each is made once. Its Gaussian-process sampler needs PyTorch, and is so
slow that it gets one seed, only the smallest budgets, and half of each.
"""

import inspect
import json
import logging
import math
import statistics
import zlib
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import evolarium as evo
from benchmarks.measure import heading, row
from benchmarks.peers import optuna_study
from benchmarks.problems import designs

WORKERS = 8
SEEDS = range(101, 106)
MOST_FOR_GP = 150
KEPT = Path("build/costly")


def ours(problem, seed):
    """The cost of each call in order, which is infinite unless it is feasible."""
    costs = []

    def simulate(design):
        answer = problem.simulate(**design)
        costs.append(answer["fitness"] if answer and max(answer["constraints"]) <= 0 else math.inf)
        return answer

    evo.minimize(simulate, problem.space, evaluations=problem.evaluations, in_flight=WORKERS, seed=seed, noisy=False)
    return costs


def optuna(name, sampler, seed, evaluations):
    source = zlib.crc32((inspect.getsource(designs) + inspect.getsource(optuna_study)).encode())
    path = KEPT / f"{name}-{sampler}-{seed}-{evaluations}-{version('optuna')}-{source}.json"
    if not path.exists():
        costs = optuna_study.costs(designs.PROBLEMS[name], seed, sampler, WORKERS, evaluations)
        KEPT.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(costs), "utf-8")
    return json.loads(path.read_text("utf-8"))


def typical(runs, evaluations):
    return statistics.median(min(costs[:evaluations]) for costs in runs)


def main():
    logging.disable(logging.WARNING)
    heading(f"Ours after half of the evaluations, as the median of {len(SEEDS)} seeds")
    wins = 0
    for name, problem in designs.PROBLEMS.items():
        whole = problem.evaluations
        half = whole // 2
        our_runs = [ours(problem, seed) for seed in SEEDS]
        by_tpe = typical([optuna(name, "TPE", seed, whole) for seed in SEEDS], whole)
        note = f"ours after all {typical(our_runs, whole):.4g}; TPE after all {by_tpe:.4g}"
        if find_spec("torch") and whole <= MOST_FOR_GP:
            note += f"; GP after half {min(optuna(name, 'GP', SEEDS[0], half)):.4g}"
        row(f"{name}, {len(problem.space)} variables, {whole} evaluations", f"{typical(our_runs, half):.4g}", note)
        wins += typical(our_runs, half) <= by_tpe
    row("as good in half as TPE in all", f"{wins} of {len(designs.PROBLEMS)}")
