"""Every finished call is kept, failures are ordinary, and a score is never taken for what it is not."""

import csv
import math
import os
import shutil
import signal
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evolarium as evo
from evolarium.engine.function import log as trial_log
from helpers import wait_for

BEAM = {"width": evo.Real(1, 9), "count": evo.Integer(1, 5), "metal": evo.Choice(["=steel", "oak, dry", "007"])}
SQUARE = evo.Reals(2, -5, 5)
GA = evo.GA(population=10)
PORTFOLIO = evo.Portfolio(budget=5000)  # with so many evaluations to plan for, it fits no model that is slow
PLANS = [{"search": search, "in_flight": in_flight} for search in (PORTFOLIO, GA) for in_flight in (1, 4)]
QUICK = {"search": PORTFOLIO, "noisy": False}


def simulate(beam):
    mass = beam["width"] * beam["count"] + len(beam["metal"])
    return {"fitness": mass, "constraints": {"stress": 12 - beam["width"] * beam["count"]}, "note": "-fine"}


def sphere(x):
    return float((x**2).sum())


def tin(size):
    radius, height = size
    return {"metal": 6.28 * radius * (radius + height), "volume": 3.14 * radius**2 * height}


class Counted:
    """It raises `error` in place of the call with that number."""

    def __init__(self, function, stop_at=None, error=RuntimeError):
        self.function, self.stop_at, self.error, self.calls = function, stop_at, error, []

    def __call__(self, genome):
        if len(self.calls) == self.stop_at:
            self.stop_at = None
            raise self.error
        self.calls.append(repr(genome))
        return self.function(genome)


def as_lists(trials):
    return {name: repr(column.tolist()) for name, column in trials.items()}


def test_one_call_gives_objective_constraints_and_more_and_all_is_in_the_table_and_its_file():
    result = evo.minimize(function := Counted(simulate), BEAM, search=GA, evaluations=45, out="run")
    trials = result.trials
    assert [*trials] == ["trial", *BEAM, "fitness", "constraints.stress", "note", "violation", "status"]
    designs = [{name: trials[name].tolist()[row] for name in BEAM} for row in range(45)]
    assert [*map(repr, designs)] == function.calls
    assert trials["stress"].tolist() == [simulate(design)["constraints"]["stress"] for design in designs]
    assert result.feasible and result.fitness == trials["fitness"][trials["violation"] == 0].min()
    assert as_lists(evo.load("run").trials) == as_lists(trials)
    with Path("run/trials.csv").open(encoding="utf-8", newline="") as file:
        rows = [*csv.DictReader(file)]
    assert [float(row["width"]) for row in rows] == trials["width"].tolist()
    assert {row["metal"] for row in rows} == {"'=steel", "oak, dry", "007"} and rows[0]["note"] == "'-fine"
    apart = {"constraints": lambda beam: simulate(beam)["constraints"], "search": GA, "evaluations": 45}
    assert evo.minimize(lambda beam: simulate(beam)["fitness"], BEAM, **apart).best == result.best


def test_a_batch_returns_its_constraints_and_more_too():
    def rows_at_once(rows):
        return {"fitness": rows.sum(axis=1), "constraints": -rows, "tag": "all", "first": rows[:, 0]}

    result = evo.minimize(rows_at_once, SQUARE, batch=True, search=GA, evaluations=300)
    assert result.trials["first"].tolist() == result.trials["genome"][:, 0].tolist()
    assert result.trials["constraints"].shape == (300, 2) and result.best.min() >= 0


@pytest.mark.parametrize("returned", [False, True])
def test_an_equation_is_met_within_its_tolerance(returned):
    def fitness(x):
        return {"fitness": sphere(x), "equalities": x.sum() - 1} if returned else sphere(x)

    result = evo.minimize(
        fitness, SQUARE, equalities=None if returned else lambda x: x.sum() - 1, **QUICK, evaluations=900
    )
    assert result.feasible and result.fitness == pytest.approx((1 - 1e-4) ** 2 / 2, abs=1e-4)


@settings(max_examples=12)
@given(st.integers(0, 79), st.sampled_from(PLANS), st.sampled_from([RuntimeError, KeyboardInterrupt]))
def test_a_run_that_is_stopped_anywhere_repeats_only_its_check_and_ends_the_same(stop_at, plan, error):
    shutil.rmtree("run", ignore_errors=True)
    options = {"evaluations": 80, **plan}
    whole = evo.minimize(unbroken := Counted(simulate), BEAM, **options)
    function = Counted(simulate, stop_at, error)
    with pytest.raises((evo.FitnessError, KeyboardInterrupt)) as caught:
        evo.minimize(function, BEAM, out="run", **options)
    assert len(caught.value.trials["trial"]) == len(evo.load("run").trials["trial"]) == stop_at
    resumed = evo.minimize(function, BEAM, out="run", resume=True, **options)
    assert function.calls[:stop_at] + function.calls[stop_at + bool(stop_at) :] == unbroken.calls
    assert (as_lists(resumed.trials), resumed.history.tobytes()) == (as_lists(whole.trials), whole.history.tobytes())


def test_calls_made_ahead_count_when_a_callback_ends_the_run_and_change_nothing_if_it_goes_on():
    options = {"evaluations": 60, "in_flight": 4, **QUICK}
    function = Counted(sphere)
    early = evo.minimize(function, SQUARE, callback=lambda step: step.evaluations > 9, out="run", **options)
    assert early.evaluations == len(function.calls) > 14 and early.fitness == early.trials["fitness"].min()
    resumed = evo.minimize(function, SQUARE, out="run", resume=True, **options)
    assert resumed.history.tobytes() == evo.minimize(sphere, SQUARE, **options).history.tobytes()
    assert len(function.calls) == 60 + 1


def test_workers_finish_in_any_order_hang_and_crash_and_the_result_is_that_of_one_process():
    def fate(x):
        return "timed out" if x[0] == 3.5 else "crashed" if x[1] > 3 else "ok"

    def unruly(x):
        if fate(x) == "timed out":
            subprocess.run([sys.executable, "-Sc", "import time; time.sleep(600)", str(Path.cwd())], check=True)
        if fate(x) == "crashed":
            os._exit(1)
        time.sleep(np.random.default_rng().uniform(0, 0.02))
        return sphere(x)

    options = {"evaluations": 40, "search": PORTFOLIO, "initial": [[3.5, 0], [0, 4], [2, 2]]}
    result = evo.minimize(unruly, SQUARE, workers=2, timeout=1, **options)
    tame = evo.minimize(lambda x: sphere(x) if fate(x) == "ok" else None, SQUARE, in_flight=2, **options)
    assert result.history.tobytes() == tame.history.tobytes()
    assert result.trials["status"].tolist() == [*map(fate, tame.trials["genome"])]
    assert {*result.trials["status"]} == {"ok", "timed out", "crashed"} and result.invalid == tame.invalid
    wait_for(
        lambda: (
            not [each for each in psutil.process_iter(["cmdline"]) if str(Path.cwd()) in (each.info["cmdline"] or ())]
        )
    )


@pytest.mark.skipif(os.name == "nt", reason="needs SIGKILL")
def test_a_slow_call_is_on_disk_before_the_next_begins():
    Path("script.py").write_text(
        """
import os, time, evolarium as evo
calls = []
def slow(x):
    if len(calls) == 13:
        os.kill(os.getpid(), 9)
    time.sleep(0.011)
    calls.append(x)
    return float((x**2).sum())
evo.minimize(slow, evo.Reals(2, -5, 5), search=evo.GA(population=10), evaluations=30, noisy=False, out="run")
""",
        "utf-8",
    )
    assert subprocess.run([sys.executable, "script.py"], check=False).returncode == -signal.SIGKILL
    assert len(Path("run/trials.csv").read_text("utf-8").splitlines()) == 1 + 13
    with Path("run/trials.jsonl").open("ab") as file:
        file.write(b'{"numbers": [13], "gen')  # as a full disk would leave it
    result = evo.minimize(function := Counted(sphere), SQUARE, evaluations=30, out="run", resume=True)
    assert len(function.calls) == 30 - 13 + 1
    assert as_lists(result.trials) == as_lists(
        evo.minimize(sphere, SQUARE, search=GA, evaluations=30, noisy=False).trials
    )


def test_after_an_exception_in_one_worker_the_others_finish_their_calls():
    def fragile(x):
        Path(f"began {x[0]}").touch()
        wait_for(lambda: len([*Path().glob("began *")]) == 2)
        time.sleep(0.2 * x[0])
        return 1 / int(x[0])

    with pytest.raises(evo.FitnessError, match="ZeroDivisionError"):
        evo.minimize(fragile, SQUARE, search=GA, initial=[[0, 0], [1, 1]], workers=2, out="run")
    assert evo.load("run").trials["fitness"].tolist() == [1]


@pytest.mark.parametrize("in_flight", [1, 3])
def test_a_call_with_no_constraint_or_a_caught_exception_has_failed_even_if_it_is_the_first(in_flight):
    calls = []

    def meshing(x):
        calls.append(x)
        if x[1] > 4:
            raise OSError("no mesh")
        return -99.0 if len(calls) < 14 else {"fitness": sphere(x), "constraints": [1 - x[0], None if x[1] < -2 else 0]}

    result = evo.minimize(meshing, SQUARE, catch=OSError, evaluations=200, in_flight=in_flight, out="run", **QUICK)
    status = result.trials["status"]
    assert {*status} == {"ok", "no constraint", "raised OSError: no mesh"}
    assert (result.evaluations, len(calls), result.invalid) == (200, 200, (status != "ok").sum())
    assert result.feasible and 1 <= result.fitness < 1.5


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("space", [evo.Integers(2, -5, 5), evo.Integers(2, -1, 1)], ids=["early", "at the end"])
def test_noise_is_noticed_and_no_lucky_draw_is_reported(space, seed, caplog):
    rng = np.random.default_rng(seed)
    function = Counted(lambda x: sphere(x) + rng.normal())
    result = evo.minimize(function, space, search=PORTFOLIO, evaluations=1000, seed=seed, out="run")
    low, high = result.interval
    assert low < high and result.fitness == pytest.approx(sphere(result.best), abs=0.35)
    assert result.evaluations == len(function.calls) == len(result.trials["trial"]) <= 1000
    assert "The function is noisy" in caplog.text
    assert evo.minimize(function, space, evaluations=1000, out="run", resume=True).interval == result.interval


@pytest.mark.parametrize("stop_after", [50, 900, 9999])
def test_a_noisy_run_with_calls_in_flight_keeps_to_its_limit(stop_after):
    rng = np.random.default_rng(0)
    function = Counted(lambda x: sphere(x) + rng.normal())
    options = {"noisy": True, "in_flight": 8, "callback": lambda step: step.evaluations > stop_after}
    assert evo.minimize(function, SQUARE, evaluations=1200, **options).evaluations == len(function.calls) <= 1200


def test_rounding_is_no_noise():
    rng = np.random.default_rng(0)
    result = evo.minimize(lambda x: sphere(x) * rng.normal(1, 1e-9), SQUARE, search=GA, generations=20)
    assert result.interval == (result.fitness, result.fitness)


@pytest.mark.parametrize("part", ["fitness", "constraint", "front"])
def test_a_finished_run_whose_data_have_changed_is_refused_until_it_may_go_on(part):
    data = {"fitness": 0, "constraint": 0, "front": 0}
    options = {"constraints": lambda x: data["constraint"] - x[0], "out": "run", "resume": True}

    def run(evaluations):
        if part == "front":
            return evo.pareto(
                lambda x: (x[0], data[part] - x[0]), SQUARE, ["min"] * 2, evaluations=evaluations, **options
            )
        return evo.minimize(
            lambda x: sphere(x) + data["fitness"], SQUARE, search=GA, evaluations=evaluations, **options
        )

    assert run(100).evaluations == run(100).evaluations == 100
    data[part] = 2
    with pytest.raises(evo.InputError, match="The function has changed"):
        run(100)
    result = run(400)
    assert result.trials["status"].tolist() == ["outdated"] * 100 + ["ok"] * 300
    if part == "front":
        assert result.scores.sum(axis=1) == pytest.approx(2)
    else:
        assert result.fitness == sphere(result.best) + data["fitness"] and result.best[0] >= data["constraint"]


def test_so_is_a_noisy_one():
    rng = np.random.default_rng(0)
    offset = [0]
    options = {"noisy": True, "evaluations": 200, "out": "run", "resume": True}
    first = evo.minimize(function := lambda x: sphere(x) + offset[0] + rng.normal(), SQUARE, **options)
    assert evo.minimize(function, SQUARE, **options).interval == first.interval
    offset[0] = 32
    with pytest.raises(evo.InputError, match="The function has changed"):
        evo.minimize(function, SQUARE, **options)


def test_mending_a_slow_function_outdates_nothing():
    def slow(x):
        time.sleep(0.011)
        return sphere(x)

    with pytest.raises(evo.FitnessError):
        evo.minimize(Counted(slow, stop_at=12), SQUARE, search=GA, evaluations=15, out="run")
    assert {*evo.minimize(slow, SQUARE, out="run", resume=True).trials["status"]} == {"ok"}


def test_a_function_that_gains_a_constraint_goes_on_under_it():
    evo.minimize(sphere, SQUARE, search=GA, evaluations=50, out="run")
    limited = Counted(lambda x: {"fitness": sphere(x), "constraints": 2 - x[0]})
    result = evo.minimize(limited, SQUARE, evaluations=300, out="run", resume=True)
    assert result.best[0] >= 2 and (result.evaluations, len(limited.calls)) == (300, 251)


@pytest.mark.parametrize(("evaluations", "in_flight"), [(200, 1), (200, 8), (5000, 1)])
def test_a_front_has_all_that_nothing_scored_dominates(evaluations, in_flight):
    goals = {"metal": "min", "volume": "max"}
    front = evo.pareto(tin, evo.Reals(2, 1, 10), goals, evaluations=evaluations, in_flight=in_flight)
    undominated = []
    for metal, less_volume in sorted(zip(front.trials["metal"], -front.trials["volume"], strict=True)):
        if not undominated or -less_volume > undominated[-1][1]:
            undominated.append((metal, -less_volume))
    members = {*map(tuple, front.scores.tolist())}
    assert members <= {*undominated} and len(members) == min(len(undominated), 1000)
    assert {undominated[0], undominated[-1]} <= members


def test_a_long_run_does_not_hold_on_to_its_earlier_generations():
    def peak_bytes(generations):
        tracemalloc.start()
        try:
            evo.minimize(np.sum, evo.Reals(1000, -1, 1), search=evo.GA(population=200), generations=generations)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    evo.minimize(np.sum, evo.Reals(1000, -1, 1), search=GA, generations=2)  # compiling takes memory too
    assert peak_bytes(50) < 2 * peak_bytes(5)


def test_the_table_of_a_quick_function_has_a_limit_that_slow_calls_pass(monkeypatch):
    monkeypatch.setattr(trial_log, "MOST_QUICK_CALLS", 20)
    options = {"search": evo.CMA(population=10), "generations": 4, "noisy": False}
    assert len(evo.minimize(sphere, SQUARE, **options).trials["trial"]) < 40
    assert len(evo.minimize(lambda x: time.sleep(0.011) or 0, SQUARE, **options).trials["trial"]) == 40


def saved_by_a_spreadsheet(path):
    """With a title, capitals, semicolons, decimal commas, ten digits, an empty row, and 7 for 007."""

    def shown(cell):
        try:
            return f"{float(cell):.10g}".replace(".", ",")
        except ValueError:
            return cell

    with Path(path).open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    with Path("saved.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=";").writerows(
            [
                ["Beams"],
                [*map(str.title, header)],
                [],
                *([*map(shown, row)] for row in rows),
            ]
        )
    return "saved.csv"


@pytest.mark.parametrize("search", [PORTFOLIO, GA], ids=["portfolio", "ga"])
@pytest.mark.parametrize("form", ["trials", "rows", "folder", "spreadsheet"])
def test_known_scores_are_used_and_not_paid_for_again(form, search):
    earlier = evo.minimize(first := Counted(simulate), BEAM, search=GA, evaluations=60, out="run")
    designs = [{name: earlier.trials[name].tolist()[row] for name in BEAM} for row in range(60)]
    initial = {
        "trials": earlier.trials,
        "rows": [designs[0], *(design | simulate(design) for design in designs)],
        "folder": "run",
        "spreadsheet": saved_by_a_spreadsheet("run/trials.csv"),
    }[form]
    result = evo.minimize(second := Counted(simulate), BEAM, search=search, initial=initial, evaluations=3)
    assert result.feasible and result.fitness <= earlier.fitness + 1e-8
    assert len(second.calls) == 3 and (form == "spreadsheet" or not {*first.calls} & {*second.calls})


def test_an_array_goes_through_the_file_and_through_another_librarys_reading_of_it():
    earlier = evo.minimize(sphere, SQUARE, search=GA, evaluations=30, out="run")
    with Path("run/trials.csv").open(encoding="utf-8", newline="") as file:
        rows = [*csv.DictReader(file)]
    columns = {name: [float(row[name]) for row in rows] for name in ("genome[1]", "genome[0]", "fitness")}
    for initial in ("run/trials.csv", columns):
        result = evo.minimize(lambda x: 99, SQUARE, search=GA, initial=initial, evaluations=1)
        assert result.best.tolist() == earlier.best.tolist()


@pytest.mark.parametrize(
    ("function", "options", "cause"),
    [
        (lambda x: {"fitnes": 1, "constraints": -1}, {}, "should return fitness, but returned fitnes, constraints"),
        (lambda x: {"fitness": 1, "constraint": 1}, {}, "Did you mean constraints"),
        (sphere, {"equalities": lambda x: x[0] == 1}, "not True or False"),
        (sphere, {"timeout": "10"}, "timeout should be a number of seconds"),
        (sphere, {"catch": True}, "catch should be a class of exceptions"),
        (sphere, {"in_flight": 0}, "in_flight should be greater"),
        (sphere, {"initial": "none.csv"}, "Cannot read none.csv"),
        (sphere, {"initial": {"genome": [[0, 0]], "fitness": [1, 2]}}, "should all have one length"),
        (sphere, {"initial": {"genome": [[0, 9]], "fitness": [1]}}, "row 0 of initial.*from -5 to 5"),
        (
            sphere,
            {"initial": {"genome": [[0, 0]], "fitness": [math.pi]}, "constraints": sum},
            "none for the constraints",
        ),
        (lambda x: {"fitness": 1, "constraints": 0}, {"initial": {"genome": [0, 0], "fitness": 1}}, "but has none"),
    ],
)
def test_a_mistake_is_named(function, options, cause):
    with pytest.raises(evo.InputError, match=cause):
        evo.minimize(function, SQUARE, search=GA, **options)
