"""Makes the manual's pictures from fresh runs: `python -m docs.make_pictures [NAME...]`. Screenshots need Chromium."""

import contextlib
import functools
import shlex
import shutil
import sys
import tempfile
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from unittest.mock import patch

from PIL import Image, ImageSequence
from playwright.sync_api import sync_playwright

import evolarium as evo
from docs import snippets
from evolarium.render import gif
from evolarium.render.film import Film
from evolarium.render.painter import paint
from evolarium.render.subjects import ReplayGroup, Subject, SubjectReplay, replayer_for
from evolarium.worlds import WORLDS

DOCS = Path(__file__).parent
sys.path.append(str(DOCS.parent / "tests"))
import browser  # noqa: E402 (it is among the tests)
from circuits import BEAN, GRASS, OVAL, SAND, TARMAC, WAIST, Circuit, wavy  # noqa: E402
from helpers import cli  # noqa: E402

PICTURES, FRAMES = DOCS / "pictures", 90


def trained(name, steps=None):
    return evo.train(name if name in WORLDS else evo.new(name, like=name), steps=steps, seed=7)


def frames(subject, side, first_tick, ticks_a_frame, most_genomes=100):
    replayer = replayer_for(subject.run.config, subject.run.config.seed)
    sample = subject.run.sample

    def thinned(generation):
        number, genomes = sample(generation)
        return number, genomes[:: max(1, len(genomes) // most_genomes)][:most_genomes]

    with patch.object(subject.run, "sample", thinned):
        shown = SubjectReplay(subject, replayer, replayer.backdrop(subject.run), 0, float("inf"))
    group = ReplayGroup([shown])
    for frame in range(FRAMES):
        group.advance(first_tick + int(frame * ticks_a_frame) - group.ticks)
        yield paint(group.scene(), side)


def save_side_by_side(name, *films):
    rows = []
    for pictures in zip(*films, strict=True):
        rows.append(Image.new("RGB", (pictures[0].width * len(pictures), pictures[0].height)))
        for index, picture in enumerate(pictures):
            rows[-1].paste(picture, (picture.width * index, 0))
    (PICTURES / name).write_bytes(gif.encode(rows))


def worlds():
    snake = trained("snake")
    save_side_by_side(
        "worlds.gif",
        frames(Subject(trained("car", 10**6), 6, show="ghosts"), 250, 0, 2),
        frames(Subject(snake, snake.generations, show="grid"), 250, 700, 1, 16),
        frames(Subject(trained("forage", 10**8)), 250, 0, 1.5),
        frames(Subject(trained("arena", 10**8)), 250, 0, 2),
    )


def games():
    paces = {"car": 3, "blocks": 0.5, "four": 0.3}
    save_side_by_side("games.gif", *(frames(Subject(trained(name, 10**7)), 300, 0, paces[name]) for name in paces))


def walkers():
    evo.export(trained("walker", 10**7), "large.gif", generation=80, show="generation")
    with Image.open("large.gif") as film:
        save_side_by_side(
            "walkers.gif", [frame.convert("RGB").reduce(2) for frame in ImageSequence.Iterator(film)][:FRAMES]
        )


def tracks():
    scenery = Circuit(BEAN, GRASS).disc((500, 100), 90, SAND).disc((200, 190), 40, "royalblue")
    circuits = [
        Circuit(wavy(3)).road("black").chequer("green", "white"),
        scenery.kerbs().road(TARMAC).chequer("black", "white"),
        Circuit(WAIST).road("red", 1.4).road(TARMAC),
        Circuit(BEAN, width=60).road("black", 1.15).road("white"),
        Circuit(wavy(5), GRASS, width=30).road(SAND, 3).road(TARMAC),
        Circuit(OVAL, GRASS).road(TARMAC).line([(150, 130), (490, 130)], TARMAC, 18),
    ]
    sheet = Image.new("RGB", (3 * 650, 2 * 490), "white")
    for index, circuit in enumerate(circuits):
        circuit.picture.save("track.png")
        track = evo.read_track("track.png")
        for pixel in track.origin + track.scale * track.centre[::2, :2]:
            circuit.disc(pixel, 5, "deepskyblue")
        sheet.paste(circuit.picture, (index % 3 * 650, index // 3 * 490))
    sheet.reduce(2).quantize(64).save(PICTURES / "tracks.png", optimize=True)


def front():
    evo.plot(evo.train("snake", preset="pareto").front, PICTURES / "front.png", force=True)


@contextlib.contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=browser.CHROMIUM, args=browser.FLAGS)


def screenshot(page, name, seconds):
    page.wait_for_timeout(1000 * seconds)
    page.evaluate("window.drawNow?.()")
    page.screenshot(path=PICTURES / name)


def viewer():
    with chromium() as driver, browser.viewing(driver, "watch", trained("snake").path, scale=0.75) as page:
        browser.choose(page, "Show", "A whole generation")
        browser.choose(page, "Speed", "4x")
        page.wait_for_timeout(8000)
        browser.choose(page, "Speed", "1/4x")  # or the scoreboard would run on while the picture is taken
        page.mouse.move(0, 0)
        screenshot(page, "viewer.png", 2)


def tutorial():
    snippets.write_files(DOCS / "tutorial.md")
    for line in snippets.commands(DOCS / "tutorial.md"):
        cli(*shlex.split(line)[1:]).check_returncode()
    run = evo.load("runs/lander", world="lander.py")
    paint(next(iter(Film([Subject(run)], 0, 1, 2))), 360).save(PICTURES / "tutorial-scene.png")
    shutil.copy("curves.png", PICTURES / "tutorial-curves.png")
    both = [Subject(run, generation, show="ghosts") for generation in (1, run.generations)]
    save_side_by_side("tutorial-flights.gif", *(frames(subject, 340, 0, 2.5) for subject in both))
    server = HTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=Path.cwd()))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with chromium() as driver:
        with browser.viewing(driver, "play", "lander.py", "--seed=1", scale=0.6) as page:
            screenshot(page, "tutorial-play.png", 4)
        page = driver.new_page(viewport={"width": 520, "height": 570}, device_scale_factor=0.7)
        page.goto(f"http://127.0.0.1:{server.server_port}")
        page.get_by_text("Landings: 3").wait_for()
        screenshot(page, "tutorial-page.png", 2)


if __name__ == "__main__":
    makers = {maker.__name__: maker for maker in (worlds, games, walkers, tracks, front, viewer, tutorial)}
    for name in sys.argv[1:] or makers:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            makers[name]()
