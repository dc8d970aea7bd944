"""The user's own game loop: `evo.train(play, senses=, actions=)`."""

import copy
import itertools
import queue
import random
import signal
import sys
import threading
import time
from functools import partial
from pathlib import Path
from random import uniform

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evolarium as evo
from evolarium.engine import watchdog
from evolarium.engine.parallel import distributed, shipping
from evolarium.engine.watchdog import watched
from helpers import cli_here, outcome

SHAPE = {"senses": 2, "actions": 2}
# Scales that are given are not measured, so most tests share one compiled brain.
KNOWN = {"world.sense_scales": [(400, 200), (400, 200)], "scoring.test_episodes": 20}
train = partial(evo.train, **SHAPE, settings=KNOWN, workers=1)


def chase(brain):
    """A paddle goes left or right, in pixels. The fitness is minus its distance from the ball in the end."""
    paddle = 400
    ball = uniform(250, 550) + np.random.randint(-50, 50)
    for _ in range(20):
        paddle += 10 if brain.act([paddle, ball]) else -10
    return {"fitness": -abs(paddle - ball), "caught": abs(paddle - ball) < 40}


def chase_together(brains):
    ball = uniform(200, 600)
    paddles = [400] * len(brains)
    for _ in range(20):
        paddles = [x + (10 if brain.act((x, ball)) else -10) for x, brain in zip(paddles, brains, strict=True)]
    return [-abs(paddle - ball) for paddle in paddles]


def refusal(play, **options):
    with pytest.raises(evo.InputError) as caught:
        train(play, **{"generations": 3} | options)
    return str(caught.value)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return train(chase, generations=40, out=tmp_path_factory.mktemp("chase"))


def test_it_learns_from_pixels_with_no_settings_and_stops_at_its_target():
    run = evo.train(chase, senses=["paddle", "ball"], actions=["left", "right"], target=-20, workers=1)
    assert run.snapshot.progress.ended == "target"
    assert run.config.stop.steps, "a target may be out of reach, so the usual limits stay"
    assert run.metrics["fitness"].mean > -25 and run.metrics["caught"].mean > 0.85
    assert np.mean([chase(run.champion)["caught"] for _ in range(200)]) > 0.8
    assert run.champion.act({"ball": 550, "paddle": 400}) == run.champion.act([400, 550]) == 1


@pytest.mark.parametrize("options", [{"search": evo.NEAT(population=40)}, {"brain": evo.Recurrent(cells=4)}])
def test_other_networks_learn_too(options):
    run = train(chase, generations=40, **options)
    assert run.metrics["caught"].mean > 0.7  # always going one way catches a tenth


def test_a_step_is_a_call_of_act_and_the_brain_is_a_player_that_acts_as_the_champion_does():
    games = []

    def play(brain):
        senses = [uniform(0, 800), uniform(0, 800)]
        games.append((brain, senses, brain.act(senses), brain.clone().act(np.array(senses))))
        return games[-1][2] == (senses[0] > senses[1])

    run = train(play, generations=4, settings=KNOWN | {"world.reports": []})
    assert run.steps + run.test_steps == 2 * len(games)
    for brain, senses, action, clones in games[-20:]:
        assert isinstance(brain, evo.Player) and np.array_equal(brain.genome, run.champion.genome)
        assert action == clones == run.champion.act(tuple(senses))


@given(st.lists(st.floats(-1e30, 1e30) | st.integers(-1000, 1000) | st.booleans(), min_size=2, max_size=2))
def test_every_form_of_senses_gives_the_answer_of_plain_numpy(trained, senses):
    genome = trained.champion.genome.astype(float)
    first, second = genome[:24].reshape(3, 8), genome[24:].reshape(9, 2)
    scaled = (np.clip(np.array(senses, float), -1e20, 1e20) - 400) / 200
    sums = scaled @ first[:2] + first[2]
    outputs = np.tanh(sums) @ second[:8] + second[8]
    forms = [senses, tuple(senses), np.array(senses, float), dict(zip(("sense_0", "sense_1"), senses, strict=True))]
    forms += [[senses], np.array(senses, float)[:, None]]  # grids
    (action,) = {*map(trained.champion.act, forms)}
    assert outputs[action] > outputs[1 - action] - 0.01


def test_a_copy_of_a_player_goes_on_from_its_memory():
    world = evo.Evaluator(chase, brain=evo.Recurrent(cells=4), settings=KNOWN | {"world.senses": 2, "world.actions": 2})
    player = world.player(np.random.default_rng(0).normal(size=world.length))
    player.act([100, 700])
    twin = copy.deepcopy(player)
    assert twin._idle[0].memory.any() and not np.shares_memory(twin._idle[0].memory, player._idle[0].memory)
    assert [twin.act([x, 300]) for x in range(0, 800, 40)] == [player.act([x, 300]) for x in range(0, 800, 40)]


def test_continuous_actions_are_python_floats_and_flags_are_found_unasked():
    def steer(brain):
        goal = uniform(-0.5, 0.5)
        push, spare = brain.act([goal], allowed=[True, False])
        assert isinstance(push, float) and spare == 0
        return -abs(push - goal)

    run = evo.train(steer, senses=1, actions=2, continuous=True, generations=60, workers=1)
    assert run.metrics["fitness"].mean > -0.1  # doing nothing gives -0.25


def test_the_users_generators_are_left_alone_and_the_seed_decides_the_run():
    random.seed(5)
    np.random.seed(5)
    expected = random.random(), np.random.random()
    random.seed(5)
    np.random.seed(5)
    first = train(chase, generations=5)
    assert (random.random(), np.random.random()) == expected
    assert outcome(train(chase, generations=5, callback=lambda _: random.random())) == outcome(first)
    assert outcome(train(chase, generations=5, seed=1)) != outcome(first)


def test_workers_give_the_same_run_and_whatever_they_cannot_do_stays_here(monkeypatch, caplog):
    monkeypatch.setattr(distributed, "_WORTH_STARTING", 0)
    monkeypatch.setattr(distributed, "_WORTH_SENDING", 0)
    monkeypatch.setattr("evolarium.engine.backend.available_cores", lambda: 2)
    here = outcome(train(chase, generations=3))
    draw = uniform

    def closure(brain):
        Path(f"played-{__import__('os').getpid()}").touch()
        paddle = 400
        ball = draw(250, 550) + np.random.randint(-50, 50)
        for _ in range(20):
            paddle += 10 if brain.act([paddle, ball]) else -10
        return {"fitness": -abs(paddle - ball), "caught": abs(paddle - ball) < 40}

    assert outcome(train(closure, generations=3, workers=2)) == here
    assert len([*Path().glob("played-*")]) > 1 and not caplog.text

    lock = threading.Lock()
    assert outcome(train(lambda brain: lock and chase(brain), generations=3, workers=None)) == here
    assert "cannot be sent" in caplog.text

    scores = []
    run = train(lambda brain: scores.append(chase(brain)) or scores[-1], generations=3, workers=None)
    assert outcome(run) == here and 20 * len(scores) > run.steps + run.test_steps
    assert "Variables that lambda uses have changed" in caplog.text


def test_a_function_of_a_global_generator_is_sent_without_a_copy_of_it():
    assert shipping.unpack(shipping.pack([uniform, np.random.rand], pool=None)) == [uniform, np.random.rand]


def test_it_resumes_exactly_and_opens_without_its_code(trained):
    stopped = train(chase, generations=17)
    assert outcome(evo.resume(stopped.path, world=chase, generations=40, workers=1)) == outcome(trained)
    assert evo.load(trained.path, world=chase, workers=1).evaluate() == trained.report

    opened = evo.load(trained.path)
    assert opened.metrics == trained.metrics and opened.champion.act([400, 550]) == 1
    evo.export(opened, "brain.mjs")
    assert "sense_1" in Path("brain.mjs").read_text(encoding="utf-8")
    assert "call chase(run.champion)" in trained._repr_html_()
    for playing in (opened.evaluate, partial(evo.resume, trained.path)):
        with pytest.raises(evo.InputError, match="Give it again as world=chase, or --world FILE"):
            playing()


def test_a_sweep_reports_the_fitness_and_the_metrics():
    sweep = evo.sweep(
        chase, **SHAPE, vary={"search.population": [4]}, seeds=2, settings=KNOWN, generations=1, workers=1
    )
    assert [*sweep.rows[0].metrics][:2] == ["fitness", "caught"]


def test_the_command_line_names_a_function_in_a_file():
    Path("game.py").write_text("def play(brain):\n    return brain.act([100, 700])\n", encoding="utf-8")
    shape = ["--set=world.senses=2", "--set=world.actions=left,right", "--set=world.sense_scales=[[400,200],[400,200]]"]
    assert "world.senses is missing" in cli_here("train", "game.py:play").stderr
    assert "Did you mean play?" in cli_here("train", "game.py:plya").stderr
    assert "evo.load('runs/play-1').champion" in cli_here("train", "game.py:play", *shape, "--generations=2").stdout
    assert "--world game.py:play" in cli_here("eval", "runs/play-1").stderr
    assert "4 generations" in cli_here("resume", "runs/play-1", "--world=game.py", "--generations=4").stdout
    with Path("game.py").open("a", encoding="utf-8") as file:
        file.write("import evolarium as evo\nevo.train(play, senses=2, actions=2)\n")
    assert '__name__ == "__main__"' in cli_here("eval", "runs/play-1", "--world=game.py:play").stderr


def test_a_batch_gets_whole_generations_in_this_thread_and_few_other_calls():
    sizes = []

    def play(brains):
        assert threading.current_thread() is threading.main_thread()
        sizes.append(len(brains))
        scores = chase_together(brains)
        brains.clear()
        return scores

    run = train(play, batch=True, generations=25, workers=2, settings=KNOWN | {"world.reports": []})
    assert run.metrics["fitness"].mean > -40  # standing still gives -100
    assert sizes[:10] == [100] * 10 and sizes.count(100) == 25
    assert sizes.count(1) <= 20 + 2 * 5 + 1  # the test, the validations, and a look at the length of a game


def test_a_sense_that_changes_only_between_games_is_measured_over_several():
    def play(brains):
        gap = uniform(100, 300)
        return [sum(brain.act([frame, gap + frame % 2]) for frame in range(600)) for brain in brains]

    evaluator = evo.Evaluator(play, settings={"world.senses": 2, "world.actions": 2, "world.batch": True})
    _, (centre, spread) = evaluator.player(np.zeros(evaluator.length)).body.sense_scales
    assert 150 < centre < 250 and 25 < spread < 100  # in one game it would be 0.5


@pytest.mark.parametrize(
    "form",
    [
        lambda brains, scores: np.array(scores),
        lambda brains, scores: dict(zip(brains[::-1], scores[::-1], strict=True)),
        lambda brains, scores: {"fitness": scores},
        lambda brains, scores: ({"fitness": score} for score in scores),
    ],
)
def test_a_batchs_scores_may_have_any_natural_form(form):
    run = train(lambda brains: form(brains, chase_together(brains)), batch=True, generations=1)
    assert outcome(run) == outcome(train(chase_together, batch=True, generations=1))


def raises(brain):
    return brain.act([1, 2]) / 0


def returns_nothing(brain):
    brain.act([1, 2])


def gives_three(brain):
    return brain.act([1, 2, 3])


def gives_nan(brain):
    return brain.act([1, float("nan")])


def exits(brain):
    sys.exit()


def flies_for_ever(brain):
    while "alive":
        brain.act([1, 2])


def hangs(brain):
    brain.act([1, 2])
    while "waiting":
        try:  # noqa: SIM105
            time.sleep(0.01)
        except Exception:
            pass


@pytest.mark.parametrize(
    ("play", "problem", "line"),
    [
        (raises, "ZeroDivisionError", "return brain.act([1, 2]) / 0"),
        (returns_nothing, "returned nothing", "def returns_nothing(brain):"),
        (gives_three, "is 2 numbers, but got 3", "return brain.act([1, 2, 3])"),
        (gives_nan, "sense_1 is nan", 'return brain.act([1, float("nan")])'),
        (exits, "exits ended the program", "sys.exit()"),
        (flies_for_ever, "give the loop a limit of its own", 'while "alive":'),
        (hangs, "has not called act for 0.2 seconds", 'while "waiting":'),
        (lambda brain: brain.act(1, 2), "All senses go in one list", "act(1, 2)"),
        (lambda brain: brain.activate([1, 2]), "Call `action = brain.act(", "activate"),
        (chase_together, "add batch=True", "len(brains)"),
        (lambda brain: 1, "never called act", "lambda brain: 1"),
        (lambda brain: (brain.act([1, 2]), 5), "should return one number as its fitness", ", 5)"),
        (lambda brain: {"score": brain.act([1, 2])}, 'a dict has "fitness"', '{"score"'),
        (lambda brain: {"fitness": 1, str(brain.act([1, 2])): 1}, "Return the same names", "str(brain"),
    ],
)
def test_a_mistake_gets_one_message_with_its_line(play, problem, line):
    heading, quoted, *hints = refusal(play, settings={"world.max_steps": 1000, "world.max_pause": 0.2}).split("\n")
    assert heading.startswith("test_loop.py, line") and line in quoted and problem in " ".join([heading, *hints])


def test_a_whole_generation_may_meet_a_game_that_ends_before_the_first_move():
    calls = itertools.count()

    def play(brains):
        return chase_together(brains) if next(calls) else [0] * len(brains)

    assert train(play, batch=True, generations=2, settings=KNOWN | {"world.reports": []}).generations == 2


def test_mistakes_in_the_call_are_named():
    assert "was given a list of 100 brains" in refusal(lambda brains: chase_together(brains)[1:], batch=True)
    assert "With batch=True, it is given a list" in refusal(chase, batch=True)
    assert "For yes or no, give 2" in refusal(chase, actions=1)
    assert "count from 1" in refusal(chase, senses=0) and "no name twice" in refusal(chase, senses=["x", "x"])
    assert "senses=4" in refusal(chase, senses=None, actions=None, settings={})
    assert "function of one argument" in refusal(lambda: 1)
    assert "trait" in refusal(chase, search=evo.MapElites())


def test_a_late_mistake_keeps_the_run_so_far():
    generations = []
    with pytest.raises(evo.InputError, match="kept in run"):
        train(
            lambda brain: flies_for_ever(brain) if len(generations) == 3 else chase(brain),
            settings=KNOWN | {"world.max_steps": 1000},
            callback=generations.append,
            out="run",
        )
    assert evo.load("run").generations == 3


def test_ctrl_c_and_a_time_limit_stop_a_game_that_calls_nothing_of_ours():
    def stuck_after_two_generations(out, then, **limits):
        generations = []

        def play(brain):
            if len(generations) == 2:
                generations.append(then())
                while True:
                    pass
            return chase(brain)

        return train(play, callback=generations.append, out=out, **limits)

    run = stuck_after_two_generations("timed", lambda: None, seconds=1)
    assert run.generations == 2 and run.finished
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        stuck_after_two_generations("stopped", partial(signal.raise_signal, signal.SIGINT))
    signal.signal(signal.SIGINT, before)
    assert evo.load("stopped").generations == 2


def test_the_watchdog_stops_code_that_swallows_its_first_try(monkeypatch):
    monkeypatch.setattr(watchdog, "_SECONDS_TO_UNWIND", 0.1)

    def stubborn():
        try:
            while True:
                pass
        except BaseException:
            while True:
                pass

    with pytest.raises(ZeroDivisionError):
        watched(stubborn, lambda: 1 / 0)
    assert watched(lambda: 5, lambda: None) == 5


def test_the_watchdog_names_a_line_that_blocks(monkeypatch):
    said = queue.SimpleQueue()
    monkeypatch.setattr(watchdog, "_SECONDS_TO_UNWIND", 0.05)
    monkeypatch.setattr(watchdog.log, "warning", lambda _, message: [said.put(str(message)) for _ in range(2)])

    def waits():
        said.get(timeout=60)

    with pytest.raises(ZeroDivisionError):
        watched(waits, lambda: 1 / 0)
    assert "said.get(timeout=60)" in said.get(timeout=60)
