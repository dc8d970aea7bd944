"""Plays snippets of rules as they are written, on an ordinary object with ordinary arrays, and on our back ends."""

import contextlib
import runpy
import textwrap
import warnings
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from evolarium.jit import Kernel
from evolarium.jit.checked import checked

BACKENDS = ["python", "cpu", pytest.param("cuda", marks=pytest.mark.hardware)]
FIELDS = {"k": int, "j": int, "x": float, "out": float, "a": (float, 3), "b": (float, 3), "c": (float, 3),
          "m": (float, (3, 3)), "n": (float, (3, 3)), "counts": (int, 3), "big": (int, 700), "large": (int, 700),
          "done": bool}  # fmt: skip
STATE = np.dtype((np.record, np.dtype([*FIELDS.items()], align=True)))
ARRAYS = [name for name in FIELDS if STATE[name].shape]
HEAD = """
import math, numpy as np
WEIGHTS = np.array([1.0, -2.0, 3.5])
def see(s, values): s.out = s.out / 2 + np.dot(values, WEIGHTS)
"""
ERRORS = (ArithmeticError, ValueError, IndexError, UnboundLocalError)


def written(snippets, head=""):
    """A rule `step(s, case)` that runs one snippet. Whatever fields then share is parted, so no case sees another."""
    parts = [HEAD, head]
    for case, snippet in enumerate(snippets):
        helpers, _, body = snippet.rpartition("# rule\n")
        parts += [helpers, f"def case{case}(s):", textwrap.indent(body.strip("\n"), "    ")]
    parts.append("def step(s, case):")
    parts += [f"    {'elif' if case else 'if'} case == {case}: case{case}(s)" for case in range(len(snippets))]
    parts += [f"    s.{name} = s.{name}.copy()" for name in ARRAYS]
    Path("snippets.py").write_text("\n".join([*parts, "    s.done = True\n"]), "utf-8")
    return runpy.run_path("snippets.py")["step"]


def choosing(statements, group_size=8):
    """The text of `run(case, states)`, which runs one statement on `s = states[0]`.

    They are split among helpers, since Numba's time grows faster than the length of a function.
    """
    helpers = []
    calls = []
    for case, statement in enumerate(statements):
        group, place = divmod(case, group_size)
        if not place:
            helpers.append(f"def group{group}(case, s):")
            calls.append(f"    if {case} <= case < {case + group_size}: group{group}(case, states[0])")
        helpers.append(f"    if case == {case}:\n        {statement}")
    return "\n".join([*helpers, "def run(case, states):", *calls, ""])


def rewritten(step):
    return checked({"step": step}, STATE)["step"]


def random_states(seed):
    luck, states = np.random.default_rng(seed), np.zeros(1, STATE)
    for name in FIELDS:
        field = states[name]
        field[:] = luck.normal(size=field.shape) if field.dtype.kind == "f" else luck.integers(-9, 9, field.shape)
    states["k"] = seed % 3
    states["done"] = False
    return states


def in_python(step, case, seed):
    """The fields afterwards. If the snippet raises, `done` is not set."""
    record = random_states(seed)[0]
    state = SimpleNamespace(**{name: record[name].copy() if name in ARRAYS else record[name].item() for name in FIELDS})
    with contextlib.suppress(*ERRORS), np.errstate(all="ignore"):
        step(state, case)
    return vars(state)


def differences(step, snippets, backend, seeds=range(6)):
    """Says where a back end departs from Python."""
    rule = rewritten(step)

    def function(case, states):
        rule(states[0], case)

    with running(function, backend, STATE) as run:
        for case, snippet in enumerate(snippets):
            for seed in seeds:
                right = in_python(step, case, seed)
                run(case, states := random_states(seed))
                compared = FIELDS if right["done"] else ["done"]
                wrong = [name for name in compared if not np.allclose(states[name], right[name], equal_nan=True)]
                if wrong:
                    yield f"{wrong} with seed {seed}, after\n{snippet}"
                    break


@contextlib.contextmanager
def running(function, backend, state_type):
    """Gives what calls `function(case, states)` on a back end, and passes over its errors."""
    arguments = 0, np.zeros(1, state_type)
    if backend != "cuda":
        chosen = Kernel(function, "a test").prepare(*arguments) if backend == "cpu" else function

        def run(case, states):
            with contextlib.suppress(*ERRORS), np.errstate(all="ignore"):
                chosen(case, states)

        yield run
        return
    pytest.importorskip("numba_cuda")
    from emulated_gpu import EmulatedGpu
    from evolarium.jit.gpu.arrays import GpuMemory
    from evolarium.jit.gpu.compiler import GpuKernel

    def launch(case, states):
        kernel._kernel[1, 1](case, (there := GpuMemory().put(states)).buffer)
        states[:] = np.asarray(there)

    def thread(case, states):
        function(case, states)

    with EmulatedGpu().plugged_in(), warnings.catch_warnings(action="ignore"):
        kernel = GpuKernel(thread, arguments, "a test")
        yield launch
