"""A user's world in one file: it learns, its mistakes are named, and a run of it never runs it unasked."""

import json
import runpy
import shutil
from pathlib import Path
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest

import evolarium as evo
from helpers import ROOT, SMALL, cli, cli_here, outcome, python

EXAMPLES = ROOT / "examples"
MOVE = "    state.x += state.drift\n"


def edited(*pairs, name="game.py"):
    source = evo.new(name, force=True).read_text("utf-8").replace('"caught": int}', '"caught": int, "row": (float, 4)}')
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in source
        source = source.replace(old, new)
    Path(name).write_text(source.replace("from evolarium", "import math, random, numpy as np\nfrom evolarium"), "utf-8")
    return name


def line_of(text):
    return next(
        number for number, line in enumerate(Path("game.py").read_text("utf-8").splitlines(), 1) if text in line
    )


def test_a_new_world_passes_its_check_learns_and_is_not_overwritten():
    assert cli_here("new", "catch").returncode == cli_here("check", "catch.py").returncode == 0
    assert (
        json.loads(cli_here("train", "catch.py", "--generations=100", "--json").stdout)["metrics"]["caught"]["low"] > 15
    )
    assert cli_here("export", "runs/catch-1", "--out=catch.gif", "--world=catch.py").returncode == 0
    assert (cli_here("new", "catch").returncode, cli_here("new", "random").returncode) == (2, 2)


@pytest.mark.parametrize(("name", "metric", "mark"), [("cartpole", "steps", 490), ("flappy", "pipes", 40)])
def test_the_examples_keep_the_contract_and_learn(name, metric, mark):
    assert evo.check(EXAMPLES / f"{name}.py") == []
    assert evo.train(EXAMPLES / f"{name}.py").metrics[metric].mean > mark


def test_the_cart_pole_moves_as_gymnasiums_does():
    world, env = runpy.run_path(str(EXAMPLES / "cartpole.py")), gymnasium.make("CartPole-v1")
    env.reset(seed=0)
    state = SimpleNamespace(steps=0, **dict(zip(("x", "speed", "angle", "spin"), env.unwrapped.state, strict=True)))
    for action in [0, 1, 1, 0] * 3 + [1] * 50:
        observation, _, over, _, _ = env.step(action)
        assert world["step"](state, SimpleNamespace(**world["SETTINGS"]), [action], None) == over
        assert [state.x, state.speed, state.angle, state.spin] == pytest.approx(observation, abs=1e-6)
        if over:
            break
    assert over


def test_uncompiled_it_plays_the_same_games_and_can_print(capsys):
    settings = SMALL | {"world.max_steps": 60, "scoring.test_episodes": 5, "scoring.episodes": 1}
    compiled = evo.train(edited(), settings=settings, generations=2)
    chatty = edited(MOVE, MOVE + "    print(f'{state.x:.2f}', [state.y])\n")
    plain = evo.train(chatty, settings=settings, generations=2, backend="python")
    assert plain.history.tolist() == compiled.history.tolist()
    assert capsys.readouterr().out.count("\n") > plain.steps


def test_what_an_episode_leaves_behind_cannot_reach_the_next():
    careless = edited(
        "    senses[3] = state.paddle\n", "    if state.y < 0:\n        senses[3] = 1\n", "    return False\n", ""
    )
    runs = [evo.train(careless, generations=5, workers=workers) for workers in (1, 2, 8)]
    assert outcome(runs[0]) == outcome(runs[1]) == outcome(runs[2])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("state.x += state.drfit", "no attribute 'drfit'.*Did you mean drift"),
        ("state.x += level.wind", "no attribute 'wind'.*SETTINGS"),
        ("level.paddle_speed = 1", "is constant"),
        ("state.row[state.x] = 1", "IndexError"),
        ("state.x += wind", "'wind' is not defined"),
        ("state.x +=", "SyntaxError"),
    ],
)
def test_a_mistake_is_reported_with_its_line_and_nothing_else(line, cause, caplog):
    edited(MOVE, f"{MOVE}    {line}  # here\n")
    with pytest.raises(evo.InputError, match=rf"(?s)^game.py, line {line_of('# here')}: .*{cause}"):
        evo.train("game.py", generations=9)
    assert "plain Python" not in caplog.text


IN_PLAY = {
    "state.row[state.caught + 3] = 1": "IndexError: index 4 is out of bounds",
    "state.row[-1000000 * state.caught] = 1": "IndexError: index -1000000",
    "assert state.caught == 0, 'caught one'": "AssertionError: caught one",
}


@pytest.mark.parametrize("line", IN_PLAY)
def test_a_mistake_that_shows_only_in_play_is_reported_with_its_line(line):
    """One world has them all, so that it is compiled once."""
    branches = "".join(f"    if level.mistake == {index}:\n        {each}\n" for index, each in enumerate(IN_PLAY))
    edited(MOVE, MOVE + branches, '"paddle_reach": 0.12', '"paddle_reach": 0.12, "mistake": 0')
    with pytest.raises(evo.InputError, match=rf"(?s)^game.py, line {line_of(line)}: .*{IN_PLAY[line]}"):
        evo.train("game.py", generations=9, settings={"world.mistake": [*IN_PLAY].index(line)})


def test_an_index_is_checked_in_a_helper_from_another_file_also_from_the_cache():
    Path("tools_of_mine.py").write_text("def poke(row, index):\n    row[index] = 1\n", "utf-8")
    edited(
        "from evolarium", "import tools_of_mine\nfrom evolarium", MOVE, MOVE + "    tools_of_mine.poke(state.row, 9)\n"
    )
    for run in (cli_here, cli):  # a new process has only the cache
        result = run("train", "game.py")
        assert result.returncode == 2
        assert "tools_of_mine.py, line 2: IndexError" in result.stderr and "Traceback" not in result.stderr


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (("SENSES =", "INPUTS ="), "SENSES is missing"),
        (("MAX_STEPS =", "SENSES = 0\nMAX_STEPS ="), "SENSES should be a count from 1 to 100,000, or a list of names"),
        (("MAX_STEPS =", "ACTIONS = 'lsr'\nMAX_STEPS ="), "ACTIONS should be a count .* but got 'lsr'"),
        (("MAX_STEPS =", "ACTIONS = {'l', 's', 'r'}\nMAX_STEPS ="), "ACTIONS should be a list, since a set has no"),
        (("MAX_STEPS =", "METRICS = {'caught', 'lost'}\nMAX_STEPS ="), "METRICS should be a list, since a set has no"),
        (("MAX_STEPS =", "MAX_STEP ="), "Did you mean MAX_STEPS"),
        (("level, agent, senses)", "senses)"), r"def sense\(state, level, agent, senses\)"),
        (('"x": float', '"x": 0.5'), "Give its type"),
        (('"x": float', '"x": (float, 10**7)'), "past the limit"),
        (('"paddle_reach": 0.12', '"level": 1'), "'level', but that name is taken"),
        (("MAX_STEPS = 1000", "", "state.y -= 0.04", "pass"), "has not ended after 1,000,000 steps"),
        (("MAX_STEPS = 1000", "DETERMINISTIC = True\nMAX_STEPS = 99"), "depends on rng"),
        ((MOVE, "    state.x += random.SystemRandom().random() / 99\n"), "gave different episodes"),
        (("senses[1] = state.y", "senses[1] = state.y / state.paddle"), "the sense ball_height is inf"),
        (("senses[3] =", "senses[4] ="), "IndexError"),
        (("result.fitness = ", "result.fitness = math.nan * "), "result.fitness was NaN"),
        (("    return picture", "    return None"), "scene returned None"),
    ],
)
def test_check_finds_each_breach(change, cause):
    with pytest.raises(evo.InputError, match=cause):
        evo.check(edited(*change))


@pytest.mark.parametrize(
    ("declaration", "actions"),
    [
        ("SENSES = 4; ACTIONS = 3", ("action_0", "action_1", "action_2")),
        ("ACTIONS = [(-1, 0), (0, 0), (1, 0)]", ("(-1, 0)", "(0, 0)", "(1, 0)")),
        ("import numpy; SENSES = numpy.prod((2, 2)); ACTIONS = numpy.arange(-1, 2)", ("-1", "0", "1")),
        ("METRICS = ('caught'); ACTIONS = 1j, 0j, 2j", ("1j", "0j", "2j")),
    ],
)
def test_counts_and_values_may_stand_for_names(declaration, actions):
    run = evo.train(edited("MAX_STEPS =", f"{declaration}\nMAX_STEPS ="), generations=1)
    body = run.config.world.body()
    assert (len(body.senses), body.actions) == (4, actions)
    assert "caught" in run.metrics


def test_check_advises_on_flat_fitness_and_on_huge_senses_unless_the_search_scales_them():
    world = edited("senses[1] = state.y", "senses[1] = 800 * state.y", "result.fitness = ", "result.fitness = 0 #")
    senses, fitness = evo.check(world, settings={"search.name": "ga"})
    assert "ball_height reached 800" in senses
    assert fitness == "Every random genome had fitness 0. Evolution needs some to do better."
    assert evo.check(world) == ["Every random genome had fitness 0. The search will explore until some do better."]
    assert evo.check(world, settings={"scoring.seating": "shared"}) == [fitness]  # whose scores have no trajectories


def test_a_run_never_loads_its_world_unasked_and_resumes_exactly_when_asked():
    edited("SENSES =", "open('ran', 'w').close()\nSENSES =")
    whole, half = (evo.train("game.py", settings={"world.paddle_speed": 0.1}, generations=n) for n in (8, 4))
    Path("ran").unlink()
    for command in (
        ["resume", half.path],
        ["eval", half.path],
        ["watch", half.path, "--no-browser", "--port=0"],
        ["train", half.path / "config.toml"],
    ):
        result = cli_here(*command)
        assert (result.returncode, "add --world game.py" in result.stderr) == (2, True)
    evo.plot(half.path, "curves.png")
    assert evo.load(half.path).champion.act([0.3, 0, 0, 0]) == half.champion.act([0.3, 0, 0, 0])
    assert not Path("ran").exists()
    shutil.move("game.py", "moved.py")
    assert outcome(evo.resume(half.path, world="moved.py", generations=8)) == outcome(whole)
    assert outcome(evo.train(whole.path / "config.toml", code="moved.py")) == outcome(whole)


def test_a_changed_world_is_announced_and_one_that_no_longer_fits_is_refused(caplog):
    path = evo.train(edited(), generations=2).path
    Path("game.py").write_bytes(b"\xef\xbb\xbf" + Path("game.py").read_bytes().replace(b"\n", b"\r\n"))
    before = evo.load(path, world="game.py").evaluate()
    assert not caplog.text
    assert evo.load(path, world=edited("state.caught += 1", "state.caught += 2")).evaluate() != before
    assert "game.py has changed" in caplog.text
    with pytest.raises(evo.InputError, match="senses or actions"):
        evo.load(path, world=edited('"stay", ', ""))


def test_several_agents_with_continuous_actions_traits_and_no_scene():
    Path("crowd.py").write_text(
        """
SENSES, ACTIONS, CONTINUOUS, AGENTS, MAX_STEPS = ["seat"], ["push"], True, 3, 10
STATE, TRAITS = {"place": (float, 3)}, {"reach": (-10, 10, 5)}
def reset(state, level, rng): pass
def sense(state, level, agent, senses): senses[0] = agent - 1
def step(state, level, actions, rng):
    for agent in range(3): state.place[agent] += actions[agent, 0]
def score(state, level, agent, result):
    result.fitness, result.reach = -abs(state.place[agent] - 5 * (agent - 1)), state.place[agent]
""",
        "utf-8",
    )
    run = evo.train("crowd.py", search=evo.MapElites(), generations=150)
    assert run.metrics["fitness"].mean > -1
    assert np.argmax(run.elites.fitness) == 2
    evo.export(run, "crowd.gif")


def test_a_deterministic_world_with_niches_is_explored():
    Path("lock.py").write_text(
        """
SENSES, ACTIONS, STATE = ["none"], ["a", "b"], {"right": int}
DETERMINISTIC, NICHES, MAX_STEPS, METRICS = True, 61, 99, ["open"]
CONFIG = {"brain.name": "route", "search.name": "explore", "stop.settled": True}
def reset(state, level, rng): pass
def sense(state, level, agent, senses): pass
def step(state, level, actions, rng):
    if actions[0] != (state.right * state.right // 3) % 2: return True
    state.right += 1
    return state.right == 60
def score(state, level, agent, result): result.fitness = result.open = state.right == 60
def niche(state, level): return state.right
""",
        "utf-8",
    )
    assert evo.train("lock.py").metrics["open"].mean == 1
    Path("lock.py").write_text(Path("lock.py").read_text("utf-8").replace("True, 61", "True, 9"), "utf-8")
    with pytest.raises(evo.InputError, match="from 0 to NICHES - 1"):
        evo.train("lock.py")


def test_what_a_world_prints_reaches_neither_the_json_nor_the_viewers_pipe():
    edited("SENSES =", "print('hello')\nSENSES =", '("caught",)', '("caught", "seconds")')
    impatient = (
        "from evolarium import cli; from evolarium.viewer import process as p; p.UNATTENDED_SECONDS = 0; cli.main()"
    )
    trained = python(
        "-c",
        impatient,
        "train",
        "game.py",
        "--generations=1",
        "--out=run",
        "--json",
        "--watch",
        "--no-browser",
        "--port=0",
    )
    swept = cli("sweep", "game.py", "--generations=1", "--seeds=2", "--workers=2", "--json")
    assert (
        json.loads(trained.stdout)["metrics"]
        == json.loads(cli_here("eval", "run", "--world=game.py", "--json").stdout)["metrics"]
    )
    metrics = json.loads(swept.stdout)["rows"][0]["metrics"]
    assert metrics["seconds"]["mean"] == 0 < metrics["run_seconds"]["mean"]
