"""The viewer, seen through Chromium."""

import io
import re
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from helpers import EVOLARIUM

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
FLAGS = [
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--enable-unsafe-swiftshader",
]
LAPTOP = {"width": 1366, "height": 768}
_FEW_FRAMES = """
window.requestAnimationFrame = (draw) => setTimeout(() => draw(performance.now()), 100);
window.cancelAnimationFrame = (timer) => clearTimeout(timer);
"""
IN_A_BROWSER = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
expect.set_options(timeout=60_000)


@contextmanager
def serving(*arguments):
    """A command that serves the viewer. Yields its process and its address."""
    command = [*EVOLARIUM, *map(str, arguments), "--port=0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8") as process:
        try:
            url = next(match[1] for line in process.stderr if (match := re.search(r"viewer is at (\S+)", line)))
            yield process, url
        finally:
            process.kill()


@contextmanager
def visiting(browser, url, window=LAPTOP, scale=0.5):
    """A page that must log no error and ask for nothing from elsewhere. It has few pixels and frames, to be quick."""
    page, faults = browser.new_page(viewport=window, device_scale_factor=scale), []
    page.set_default_timeout(60_000)
    page.add_init_script(_FEW_FRAMES)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("websocket", lambda socket: socket.url.startswith(url.replace("http", "ws")) or faults.append(socket.url))
    page.route(
        re.compile("^http"),
        lambda route: (
            route.continue_()
            if route.request.url.startswith(url)
            else (faults.append(route.request.url), route.abort())
        ),
    )
    try:
        page.goto(url)
        yield page
        assert faults == [], faults
    finally:
        page.close()


def stage(page, left=320, top=60, width=690, height=620):
    """The pixels between the panels."""
    shot = page.screenshot(clip={"x": left, "y": top, "width": width, "height": height})
    return np.asarray(
        Image.open(io.BytesIO(shot)).convert("RGB").resize((width, height), Image.Resampling.NEAREST), int
    )


def eventually(page, condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline
        page.wait_for_timeout(100)
    return value


def scoreboard(page):
    cells = "[...document.querySelectorAll('.scoreboard > div')].map((cell) => cell.innerText.split('\\n').reverse())"
    return dict(page.evaluate(cells))


def press(page, label):
    page.get_by_role("button", name=label, exact=True).click()


def field(page, label):
    return page.locator(f"div:has(> div > p > label:text-is('{label}')) input:visible")


def choose(page, label, option):
    field(page, label).first.click()
    page.get_by_role("option", name=option, exact=True).click()


def has(pixels, colour):
    return (abs(pixels - colour).max(axis=2) < 45).sum() > 30


def slide(page, label, number):
    field(page, label).fill(str(number))


@contextmanager
def viewing(browser, *arguments, **options):
    with serving(*arguments) as (_, url), visiting(browser, url, **options) as page:
        yield page


@contextmanager
def watching(browser, path=None, world=None, **options):
    """The page of `evolarium watch`, served by a thread, which saves a new process's imports."""
    from evolarium.viewer.server import Server
    from evolarium.viewer.state import State
    from evolarium.viewer.watching import WatchPage

    state = State()
    if path:
        state.open(Path(path), world)
    with Server(port=0) as server, ThreadPoolExecutor(1) as threads:
        served = WatchPage(server, state)
        running = threads.submit(served.run)
        try:
            with visiting(browser, server.url, **options) as page:
                yield page
        finally:
            served.closed = True
            running.result()
