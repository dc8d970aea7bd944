"""Exploring: trajectories, cells, experts for stages, novelty search, and when a run has settled."""

import math
from collections import Counter
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evolarium as evo
from evolarium.core.body import Body
from evolarium.core.scores import Columns, Metric, ProblemSpec, Scores
from evolarium.core.trajectories import ends_of, moment_of
from evolarium.engine.backend import Backend
from evolarium.runs.config.sources import build_config, loop_settings
from evolarium.runs.matchmaking import Matchmaker
from evolarium.search.cells import NO_FLAGS, Cells
from evolarium.search.experts import Experts
from evolarium.search.novelty import sparseness
from evolarium.search.ties import Plan, TieBreaker
from helpers import ROOT, outcome

ERRAND = """
from evolarium import between
SENSES = ("shop_east", "shop_south", "home_east", "home_south", "laden")
ACTIONS, CONTINUOUS = ("east", "south"), True
STATE = {"x": float, "y": float, "places": (float, (2, 2)), "legs": int}
SETTINGS = {"reach": 0.1, "pay": 1.0}
METRICS = ("done",)
MAX_STEPS = 60
def reset(state, level, rng):
    for place in state.places:
        place[0] = between(rng, -1, 1)
        place[1] = between(rng, -1, 1)
def sense(state, level, agent, senses):
    for leg in range(2):
        senses[2 * leg] = state.places[leg, 0] - state.x
        senses[2 * leg + 1] = state.places[leg, 1] - state.y
    senses[4] = state.legs
def step(state, level, actions, rng):
    state.x += 0.1 * actions[0, 0]
    state.y += 0.1 * actions[0, 1]
    x, y = state.places[state.legs]
    state.legs += abs(x - state.x) + abs(y - state.y) < 2 * level.reach
    return state.legs == 2
def score(state, level, agent, result):
    result.done = state.legs == 2
    result.fitness = level.pay * (state.legs == 2)
"""
COUNTER = """
SENSES, ACTIONS, STATE, MAX_STEPS = ("tick", "last"), ("a", "b"), {"tick": int, "last": int}, 30
def reset(state, level, rng):
    pass
def sense(state, level, agent, senses):
    senses[0] = state.tick
    senses[1] = state.last
def step(state, level, actions, rng):
    state.tick += 1
    state.last = actions[0]
def score(state, level, agent, result):
    result.fitness = 0
"""


class CountingEnv(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, 30, (2,))
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.tick = 0
        return np.zeros(2, np.float32), {}

    def step(self, action):
        self.tick += 1
        return np.array([self.tick, action], np.float32), 0.0, self.tick == 30, False, {}


def counting_loop(brain):
    last = 0
    for tick in range(30):
        last = brain.act([tick, last])
    return 0


@pytest.fixture
def errand():
    Path("errand.py").write_text(ERRAND, "utf-8")
    return "errand.py"


@pytest.mark.parametrize("kind", ["compiled", "objects", "environment", "loop"])
@pytest.mark.parametrize("pairs", [None, np.arange(3)], ids=["alone", "paired"])
def test_every_engine_gives_each_genome_its_own_trajectories(kind, pairs):
    Path("compiled.py").write_text(COUNTER, "utf-8")
    Path("objects.py").write_text(
        COUNTER.replace("STATE", "_").replace("    pass", "    state.tick = state.last = 0"), "utf-8"
    )
    source = {"environment": lambda: CountingEnv(), "loop": counting_loop}.get(kind, f"{kind}.py")
    settings = {"brain.hidden": [], "scoring.episodes": 2}
    settings |= loop_settings(2, 2, False, False) if kind == "loop" else {}
    choices = np.array([1, 0, 0, 1, 1])
    genomes = np.zeros((5, 6), np.float32)
    genomes[:, -1] = 2 * choices - 1
    with Backend(workers=1) as backend:
        scores = Matchmaker(build_config(source, None, settings), backend).train(genomes, 0, 0, pairs=pairs, moments=15)

    expected = np.full((5, 2, 15, 2), np.nan)
    for tick in range(30):
        expected[:, :, moment_of(tick), 0] = tick
        expected[:, :, moment_of(tick), 1] = choices[:, None] * (tick > 0)
    np.testing.assert_array_equal(scores.trajectories, expected)
    assert (ends_of(scores.trajectories)[..., 0] == 29).all()


@given(st.integers(0, 2**32), st.integers(1, 4))
def test_novelty_is_that_of_a_count_of_cells_in_a_dict(seed, senses):
    rng = np.random.default_rng(seed)
    trajectories = rng.choice([-8, -1, 0, 0.3, 8], (5, 1, 4, senses)).astype(np.float32)
    trajectories[rng.integers(5), :, 2:] = np.nan
    cells = Cells()
    novelty, _ = cells.appraise(trajectories, np.zeros(5, bool), NO_FLAGS)

    origins, scales = cells.state["grid"]

    def entered(rows):
        for distances in (rows[~np.isnan(rows[:, 0])] - origins) * scales:
            bands = [(math.floor(math.log2(abs(each) + 1)), each >= 0) for each in distances]
            yield from ((first, *bands[first : first + 2]) for first in range(max(senses - 1, 1)))

    each = [{*entered(rows[0])} for rows in trajectories]
    counts = Counter(cell for own in each for cell in own)
    if np.count_nonzero(cells.state["visits"]) == len(counts):  # unless two share an entry
        assert novelty == pytest.approx([sum(1 / counts[cell] for cell in own) for own in each])
    assert np.count_nonzero(cells.state["visits"]) >= len(counts) - 1


def test_among_many_senses_only_those_that_are_set_enter_cells():
    """Each is in two pairs, and every moment also has the cell of the last pair."""
    trajectories = np.eye(200, dtype=np.float32)[[[10, 20], [10, 10], [0, 30]]][:, None]
    cells = Cells()
    novelty, _ = cells.appraise(trajectories, np.zeros(3, bool), NO_FLAGS)
    assert novelty == pytest.approx(1 / 3 + np.array([2 / 2 + 2, 2 / 2, 1 + 2]))


def test_ties_go_to_those_who_came_near_a_success_and_never_past_a_fitter_genome():
    ties = TieBreaker(Plan())
    places = np.linspace(0.01, 1, 16)
    trajectories = places.reshape(16, 1, 1, 1).astype(np.float32)
    for _ in range(5):
        ties.ranks((places == places[0]) * 1.0, trajectories)
    ranks = ties.ranks((places == places[8]) * 1.0, trajectories)
    assert ranks.argsort()[-2:].tolist() == [0, 8]


@pytest.mark.parametrize("continuous", [True, False])
def test_each_stage_is_played_by_its_own_expert_alone(continuous):
    body = Body(("x", "first", "y", "second"), ("a", "b", "c"), continuous=continuous)
    policy = evo.MLP().policy(body)
    prior = policy.prior()
    rng = np.random.default_rng(0)
    stages = [(0, 0), (1, 0), (0, 1)]
    rows = np.array([[rng.normal(), first, rng.normal(), second] for first, second in stages for _ in range(20)])
    experts = Experts(prior, prior.mixture)
    experts.observe(rows[None, None, :40])
    experts.observe(rows[None, None, 20:])
    assert experts.flags.tolist() == [1, 3]

    genome = prior.mixture.mean + prior.mixture.step * rng.normal(size=policy.space.length)
    weights = genome[: 5 * 16].reshape(5, 16)
    units = prior.mixture.units
    to_outputs = genome[5 * 16 :].reshape(17, 3)[:units]
    actions = np.zeros(len(rows), body.action_type)
    for step, senses in enumerate(rows):
        memory = np.zeros(policy.memory, np.float32)
        policy.act((genome + experts.gates()).astype(np.float32), memory, np.float32(senses), None, actions, step)
        own = weights[:, step // 20 * units :][:, :units]
        outputs = np.tanh(np.append(senses, 1) @ own) @ to_outputs
        assert actions[step] == pytest.approx(np.tanh(outputs) if continuous else outputs.argmax(), abs=1e-3)


def test_a_count_that_looked_like_a_flag_is_given_up_for_good():
    prior = evo.MLP().policy(Body(("x", "count", "flag"), ("a", "b"))).prior()
    experts = Experts(prior, prior.mixture)
    for count, flags in ((1, [1, 2]), (2, [2]), (1, [2])):
        experts.observe(np.array([[[[0.5, 0, 0], [0.1, count, 0], [0.2, count, 1]]]]))
        assert experts.flags.tolist() == flags


def test_a_trip_that_is_paid_only_at_its_end_is_learned_and_resumes_exactly(errand):
    whole = evo.train(errand, generations=300, workers=1)
    assert whole.metrics["done"].mean > 0.9
    part = evo.train(errand, generations=2, workers=2)
    for generations in (3, 5, 60):
        part = evo.resume(part.path, world=errand, generations=generations)
    assert part.snapshot.search_state["explorer.flags"].tolist() == [4]
    assert outcome(evo.resume(part.path, world=errand, generations=300)) == outcome(whole)


def test_a_world_whose_fitness_speaks_is_not_explored_at_first(errand):
    run = evo.train(errand, settings={"world.reach": 0.6}, generations=20)
    assert not any(name.startswith("explorer.") for name in run.snapshot.search_state)


def test_a_run_settles_once_nothing_is_gained_unless_it_is_given_a_limit_or_has_learned_nothing(errand):
    small = {"search.population": 8, "scoring.validation_episodes": 20, "scoring.test_episodes": 20}
    run = evo.train(errand, settings=small | {"world.reach": 0.6})
    assert run.snapshot.progress.ended == "settled" and run.metrics["done"].mean > 0.9
    longer = evo.resume(run.path, world=errand, generations=run.generations + 30)
    assert longer.snapshot.progress.ended == "generations"
    unpaid = {"world.pay": 0.0, "stop.settled": True, "stop.generations": 1200}
    unpaid = evo.train(errand, settings=small | unpaid)
    assert unpaid.snapshot.progress.ended == "generations" and unpaid.history["attempt"][-1] > 3


def test_an_evolution_strategy_explores_until_it_succeeds():
    search = evo.ES(population=16, explore=True).start(evo.Reals(2, -1, 1), spec=ProblemSpec(has_trajectories=True))
    explored = []
    for _ in range(150):
        genomes = search.ask()
        fitness = (abs(genomes).max(axis=1) < 0.05) * 1.0
        trajectories = np.float32(genomes[:, None, None]) if search.wants_trajectories else None
        explored.append(search.wants_trajectories)
        search.tell(Scores(fitness[:, None], Columns({"fitness": Metric()}), trajectories=trajectories))
    assert explored[:2] == [False, True] and not explored[-1]


@given(st.integers(0, 2**32), st.integers(1, 6), st.integers(0, 5), st.integers(1, 9))
def test_sparseness_is_the_mean_distance_to_the_nearest_others(seed, count, archived, neighbours):
    known = np.random.default_rng(seed).normal(size=(count + archived, 3))
    scaled = known / (known.std(axis=0) + 1e-300)
    expected = []
    for row in range(count):
        others = sorted(math.dist(scaled[row], other) for other in np.delete(scaled, row, axis=0))[:neighbours]
        expected.append(np.mean(others or [0]))
    assert sparseness(known[:count], known[count:], neighbours) == pytest.approx(expected)


def test_novelty_search_ignores_fitness_but_recommends_the_fittest_and_resumes(errand):
    options = {"search": evo.Novelty(population=30, archive=5), "settings": {"world.reach": 0.3}}
    steps = []
    paid = evo.train(errand, generations=12, callback=steps.append, **options)
    options["settings"]["world.pay"] = -1.0
    fined = evo.resume(evo.train(errand, generations=5, **options).path, world=errand, generations=12)
    for name in ("genomes", "archive"):
        np.testing.assert_array_equal(paid.snapshot.search_state[name], fined.snapshot.search_state[name])
    assert paid.metrics["done"].mean > fined.metrics["done"].mean
    with pytest.raises(evo.InputError, match="needs traits, or senses"):
        evo.maximize(sum, evo.Reals(2, 0, 1), search=evo.Novelty())


GUESS = """
from evolarium import between
SENSES, ACTIONS, STATE = ("number",), ("low", "high"), {"number": float, "right": bool}
SETTINGS = {"easy": 0.0}
def reset(state, level, rng):
    state.number = between(rng, -1, 1)
def sense(state, level, agent, senses):
    senses[0] = state.number
def step(state, level, actions, rng):
    state.right = actions[0] == (state.number > 0) or between(rng, 0, 1) < level.easy
    return True
def score(state, level, agent, result):
    result.fitness = state.right
"""


@pytest.mark.parametrize("easy", [0, 0.8])
def test_a_task_that_most_first_genomes_pass_by_luck_is_climbed(easy):
    Path("guess.py").write_text(GUESS, "utf-8")
    for seed in range(3):
        run = evo.train("guess.py", settings={"world.easy": easy}, generations=60, seed=seed)
        assert (run.champion.act([-0.3]), run.champion.act([0.3])) == (0, 1)


def test_exploring_soon_ends_once_every_genome_succeeds():
    """The second attempt explores, in case there is more to gain than the first one found."""
    attempts = evo.train(ROOT / "examples" / "cartpole.py", generations=350).history["attempt"]
    assert attempts[-1] > 2
    assert np.count_nonzero(attempts == 2) < 200
