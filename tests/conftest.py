import gc
import logging
import os
import shutil

import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

import evolarium as evo
from browser import CHROMIUM, FLAGS
from helpers import SMALL

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
gc.set_threshold(100_000)  # with Python's own threshold, a twentieth of the time goes on scanning Numba's objects


def pytest_configure(config):
    """Keep compiled kernels out of the user's cache, but share them between test processes and test runs."""
    os.environ["EVOLARIUM_CACHE"] = str(config.rootpath / ".pytest_cache" / "kernels")


@pytest.fixture(autouse=True, scope="module")
def with_earlier_objects_frozen():
    """Numba keeps millions of objects for good, and each full collection would take seconds to go through them."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def with_the_log_put_back():
    """The command line turns it up, and a later test would hear of whatever it happened to compile first."""
    yield
    logging.getLogger("evolarium").setLevel(logging.NOTSET)


@pytest.fixture(scope="session")
def _finished_once(tmp_path_factory):
    out = tmp_path_factory.mktemp("finished")
    return evo.train("snake", preset="classic", settings=SMALL, generations=12, out=out).path


@pytest.fixture
def finished(_finished_once, tmp_path):
    """The folder of a small classic Snake run of 12 generations, to do with as the test likes."""
    return shutil.copytree(_finished_once, tmp_path / "finished")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
