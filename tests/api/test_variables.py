"""Spaces of named variables, of mixed kinds."""

import math
from pathlib import Path

import numpy as np
import pytest

import evolarium as evo
from helpers import python

SPACE = {
    "teeth": evo.Integer(12, 60),
    "rate": evo.Real(1e-5, 1, log=True),
    "metal": evo.Choice(["steel", "brass", "oak"]),
    "order": evo.Permutation(4),
    "holes": evo.Bits(3),
    "shape": evo.Reals(2, -1, 1),
}
SEARCHES = [None, evo.GA(population=30), evo.DE(population=20), evo.CMA(population=12)]


def cost(part):
    """For one part or a batch. It is least, 0, at 31 teeth, a rate of 0.001, brass, items in order and all holes."""
    ordinary = (part["teeth"] - 31) ** 2 / 100 + np.log10(part["rate"] / 1e-3) ** 2 + (part["metal"] != "brass")
    arrays = abs(part["order"] - np.arange(4)).sum(-1) + (1 - part["holes"]).sum(-1) + (part["shape"] ** 2).sum(-1)
    return ordinary + arrays


@pytest.mark.parametrize("search", SEARCHES, ids=repr)
def test_every_genome_is_valid_and_the_best_is_found(search):
    def checking(part):
        assert [type(part[name]) for name in ("teeth", "rate", "metal")] == [int, float, str]
        assert 12 <= part["teeth"] <= 60 and 1e-5 <= part["rate"] <= 1 and sorted(part["order"]) == [0, 1, 2, 3]
        assert part["holes"].dtype == part["order"].dtype == np.int64 and abs(part["shape"]).max() <= 1
        return cost(part)

    result = evo.minimize(checking, SPACE, search=search, evaluations=4000)
    assert result.fitness == cost(result.best) < 0.02
    assert (result.best["metal"], result.best["order"].tolist()) == ("brass", [0, 1, 2, 3])


def test_a_batch_gets_an_array_for_each_name_and_gives_the_same_run():
    plain, batch = (evo.minimize(cost, SPACE, search=SEARCHES[1], generations=9, batch=each) for each in (False, True))
    assert plain.history["fitness_mean"] == pytest.approx(batch.history["fitness_mean"])


def test_a_log_scale_spreads_over_each_tenfold_step():
    steps, space = [], {"rate": evo.Real(1e-6, 1, log=True), "size": evo.Integer(1, 999, log=True)}
    evo.minimize(lambda part: 0, space, search=evo.GA(population=3000), generations=1, callback=steps.append)
    rates, sizes = np.array([[*part.values()] for part in steps[0].genomes]).T
    assert np.histogram(np.log10(rates), 6, (-6, 0))[0] == pytest.approx([500] * 6, abs=80)
    assert (sizes.min(), np.mean(sizes < 10)) == (
        1,
        pytest.approx(math.log(9.5 / 0.5) / math.log(999.5 / 0.5), abs=0.03),
    )


@pytest.mark.parametrize("search", SEARCHES, ids=repr)
def test_a_run_resumes_exactly_and_opens_without_its_code(search):
    start = {"teeth": 20, "rate": 0.1, "metal": "oak", "order": [3, 2, 1, 0], "holes": [0, 0, 0], "shape": [0, 1]}
    options = {"search": search, "initial": start, "generations": 12}
    whole = evo.minimize(cost, SPACE, **options)
    evo.minimize(cost, SPACE, out="run", callback=lambda step: step.generation == 5, **options)
    resumed = evo.minimize(cost, SPACE, out="run", resume=True, **options)
    assert resumed.history.tolist() == whole.history.tolist()
    assert cost(evo.load("run").champion.genome) == whole.fitness
    assert evo.resume("run", world=cost, generations=13).generations == 13


def test_options_may_be_any_objects_and_come_back_as_themselves():
    layers = (64, 32)
    space = {"shape": evo.Choice([None, layers, 1, 1.0, "1"]), "rule": evo.Choice([math.sin, math.cos])}

    def fitness(part):
        return part["rule"](0) + (part["shape"] is layers)

    assert evo.maximize(fitness, space, out="run").best == {"shape": layers, "rule": math.cos}
    assert repr(evo.load("run").champion.genome) == "{'shape': (64, 32), 'rule': cos}"
    assert evo.maximize(fitness, space, out="run", resume=True).fitness == 2
    with pytest.raises(evo.InputError, match="does not hold its options"):
        evo.resume("run", world=fitness, generations=10**6)


def test_workers_are_given_dicts_and_constraints_and_change_nothing():
    Path("script.py").write_text(
        """
import os, pathlib, time, evolarium as evo
space = {"n": evo.Integer(0, 99), "rule": evo.Choice([abs, lambda n: -n])}
def slow(part):
    time.sleep(0.03)
    pathlib.Path(f"pid-{os.getpid()}").touch()
    return quick(part)
def quick(part):
    return part["rule"](part["n"])
options = dict(constraints=lambda part: part["n"] - 50, generations=2, search=evo.GA(population=50))
print(evo.minimize(slow, space, workers=2, **options).history == evo.minimize(quick, space, **options).history)
""",
        "utf-8",
    )
    assert python("script.py").stdout == "[ True  True]\n"
    assert len([*Path().glob("pid-*")]) > 1


@pytest.mark.parametrize(
    ("variable", "cause"),
    [
        (evo.Choice([]), "needs from 1 to 100,000 options, but got none"),
        (evo.Choice(["a", "b", "a"]), "the option 'a' is there twice"),
        (evo.Choice("abc"), "takes a list of options"),
        (evo.Choice({"a", "b"}), "takes a list of options"),
        (evo.Real(0, 1, log=True), "a log scale needs bounds above 0"),
        (evo.Integer(-5, 5, log=True), "a log scale needs bounds above 0"),
        (evo.Real(2, 1), "the lower one first"),
        (evo.Real(0, math.inf), "must be finite"),
        (evo.Integer(0, 1.5), "whole numbers"),
        ((0, 1), r"it should be Real\(low, high\)"),
    ],
)
def test_a_mistake_names_its_variable(variable, cause):
    with pytest.raises(evo.InputError, match=f"^The variable gear: .*{cause}"):
        evo.minimize(len, {"fine": evo.Real(0, 1), "gear": variable})


@pytest.mark.parametrize(
    ("initial", "cause"),
    [
        ({"n": 3}, "the variable metal has no value"),
        ({"n": 3, "metal": "a", "metel": "a"}, "Did you mean metal"),
        ({"n": 3.5, "metal": "a"}, "n of initial should be a whole number from 0 to 5"),
        ({"n": 3, "metal": "c"}, r"metal of initial should be one of \['a', 'b'\]"),
        ([3, 0], "should be a dict"),
    ],
)
def test_a_wrong_initial_genome_names_its_variable(initial, cause):
    with pytest.raises(evo.InputError, match=cause):
        evo.minimize(len, {"n": evo.Integer(0, 5), "metal": evo.Choice(["a", "b"])}, initial=initial)


def test_numbers_that_are_listed_in_order_are_searched_in_that_order():
    sizes = {name: evo.Choice([1.01**power for power in range(2000)]) for name in "abc"}
    result = evo.minimize(lambda x: sum(np.log(size / 1.01**777) ** 2 for size in x.values()), sizes, evaluations=600)
    assert result.fitness == 0
