"""Several objectives, against fronts that are known, and a world's metrics as objectives."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evolarium as evo
from evolarium.search.nsga.sorting import front_numbers
from helpers import cli_here, outcome

UNIT = evo.Reals(6, 0, 1)
SNAKES = {"search.population": 20, "scoring.validation_episodes": 30, "scoring.test_episodes": 50}


def dominates(one, other):
    return (one <= other).all() and (one < other).any()


def undominated(costs):
    return {tuple(cost) for cost in costs.tolist() if not any(dominates(other, np.array(cost)) for other in costs)}


def curve(x):
    """Its front is where the second is the root of the first. Less of the first is better, and more of the second."""
    return x[..., 0], np.sqrt(x[..., 0]) - ((x[..., 1:] - 0.3) ** 2).sum(axis=-1)


def ball(objectives):
    """Its front is the unit sphere."""

    def costs(rows):
        ways = rows[:, :objectives] ** 2 + 1e-9
        radius = 1 + ((rows[:, objectives:] - 0.5) ** 2).sum(axis=1, keepdims=True)
        return radius * ways / np.linalg.norm(ways, axis=1, keepdims=True)

    return costs


@given(st.integers(2, 5), st.integers(1, 30), st.integers(0, 999))
def test_fronts_are_numbered_as_by_peeling_them_off(objectives, count, seed):
    rng = np.random.default_rng(seed)
    costs = np.unique(rng.integers(0, 4, (count, objectives)), axis=0).astype(float)
    violation = rng.integers(-4, 3, len(costs)).clip(0)
    fronts, left = front_numbers(np.column_stack([costs, violation])), violation == 0
    for number in range(len(costs)):
        assert {*map(tuple, costs[fronts == number].tolist())} == undominated(costs[left])
        left &= fronts != number
    assert fronts[violation == 0].max(initial=-1) < fronts[violation == 1].min(initial=99)
    assert fronts[violation == 1].max(initial=-1) < fronts[violation == 2].min(initial=99)


@pytest.mark.parametrize("batch", [False, True])
def test_a_front_is_in_the_users_own_signs_and_is_spread_evenly(batch):
    front = evo.pareto(curve, UNIT, objectives=["min", "max"], batch=batch, generations=120)
    first, second = front.scores.T
    assert front.scores == pytest.approx(np.column_stack(curve(front.genomes)))
    assert len(front) == 1000 and (np.diff(first) > 0).all() and (np.diff(second) > 0).all()
    assert second == pytest.approx(np.sqrt(first), abs=0.02)
    assert np.hypot(np.diff(first), np.diff(second)).max() < 0.04
    assert front.hypervolume([1, 0]) == pytest.approx((np.diff([*first, 1]) * second.clip(0)).sum())


@pytest.mark.parametrize("objectives", [3, 5, 8])
def test_many_objectives_of_any_units_cover_their_front(objectives):
    units, space = 100.0 ** np.arange(objectives), evo.Reals(objectives + 3, 0, 1)
    front = evo.pareto(
        lambda rows: ball(objectives)(rows) * units, space, ["min"] * objectives, batch=True, generations=200
    )
    assert np.median(np.linalg.norm(front.scores / units, axis=1)) < 1.01
    assert (front.scores / units).max(axis=0).min() > 0.95
    assert (front.scores / units).min(axis=1).max() > 0.3 / objectives**0.5


def test_a_small_problem_gives_the_whole_front_under_its_constraints():
    space = {"n": evo.Integer(1, 30), "metal": evo.Choice(["steel", "oak"])}

    def beam(part):
        steel = part["metal"] == "steel"
        return {"strength": part["n"] * (2 + 3 * steel), "price": part["n"] ** 2 + 40 * steel}

    front = evo.pareto(beam, space, {"price": "min", "strength": "max"}, constraints=lambda part: part["n"] - 20)
    every = [beam({"n": n, "metal": metal}) for n, metal in itertools.product(range(1, 21), ("steel", "oak"))]
    costs = np.array([(each["price"], -each["strength"]) for each in every])
    assert (front.scores * (1, -1)).tolist() == sorted(map(list, undominated(costs)))
    assert [beam(part)["price"] for part in front.genomes] == front.scores[:, 0].tolist()


def test_with_no_feasible_genome_it_says_so(caplog):
    front = evo.pareto(curve, UNIT, ["min", "max"], constraints=lambda x: 2 - x[0], evaluations=900)
    assert not front.feasible and front.genomes[:, 0].min() > 0.99 and front.hypervolume([9, -9]) == 0
    assert "No genome met" in caplog.text


@pytest.mark.parametrize("evaluations", [1, 7, 333])
@pytest.mark.parametrize("bad", [None, (np.nan, 0), (np.inf, -np.inf)])
def test_the_budget_holds_and_no_scored_genome_beats_the_ends(evaluations, bad):
    scores = []

    def patchy(x):
        scores.append(bad if len(scores) % 3 == 2 else curve(x))
        return scores[-1]

    front = evo.pareto(patchy, UNIT, ["min", "max"], evaluations=evaluations)
    good = np.array([each for each in scores if each is not bad])
    assert front.evaluations == len(scores) == evaluations
    assert (front.scores[0, 0], front.scores[-1, 1]) == (good[:, 0].min(), good[:, 1].max())


@pytest.mark.parametrize("objectives", [2, 3])
def test_a_stored_run_resumes_exactly_and_is_drawn(objectives):
    arguments, options = (
        (ball(objectives), UNIT, ["min"] * objectives),
        {"batch": True, "search": evo.NSGA(population=20)},
    )
    whole = evo.pareto(*arguments, evaluations=300, **options)
    evo.pareto(*arguments, evaluations=130, out="run", **options)
    resumed = evo.pareto(*arguments, evaluations=300, out="run", resume=True, **options)
    assert resumed.scores.tolist() == whole.scores.tolist() == evo.load("run").front.scores.tolist()
    assert evo.load("run").member(3).genome.tolist() == whole.genomes[3].tolist()
    evo.plot("run", "run.svg")
    evo.plot([whole, resumed], "fronts.svg")
    assert "f2 (less is better)" in Path("run.svg").read_text("utf-8")
    assert "The fronts" in Path("fronts.svg").read_text("utf-8")


def test_after_the_function_has_changed_the_front_has_its_new_scores():
    evo.pareto(curve, UNIT, ["min", "max"], generations=5, out="run")
    front = evo.pareto(lambda x: np.add(curve(x), (9, -9)), UNIT, ["min", "max"], generations=6, out="run", resume=True)
    assert front.scores == pytest.approx(np.column_stack(curve(front.genomes)) + np.array([9, -9]))


def test_a_noisy_front_is_not_reported_by_its_luckiest_scores():
    rng, calls = np.random.default_rng(0), []
    front = evo.pareto(
        lambda x: calls.append(x) or curve(x) + rng.normal(0, 0.2, 2),
        UNIT,
        ["min", "max"],
        noisy=True,
        evaluations=20_000,
    )
    assert front.evaluations == len(calls) <= 20_000
    assert (front.scores - np.column_stack(curve(front.genomes))).mean(axis=0) == pytest.approx([0, 0], abs=0.04)


@pytest.mark.parametrize(
    ("function", "objectives", "options", "cause"),
    [
        (curve, ["min"] * 3, {}, r"should return 3 numbers \(f1, f2, f3\), but returned \("),
        (np.sum, {"cost": "min", "speed": "max"}, {}, r"should return 2 numbers \(cost, speed\)"),
        (lambda x: {"cost": 1, "sped": 2}, {"cost": "min", "speed": "max"}, {}, "cost, speed, but returned cost, sped"),
        (lambda rows: rows, ["min", "max"], {"batch": True}, r"shape \(100, 2\), but returned shape \(100, 6\)"),
        (curve, {"cost": "min", "speed": "high"}, {}, "should say min or max for speed"),
        (curve, ["min"], {}, "For one, use minimize"),
        (curve, [], {}, "objectives is empty"),
        (curve, 2, {}, "should be a list"),
        (curve, ["min", "max"], {"target": 1}, "A target is for one objective"),
        (curve, ["min", "max"], {"search": evo.CMA()}, "For several, use 'nsga'"),
    ],
)
def test_a_mistake_names_the_objective(function, objectives, options, cause):
    with pytest.raises(evo.InputError, match=cause):
        evo.pareto(function, UNIT, objectives, **options)


def test_any_member_of_a_worlds_front_is_scored_replayed_and_exported():
    run = evo.train("snake", preset="pareto", settings=SNAKES, generations=60, out="run")
    apples, steps = run.front.scores.T
    assert apples[0] > apples[-1] and steps[0] > steps[-1] and len(run.front) > 2
    assert run.evaluate(member=1).metrics["steps"].mean == pytest.approx(steps[1])
    printed = json.loads(cli_here("eval", "run", "--member=1", "--json").stdout)
    assert printed["metrics"]["apples"]["mean"] == pytest.approx(apples[1])
    for member in (0, 1):
        evo.export(run, f"{member}.mjs", member=member)
    assert Path("0.mjs").read_bytes() != Path("1.mjs").read_bytes()
    evo.export(run, "last.gif", member=len(apples) - 1)
    with pytest.raises(evo.InputError, match=f"has members 0 to {len(apples) - 1}, but got 99"):
        evo.export(run, "none.gif", member=99)
    evo.train("snake", preset="pareto", settings=SNAKES, generations=25, out="half")
    resumed = evo.resume("half", generations=60)
    assert (outcome(resumed), resumed.front.scores.tolist()) == (outcome(run), run.front.scores.tolist())


def test_objectives_alone_turn_any_preset_into_a_trade_off():
    run = evo.train("snake", settings=SNAKES | {"scoring.objectives": "max apples, min steps"}, generations=2)
    assert (type(run.config.search), run.front.objectives) == (evo.NSGA, {"apples": "max", "steps": "min"})
    with pytest.raises(evo.InputError, match=r"cannot have 'aples'\. Did you mean apples"):
        evo.train("snake", settings={"scoring.objectives": "max aples, min steps"})
