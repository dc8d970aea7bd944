"""The viewer in a real browser."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import evolarium as evo
from browser import CHROMIUM, FLAGS, eventually, serving, stage, visiting
from games import Nim, Tank, write
from helpers import SMALL, SMALL_OPTIONS

pytestmark = [pytest.mark.skipif(not CHROMIUM, reason="needs Chromium"), pytest.mark.xdist_group("browser")]
expect.set_options(timeout=90_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)


def scoreboard(page):
    cells = "[...document.querySelectorAll('.scoreboard > div')].map((cell) => cell.innerText.split('\\n').reverse())"
    return dict(page.evaluate(cells))


def press(page, label):
    page.get_by_role("button", name=label, exact=True).click()


def field(page, label):
    return page.get_by_label(label, exact=True)


def slider_box(page):
    return page.locator(".mantine-Slider-root + * input")


def choose(page, label, option):
    field(page, label).first.click()
    page.get_by_role("option", name=option, exact=True).click()


def has(pixels, colour):
    return (abs(pixels - colour).max(axis=2) < 45).sum() > 30


@pytest.mark.parametrize(
    ("world", "colours"),
    [
        ("snake", [(235, 55, 60), (92, 102, 130)]),
        ("maze", [(235, 40, 215), (255, 205, 0), (190, 198, 218)]),
        ("forage", [(104, 168, 84), (230, 130, 30), (30, 30, 30)]),
        ("arena", [(70, 160, 255), (255, 95, 85)]),
    ],
)
def test_each_world_is_drawn_and_moves(browser, world, colours):
    run = evo.train(world, preset="classic", generations=40)
    with serving("watch", run.path) as (_, url), visiting(browser, url) as page:
        expect(page.locator("svg.brain circle").first).to_be_visible()
        expect(page.locator(".uplot").first).to_be_visible()
        eventually(page, lambda: (pixels := stage(page)) is not None and all(has(pixels, colour) for colour in colours))
        before = stage(page)
        eventually(page, lambda: (abs(stage(page) - before).max(axis=2) > 60).sum() > 100)


def test_pause_step_speed_and_the_slider(browser, finished):
    run = evo.load(finished)
    with serving("watch", finished) as (_, url), visiting(browser, url) as page:
        press(page, "Pause")
        slider_box(page).fill("1")
        expect(field(page, "Follow the best")).not_to_be_checked()
        eventually(page, lambda: scoreboard(page)["steps"] == "0")
        first_brain = page.locator("svg.brain").inner_html()
        press(page, "Step")
        eventually(page, lambda: scoreboard(page)["steps"] == "1")
        slider_box(page).fill(str(run.generations))
        eventually(page, lambda: scoreboard(page)["steps"] == "0")
        assert page.locator("svg.brain").inner_html() != first_brain
        choose(page, "Speed", "64x")
        press(page, "Play")
        eventually(page, lambda: int(scoreboard(page)["steps"].replace(",", "")) > 20)


def test_a_newcomer_starts_pauses_and_stops_evolution(browser):
    def generations():
        return evo.load("runs/forage-1").generations if Path("runs/forage-1/run.sqlite").exists() else 0

    with serving("watch") as (_, url), visiting(browser, url) as page:
        choose(page, "World", "forage")
        field(page, "Pandas").fill("500")
        press(page, "Start")
        expect(page.get_by_text("world.pandas are more than fit")).to_be_visible()
        field(page, "Pandas").fill("2")
        press(page, "Start")
        eventually(page, lambda: scoreboard(page).get("alive", "").endswith("of 2"))
        press(page, "Pause evolution")
        expect(page.get_by_role("button", name="Go on evolving")).to_be_visible()
        paused_at = generations()
        page.wait_for_timeout(1500)
        assert generations() == paused_at
        press(page, "Go on evolving")
        eventually(page, lambda: generations() > paused_at)
        press(page, "Stop")
        expect(page.get_by_role("button", name="Start")).to_be_visible()


def test_an_example_is_trained_from_a_copy_in_its_own_run(browser):
    with serving("watch") as (_, url), visiting(browser, url) as page:
        choose(page, "World", "catch")
        expect(field(page, "Width")).to_have_count(0)
        press(page, "Start")
        eventually(page, lambda: "caught" in scoreboard(page))
        expect(page.get_by_text(re.compile(r"--world runs.catch-1.catch\.py"))).to_be_visible()
        press(page, "Stop")
        expect(page.get_by_role("button", name="Start")).to_be_visible()
    assert evo.load("runs/catch-1", world="runs/catch-1/catch.py").generations


def test_a_click_puts_a_wall_in_and_the_maze_is_solved_again(browser):
    run = evo.train("maze", settings={"world.layout": "...\nS.G\n..."}, out="<b>open")
    with serving("watch", run.path) as (_, url), visiting(browser, url) as page:
        expect(page.get_by_text("<b>open: ")).to_be_visible()
        eventually(page, lambda: has(stage(page), (255, 205, 0)))
        page.mouse.click(663, 384)
        eventually(page, lambda: scoreboard(page) == {"moves": "4", "goal": "reached"})
    assert evo.load("runs/maze-1").config.world.layout == "...\nS#G\n...\n"
    assert evo.load(run.path).config == run.config


def test_watching_changes_nothing_and_lasts_until_the_tab_closes(browser):
    arguments = ["train", "snake", "--preset=classic", *SMALL_OPTIONS, "--seconds=12", "--watch", "--json"]
    with serving(*arguments) as (process, url):
        with visiting(browser, url) as page:
            expect(page.get_by_text(re.compile(r"runs.snake-1: [1-9]"))).to_be_visible()
            watched = json.loads(process.stdout.readline())
            expect(page.get_by_text(f"{watched['generations']:,} generations")).to_be_visible()
            assert process.poll() is None
        assert process.wait(60) == 0
    alone = evo.train("snake", preset="classic", settings=SMALL, generations=watched["generations"])
    assert np.array_equal(alone.history, evo.load(watched["run"]).history)


def test_keys_steer_the_snake_and_escape_leaves(browser):
    def heads_column(page):
        columns = np.nonzero(stage(page, left=180).min(axis=2) > 200)[1]
        return np.median(columns) if len(columns) > 20 else np.nan

    with serving("play", "snake", "--seed=1") as (process, url), visiting(browser, url) as page:
        for key, cells_east in (("ArrowLeft", 4), ("ArrowRight", -5)):  # both of this seed's first games head south
            expect(page.get_by_text("Any of these starts the game")).to_be_visible()
            eventually(page, lambda: abs(heads_column(page) - 361) < 20)
            page.keyboard.press(key)
            expect(page.get_by_text("Game over")).to_be_visible()
            eventually(page, lambda cells=cells_east: abs(heads_column(page) - 361 - 61.5 * cells) < 30)
            page.keyboard.press("Enter")
        page.keyboard.press("Escape")
        expect(page.get_by_text("You have left")).to_be_visible()
        page.close()
        assert process.wait(60) == 0


def test_a_held_key_walks_the_fighter_and_a_released_one_does_not(browser):
    def me(page):
        rows, columns = np.nonzero(abs(stage(page) - (255, 205, 0)).max(axis=2) < 30)
        return complex(np.median(columns), np.median(rows)) if len(rows) > 100 else None

    roomy = [
        "--set=world.fighters=2",
        "--set=world.ticks=20000",
        "--set=world.blade_reach=0",
        "--set=world.blade_radius=0.001",
        "--set=world.forward=0.02",
    ]
    with serving("play", "arena", "--seed=1", *roomy) as (_, url), visiting(browser, url) as page:
        eventually(page, lambda: me(page))
        start = me(page)
        page.keyboard.down("ArrowUp")
        eventually(page, lambda: abs(me(page) - start) > 20)
        page.keyboard.up("ArrowUp")

        def at_rest():
            before = me(page)
            page.wait_for_timeout(1000)
            return abs(me(page) - before) < 2

        eventually(page, at_rest)
        assert abs(me(page) - start) < 200


def test_a_contest_is_played_by_turns_and_on_each_side(browser):
    def move(key, sticks):
        eventually(page, lambda: scoreboard(page) == {"sticks": sticks})
        expect(page.get_by_text("Your turn")).to_be_visible()
        page.keyboard.press(key)

    def sticks_length():
        return (abs(stage(page) - (255, 205, 0)).max(axis=2) < 30).any(axis=1).sum()

    with serving("play", write(Nim), "--against=careful") as (_, url), visiting(browser, url) as page:
        expect(page.get_by_text("You are the first side")).to_be_visible()
        move("?", "6")
        move("Shift+?", "2")
        expect(page.get_by_text('"three" is not legal now')).to_be_visible()
        eventually(page, sticks_length)
        length = sticks_length()
        page.keyboard.press("s", delay=400)  # which viser would take for its camera
        page.keyboard.press("w")
        expect(page.get_by_text("You won, with points 1 to 0")).to_be_visible()
        page.keyboard.press("Enter")
        expect(page.get_by_text("You are the second side")).to_be_visible()
        move("1", "5")
        eventually(page, lambda: sticks_length() == length)
        move("Shift+W", "3")
        expect(page.get_by_text("You lost, with points 0 to 1")).to_be_visible()


def test_several_choices_are_played_in_real_time(browser):
    with serving("play", write(Tank), "--set=world.max_steps=99999") as (_, url), visiting(browser, url) as page:
        expect(page.locator(".keys")).to_contain_text("gear: high")
        page.keyboard.down("a")
        page.keyboard.down("Space")
        eventually(page, lambda: float(scoreboard(page)["x"]) < -3 and int(scoreboard(page)["shots"]) > 3)


def test_an_html_replay_plays_with_no_network(browser, finished):
    evo.export(finished, "replay.html")
    with visiting(browser, Path("replay.html").absolute().as_uri()) as page:
        eventually(page, lambda: has(stage(page), (235, 55, 60)))
        before = stage(page)
        eventually(page, lambda: (abs(stage(page) - before).max(axis=2) > 60).sum() > 100)


def test_a_users_own_world_is_watched_as_it_trains(browser):
    with serving("train", evo.new("catch"), "--watch", "--seconds=99") as (_, url), visiting(browser, url) as page:
        eventually(page, lambda: "caught" in scoreboard(page) and has(stage(page), (255, 205, 0)))
        expect(page.locator("svg.brain")).to_contain_text("ball drift")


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
        return (abs(shown - gif).max(axis=2) > 30)[60:-40].mean() < 0.03

    world = evo.new("still")
    world.write_text(world.read_text("utf-8") + STILL_LIFE, "utf-8")
    run = evo.train(world, settings={"world.max_steps": 2}, generations=1, workers=1, backend="python")
    evo.export(run, "replay.html")
    evo.export(run, "replay.gif")
    with Image.open("replay.gif") as film:
        gif = film.convert("RGB").crop((9, 9, 471, 471))
    with serving("watch", run.path, "--world", world) as (_, url), visiting(browser, url) as page:
        eventually(page, lambda: scoreboard(page) == {"<i>third": "0.3333"} and like_the_gif(page))
    with visiting(browser, Path("replay.html").absolute().as_uri()) as page:
        eventually(page, lambda: like_the_gif(page))


def test_an_environment_is_watched_through_its_own_picture(browser):
    run = evo.train("gym:CartPole-v1", settings={"scoring.test_episodes": 8}, generations=2, workers=1)
    with serving("watch", run.path) as (_, url), visiting(browser, url) as page:
        eventually(page, lambda: "return" in scoreboard(page) and has(stage(page), (202, 152, 101)))


def test_an_archive_is_shown_beside_the_curves(browser):
    run = evo.train("forage", preset="map", settings={"scoring.test_episodes": 8}, generations=3)
    with serving("watch", run.path) as (_, url), visiting(browser, url) as page:
        expect(page.locator("img.archive")).to_be_visible()


def test_a_run_that_takes_anothers_place_is_shown_in_its_own_world(browser, finished):
    with serving("watch", finished) as (_, url), visiting(browser, url) as page:
        eventually(page, lambda: "apples" in scoreboard(page))
        shutil.rmtree(finished)
        evo.train("maze", preset="classic", generations=12, out=finished)
        eventually(page, lambda: "moves" in scoreboard(page))
