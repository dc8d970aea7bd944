"""The first curve is the best so far, on validation episodes."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest

import evolarium as evo
from evolarium.runs.charts import SO_FAR, charts, range_to_show
from evolarium.runs.matchmaking import Matchmaker
from evolarium.runs.state import PROBE, Record
from evolarium.runs.validation import Validator
from helpers import SMALL


def first_chart(run, records=None):
    return next(iter(charts(run.config, run.history, records or run.snapshot.state.champions.records).items()))


def test_it_starts_at_the_first_generation_only_rises_and_ends_at_the_leaders_validation(finished):
    run = evo.load(finished)
    title, chart = first_chart(run)
    leader = Validator(Matchmaker(run.config, run._backend)).validate(run.leader.genes)
    assert (title, [*chart]) == ("apples", [SO_FAR, "best", "median", "mean"])
    assert (np.diff(chart[SO_FAR]) >= 0).all()
    assert chart[SO_FAR][0] < chart[SO_FAR][-1] == pytest.approx(leader[0])
    assert evo.plot(run).axes[0].lines[0].get_ydata().tolist() == chart[SO_FAR].tolist()


def test_a_lucky_probe_and_a_tie_break_do_not_make_it_fall_but_a_new_stage_starts_afresh(finished):
    made_up = [(1, PROBE, 1), (2, PROBE, 9), (4, 1, 5), (6, 1, 4), (8, 1, 7), (10, 2, 3), (12, 2, 8)]
    records = [Record(generation, stage, [], {"apples": apples}) for generation, stage, apples in made_up]
    _, chart = first_chart(evo.load(finished), records)
    assert chart[SO_FAR].tolist() == [1, 5, 5, 5, 5, 5, 5, 7, 7, 3, 3, 8]


def test_a_very_bad_mean_does_not_flatten_it():
    chart = {SO_FAR: np.array([np.nan, 1, 3]), "best": np.array([0, 2, 4]), "mean": np.array([-900, 1, 2])}
    assert range_to_show(chart) == (-4, 4)
    alone = np.array([3.0, 200, 1])
    assert range_to_show({SO_FAR: np.array([3.0, 3, 1]), "best": alone, "mean": alone}) == (1, 5)


def test_probes_and_an_interruption_change_nothing(finished, monkeypatch):
    whole = evo.load(finished)
    resumed = evo.resume(evo.train("snake", preset="classic", settings=SMALL, generations=2).path, generations=12)
    assert resumed.snapshot.state.champions == whole.snapshot.state.champions
    monkeypatch.setattr("evolarium.runs.evolution.Evolution._probe_if_due", lambda self: None)
    unprobed = evo.train("snake", preset="classic", settings=SMALL, generations=12)
    assert unprobed.champion.sha256 == whole.champion.sha256
    assert unprobed.steps + whole.snapshot.progress.probe_steps == whole.steps == resumed.steps


def test_a_run_that_was_stored_without_records_still_plots(finished):
    with closing(sqlite3.connect(finished / "run.sqlite")) as database, database:
        database.execute("UPDATE facts SET json = json_remove(json, '$.records') WHERE name = 'progress'")
    assert len(evo.plot(finished).axes[0].lines) == 3
