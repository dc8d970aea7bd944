"""Training, resuming and evaluating through the Python API."""

import csv
from pathlib import Path

import numpy as np
import pytest

import evolarium as evo
from evolarium.engine.cpu import CpuEngine
from evolarium.runs.store import folder
from helpers import SMALL, cli, outcome

RESTLESS = SMALL | {"curriculum.patience": 3, "curriculum.pass_mark": 0.3, "scoring.metric": "apples"}


@pytest.mark.parametrize("preset", ["classic", "default"])
def test_workers_do_not_change_the_result_and_seeds_do(preset):
    one, two, eight = (evo.train("snake", preset=preset, generations=25, workers=workers) for workers in (1, 2, 8))
    assert outcome(one) == outcome(two) == outcome(eight)
    assert [run.path.name for run in (one, two, eight)] == ["snake-1", "snake-2", "snake-3"]
    assert evo.train("snake", preset=preset, generations=25, seed=1).champion.sha256 != one.champion.sha256


@pytest.mark.parametrize("preset", ["classic", "default"])
def test_a_run_resumed_in_pieces_is_the_same_run(preset):
    whole = evo.train("snake", preset=preset, settings=RESTLESS, generations=60)
    assert whole.snapshot.state.restarts.restarts
    evo.train("snake", preset=preset, settings=RESTLESS, generations=5, out="pieces")
    assert cli("resume", "pieces", "--generations=9").returncode == 0
    for generations in (10, 31, 60, 60):
        evo.resume("pieces", generations=generations)
    assert outcome(evo.load("pieces")) == outcome(whole)


def test_the_stored_config_reproduces_the_run(finished):
    longer = evo.resume(finished, generations=20)
    assert outcome(evo.train(finished / "config.toml")) == outcome(longer)


def test_history_csv_holds_every_generation(finished):
    with (finished / "history.csv").open(encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header[:5] == ["generation", "fitness_mean", "fitness_median", "fitness_best", "apples_mean"]
    assert np.array(rows, float) == pytest.approx(np.array(evo.load(finished).history.tolist()))
    assert [row[0] for row in rows] == [str(number) for number in range(1, 13)]


def test_steps_are_those_of_all_the_games_played(monkeypatch):
    played, play = [], CpuEngine.play
    monkeypatch.setattr(CpuEngine, "play", lambda *arguments: played.append(play(*arguments)) or played[-1])
    run = evo.train("snake", preset="classic", generations=7)
    assert run.snapshot.progress.steps == round(run.history["steps_mean"].sum() * 200 * 10) < run.steps
    assert run.test_steps == round(1000 * run.metrics["steps"].mean)
    assert run.steps + run.test_steps == sum(scores.steps for scores in played)


def test_each_limit_stops_a_run():
    run = evo.train("snake", preset="classic", steps=1_000_000)
    evolving = run.snapshot.progress.steps
    assert evolving - run.history["steps_mean"][-1] * 2000 < 1_000_000 <= evolving
    assert evo.train("snake", preset="classic", settings={"stop.target": 5}).generations == 50
    assert evo.train("snake", seconds=1e-9).generations == 1


def test_training_validation_and_test_never_share_an_episode(monkeypatch):
    play, keys = CpuEngine.play, []

    def spy(engine, games):
        keys.append(games.key)
        return play(engine, games)

    monkeypatch.setattr(CpuEngine, "play", spy)
    run = evo.train("snake", preset="classic", settings=SMALL, generations=6)
    assert len(set(keys)) == 6 + 2
    chose_the_champion = set(keys[: keys.index(keys[-1])])
    keys.clear()
    run.evaluate(), run.evaluate(seed=1)
    assert len(set(keys) - chose_the_champion) == len(set(keys)) == 2


def test_evaluation_repeats_the_report_unless_told_otherwise(finished):
    run = evo.load(finished)
    assert run.evaluate() == run.report
    assert run.evaluate(episodes=33).episodes == 33
    assert run.evaluate(seed=5) != run.report
    assert run.evaluate(generation=1) != run.report
    assert run.evaluate(settings={"world.width": 4, "world.height": 4}).metrics["steps"].high < run.metrics["steps"].low


def test_a_report_on_long_games_plays_fewer_and_says_so(finished, monkeypatch):
    monkeypatch.setattr("evolarium.runs.run.STEP_BUDGET", 5000)
    assert 8 <= evo.load(finished).evaluate().episodes < 200
    assert evo.load(finished).evaluate(episodes=500).episodes == 500


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"episodes": 0}, "episodes should be greater than or equal to 1"),
        ({"generation": 13}, "generations 1 to 12"),
        ({"settings": {"world.senses": "full"}}, "would change the senses"),
        ({"settings": {"brain.hidden": 3}}, "Only the world's settings"),
    ],
)
def test_an_impossible_evaluation_is_refused(finished, arguments, cause):
    with pytest.raises(evo.InputError, match=cause):
        evo.load(finished).evaluate(**arguments)


def test_a_brain_and_a_search_can_be_given_as_objects():
    run = evo.train("snake", brain=evo.MLP(hidden=[]), search=evo.GA(population=7), generations=2)
    assert (len(run.champion.genome), evo.load(run.path).config.search) == (20 * 3, evo.GA(population=7))


def test_genomes_are_thinned_past_the_limit(monkeypatch):
    monkeypatch.setattr(folder, "GENOME_BYTES_KEPT", 10 * 51 * 4)
    run = evo.train("snake", preset="classic", settings=SMALL | {"search.mutation_rate": 1}, generations=30)
    assert sorted({run.last_kept(generation) for generation in range(1, 31)}) == [*range(1, 11), *range(12, 31, 2)]
    assert len(run.history) == 30
    with pytest.raises(evo.InputError, match="The last before 23 is of 22"):
        run.best(23)


def test_a_refused_config_leaves_no_folder():
    with pytest.raises(evo.InputError, match=r"search\.mutation cannot be 'swap'"):
        evo.train("snake", preset="classic", settings={"search.mutation": "swap"})
    assert not list(Path().iterdir())
