"""What a notebook shows, and `plot` of each kind of result."""

import base64
import io
import pickle
import re
from pathlib import Path

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient
from PIL import Image

import evolarium as evo
from evolarium.runs.config.sources import as_settings, build_config
from helpers import ROOT, SMALL, python


def pictures(page):
    return [Image.open(io.BytesIO(base64.b64decode(each))).format for each in re.findall(r'base64,([^"]+)', page)]


def execute(notebook):
    return NotebookClient(notebook, timeout=300).execute().cells


def test_a_run_and_its_champion_show_their_score_curves_brain_and_replay(finished):
    run = evo.load(finished)
    assert pictures(page := run._repr_html_()) == pictures(run.best(1)._repr_html_()) == ["PNG", "GIF"]
    assert f"<td>apples</td><td>{run.metrics['apples'].mean:.4g}</td>" in page
    first, second = evo.plot(run.champion).axes[0].collections[:2]
    weights = run.champion.genome[:24]
    assert first.get_colors()[:, 3] == pytest.approx(abs(weights) / abs(weights).max())
    assert len(second.get_segments()) == 18


def test_a_run_without_its_world_shows_all_but_the_replay():
    run = evo.load(evo.train(evo.new("catch"), generations=2).path)
    for page in (run._repr_html_(), run.champion._repr_html_()):
        assert (pictures(page), "There is no replay" in page) == (["PNG"], True)


@pytest.mark.parametrize(
    "brain", [evo.Recurrent(cells=2), evo.Graph(), evo.Route(moves=5), evo.MLP(hidden=[])], ids=repr
)
def test_every_kind_of_brain_is_drawn_with_its_actions(brain):
    if isinstance(brain, evo.Graph):  # not every row of numbers is a graph
        player = evo.train("snake", preset="neat", generations=1).champion
    else:  # training would compile an episode loop for each brain
        config = build_config("snake", "classic", as_settings(None, brain))
        genome = np.ones(config.space().length, config.space().dtype)
        player = evo.Player(genome, config.policy(), config.body(), config)
    assert type(player.config.brain) is type(brain)
    assert {"left", "right"} <= {text.get_text() for text in evo.plot(player).axes[0].texts}


def test_a_result_shows_its_best_as_text_and_plots_its_history():
    space = {"<b>size": evo.Integer(0, 9), "kind": evo.Choice(["<i>", "longer"])}
    results = [evo.minimize(lambda x: x["<b>size"] + len(x["kind"]), space, seed=seed) for seed in (0, 1)]
    page = results[0]._repr_html_()
    assert "&lt;b&gt;size = 0\nkind = &#x27;&lt;i&gt;&#x27;" in page
    assert ("has fitness 3," in page, pictures(page)) == (True, ["PNG"])
    lines = evo.plot(results).axes[0].lines
    for line, result in zip(lines[::4], results, strict=True):
        assert np.array_equal(line.get_ydata(), np.minimum.accumulate(result.history["fitness_best"]))


def test_a_front_a_sweep_and_a_solution_show_themselves(finished):
    front = evo.pareto(lambda x: (x[0], 1 - x[0]), evo.Reals(1, 0, 1), {"up": "max", "down": "max"}, generations=3)
    sweep = evo.sweep(
        "snake", preset="classic", settings=SMALL, vary={"world.width": [6, 8]}, seeds=2, generations=1, workers=1
    )
    for shown, words in (
        (front, "<th>up (max)</th>"),
        (sweep, "<th>world.width</th>"),
        (evo.solve("labyrinth"), "Solved in 42 moves. The shortest route has 42."),
    ):
        assert (words in (page := shown._repr_html_()), pictures(page)) == (True, ["PNG"])
        assert len(repr(shown)) < 2500
    for wrong, message in (([sweep, finished], "by itself"), (3, "but got 3"), ([front, finished], "other fronts")):
        with pytest.raises(evo.InputError, match=message):
            evo.plot(wrong)


def test_an_unpickled_object_shows_itself_though_the_api_was_never_used():
    Path("front.pickle").write_bytes(pickle.dumps(evo.Front(None, np.eye(2), {"up": "max", "down": "min"}, True)))
    script = "import pickle, sys; front = pickle.load(open('front.pickle', 'rb'))"
    script += "; print('evolarium.api' in sys.modules, front._repr_html_())"
    assert re.match("False <table>.*<th>up .max.</th>.*<img", python("-c", script).stdout)


def test_progress_needs_no_widgets_and_a_second_run_of_a_cell_says_what_to_do():
    train = "import evolarium as evo; run = evo.train('maze', out='mine', progress=True)"
    sweep = "sweep = evo.sweep('maze', seeds=2, workers=1, progress=True)"
    cells = [nbformat.v4.new_code_cell(code) for code in (train, train, sweep)]
    cells[1].metadata["tags"] = ["raises-exception"]
    first, again, swept = execute(nbformat.v4.new_notebook(cells=cells))
    assert "Generation 44:" in first.outputs[-1].data["text/plain"]
    assert not [
        output.text for cell in (first, swept) for output in cell.outputs if "Warning" in output.get("text", "")
    ]
    assert "2/2" in swept.outputs[-1].data["text/plain"]
    assert re.search("mine already holds a run.*resume.*evo.load.*another folder", again.outputs[0].evalue)


def test_the_lesson_runs_and_shows_a_picture_for_each_part():
    cells = execute(nbformat.read(ROOT / "docs" / "lesson.ipynb", 4))
    shown = [output.data for cell in cells for output in cell.get("outputs", ()) if "data" in output]
    assert sum("image/png" in data or "<img" in data.get("text/html", "") for data in shown) >= 6


def test_a_class_from_a_script_or_a_cell_has_its_constants_in_a_worker():
    Path("script.py").write_text(SCRIPT, "utf-8")
    assert python("script.py").stdout.strip() == "7.0"


SCRIPT = """
import evolarium as evo

class Prize:
    SENSES, ACTIONS, STATE, METRICS, PRIZES = ("one",), ("a", "b"), {"won": int}, ("won",), (7, 7)
    def reset(self, state, level, rng): pass
    def sense(self, state, level, agent, senses): pass
    def step(self, state, level, actions, rng):
        state.won = self.PRIZES[actions[0]]
        return True
    def score(self, state, level, agent, result):
        result.fitness = result.won = state.won

print(evo.sweep(Prize, seeds=2, generations=1, workers=2).rows[0].metrics["won"].mean)
"""
