"""Threads that share compiled work."""

import gc
import threading
import time

import numpy as np
import pytest

import evolarium as evo
from evolarium.jit.atomics import fetch_add, peek
from evolarium.jit.threads import Task, Threads
from helpers import SMALL, outcome


def meet(worker, arrived, workers, faulty):
    """Nobody leaves until all have come, so it ends only if each seat is taken."""
    if not peek(arrived, 1 + worker):
        fetch_add(arrived, 1 + worker, 1)
        fetch_add(arrived, 0, 1)
    if worker == faulty:
        raise ZeroDivisionError
    return faulty >= 0 or peek(arrived, 0) < workers


MEET = Task(meet, "a test")


def met(threads, workers, faulty=-1):
    threads.run(MEET.post, (arrived := np.zeros(1 + threads.size, np.int64), workers, faulty), workers)
    return arrived[1:].tolist()


def test_each_seat_is_taken_once_whether_the_helpers_are_awake_or_asleep():
    threads = Threads(6)
    for workers, pause in zip([6, 2, 1, 5, 6, 3] * 3, [0, 0, 0.05, 0.001] * 5, strict=False):
        assert met(threads, workers) == [1] * workers + [0] * (6 - workers)
        time.sleep(pause)


@pytest.mark.parametrize("faulty", [0, 2])
def test_an_error_in_any_thread_stops_all_and_they_can_be_used_again(faulty):
    threads = Threads(3)
    with pytest.raises(ZeroDivisionError):
        met(threads, 3, faulty)
    assert met(threads, 3) == [1, 1, 1]


def test_the_helpers_end_with_their_owner():
    met(Threads(1), 1)
    before = set(threading.enumerate())
    met(threads := Threads(4), 4)
    helpers = set(threading.enumerate()) - before
    del threads
    gc.collect()
    assert [helper.is_alive() for helper in helpers] == [False] * 3


@pytest.mark.parametrize(
    ("world", "preset"), [("snake", "classic"), ("snake", "default"), ("snake", "neat"), ("arena", "classic")]
)
def test_breeding_on_many_threads_gives_what_one_does(world, preset, monkeypatch):
    monkeypatch.setattr("evolarium.jit.threads._WORTH_A_THREAD", 1e-12)
    settings = SMALL | {"search.population": 301, "scoring.episodes": 1}
    one, many = (evo.train(world, preset=preset, settings=settings, generations=6, workers=count) for count in (1, 5))
    assert outcome(one) == outcome(many)
