"""A quick use of each dependency and extra. `make smoke` runs it with their lowest versions and with their newest.

With `--short`, it needs only the extras `gym` and `onnx`.
"""

import contextlib
import os
import platform
import sys
import tempfile
import urllib.request
from importlib.metadata import version
from pathlib import Path
from unittest.mock import patch

import evolarium as evo
from helpers import SMALL, cli, outcome

SNAKE = {"preset": "classic", "settings": SMALL, "generations": 3, "workers": 1}


def command(line, status=0):
    result = cli(*line.split())
    assert result.returncode == status and "Traceback" not in result.stderr, (line, result.stderr)
    return result.stdout + result.stderr


def worlds():
    run = evo.train("snake", out="snake", **SNAKE)
    assert "Compiling" not in command("eval snake --episodes 5"), "Has Numba moved what jit/cache.py uses?"
    assert "Missing argument" in command("train", status=2)
    for file in ("snake.gif", "snake.html", "snake.onnx"):
        evo.export(run, file)
    evo.plot(run, "curves.png")
    assert all(Path(file).stat().st_size for file in ("snake.gif", "snake.html", "snake.onnx", "curves.png"))
    source = evo.new("catch").read_text("utf-8").replace("between(", "evo.between(")
    Path("catch.py").write_text(f"{source}\nimport evolarium as evo", "utf-8")
    command("train catch.py --generations 1")
    return run


def functions():
    result = evo.minimize(lambda x: ((x - 1) ** 2).sum(), evo.Reals(3, -5, 5), generations=60, workers=2)
    assert result.fitness < 1e-3
    front = evo.pareto(lambda x: (x[0], 1 - x[0]), evo.Reals(1, 0, 1), ["min", "min"], generations=5)
    assert 0.45 < front.hypervolume([1, 1]) < 0.5


def viewer():
    from evolarium.viewer.server import Server

    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with Server(port=0) as server, direct.open(server.url) as page:
        assert page.headers["X-Frame-Options"] == "DENY"


def dask(run):
    assert outcome(evo.train("snake", backend="dask", **SNAKE)) == outcome(run)


def cuda(run):
    from emulated_gpu import EmulatedGpu

    with EmulatedGpu().plugged_in() as gpu, patch("evolarium.engine.cuda.FEWEST_EPISODES", 1):
        assert outcome(evo.train("snake", backend="cuda", **SNAKE)) == outcome(run)
    assert gpu.launches


def gym():
    from evolarium.gym import ParallelEnv

    assert evo.train("gym:CartPole-v1", settings=SMALL | {"scoring.test_episodes": 5}, generations=1, workers=1).steps
    assert ParallelEnv("arena").possible_agents


def physics():
    run = evo.train(evo.new("buggy", like="buggy"), generations=1, workers=1)
    assert run.metrics["metres"].mean > 5


def chip():
    assert "generations" in command("chip simulate corner --picture frame.png")
    command("chip verilog --size 3 --moves 6 --out hdl")
    assert "module" in Path("hdl/core.v").read_text("utf-8")


if __name__ == "__main__":
    versions = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba"))
    print(f"Python {platform.python_version()} with {versions}", flush=True)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, contextlib.chdir(folder):
        os.environ["EVOLARIUM_CACHE"] = str(Path(folder, "cache"))
        snake = worlds()
        functions()
        viewer()
        gym()
        if "--short" not in sys.argv:
            dask(snake)
            cuda(snake)
            physics()
            chip()
