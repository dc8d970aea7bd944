"""The viewer, seen through Chromium."""

import functools
import io
import re
import shutil
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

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
PHONE = {"width": 390, "height": 844}
# With no graphics card, drawing would take a whole core. So there are few frames, and only `drawNow` draws one.
_FEW_FRAMES = """
window.requestAnimationFrame = (draw) => setTimeout(() => draw(performance.now()), 100);
window.cancelAnimationFrame = (timer) => clearTimeout(timer);
document.hasFocus = () => !window.isBetweenTests; // without the focus, viser does not try to connect again
window.__THREE_DEVTOOLS__ = new EventTarget();
__THREE_DEVTOOLS__.addEventListener("observe", ({ detail: renderer }) => {
  if (!renderer.isWebGLRenderer) return;
  const render = renderer.render.bind(renderer);
  renderer.render = (scene, camera) => {
    camera.updateMatrixWorld();
    window.drawNow = () => render(scene, camera);
  };
});
"""
# Left to itself, viser changes the number of pixels when frames are few, which wipes what was drawn.
_DRAW = """async () => {
  const settings = window.__viserTestpoints?.devSettings;
  if (settings?.get().fixedDpr === null) {
    settings.set({ fixedDpr: devicePixelRatio });
    await new Promise((done) => setTimeout(done, 300));
  }
  window.drawNow?.();
}"""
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


def _open(browser, url, window, scale):
    """A page with few pixels and frames, and a list of any errors that it logs and of requests to elsewhere."""
    page = browser.new_page(viewport=window, device_scale_factor=scale)
    faults = []

    def note(message):
        if message.type == "error" and "WebSocket" not in message.text:  # which it logs whenever a viewer has ended
            faults.append(message.text)

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    page.set_default_timeout(60_000)
    page.add_init_script(_FEW_FRAMES)
    page.on("console", note)
    page.on("pageerror", faults.append)
    page.on("websocket", lambda socket: socket.url.startswith(url.replace("http", "ws")) or faults.append(socket.url))
    page.route(re.compile(f"^(?!{re.escape(url)})http"), refuse)
    return page, faults


@contextmanager
def visiting(browser, url, window=LAPTOP, scale=0.5):
    """A new page, which must have no faults. Loading it takes seconds, so prefer `watching` and `playing`."""
    page, faults = _open(browser, url, window, scale)
    try:
        page.goto(url)
        yield page
        assert faults == [], faults
    finally:
        page.close()


class _Tab:
    """One page for many tests. Each test's server gets the same socket and secret, so the page only reconnects."""

    def __init__(self, browser, scale):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._url = f"http://127.0.0.1:{self._listener.getsockname()[1]}/secret"
        self._page, self._faults = _open(browser, self._url, LAPTOP, scale)
        self._page.on("close", lambda _: self._listener.close())

    @contextmanager
    def showing(self, make_page, run, window):
        """`make_page` is given a server, and `run` serves what it returns, in a thread."""
        from evolarium.viewer.server import Server

        with patch.multiple(
            "evolarium.viewer.address", listen=lambda *_: self._listener.dup(), url=lambda _: self._url
        ):
            server = Server()
        self._page.set_viewport_size(window)
        self._faults.clear()
        with server, patch("evolarium.viewer.page._FRAME_SECONDS", 0.125), ThreadPoolExecutor(1) as threads:
            served = make_page(server)
            running = threads.submit(run, served)
            try:
                if self._page.url != self._url:
                    self._page.goto(self._url)
                self._page.evaluate("window.isBetweenTests = false; dispatchEvent(new Event('focus'))")
                eventually(self._page, server.get_clients)
                yield self._page
                assert self._faults == [], self._faults
            finally:
                served.closed = True
                self._page.evaluate("window.isBetweenTests = true")
                running.result()


_tab = functools.cache(_Tab)


def watching(browser, path=None, world=None, window=LAPTOP, scale=0.5):
    """The page of `evolarium watch`."""
    from evolarium.viewer.state import State
    from evolarium.viewer.watching import WatchPage

    state = State()
    if path:
        state.open(Path(path), world)
    return _tab(browser, scale).showing(lambda server: WatchPage(server, state), WatchPage.run, window)


def playing(browser, world, against=None, settings=None, window=LAPTOP, scale=0.5):
    """The page of `evolarium play`, with the seed 1."""
    from evolarium.viewer.playing import PlayPage, prepare

    replayer, controls = prepare(world, against, settings, seed=1)
    return _tab(browser, scale).showing(lambda server: PlayPage(server, replayer, controls), PlayPage.run, window)


def stage(page, left=320, top=60, width=690, height=620):
    """The pixels between the panels."""
    page.evaluate(_DRAW)
    shot = page.screenshot(clip={"x": left, "y": top, "width": width, "height": height})
    return np.asarray(
        Image.open(io.BytesIO(shot)).convert("RGB").resize((width, height), Image.Resampling.NEAREST), int
    )


def eventually(page, condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline
        page.wait_for_timeout(250)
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


def click_the_world(page, x, y):
    """At this share of a square scene's width and height from its centre."""
    box = page.locator("canvas[data-engine]").bounding_box()
    side = min(box["width"], box["height"]) / 1.04
    page.wait_for_function("framed.includes(__viserMutable.camera.aspect)")
    page.mouse.click(box["x"] + box["width"] / 2 + x * side, box["y"] + box["height"] / 2 + y * side)
