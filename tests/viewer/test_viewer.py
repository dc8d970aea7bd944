"""What the viewer draws, in a real browser."""

import re
import shutil
import time
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import expect

import evolarium as evo
from browser import (
    IN_A_BROWSER,
    choose,
    eventually,
    field,
    has,
    press,
    scoreboard,
    serving,
    slide,
    stage,
    visiting,
    watching,
)

pytestmark = IN_A_BROWSER


COLOURS = {
    "snake": [(235, 55, 60), (92, 102, 130)],
    "maze": [(235, 40, 215), (255, 205, 0), (190, 198, 218)],
    "forage": [(104, 168, 84), (230, 130, 30), (30, 30, 30)],
    "arena": [(70, 160, 255), (255, 95, 85)],
}


def test_each_world_is_drawn_and_moves(browser):
    def check(page, run, colours):
        last_brain = page.locator("svg.brain text").all_text_contents()
        choose(page, "Run", str(run.path))
        expect(page.locator(".status")).to_contain_text(str(run.path))
        eventually(page, lambda: page.locator("svg.brain text").all_text_contents() not in ([], last_brain))
        expect(page.locator("svg.brain circle").first).to_be_visible()
        expect(page.locator("svg.chart").first).to_be_visible()
        eventually(page, lambda: (pixels := stage(page)) is not None and all(has(pixels, colour) for colour in colours))
        before = stage(page)
        eventually(page, lambda: (abs(stage(page) - before).max(axis=2) > 60).sum() > 100)

    few_tests = {"scoring.test_episodes": 8}
    runs = {world: evo.train(world, preset="classic", settings=few_tests, generations=40) for world in COLOURS}
    with watching(browser) as page:
        for world, colours in COLOURS.items():
            check(page, runs[world], colours)


def test_an_example_is_trained_from_the_page_and_opens_again_with_no_option(browser):
    with watching(browser) as page:
        status = page.locator(".status")
        choose(page, "World", "catch")
        expect(page.get_by_text("Catch the falling balls")).to_be_visible()
        expect(field(page, "Width")).to_have_count(0)
        press(page, "Start")
        press(page, "Stop")  # at once, which must leave a whole folder
        expect(status).to_contain_text("Stopped.")
        assert evo.load("runs/catch-1").path.joinpath("config.toml").is_file()
    evo.resume("runs/catch-1", world="runs/catch-1/catch.py", generations=2, workers=1)
    copy = Path("runs/catch-1/catch.py")
    copy.write_text(copy.read_text("utf-8") + "open('ran', 'w').close()\n", "utf-8")
    evo.train(copy, generations=1, workers=1, out="runs/edited")
    shutil.copy(copy, "runs/edited")
    Path("ran").unlink()
    with watching(browser) as page:
        choose(page, "Run", str(Path("runs/edited")))
        expect(page.locator(".error")).to_contain_text("evolarium watch runs/edited --world runs/edited/catch.py")
        choose(page, "Run", str(Path("runs/catch-1")))
        eventually(page, lambda: "caught" in scoreboard(page))
        expect(page.get_by_role("button", name="Download")).to_be_visible()
        expect(page.locator(".error")).to_have_count(0)
    assert not Path("ran").exists()


def test_a_visitor_who_comes_ten_seconds_after_a_short_run_sees_its_story(browser):
    with serving("train", evo.new("catch"), "--watch", "--generations=30", "--workers=1") as (process, url):
        assert "30 generations" in process.stdout.readline()
        time.sleep(10)
        with visiting(browser, url) as page:
            headline = page.locator(".headline")
            expect(headline).to_have_text(re.compile(r"Part 1 of \d: the best of generation 1$"))
            eventually(page, lambda: "caught" in scoreboard(page) and has(stage(page), (255, 205, 0)))
            expect(page.locator("svg.brain")).to_contain_text("ball drift")
            expect(headline).to_have_text(re.compile(r"Part [2-9] of \d: the"))
            slide(page, "Generation", 29)
            expect(headline).to_be_empty()
        assert process.wait(60) == 0


STILL_LIFE = """
def scene(state, level):
    flag = [["red", "lime"], ["#0000", "#ffffff80"]]
    picture = Scene(8, 8, ground=[["navy", "teal"]], notes={"<i>third": 1 / 3})
    picture.add("box", -2 - 2j, 3, "gold")
    picture.add("ball", -2 - 2j, 2.5, "crimson")
    picture.text("<b>8", -2 - 2j, 1.3, heading=0.4)
    picture.sprite(flag, [2 - 2j, 2.5 - 1j], 2, heading=[0, 1.57])
    picture.sprite(flag[::-1], 2 + 0j, (3, 2), heading=-0.5)
    picture.lines((-3, 2), (3, 0), 0.5, "orchid", z=1)
    return picture
"""


def test_the_viewer_and_an_html_replay_show_what_a_gif_does(browser):
    def like_the_gif(page):
        pixels = stage(page, left=0, top=0, width=1366, height=768)
        rows, columns = np.nonzero((pixels == (0, 0, 128)).all(axis=2) | (pixels == (0, 128, 128)).all(axis=2))
        if not len(rows):
            return False
        ground = pixels[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
        shown = np.asarray(Image.fromarray(ground.astype(np.uint8)).resize(gif.size), int)
        return (abs(shown - gif).max(axis=2) > 30).mean() < 0.03

    world = evo.new("still")
    world.write_text(world.read_text("utf-8") + STILL_LIFE, "utf-8")
    run = evo.train(world, settings={"world.max_steps": 2}, generations=1, workers=1, backend="python")
    evo.export(run, "replay.html")
    evo.export(run, "replay.gif")
    with Image.open("replay.gif") as film:
        gif = film.convert("RGB").crop((9, 9, 471, 471))
    with watching(browser, run.path, world) as page:
        eventually(page, lambda: scoreboard(page) == {"<i>third": "0.3333"} and like_the_gif(page))
    with visiting(browser, Path("replay.html").absolute().as_uri()) as page:
        eventually(page, lambda: like_the_gif(page))
        score = page.locator(".headline")
        expect(score).to_have_text("<i>third 0.3333")
        assert page.locator("canvas[data-engine]").bounding_box()["y"] >= score.bounding_box()["height"]


def test_an_environment_is_watched_through_its_own_picture_and_an_archive_beside_the_curves(browser):
    few_tests = {"scoring.test_episodes": 8}
    environment = evo.train("gym:CartPole-v1", settings=few_tests, generations=2, workers=1)
    archive = evo.train("forage", preset="map", settings=few_tests, generations=3)
    with watching(browser, environment.path) as page:
        eventually(page, lambda: "return" in scoreboard(page) and has(stage(page), (202, 152, 101)))
        choose(page, "Run", str(archive.path))
        expect(page.locator("img.archive")).to_be_visible()


def test_of_a_users_own_loop_the_curves_and_the_brain_are_shown_with_no_replay(browser):
    run = evo.train(lambda brain: brain.act([1, 2]), senses=["paddle", "ball"], actions=2, generations=3, workers=1)
    with watching(browser, run.path) as page:
        expect(page.get_by_text("the champion", exact=False).last).to_be_visible()
        expect(page.get_by_text("paddle")).to_be_visible()
        expect(page.get_by_role("button", name="Pause")).to_be_hidden()


def test_a_run_that_takes_anothers_place_is_shown_in_its_own_world(browser, finished):
    with watching(browser, finished) as page:
        eventually(page, lambda: "apples" in scoreboard(page))
        shutil.rmtree(finished)
        evo.train("maze", preset="classic", generations=12, out=finished)
        eventually(page, lambda: "moves" in scoreboard(page))
