"""The page tells the truth about which run it shows, how that stands and who plays."""

import json
import math
import re
import shutil
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from playwright.sync_api import expect

import evolarium as evo
from browser import (
    IN_A_BROWSER,
    PHONE,
    choose,
    click_the_world,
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
from evolarium.engine.player import Player
from evolarium.exports.files import player_file
from evolarium.render.replay import Replayer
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
        expect(page.locator(".chart .title")).to_have_text(["apples", "fitness"])
        expect(page.locator(".chart").first.locator(".curve").last).to_have_attribute("data-name", "best so far")

        field(page, "Episode").fill("14")
        expect(playing).to_contain_text("in episode 14")
        field(page, "Episode").clear()
        press(page, "Next")
        expect(playing).not_to_contain_text("in episode 14")
        press(page, "Pause")
        field(page, "Episode").press_sequentially("7")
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

        eventually(page, lambda: scoreboard(page)["still playing"] == "0 of 20")
        press(page, "Pause")
        genomes = run.sample(12)[1]
        games = [Replayer(run.config).replay(genome[None], 7) for genome in genomes]
        for game in games:
            game.advance(10_000)
        leader = max(games, key=lambda game: game.scores()["fitness"])
        assert not np.array_equal(leader.genome, genomes[0])
        choose(page, "File", "Brain, in JavaScript")
        downloaded = eventually(page, lambda: scoreboard(page)["still playing"] == "0 of 20" and download(page))
        player = Player(leader.genome, run.config.policy(), run.config.body(), run.config)
        assert downloaded == ("finished.mjs", player_file(player, "javascript", "finished"))


def download(page):
    with page.expect_download() as downloading:
        press(page, "Download")
    return downloading.value.suggested_filename, downloading.value.path().read_bytes()


def test_each_download_of_an_unfinished_run_is_of_the_genome_that_plays(browser, monkeypatch):
    def interrupt(step):
        if step.generation == 4:
            raise RuntimeError

    monkeypatch.setattr("evolarium.render.gif._MOST_FRAMES", 3)
    monkeypatch.setattr("evolarium.viewer.recording._MOST_FRAMES", 3)
    monkeypatch.setattr("evolarium.viewer.state._ABANDONED_SECONDS", math.inf)
    with pytest.raises(RuntimeError):
        evo.train("snake", preset="classic", settings=SMALL, callback=interrupt, out="half")
    run = evo.load("half")
    assert run.champion.sha256 != run.best(4).sha256
    kinds = {"in JavaScript": "mjs", "in C": "h", "in C#": "cs", "as ONNX": "onnx", "as a GIF": "gif"}
    with watching(browser, "half") as page:
        field(page, "Episode").fill("0")
        expect(page.locator(".playing")).to_have_text("Showing the best of generation 4, in episode 0.")
        for kind, suffix in kinds.items():
            choose(page, "File", f"{'Replay' if suffix == 'gif' else 'Brain'}, {kind}")
            evo.export(run, file := Path(f"half.{suffix}"), generation=4)
            assert download(page) == (file.name, file.read_bytes())
        choose(page, "File", "Replay, as a web page")
        assert b"the best of generation 4" in download(page)[1]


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
            expect(page.locator(".headline")).to_contain_text("Part 1 of")
            choose(page, "Show", "The best")
            page.reload()
            expect(status).to_contain_text("Finished. It reached its limit of 1,500 generations.")
            expect(page.locator(".playing")).to_contain_text("the champion")
            eventually(page, lambda: fills(page, 300, 0, 726, 768))
            assert (page.url, process.poll()) == (url, None)
        assert process.wait(60) == 0
    alone = evo.train("snake", preset="classic", settings=SMALL, generations=1500)
    assert np.array_equal(alone.history, evo.load(watched["run"]).history)


def test_the_form_and_the_run_agree_and_a_new_run_replaces_the_old(browser, finished):
    def generations():
        return evo.load("runs/forage-1").generations

    maze = evo.train("maze", settings={"world.layout": "...\nS.G\n#.#"}, out="runs/old")
    with watching(browser, finished) as page:
        status = page.locator(".status")
        press(page, "Pause")
        page.get_by_text("A new run", exact=True).click()
        choose(page, "World", "forage")
        expect(field(page, "Pandas")).to_be_visible()
        for label, text, message in (
            ("Population", "", "Population should be a number, but is empty."),
            ("Population", "lots", "Population should be a number, but is 'lots'."),
            ("Population", ".5", "Population should be an integer, but got 0.5."),
            ("Pandas", "5e2", "Pandas are more than fit"),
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
        expect(page.get_by_text("The textbook experiment: 8 pandas")).to_be_visible()
        expect(page.get_by_text("Changed from the preset: Pandas (from 8), Population (from 8).")).to_be_visible()
        choose(page, "Preset", "default")
        expect(field(page, "Selection")).to_have_count(0)

        page.get_by_role("button", name="Start").dblclick(delay=150)
        eventually(page, lambda: scoreboard(page).get("alive", "").endswith("of 2"))
        expect(page.locator(".status")).to_contain_text(re.compile(r"Evolving\. runs.forage-1"))
        expect(page.locator(".paused")).to_have_count(0)
        assert sorted(path.name for path in Path("runs").iterdir()) == ["forage-1", "old"]
        assert evo.load("runs/forage-1").config.search.population == 16

        press(page, "Pause evolution")
        expect(page.locator(".status")).to_contain_text("Evolution is paused.")
        expect(field(page, "Population")).to_be_disabled()
        paused_at = generations()
        page.wait_for_timeout(1000)
        assert generations() == paused_at
        press(page, "Go on evolving")
        eventually(page, lambda: generations() > paused_at)

        choose(page, "Run", str(maze.path))
        eventually(page, lambda: "moves" in scoreboard(page))
        click_the_world(page, 0, 0)
        expect(page.locator(".error")).to_contain_text(re.compile("runs.forage-1 is under way. Stop it first."))
        choose(page, "Run", str(Path("runs/forage-1")))
        expect(status).to_contain_text("Evolving.")
        expect(page.locator(".error")).to_have_count(0)

        press(page, "Stop")
        expect(status).to_contain_text(re.compile("Stopped.*carrots"))
        choose(page, "Run", str(maze.path))
        expect(status).to_contain_text("old")
        choose(page, "Run", str(Path("runs/forage-1")))
        expect(status).to_contain_text(re.compile("Stopped.*carrots"))

        def await_the_page(_):
            time.sleep(0.5)
            return "Evolving." in status.inner_text()

        evo.resume("runs/forage-1", callback=await_the_page, generations=generations() + 40, workers=1)
        assert evo.load("runs/forage-1").snapshot.progress.ended == "callback"


def test_a_click_changes_the_maze_which_stays_in_view_and_no_setting_leaks_into_the_next_world(browser):
    settings = {"world.layout": "..G\n...\nS#.", "search.selection": "rank"}
    run = evo.train("maze", preset="chip", settings=settings, out="<b>open")
    with watching(browser, run.path) as page:
        status = page.locator(".status")
        expect(status).to_contain_text("<b>open: ")
        page.get_by_text("A new run", exact=True).click()  # early, since its button moves while it opens
        expect(page.get_by_text("Click in the maze to add or remove a wall")).to_be_visible()
        eventually(page, lambda: has(stage(page), (255, 205, 0)))
        click_the_world(page, 0, 0)
        expect(status).to_contain_text("Getting ready")
        eventually(page, lambda: scoreboard(page) == {"moves": "0", "goal": "not yet"})
        expect(page.locator(".playing")).to_have_count(0)
        expect(status).to_contain_text(re.compile(r"Finished.*runs.maze-1"))
        eventually(page, lambda: scoreboard(page).get("goal") == "reached")
        expect(field(page, "Preset")).to_have_value("chip")
        expect(field(page, "Selection")).to_have_value("rank")
        click_the_world(page, -1 / 3, 0)
        expect(page.get_by_text("That wall would block the only route.")).to_be_visible()
        field(page, "Seed").fill("5")
        press(page, "Start")
        expect(status).to_contain_text(re.compile(r"Finished.*runs.maze-2"))
        expect(page.locator(".headline")).to_contain_text("Part")
        expect(page.locator(".error")).to_have_count(0)
        choose(page, "World", "snake")
        expect(field(page, "Population")).to_have_value("256")
        expect(field(page, "Seed")).to_have_value("0")
    assert [evo.load(f"runs/maze-{number}").config.world.layout for number in (1, 2)] == ["..G\n.#.\nS#.\n"] * 2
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
        expect(field(page, "Member")).to_have_value("None")
        choose(page, "Member", str(len(front) - 1))
        expect(page.locator(".playing")).to_contain_text(f"member {len(front) - 1} of the front")
        expect(page.locator(".answer")).to_have_count(0)

        choose(page, "Run", str(Path("runs/arena-1")))
        expect(page.get_by_text(re.compile(r"The brain of agent \d+\. It is marked"))).to_be_visible()
        eventually(page, lambda: "all blue kills" in scoreboard(page))
        expect(page.locator(".status")).to_contain_text("for each agent")
        expect(page.locator("img.front")).to_have_count(0)
        choose(page, "Beside it", str(Path("runs/snake-1")))
        expect(page.get_by_text("is of another world")).to_be_visible()


def fills(page, left, top, width, height):
    """Whether Snake's whole square board takes up most of that part of the page."""
    rim = abs(stage(page, left, top, width, height) - (92, 102, 130)).max(axis=2) < 6
    across, down = ((rim.sum(axis=axis) > 20).sum() for axis in (0, 1))
    return 0.8 < across / min(width, height) < 1 and abs(across - down) < 12


def test_the_whole_world_fits_any_window_and_cannot_be_dragged_edge_on(browser, finished):
    for number in range(12):
        shutil.copytree(finished, f"runs/{number}")
    with watching(browser, finished, window={"width": 768, "height": 1024}) as page:
        eventually(page, lambda: fills(page, 0, 0, 768, 696))
        page.mouse.move(384, 600)
        page.mouse.down()
        page.mouse.move(450, 400, steps=3)
        page.mouse.up()
        page.wait_for_timeout(500)
        assert fills(page, 0, 0, 768, 696)
        page.set_viewport_size(PHONE)
        eventually(page, lambda: fills(page, 0, 0, 390, 436))
        page.set_viewport_size({"width": 844, "height": 390})
        eventually(page, lambda: fills(page, 0, 0, 524, 390))
        field(page, "Run").click()
        box = page.locator(".mantine-Select-dropdown:visible").bounding_box()
        assert 0 <= box["y"] < box["y"] + box["height"] <= 390


def test_an_html_replay_has_the_name_score_and_curves_and_follows_a_moving_centre(browser):
    def balls(page):
        """How far across the page each is."""
        is_red = (abs(stage(page, 0, 0, 960, 760) - (255, 0, 0)).max(axis=2) < 30).any(axis=0)
        return np.flatnonzero(np.diff(is_red)).reshape(-1, 2).mean(axis=1).tolist()

    world = evo.new("tiny")
    world.write_text(world.read_text("utf-8") + ROLLING, "utf-8")
    run = evo.train(world, generations=2, workers=1, out="<i>rolling")
    evo.export(run, "replay.html", generation=1, beside=2)
    with visiting(browser, Path("replay.html").absolute().as_uri(), {"width": 1280, "height": 800}) as page:
        expect(page.locator("aside .status")).to_contain_text(re.compile("<i>rolling: 2 generations.*95% intervals"))
        expect(page.locator("aside .chart").first).to_be_visible()
        eventually(page, lambda: balls(page) == pytest.approx([249, 711], abs=6))
        for _ in range(2):  # the captions count on, while each ball stays in the middle of its half
            before = stage(page, 0, 0, 960, 760)
            eventually(page, lambda before=before: (stage(page, 0, 0, 960, 760) != before).any())
            assert eventually(page, lambda: balls(page)) == pytest.approx([249, 711], abs=6)


ROLLING = """
def scene(state, level):
    place = 100 * state.y
    picture = Scene(0.01, 0.01, centre=place, notes={"far": place})
    picture.add("ball", place, 0.002, "red")
    return picture
"""
