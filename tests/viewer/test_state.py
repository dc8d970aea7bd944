"""The page tells the truth about which run it shows, how that stands and who plays."""

import json
import re
import signal
from pathlib import Path

import numpy as np
import psutil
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
from helpers import SMALL, SMALL_OPTIONS, wait_for

pytestmark = IN_A_BROWSER


def test_a_finished_run_gives_its_result_and_says_who_plays_in_which_episode(browser, finished):
    run = evo.load(finished)
    with watching(browser, finished) as page:
        status, playing = page.locator(".status"), page.locator(".playing")
        expect(status).to_contain_text("Finished. It reached its limit of 12 generations.")
        mean, low, high = run.metrics["apples"]
        expect(status).to_contain_text(f"apples{mean:.4g}({low:.4g} to {high:.4g})")
        expect(playing).to_contain_text(f"the champion, from generation {run.generation_of(run.champion)}")
        expect(page).to_have_title(re.compile("finished - Evolarium"))
        expect(page.locator(".chart .title")).to_have_text(["fitness", "apples"])

        press(page, "Pause")
        field(page, "Episode").fill("7")
        slide(page, "Generation", 1)
        expect(playing).to_have_text("Showing the best of generation 1, in episode 7. The replay is paused.")
        expect(field(page, "Follow the best")).not_to_be_checked()
        first_brain = page.locator("svg.brain").inner_html()
        press(page, "Step")
        eventually(page, lambda: scoreboard(page)["steps"] == "1")
        slide(page, "Generation", 12)
        eventually(
            page, lambda: scoreboard(page)["steps"] == "0" and page.locator("svg.brain").inner_html() != first_brain
        )

        choose(page, "Beside it", "This run")
        expect(playing).to_contain_text("the best of generation 12 beside the best of generation 1, in episode 7")
        choose(page, "Beside it", "Nothing")
        choose(page, "Show", "A whole generation")
        eventually(page, lambda: scoreboard(page).get("still playing") == "20 of 20")
        choose(page, "Speed", "16x")
        press(page, "Play")
        eventually(page, lambda: scoreboard(page)["still playing"] != "20 of 20")

        for kind, name in (("Brain, in JavaScript", "finished.mjs"), ("Brain, in C", "finished.h")):
            choose(page, "File", kind)
            with page.expect_download() as download:
                press(page, "Download")
            evo.export(finished, name, generation=12)
            assert download.value.suggested_filename == name
            assert download.value.path().read_bytes() == Path(name).read_bytes()


def test_a_watched_run_is_followed_to_its_end_unchanged_and_survives_a_reload(browser):
    arguments = ["train", "snake", "--preset=classic", *SMALL_OPTIONS, "--generations=1500", "--watch", "--json"]
    with serving(*arguments) as (process, url):
        wait_for(lambda: evo.load("runs/snake-1").generations)
        trainer = psutil.Process(process.pid)
        trainer.suspend()  # or on a busy machine the run would end, and its viewer too, before the page has loaded
        with visiting(browser, url) as page:
            status = page.locator(".status")
            expect(status).to_contain_text(re.compile(r"runs.snake-1: [1-9]"))
            trainer.resume()
            watched = json.loads(process.stdout.readline())
            expect(status).to_contain_text("1,500 generations")
            page.reload()
            expect(status).to_contain_text("Finished. It reached its limit of 1,500 generations.")
            expect(page.locator(".playing")).to_contain_text("the champion")
            assert (page.url, process.poll()) == (url, None)
        assert process.wait(60) == 0
    alone = evo.train("snake", preset="classic", settings=SMALL, generations=1500)
    assert np.array_equal(alone.history, evo.load(watched["run"]).history)


def test_the_form_and_the_run_agree_and_a_new_run_replaces_the_old(browser, finished):
    def generations():
        return evo.load("runs/forage-1").generations

    with serving("watch", finished) as (process, url), visiting(browser, url) as page:
        press(page, "Pause")
        page.get_by_text("A new run", exact=True).click()
        choose(page, "World", "forage")
        expect(field(page, "Pandas")).to_be_visible()
        for label, text, message in (
            ("Population", "", "Population should be a number, but is empty."),
            ("Population", "lots", "Population should be a number, but is 'lots'."),
            ("Population", "7.6", "Population should be an integer, but got 7.6."),
            ("Pandas", "500", "Pandas are more than fit"),
        ):
            field(page, "Population").fill("16")
            field(page, label).fill(text)
            press(page, "Start")
            expect(page.get_by_text(message)).to_be_visible()
        field(page, "Pandas").fill("2")
        expect(page.locator(".error")).to_have_count(0)
        choose(page, "Preset", "classic")
        expect(field(page, "Selection")).to_be_visible()
        expect(field(page, "Population")).to_have_value("16")
        choose(page, "Preset", "default")
        expect(field(page, "Selection")).to_have_count(0)

        page.get_by_role("button", name="Start").dblclick()
        eventually(page, lambda: scoreboard(page).get("alive", "").endswith("of 2"))
        expect(page.locator(".status")).to_contain_text(re.compile(r"Evolving\. runs.forage-1"))
        expect(page.locator(".paused")).to_have_count(0)
        assert [path.name for path in Path("runs").iterdir()] == ["forage-1"]
        assert evo.load("runs/forage-1").config.search.population == 16

        press(page, "Pause evolution")
        expect(page.locator(".status")).to_contain_text("Evolution is paused.")
        expect(field(page, "Population")).to_be_disabled()
        paused_at = generations()
        page.wait_for_timeout(1000)
        assert generations() == paused_at
        press(page, "Go on evolving")
        eventually(page, lambda: generations() > paused_at)

        trainers = psutil.Process(process.pid).children()
        process.send_signal(signal.SIGTERM)
        assert trainers
        wait_for(lambda: not any(each.is_running() and each.status() != "zombie" for each in trainers))
        page.close()


def test_a_click_changes_the_maze_and_start_keeps_the_change(browser):
    run = evo.train("maze", settings={"world.layout": "...\nS.G\n#.#"}, out="<b>open")
    with watching(browser, run.path) as page:
        status = page.locator(".status")
        expect(status).to_contain_text("<b>open: ")
        page.get_by_text("A new run", exact=True).click()  # early, since its button moves while it opens
        expect(page.get_by_text("Click in the maze to add or remove a wall")).to_be_visible()
        eventually(page, lambda: has(stage(page), (255, 205, 0)))
        page.mouse.click(663, 384)
        eventually(page, lambda: scoreboard(page) == {"moves": "4", "goal": "reached"})
        expect(status).to_contain_text(re.compile(r"Finished.*runs.maze-1"))
        page.mouse.click(663, 200)
        expect(page.get_by_text("That wall would block the only route.")).to_be_visible()
        press(page, "Start")
        expect(status).to_contain_text(re.compile(r"runs.maze-2"))
        expect(page.locator(".error")).to_have_count(0)
    assert [evo.load(f"runs/maze-{number}").config.world.layout for number in (1, 2)] == ["...\nS#G\n#.#\n"] * 2
    assert evo.load(run.path).config == run.config


def test_earlier_runs_open_with_an_answer_a_front_or_a_marked_agent(browser):
    space = {"teeth": evo.Integer(12, 60), "metal": evo.Choice(["<b>steel", "brass"])}
    evo.minimize(
        lambda gear: abs(gear["teeth"] - 31) + len(gear["metal"]) % 2 - 5000, space, evaluations=98, out="runs/gear"
    )
    front = evo.train("snake", preset="pareto", settings={"scoring.test_episodes": 8}, generations=20).front
    evo.train("arena", preset="classic", settings={"scoring.test_episodes": 2}, generations=30)
    with watching(browser) as page:
        choose(page, "Run", str(Path("runs/gear")))
        expect(page.locator(".answer")).to_have_text("teeth = 31\nmetal = '<b>steel'")
        assert scoreboard(page) == {"fitness": "-5000"}

        choose(page, "Run", str(Path("runs/snake-1")))
        expect(page.locator("img.front")).to_be_visible()
        slide(page, "Member", len(front) - 1)
        expect(page.locator(".playing")).to_contain_text(f"member {len(front) - 1} of the front")
        expect(page.locator(".answer")).to_have_count(0)

        choose(page, "Run", str(Path("runs/arena-1")))
        expect(page.get_by_text(re.compile(r"The brain of agent \d+\. It is marked"))).to_be_visible()
        eventually(page, lambda: "all blue kills" in scoreboard(page))
        expect(page.locator(".status")).to_contain_text("for each agent")
        expect(page.locator("img.front")).to_have_count(0)
        choose(page, "Beside it", str(Path("runs/snake-1")))
        expect(page.get_by_text("is of another world")).to_be_visible()


def test_the_whole_world_fills_most_of_a_tablet_or_a_phone(browser, finished):
    def fills(page, width, height):
        rim = abs(stage(page, 0, 0, width, height) - (92, 102, 130)).max(axis=2) < 6
        across, down = ((rim.sum(axis=axis) > 20).sum() for axis in (0, 1))
        return 0.8 * width < across < width and abs(across - down) < 12

    with watching(browser, finished, window={"width": 768, "height": 1024}) as page:
        eventually(page, lambda: fills(page, 768, 1024))
        page.set_viewport_size({"width": 390, "height": 844})
        eventually(page, lambda: fills(page, 390, 844))


def test_an_html_replay_has_the_name_score_and_curves_and_follows_a_moving_centre(browser):
    def ball(page):
        rows, columns = np.nonzero(abs(stage(page, 0, 0, 1046, 768) - (255, 0, 0)).max(axis=2) < 30)
        return complex(np.median(columns), np.median(rows)) if len(rows) > 100 else 0

    world = evo.new("tiny")
    world.write_text(world.read_text("utf-8") + ROLLING, "utf-8")
    run = evo.train(world, generations=2, workers=1, out="<i>rolling")
    evo.export(run, "replay.html")
    with visiting(browser, Path("replay.html").absolute().as_uri()) as page:
        expect(page.locator("aside .status")).to_contain_text(re.compile("<i>rolling: 2 generations.*95% intervals"))
        expect(page.locator("aside .chart").first).to_be_visible()
        for _ in range(3):  # its scoreboard counts on, while the ball stays in the middle
            before = stage(page, 0, 0, 500, 60)
            place = eventually(page, lambda before=before: (stage(page, 0, 0, 500, 60) != before).any() and ball(page))
            assert abs(place - (523 + 364j)) < 10


ROLLING = """
def scene(state, level):
    place = 100 * state.y
    picture = Scene(0.01, 0.01, centre=place, notes={"far": place})
    picture.add("ball", place, 0.002, "red")
    return picture
"""
