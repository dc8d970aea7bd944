"""The Dask back end beside the CPU's, and what each generation costs the scheduler and the network."""

import pickle
import time

import psutil

from benchmarks.measure import heading, report, row, trained
from evolarium.engine.backend import Backend
from evolarium.jit.threads import available_cores
from evolarium.runs.config.sources import build_config
from evolarium.runs.evolution import Evolution

LONG = {"search.population": 4000, "scoring.episodes": 100}


def main():
    heading(f"Snake classic, 4,000 x 100 games a generation, on {available_cores()} cores")
    with trained("snake", preset="classic", settings=LONG, generations=12) as run:
        cpu, seconds = run.steps / run.seconds, run.seconds / run.generations
    report(f"cpu, {seconds:.1f} s a generation", cpu)
    with trained("snake", preset="classic", settings=LONG, generations=12, backend="dask") as run:
        row(
            "dask, one thread in each worker",
            f"{run.steps / run.seconds / 1e6:.1f} M/s",
            f"{run.steps / run.seconds / cpu:.0%} of cpu",
        )
    overheads()


def overheads(generations=5):
    """The scheduler is a thread of this process, so its time is what the process spends beyond the main thread."""
    with Backend(backend="dask") as backend:
        evolution = Evolution(build_config("snake", "classic", LONG), backend)
        evolution.advance()
        submit, batches = backend.pool._submit, []
        backend.pool._submit = lambda function, tasks: (batches.extend(tasks), submit(function, tasks))[1]
        before = psutil.net_io_counters(pernic=True)["lo"].bytes_sent, time.process_time(), time.thread_time()
        for _ in range(generations):
            evolution.advance()
        after = psutil.net_io_counters(pernic=True)["lo"].bytes_sent, time.process_time(), time.thread_time()
    sent, process, main_thread = ((later - earlier) / generations for earlier, later in zip(before, after, strict=True))
    each = len(batches) / generations
    row("batches a generation", f"{each:.0f}")
    row("genomes and line-ups sent", f"{len(pickle.dumps(batches)) / generations / 1e6:.2f} MB")
    row("all traffic, over every hop", f"{sent / 1e6:.1f} MB")
    row(
        "scheduler and client threads",
        f"{(process - main_thread) * 1e3:.0f} ms",
        f"{(process - main_thread) / each * 1e3:.1f} ms a batch",
    )
    row("breeding, cutting and gathering", f"{main_thread * 1e3:.0f} ms")
