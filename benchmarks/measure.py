"""What the suites share."""

import statistics
import tempfile
import time
from contextlib import contextmanager

import evolarium as evo


@contextmanager
def trained(world, **arguments):
    """A run in a folder that is removed afterwards."""
    with tempfile.TemporaryDirectory() as folder:
        yield evo.train(world, out=folder, **arguments)


def rate(work, seconds=3.0):
    """The median rate of `work(call)`, which returns how much it did. The first call, which compiles, is left out."""
    work(0)
    rates, end = [], time.perf_counter() + seconds
    while len(rates) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        done = work(len(rates) + 1)
        rates.append(done / (time.perf_counter() - start))
    return statistics.median(rates)


def heading(text):
    print(f"\n{text}", flush=True)


def row(label, value, note=""):
    print(f"  {label:<46}{value:>12}   {note}".rstrip(), flush=True)


def seconds_for(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def report(label, steps_a_second, *, ours=None, peer=None):
    """A rate, beside ours if it is a peer's, or beside a peer's if it is ours."""
    ratio = ours / steps_a_second if ours else steps_a_second / peer if peer else None
    row(label, f"{steps_a_second / 1e6:.{1 + (steps_a_second < 1e7)}f} M/s", f"ours is {ratio:.2f}x" if ratio else "")
