"""Gymnasium in both directions, and the evaluator for other libraries."""

import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test, parallel_seed_test

import evolarium as evo
from evolarium.gym import Env, ParallelEnv
from evolarium.jit.random import Purpose, derive, stream_key
from helpers import cli, cli_here, outcome, python
from reference.snake import Game

QUICK = {"scoring.test_episodes": 8, "scoring.validation_episodes": 8}


class Toy(gymnasium.Env):
    """Never ends by itself, insists on valid actions, and rewards the greatest."""

    def __init__(self, observations, actions, old=False):
        self.observation_space, self.action_space, self.old = observations, actions, old

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        answer = self.observation_space.sample(), float(np.sum(action)), False, False, {}
        return answer[:3] + answer[4:] if self.old else answer


@pytest.fixture
def toy():
    def register(observations, actions, **more):
        gymnasium.register("Toy-v0", lambda: Toy(observations, actions, **more))
        return "gym:Toy-v0"

    yield register
    del gymnasium.registry["Toy-v0"]


BOX = spaces.Box(-np.inf, np.inf, (2,))


@pytest.mark.parametrize(
    ("observations", "actions", "best"),
    [
        (BOX, spaces.Discrete(3, start=-5), -3),
        (spaces.Discrete(4, start=2), spaces.Box(np.array([0.1, -7]), np.array([0.3, -2]), dtype=np.float64), -1.7),
        (spaces.Dict({"a": BOX, "b": spaces.MultiBinary(2)}), spaces.Box(-np.inf, np.inf, (1, 2)), 2),
        (spaces.Tuple([spaces.Discrete(2), spaces.Box(0, 255, (2, 2), np.uint8)]), spaces.Box(0, 4, (1,), int), 4),
    ],
)
def test_any_flat_observation_and_any_discrete_or_box_action(toy, observations, actions, best):
    run = evo.train(toy(observations, actions), settings=QUICK | {"world.max_steps": 3}, generations=19, workers=1)
    assert run.metrics["return"].mean == pytest.approx(3 * best, abs=0.1)
    assert np.sum(run.champion.act(spaces.flatten(observations, observations.sample()))) == pytest.approx(best, abs=0.5)


def test_an_environment_with_no_time_limit_is_given_one(toy):
    run = evo.train(
        toy(spaces.Discrete(2), spaces.Discrete(2)), settings=QUICK | {"scoring.episodes": 1}, generations=1, workers=1
    )
    assert run.metrics["steps"].mean == 1000


@pytest.mark.parametrize(
    ("observations", "actions", "more", "cause"),
    [
        (BOX, spaces.Discrete(2), {"old": True}, "old Gym API"),
        (spaces.Sequence(BOX), spaces.Discrete(2), {}, "does not flatten"),
        (BOX, spaces.Tuple([BOX]), {}, "actions should be Discrete, MultiDiscrete, MultiBinary or Box"),
        (spaces.Box(0, 1, (400, 400)), spaces.Discrete(2), {}, "the limit is 100,000"),
    ],
)
def test_a_mismatch_is_named_before_the_run(toy, observations, actions, more, cause):
    with pytest.raises(evo.InputError, match=cause):
        evo.train(toy(observations, actions, **more))
    assert not Path("runs").exists()


def test_the_stored_champion_scores_as_reported_in_plain_gymnasium():
    run = evo.train("gym:Pendulum-v1", settings=QUICK | {"world.arguments": {"g": 3.0}}, generations=2, workers=1)
    champion, env, totals = evo.load(run.path).champion, gymnasium.make("Pendulum-v1", g=3.0), np.zeros(8)
    for episode in range(8):
        observation, _ = env.reset(seed=derive(stream_key(0, 0, Purpose.TEST), episode) >> 32)
        for _ in range(200):
            observation, reward, *_ = env.step(champion.act(observation))
            totals[episode] += reward
    assert totals.mean() == pytest.approx(run.metrics["return"].mean)
    assert 2 > champion.body.sense_scales[0][1] != 1


def test_workers_and_resuming_change_nothing(monkeypatch):
    monkeypatch.setattr("evolarium.engine.parallel.distributed._WORTH_STARTING", 0)
    monkeypatch.setattr("evolarium.engine.parallel.distributed._WORTH_SENDING", 0)
    whole = evo.train("gym:CartPole-v1", settings=QUICK, generations=4, workers=1)
    half = evo.train("gym:CartPole-v1", settings=QUICK, generations=2, workers=2)
    assert outcome(evo.resume(half.path, generations=4, workers=2)) == outcome(whole)
    evo.export(whole, "pole.gif")


def test_an_id_that_names_a_module_is_imported_only_when_the_user_gives_it():
    Path("mine.py").write_text(
        "import gymnasium\nopen('ran', 'w').close()\n"
        "gymnasium.register('Mine-v0', 'gymnasium.envs.classic_control:CartPoleEnv', max_episode_steps=9)",
        "utf-8",
    )
    assert cli("train", "gym:mine:Mine-v0", "--generations=1", "--out=run").returncode == 0
    Path("ran").unlink()
    assert "add --world gym:mine:Mine-v0" in cli_here("eval", "run").stderr
    assert not Path("ran").exists()
    assert cli("eval", "run", "--world=gym:mine:Mine-v0").returncode == 0


def test_an_unknown_id_and_a_missing_extra_say_what_to_do(monkeypatch):
    with pytest.raises(evo.InputError, match="Did you mean: `CartPole`"):
        evo.train("gym:Cartpole-v1")
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    with pytest.raises(evo.InputError, match=r'pip install ".\[gym\]"'):
        evo.train("gym:CartPole-v1")


@pytest.mark.parametrize("name", ["Snake", "Maze", "Forage"])
def test_our_worlds_pass_gymnasiums_checker(name):
    check_env(gymnasium.make(f"evolarium/{name}-v0").unwrapped)


def test_an_id_with_our_module_needs_no_import():
    made = python(
        "-c", "import gymnasium; print(gymnasium.make('evolarium.gym:evolarium/Snake-v0', width=5).reset()[0].size)"
    )
    assert made.stdout == "19\n"


@pytest.mark.parametrize(("world", "settings"), [("arena", {}), ("forage", {"pandas": 4})])
def test_our_crowds_pass_pettingzoos_checkers(world, settings):
    parallel_api_test(ParallelEnv(world, **settings), num_cycles=400)
    parallel_seed_test(lambda: ParallelEnv(world, **settings))


def test_the_snake_environment_plays_the_reference_game(finished):
    env, champion = Env("snake", preset="classic"), evo.load(finished).champion
    observation, _ = env.reset(seed=5)
    game, total = Game(10, 10, 500, np.array([np.random.default_rng(5).integers(2**63)], np.uint64)), 0
    while not game.end:
        assert observation == pytest.approx(np.array(game.senses("minimal"), float), abs=1e-6)
        game.move(action := champion.act(observation))
        observation, reward, over, _, info = env.step(action)
        total += reward
        assert over == bool(game.end)
    assert (total, info["apples"]) == (game.textbook_fitness(), game.apples)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)
    env.reset()
    with pytest.raises(evo.InputError, match="from 0 to 2"):
        env.step(3)


def test_another_librarys_search_learns_through_the_evaluator():
    from cmaes import CMA

    evaluator = evo.Evaluator("snake", preset="classic", settings={"world.fitness": "apples"})
    search = CMA(np.zeros(evaluator.length), 0.5, population_size=40, seed=0)
    for _ in range(40):
        genomes = [search.ask() for _ in range(40)]
        search.tell([*zip(genomes, -evaluator(genomes), strict=True)])
    assert evaluator.test(search.mean).metrics["apples"].low > 10
    assert evaluator.player(search.mean).act([0, 1, 1, 0]) == 0


@pytest.mark.parametrize(("world", "preset"), [("maze", "classic"), ("forage", "classic"), ("arena", "default")])
def test_the_evaluator_takes_any_number_of_rows_and_refuses_bad_ones(world, preset):
    evaluator = evo.Evaluator(world, preset=preset, settings={"scoring.episodes": 1})
    for count in (1, 45, 301 if world == "maze" else 2):
        scores = evaluator.evaluate(np.random.default_rng(0).normal(size=(count, evaluator.length)))
        assert {values.shape for values in scores.values()} == {(count,)} and scores.keys() > evaluator.traits.keys()
    for bad, cause in ((np.zeros(3), "rows of"), (np.full(evaluator.length, np.nan), "is nan")):
        with pytest.raises(evo.InputError, match=cause):
            evaluator(bad)


def test_a_run_opens_where_its_environment_cannot_be_made(toy):
    run = evo.train(toy(BOX, spaces.Discrete(2)), settings=QUICK | {"world.max_steps": 2}, generations=1, workers=1)
    del gymnasium.registry["Toy-v0"]
    gymnasium.register("Toy-v0", "no_such_simulator:Toy")
    assert evo.load(run.path).champion.act([1, 2]) == run.champion.act([1, 2])
    with pytest.raises(evo.InputError, match="no_such_simulator"):
        evo.load(run.path).evaluate()
