import json
from importlib.metadata import version

import pytest

import evolarium as evo
from evolarium.cli import output
from evolarium.runs.store.folder import Glance
from evolarium.viewer import markup
from helpers import SMALL_OPTIONS, cli, cli_here, contents, python


def as_json(*arguments):
    result = cli_here(*arguments, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_train_resume_and_eval_each_print_one_object(finished):
    trained = as_json("train", "snake", "--preset=classic", *SMALL_OPTIONS, "--generations=5")
    assert (trained["generations"], trained["steps"]) == (5, evo.load(trained["run"]).steps)
    resumed = as_json("resume", trained["run"], "--generations=1.2e1")
    assert resumed["champion"] == evo.load(finished).champion.sha256
    assert resumed["seconds"] > trained["seconds"] > 0
    assert as_json("eval", finished) == {"episodes": 1000, "metrics": resumed["metrics"]}
    scores = as_json("eval", finished, "--episodes=50", "--seed=3", "--generation=2", "--set", "world.width=20")
    assert (scores["episodes"], list(scores["metrics"])) == (50, ["apples", "won", "steps"])
    assert all(metric["low"] <= metric["mean"] <= metric["high"] for metric in scores["metrics"].values())


def test_a_terminal_shows_a_live_panel_and_then_the_score():
    result = cli("train", "snake", "--generations=3", "--out=[bold]run", FORCE_COLOR="1")
    assert "[bold]run" in result.stderr
    assert "stage 1 of 3" in result.stderr
    assert "Generation 3" in result.stderr
    assert "The champion on 1,000 unseen episodes" in result.stdout


def test_list_shows_everything_that_can_be_chosen():
    listing = cli_here("list").stdout
    for word in (
        "snake",
        "classic",
        "world.width",
        "mlp",
        "brain.hidden",
        "fittest_two",
        "search.sigma",
        "stop.target",
    ):
        assert word in listing
    assert list(as_json("list", "es")) == ["es"]


@pytest.mark.parametrize("command", ["--help", "list"])
def test_help_and_list_do_not_import_numba(command):
    imports = python("-X", "importtime", "-m", "evolarium", command).stderr
    assert "typer" in imports
    assert "llvmlite" not in imports and " numba" not in imports
    assert command == "list" or "pydantic" not in imports


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train snek", "Did you mean snake?"),
        ("train absent.toml", "Cannot read absent.toml"),
        ("train snake --preset clasic", "Did you mean classic?"),
        ("train snake --workers 0", "workers should be greater than or equal to 1"),
        ("train snake --seconds nan", "seconds should be a finite number"),
        ("train snake --steps lots", "not a whole number"),
        ("train snake --out finished", "already holds a run"),
        ("train snake --set brain.hidden=4096,4096", "genes"),
        ("train snake --set search.population=1000000 --set scoring.episodes=1000", "past the limit"),
        ("resume absent", "absent is not a run folder"),
        ("eval . ", "it has no run.sqlite"),
    ],
)
def test_bad_input_gets_a_message_and_status_2_and_changes_nothing(finished, arguments, cause):
    before = contents(finished)
    result = cli_here(*arguments.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr
    assert "Traceback" not in result.stderr
    assert contents(finished) == before
    assert list(finished.parent.iterdir()) == [finished]


def test_a_newcomers_slips_are_understood_or_pointed_the_right_way():
    evo.new("catch")
    assert "catch.py or gym:catch" in cli_here("train", "catch").stderr
    assert "Choose from: cpu, cuda" in cli_here("train", "snake", "--backend=gpu").stderr
    assert "world.paddle_speed" in cli_here("list", "catch.py").stdout
    assert (
        cli_here(
            "sweep", "maze", "--preset=classic", "--vary=search.selection=Rank", "--seeds=1", "--out=all"
        ).returncode
        == 0
    )
    assert "all is a sweep" in cli_here("plot", "all", "--out=all.png").stderr
    assert cli_here("--version").stdout == version("evolarium") + "\n"


def test_the_result_and_the_page_say_whether_the_agents_are_rivals(finished, capsys):
    run = evo.load(finished)
    run.snapshot.progress.relation = "rivals"
    output.show_run(run, None, as_json=False, watched=False)
    assert "found to be rivals" in capsys.readouterr().out
    output.show_run(run, None, as_json=True, watched=False)
    assert json.loads(capsys.readouterr().out)["relation"] == "rivals"
    assert "found to be rivals" in markup.status(
        "run", Glance(run.config, run.snapshot.progress, 12, None, []), "Stopped"
    )
    output.show_evaluation(run, run.report._replace(roles=(([0, 1], run.report),)), as_json=True)
    (role,) = json.loads(capsys.readouterr().out)["roles"]
    assert (role["agents"], role["metrics"]["apples"]["mean"]) == ([0, 1], run.metrics["apples"].mean)
