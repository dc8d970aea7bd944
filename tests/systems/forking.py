"""Forks while another thread is at work in each of several ways, and prints what the forked process then finds."""

import multiprocessing
import sys
import threading
import time

import numpy as np

import evolarium as evo
from evolarium.jit import Kernel, clock

RUN = sys.argv[1]
PATIENCE_SECONDS = 60
evaluator = evo.Evaluator("snake", preset="classic", workers=2)
genomes = np.random.default_rng(0).normal(size=(3000, evaluator.length))


def in_a_fork(work):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(work).get(PATIENCE_SECONDS)


def fork_during(busy, work):
    """`busy` is handed a function to call at the moment when the fork is to come."""
    reached = threading.Event()

    def pause(*_):
        reached.set()
        time.sleep(0.5)

    thread = threading.Thread(target=busy, args=[pause], daemon=True)
    thread.start()
    assert reached.wait(PATIENCE_SECONDS)
    result = in_a_fork(work)
    thread.join()
    return result


def score():
    return evaluator.test(genomes[0]).metrics["apples"].mean


def scores_while_evaluating():
    def evaluate():
        while not done.is_set():
            evaluator(genomes)

    done = threading.Event()
    thread = threading.Thread(target=evaluate, daemon=True)
    thread.start()
    scores = {in_a_fork(score) for _ in range(5)}
    done.set()
    thread.join()
    return scores


def await_a_tick():
    before = clock.CLOCK.item()
    while clock.CLOCK.item() == before:
        time.sleep(0.01)
    return True


def compiling(pause):
    never_cached = time.time_ns()
    Kernel(lambda number: number + never_cached, "a test").prepare(1, test=pause)


def compile_and_call():
    return Kernel(lambda number: 2 * number, "a test")(21)


def writing(pause):
    with evo.load(RUN)._folder.database.transaction(write=True):
        pause()


def reading(pause):
    run = evo.load(RUN)
    run._folder.history = pause
    return run.history


def read():
    return len(evo.load(RUN).history)


def slow_sum(bits):
    time.sleep(0.1)
    return bits.sum()


def optimise_in_processes():
    return evo.maximize(slow_sum, evo.Bits(4), search=evo.GA(population=20), generations=1, workers=2).fitness > 0


CASES = {
    "evaluating": lambda: {score()} == scores_while_evaluating(),
    "clock": lambda: in_a_fork(await_a_tick),
    "compiling": lambda: fork_during(compiling, compile_and_call) == 42,
    "writing": lambda: fork_during(writing, read) == read(),
    "reading": lambda: fork_during(reading, read) == read(),
    "processes": lambda: in_a_fork(optimise_in_processes),
}
for name, case in CASES.items():
    try:
        print(name, case(), flush=True)
    except Exception as error:
        print(name, repr(error), flush=True)
