"""Designs in plots, notebooks, the terminal and the viewer. The runner's score tells which design has played."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

import evolarium as evo
from browser import IN_A_BROWSER, choose, field, press, slide, watching
from evolarium.runs.store import folder
from helpers import cli_here, game

GA = {"search.name": "ga", "search.population": 6, "search.elites": 1}


def metres(design):
    return pytest.approx(design["speed"] * design["fuel"])


@pytest.mark.parametrize("bytes_kept", [10**6, 100], ids=["whole", "thinned out"])
def test_the_history_is_the_design_of_each_generations_best_even_without_the_world(monkeypatch, bytes_kept):
    monkeypatch.setattr(folder, "GENOME_BYTES_KEPT", bytes_kept)
    monkeypatch.setattr("evolarium.runs.run._MOST_DESIGNS", 14)
    run = evo.load(evo.train(game("runner.py"), settings=GA, generations=40, workers=1).path)
    space, generations, rows = run.design_history
    assert generations.tolist() == [*range(1, 41, 3)]
    assert space.decode_each(rows) == [run.best(run.last_kept(int(each))).design for each in generations]
    assert len(np.unique(rows, axis=0)) > 1
    strip = next(axes for axes in evo.plot(run).axes if axes.get_title("left") == "speed")
    assert strip.patches[0].get_data().values.tolist() == rows[:, 1].tolist()


def test_each_cell_of_an_archive_has_its_design_and_a_picture_of_its_body():
    run = evo.train(game("runner.py"), settings={"search.name": "map_elites"}, generations=2, workers=1)
    assert [design["beads"] for design in run.elites.designs] == [1, 2, 3]
    assert run.elites.fitness.tolist() == [*map(metres, run.elites.designs)]
    archive = next(axes for axes in evo.plot(run).axes if "elites" in axes.get_title())
    assert [label.get_text() for label in archive.get_xticklabels()] == ["1", "2", "3"]
    red = [(inset.images[0].get_array() == (255, 0, 0)).all(axis=2).sum() for inset in archive.child_axes]
    assert red[2] > red[1] > red[0] > 0
    assert not any(axes.child_axes for axes in evo.plot(run.path).axes)


def test_the_command_line_and_a_notebook_give_the_designs_of_the_champion_and_of_a_front():
    objectives = '--set=scoring.objectives={metres="max", cost="min"}'
    search = "--set=search.name=nsga", "--set=search.population=8"
    done = cli_here("train", game("runner.py"), objectives, *search, "--generations=2", "--workers=1", "--json")
    result = json.loads(done.stdout)
    run = evo.load(result["run"], world="runner.py")
    assert result["design"] == run.champion.design
    assert [member["design"] for member in result["front"]] == run.front.designs
    assert [member["metres"] for member in result["front"]] == [*map(metres, run.front.designs)]

    last = len(run.front) - 1
    printed = cli_here("eval", run.path, "--world=runner.py", f"--member={last}", "--workers=1").stdout
    assert f"Its design:\n  beads     {run.front.designs[last]['beads']}\n" in printed
    assert f"  fuel      {run.front.designs[last]['fuel']}\n" in printed
    assert f"<td>{run.front.designs[last]['speed']:.4g}</td>" in run.front._repr_html_()
    assert f"<td>speed</td><td>{run.champion.design['speed']:.4g}</td>" in evo.load(run.path)._repr_html_()
    assert [axes.get_title() for axes in evo.plot(run.champion).axes] == ["Its design"]


@IN_A_BROWSER
def test_the_viewer_shows_the_design_of_whoever_plays_and_no_brain_where_there_is_none(browser, monkeypatch):
    run = evo.train(game("runner.py"), settings=GA, generations=9, workers=1, out="runs/beads")
    monkeypatch.setitem(sys.modules, "pymunk", None)

    def words(player):
        return [f"{value:.4g}" for value in player.design.values()]

    with watching(browser, run.path, "runner.py") as page:
        expect(page.locator(".design b")).to_have_text(words(run.champion))
        expect(page.locator("img.designs")).to_be_visible()
        slide(page, "Generation", 1)
        expect(page.locator(".design b")).to_have_text(words(run.best(1)))
        assert words(run.best(1)) != words(run.champion)
        expect(page.locator("svg.brain")).to_have_count(0)

        field(page, "File").click()
        expect(page.get_by_role("option", name="Brain")).to_have_count(0)
        page.get_by_role("option", name="Design, as JSON").click()
        with page.expect_download() as download:
            press(page, "Download")
        assert json.loads(Path(download.value.path()).read_bytes()) == run.best(1).design

        page.get_by_text("A new run").click()
        choose(page, "World", "buggy")
        expect(page.locator(".error")).to_contain_text("[physics]")
    with watching(browser, run.path) as page:
        expect(page.locator(".design b")).to_have_text(words(run.champion))
        expect(page.locator("img.designs")).to_be_visible()
