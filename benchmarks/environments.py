"""What training costs on top of a Gymnasium environment's own `step` and `reset`, on all cores."""

import os
import tempfile
import time
from functools import partial
from pathlib import Path

import gymnasium

from benchmarks.learning import FIRST_SEED
from benchmarks.measure import heading, row, trained
from evolarium.jit.threads import available_cores

STEPS = {"LunarLander-v3": 1_000_000, "Hopper-v5": 500_000, "HalfCheetah-v5": 1_000_000}


class Timed(gymnasium.Wrapper):
    """After each episode, it adds a line with the seconds and the steps to this process's file in `folder`."""

    def __init__(self, name, folder):
        super().__init__(gymnasium.make(name, disable_env_checker=True))
        self._file, self._seconds, self._steps = Path(folder, str(os.getpid())), 0.0, 0

    def reset(self, **arguments):
        began = time.perf_counter()
        start = self.env.reset(**arguments)
        self._seconds, self._steps = time.perf_counter() - began, 0
        return start

    def step(self, action):
        began = time.perf_counter()
        outcome = self.env.step(action)
        self._seconds += time.perf_counter() - began
        self._steps += 1
        if outcome[2] or outcome[3]:
            with self._file.open("a") as file:
                print(self._seconds, self._steps, file=file)
        return outcome


def own_seconds_a_step(name, steps):
    with tempfile.TemporaryDirectory() as folder, trained(partial(Timed, name, folder), steps=steps, seed=FIRST_SEED):
        lines = [line.split() for file in Path(folder).iterdir() for line in file.read_text().splitlines()]
    return sum(float(seconds) for seconds, _ in lines) / sum(int(count) for _, count in lines)


def main():
    """One run times the environment. A second with the same seed, and so the same episodes, is timed whole."""
    heading(f"A whole run, beside the environment's own time shared among {available_cores()} cores")
    for name, steps in STEPS.items():
        each, moments = own_seconds_a_step(name, steps) / available_cores(), []

        def note(step, moments=moments):
            moments.append((time.perf_counter(), step.steps))

        with trained(f"gym:{name}", steps=steps, seed=FIRST_SEED, callback=note) as run:
            (began, before), (ended, after) = next(m for m in moments if m[1] > steps / 5), moments[-1]
            later = (ended - began) / (after - before) / each - 1
            row(name, f"{run.seconds / run.steps / each - 1:+.1%}", f"{later:+.1%} after its first fifth")
