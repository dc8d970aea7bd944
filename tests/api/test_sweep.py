import csv
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import evolarium as evo
from helpers import EVOLARIUM, SMALL, SMALL_OPTIONS, cli_here, contents, outcome, wait_for

VARY = {"search.selection": ["rank", "random"], "brain.hidden": [[2], [3, 3]]}


def table(sweep):
    return [(row.settings, row.metrics["apples"], row.metrics["generations"]) for row in sweep.rows]


def small(**more):
    return evo.sweep("snake", preset="classic", settings=SMALL, **{"vary": VARY, "seeds": 3, "generations": 4} | more)


def test_each_cell_is_the_run_that_train_would_make():
    sweep, cell = small(seed=7, workers=2), {"search.selection": "random", "brain.hidden": [2]}
    alone = [
        evo.train("snake", preset="classic", settings=SMALL | cell, generations=4, seed=seed) for seed in (7, 8, 9)
    ]
    apples = [run.metrics["apples"].mean for run in alone]
    reach = 4.303 * np.std(apples, ddof=1) / 3**0.5
    assert sweep.rows[2].settings == cell
    assert sweep.rows[2].metrics["apples"] == pytest.approx(np.mean(apples) + np.array([0, -reach, reach]))
    assert outcome(alone[1]) in [outcome(evo.load(path)) for path in sweep.path.glob("*random*/seed-8")]
    with (sweep.path / "runs.csv").open(encoding="utf-8") as file:
        assert [float(row["apples"]) for row in csv.DictReader(file)][6:9] == apples
    assert (sweep.path / "summary.png").stat().st_size > 5000


def test_only_what_is_missing_is_done_and_other_settings_are_refused():
    small(out="sweep", seeds=2, generations=2, workers=1)
    grown = small(out="sweep", workers=1)
    assert table(grown) == table(small(workers=1))
    first, second, *_ = sorted(grown.path.glob("*/seed-0"))
    shutil.rmtree(first)
    untouched = (second / "run.sqlite").stat().st_mtime_ns
    assert table(evo.resume_sweep("sweep", workers=1)) == table(grown)
    assert (second / "run.sqlite").stat().st_mtime_ns == untouched
    plan = Path("sweep/sweep.json").read_bytes()
    with pytest.raises(evo.InputError, match=r"holds a sweep with search\.population = 20"):
        evo.sweep("snake", preset="classic", settings=SMALL | {"search.population": 9}, vary=VARY, out="sweep")
    assert Path("sweep/sweep.json").read_bytes() == plan


def test_a_killed_sweep_resumes_from_its_folder():
    command = [
        "sweep",
        "snake",
        "--preset=classic",
        *SMALL_OPTIONS,
        "--vary=brain.hidden=[2],[3,3]",
        "--seeds=4",
        "--generations=150",
    ]
    with subprocess.Popen([*EVOLARIUM, *command, "--out=killed"], stderr=subprocess.DEVNULL) as process:
        wait_for(lambda: len([*Path("killed").glob("*/*/history.csv")]) > 2)
        process.kill()
    resumed = json.loads(cli_here("resume", "killed", "--workers=1", "--json").stdout)
    whole = json.loads(cli_here(*command, "--workers=1", "--json").stdout)
    assert [row["metrics"]["apples"] for row in resumed["rows"]] == [row["metrics"]["apples"] for row in whole["rows"]]


def test_a_users_world_is_swept_and_resumed_only_by_name():
    sweep = evo.sweep(evo.new("catch"), vary={"world.paddle_reach": np.array([0.01, 3])}, seeds=2, generations=1)
    assert sweep.rows[0].metrics["caught"].mean < 1 < sweep.rows[1].metrics["caught"].mean == 20
    with pytest.raises(evo.InputError, match=r"add --world catch\.py"):
        evo.resume_sweep(sweep.path)
    assert evo.resume_sweep(sweep.path, world="catch.py", generations=2).rows[0].metrics["generations"].mean == 2


def test_values_stay_text_in_the_table_and_the_folder():
    for name in ("=1+1.txt", "$a^.txt"):
        Path(name).write_text("S.G", "utf-8")
    sweep = evo.sweep("maze", vary={"world.file": ["=1+1.txt", "./$a^.txt"]}, seeds=1, workers=1)
    assert "\n'=1+1.txt," in (sweep.path / "summary.csv").read_text("utf-8")
    assert len([*sweep.path.glob("*/seed-0")]) == 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--vary=search.selection=rank,roulete", "Did you mean roulette"),
        ("--vary=search.population", "KEY=A,B,C"),
        ("--vary=search.population=", "list of values"),
        ("--vary=search.population=5,5", "same value twice"),
        ("--vary=seed=1,2", "cannot be varied"),
        ("--seeds=0", "from 1"),
        ("--seeds=1000000", "The limits are"),
    ],
)
def test_bad_input_is_refused_before_there_is_a_folder(options, cause):
    result = cli_here("sweep", "snake", "--preset=classic", options)
    assert (result.returncode, cause in result.stderr, Path("runs").exists()) == (2, True, False)


def mazes(*selections, **more):
    options = {"preset": "classic", "seeds": 2, "generations": 6, "out": "sweep", "workers": 1} | more
    return evo.sweep(options.pop("world", "maze"), vary={"search.selection": selections}, **options)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"generations": 3}, r"gone past stop\.generations = 3"),
        ({"generations": None, "steps": 100}, r"gone past stop\.steps = 100"),
        ({"settings": {"brain.moves": 70}}, r"brain\.moves = 35"),
        ({"settings": {"world.file": "trap"}}, r"world\.layout"),
        ({"world": "snake"}, r"world\.name = 'maze'"),
        ({"seeds": 1}, "of 2 seeds"),
        ({"seed": 1}, "seed = 0"),
    ],
)
def test_a_further_value_under_other_conditions_is_refused_and_nothing_is_touched(change, cause):
    before = contents(mazes("random").path)
    with pytest.raises(evo.InputError, match=cause):
        mazes("rank", **change)
    assert contents(Path("sweep")) == before


def test_a_further_value_joins_those_that_are_there_under_the_limit_that_now_holds():
    mazes("random")
    rows = mazes("rank", generations=8).rows
    assert [(*row.settings.values(), row.metrics["generations"].mean) for row in rows] == [("random", 8), ("rank", 8)]
    with pytest.raises(evo.InputError, match="gone past"):
        evo.resume_sweep("sweep", generations=7)


def test_resuming_does_not_undo_a_varied_limit():
    evo.sweep("maze", preset="classic", vary={"stop.generations": [2, 4]}, seeds=1, out="sweep", workers=1)
    with pytest.raises(evo.InputError, match=r"varies stop\.generations"):
        evo.resume_sweep("sweep", generations=9)
    assert [row.metrics["generations"].mean for row in evo.resume_sweep("sweep", steps=10**6).rows] == [2, 4]


def test_the_same_command_goes_on_even_if_an_environments_scales_would_now_be_measured_otherwise(monkeypatch):
    options = {"seeds": 1, "generations": 1, "out": "sweep", "workers": 1, "settings": {"scoring.test_episodes": 2}}
    evo.sweep("gym:CartPole-v1", vary={"search.sigma": [0.1]}, **options)
    monkeypatch.setattr("evolarium.worlds.user.survey._STEPS", 50)
    evo.sweep("gym:CartPole-v1", vary={"search.sigma": [0.1, 0.2]}, **options)
    assert len({evo.load(path).config.world.sense_scales for path in Path("sweep").glob("*/seed-0")}) == 1
