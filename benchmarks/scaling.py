"""How each preset's whole training grows with the cores, and how much of it one thread has to do alone."""

import time
from contextlib import contextmanager
from unittest.mock import patch

from benchmarks.measure import heading, row, trained
from evolarium.jit import threads
from evolarium.runs import loop

STEPS = {
    ("snake", "classic"): 100_000_000,
    ("snake", "default"): 75_000_000,
    ("snake", "neat"): 30_000_000,
    ("snake", "large"): 50_000_000,
    ("forage", "classic"): 4_000_000,
    ("forage", "default"): 8_000_000,
    ("forage", "map"): 8_000_000,
    ("arena", "classic"): 15_000_000,
    ("arena", "reflex"): 30_000_000,
}
MANY_WORKERS = 16


def seconds(world, preset, workers):
    with trained(world, preset=preset, steps=STEPS[world, preset], workers=workers) as run:
        return run.seconds


@contextmanager
def timing_the_serial_part():
    """Gives a list, which gets the processor time that the training loop's thread spends outside shared tasks."""
    shared, serial, take_part, train = [0.0], [], threads._take_part, loop._loop

    def timed_part(board, clock, helper, number):
        began = time.thread_time()
        finished = take_part(board, clock, helper, number)
        if helper == threads._LEADER:
            shared[0] += time.thread_time() - began
        return finished

    def timed_loop(*arguments):
        began, shared[0] = time.thread_time(), 0.0
        train(*arguments)
        serial.append(time.thread_time() - began - shared[0])

    timed_part.prepare = take_part.prepare
    with patch.object(threads, "_take_part", timed_part), patch.object(loop, "_loop", timed_loop):
        yield serial


def main():
    cores = threads.available_cores()
    counts = sorted({cores, *(2**power for power in range(1, cores.bit_length()))} - {1})
    for world, preset in STEPS:
        heading(f"{world} {preset}, {STEPS[world, preset] / 1e6:.0f} million steps, the better of two runs")
        alone, *together = (min(seconds(world, preset, count) for _ in range(2)) for count in (1, *counts))
        row("one core", f"{STEPS[world, preset] / alone / 1e6:.1f} M/s")
        for count, taken in zip(counts, together, strict=True):
            row(f"{count} cores", f"{alone / taken:.2f}x")
        with timing_the_serial_part() as serial:
            seconds(world, preset, MANY_WORKERS)
        row(f"serial with {MANY_WORKERS} workers, of one core's time", f"{serial[0] / alone:.1%}")
