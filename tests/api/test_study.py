"""A search that is driven from outside."""

import csv
import itertools
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import evolarium as evo
from helpers import contents

BAKE = {"heat": evo.Real(100, 250), "minutes": evo.Integer(5, 60), "tin": evo.Choice(["round", "square"])}
OWN = {"heat": 180, "minutes": 30, "tin": "round"}


def bake(cake):
    dryness = ((cake["heat"] - 170) / 50) ** 2 + ((cake["minutes"] - 40) / 20) ** 2 + (cake["tin"] == "square")
    return {"fitness": dryness, "constraints": {"time": cake["minutes"] - 35}, "cook": "Sam"}


def test_the_order_of_results_and_the_days_between_them_change_nothing():
    asked = {}
    for name, order in (("forwards", list), ("backwards", reversed)):
        asked[name] = []
        for _ in range(3):
            study = evo.Study(BAKE, "min", out=name, evaluations=40)
            asked[name] += study.ask(2).items()
            asked[name] += evo.Study(out=name).ask(2).items()
            for number, cake in order([*study.pending.items()][1:]):  # the first never comes back
                evo.Study(out=name).tell(number, bake(cake))
    assert asked["forwards"] == asked["backwards"] and len({repr(cake) for _, cake in asked[name]}) == 12
    assert ([*study.pending], study.trials["trial"].tolist()) == ([1], [*range(2, 13)])
    best = min((cake for _, cake in asked[name][1:] if cake["minutes"] <= 35), key=lambda cake: bake(cake)["fitness"])
    assert study.result.best == evo.load(name).champion.genome == best


def test_results_of_ones_own_count_and_can_be_corrected_but_not_by_accident():
    study = evo.Study(BAKE, "max", out="lab")
    study.tell(OWN, 125)
    [(number, cake)] = study.ask().items()
    study.tell(cake, 20)
    study.tell(number, 20)
    assert (study.result.best, study.result.evaluations, study.pending) == (OWN, 2, {})
    with pytest.raises(evo.InputError, match="replace=True"):
        study.tell(1, 12.5)
    study.tell(1, 12.5, replace=True)
    assert (study.result.best, study.trials["fitness"].tolist()) == (cake, [12.5, 20])
    assert [*study.ask()] == [3]


def test_a_study_shows_itself_and_a_failure_does_not_count_as_meeting_the_constraints():
    study = evo.Study(BAKE, "min", out="lab")
    study.ask(4)
    assert "4 designs waiting" in study._repr_html_()
    study.tell(1, {"fitness": 1, "constraints": 5})
    study.tell(2, None)
    study.tell(3, {"fitness": 1, "constraints": 3})
    assert "No genome met the constraints" in study._repr_html_()
    assert np.nanmin(study.result.history["violation_best"]) == 3
    assert "violation" in [axes.get_ylabel() for axes in evo.plot(study).axes]


def test_a_laboratory_fills_in_the_table_and_nothing_that_it_typed_is_lost(caplog):
    study = evo.Study(BAKE, "min", out="lab")
    asked = study.ask(4)
    with Path("lab/trials.csv").open(encoding="utf-8", newline="") as file:
        rows = [*csv.DictReader(file)]
    assert {(row["fitness"], row["status"]) for row in rows} == {("", "waiting")}
    for row in rows[1:]:
        row |= {"heat": f"{float(row['heat']):.1f}", "fitness": row["trial"], "cook": "Sam"}
    with Path("lab/trials.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[1])
        writer.writeheader()
        writer.writerows([*reversed(rows), OWN | {"fitness": 9}])
    study.ask()
    assert "trials.edited-1.csv" in caplog.text
    for _ in range(2):
        study.tell("lab/trials.edited-1.csv")
    assert ([*study.pending], study.trials["fitness"].tolist(), study.result.best) == ([1, 5], [2, 3, 4, 9], asked[2])
    assert study.trials["cook"].tolist() == ["Sam", "Sam", "Sam", None]


def test_minimize_and_a_study_go_on_from_each_other(caplog):
    study = evo.Study(BAKE, "min", out="lab", evaluations=20)
    asked = study.ask(3)
    study.tell(2, bake(asked[2]))
    calls = []
    result = evo.minimize(lambda cake: calls.append(cake) or bake(cake), BAKE, evaluations=8, out="lab", resume=True)
    assert calls[:3] == [asked[2], asked[1], asked[3]] and len(calls) == 8
    assert result.trials["trial"].tolist() == [*range(1, 9)] and not study.pending
    [(number, cake)] = study.ask().items()
    study.tell(number, bake(cake))
    assert (number, study.result.evaluations) == (9, 9) and cake not in calls and "edited" not in caplog.text


def test_a_small_space_is_handed_out_once_among_several_users_and_gives_its_whole_front():
    def work(_):
        study = evo.Study(evo.Integers(1, 0, 8), ["min", "max"], out="queue")
        done = []
        while asked := study.ask(2):
            for number, genome in asked.items():
                study.tell(number, (genome[0], genome[0] ** 2))
                done += genome.tolist()
        return done

    with ThreadPoolExecutor(2) as pool:
        assert sorted(itertools.chain(*pool.map(work, range(2)))) == [*range(9)]
    assert len(evo.Study(out="queue").result) == len(evo.load("queue").front) == 9


@pytest.fixture(scope="module")
def _begun(tmp_path_factory):
    study = evo.Study(BAKE, "min", out=tmp_path_factory.mktemp("lab"))
    study.ask(2)
    study.tell(1, {"fitness": 1, "constraints": [0, 0]})
    return study.path


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda study: study.tell(7, 1), "There is no trial 7"),
        (lambda study: study.tell(2, "good"), "should return one number"),
        (lambda study: study.tell(2, {"fitness": 1, "constraints": [0]}), "2 numbers before, and now 1"),
        (lambda study: study.tell(OWN | {"heat": 900}, 1), "heat of the design should be a number from 100 to 250"),
        (lambda study: study.tell(OWN), "Give a trial and its result"),
        (lambda study: study.tell("typed.csv"), "typed.csv, line 3: in the column fitness, 'burnt' is not a number"),
        (lambda study: study.tell(2, {"fitness": 1, "constraints": {"tme": 0}}), "Earlier results have constraints,"),
        (lambda study: study.ask(0), "Ask for 1 to"),
        (lambda study: evo.Study(BAKE, "max", out="lab"), "world.minimize = True"),
        (lambda study: evo.Study(out="other"), "holds no study"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(_begun, mistake, cause):
    study = evo.Study(out=shutil.copytree(_begun, "lab"))
    Path("typed.csv").write_text("trial,fitness\n2,1.5\n1,burnt\n", "utf-8")
    before = contents(study.path)
    with pytest.raises(evo.InputError, match=cause):
        mistake(study)
    after = contents(study.path)
    assert all(after[name] == before[name] for name in before if name.stem == "trials")
    assert ([*study.pending], study.result.fitness) == ([2], 1)
