"""Evolarium in a process of its own, seen through Chromium."""

import io
import re
import shutil
import subprocess
import time
from contextlib import contextmanager

import numpy as np
from PIL import Image

from helpers import EVOLARIUM

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
FLAGS = [
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--enable-unsafe-swiftshader",
]
LAPTOP = {"width": 1366, "height": 768}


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
def visiting(browser, url):
    """A page that must log no error and ask for nothing from elsewhere."""
    page, faults = browser.new_page(viewport=LAPTOP), []
    page.set_default_timeout(90_000)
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
    return np.asarray(Image.open(io.BytesIO(shot)).convert("RGB"), int)


def eventually(page, condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        page.wait_for_timeout(100)
