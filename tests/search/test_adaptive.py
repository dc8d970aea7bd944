"""The adaptive search, its normalisation of senses, and the restarts and validations around it."""

import csv
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evolarium as evo
from evolarium.core.body import Body
from evolarium.core.scores import ProblemSpec
from evolarium.engine.cpu import CpuEngine
from evolarium.jit.device import Device
from evolarium.runs.statistics import turning_points
from evolarium.search.climbing import Counts
from evolarium.search.normalisation import Normalised, Normaliser, unseen, updated
from helpers import ROOT, cli_here, outcome

BODY = Body(("a", "b", "c"), ("x", "y"), continuous=True)
BRAINS = [evo.MLP(), evo.MLP(hidden=[]), evo.MLP(hidden=[5, 4]), evo.MLP(hidden=[2]), evo.Recurrent(feedback=True)]
AIM = """
from evolarium import between
SENSES, ACTIONS, STATE, CONTINUOUS = ("target",), ("aim",), {"target": float, "miss": float}, True
SETTINGS = {"scale": 1.0, "offset": 0.0}
def reset(state, level, rng):
    state.target = between(rng, -0.8, 0.8)
def sense(state, level, agent, senses):
    senses[0] = level.offset + level.scale * state.target
def step(state, level, actions, rng):
    state.miss = abs(actions[0, 0] - state.target)
    return True
def score(state, level, agent, result):
    result.fitness = -state.miss
"""


@pytest.fixture
def aim():
    Path("aim.py").write_text(AIM, "utf-8")
    return "aim.py"


def actions(brain, genome, rows):
    policy = brain.policy(BODY)
    memory, chosen = np.zeros(policy.memory, np.float32), np.zeros((len(rows), 2), np.float32)
    for step, senses in enumerate(rows.astype(np.float32)):
        policy.act(genome.astype(np.float32), memory, senses, None, chosen, step)
    return chosen


def started(noisy=False, brain=BRAINS[0], **settings):
    policy = brain.policy(BODY)
    search = evo.Adaptive(**settings).start(policy.space, spec=ProblemSpec(noisy=noisy, prior=policy.prior))
    return Normalised(search, policy.prior(), Device())


@pytest.mark.parametrize("brain", BRAINS, ids=repr)
def test_a_folded_genome_does_on_raw_senses_what_it_did_on_normalised_ones(brain):
    rng, prior = np.random.default_rng(0), brain.policy(BODY).prior()
    raw = rng.normal([400, -0.01, 0], [100, 0.001, 1], (50, 3))
    normaliser, genome = Normaliser(prior, Device()), rng.normal(0, 0.3, len(prior.mean))
    normaliser.use(updated(unseen(3), raw, 1))
    folded = normaliser.fold(genome[None].astype(np.float32))[0]
    expected = actions(brain, genome, (raw - raw.mean(axis=0)) / raw.std(axis=0))
    assert actions(brain, folded, raw) == pytest.approx(expected, abs=1e-3) and expected.std() > 0.05
    assert normaliser.unfold(folded) == pytest.approx(genome, abs=1e-4)


@given(st.integers(0, 1000), st.integers(1, 5))
def test_surveys_of_equal_weight_give_the_moments_of_all_their_rows(seed, surveys):
    samples, statistics = np.random.default_rng(seed).normal(5, 3, (surveys, 20, 2)), unseen(2)
    for number, sample in enumerate(samples, 1):
        statistics = updated(statistics, sample, 1 / number)
    assert statistics[:2] == pytest.approx(np.array([samples.mean(axis=(0, 1)), samples.var(axis=(0, 1))]))


@pytest.mark.parametrize("hidden", [[8], [8, 8]])
def test_the_first_units_of_a_new_network_are_a_linear_policy(hidden):
    brain = evo.MLP(hidden=hidden)
    prior, weights = brain.policy(BODY).prior(), np.array([[0.2, 0], [0, -0.3], [0.1, 0.1]])
    genome = prior.mean + prior.spread * np.random.default_rng(0).normal(size=len(prior.mean))
    genome[:24].reshape(3, 8)[:, :2] = weights / 3
    senses = np.random.default_rng(1).uniform(-1, 1, (9, 3))
    assert actions(brain, genome, senses) == pytest.approx(np.tanh(senses @ weights), abs=0.01)


def test_it_grows_and_then_stalls_where_fitness_stops_rising_but_not_while_it_rises():
    rng, flat, rising, sizes = np.random.default_rng(0), started(noisy=True), started(noisy=True), []
    while not flat.stalled:
        sizes.append(len(flat.ask()))
        flat.tell(rng.normal(size=sizes[-1]))
        rising.tell(rng.normal(size=len(rising.ask())) + len(sizes) / 10)
    assert (sorted({*sizes}), flat.population, rising.population, rising.stalled) == ([32, 64], 128, 32, False)
    flat.restart(best := flat.best)
    assert (flat.population, flat.ask().mean(axis=0)) == (128, pytest.approx(best, abs=1e-4))
    flat.restart()
    assert (flat.population, flat.stalled) == (32, False)


def test_a_third_start_is_gentle_and_its_changes_grow_twice_before_they_shrink():
    rng, search, spreads = np.random.default_rng(0), started(noisy=True, population=256), {}
    usual = search.ask().std(axis=0).mean()
    search.restart()
    search.restart()
    while not search.stalled:
        spreads.setdefault(search.population, search.ask().std(axis=0).mean() / usual)
        search.tell(rng.normal(size=search.population) - search.generation)
    assert [*spreads.values()] == pytest.approx([0.05, 0.125, 0.31, 0.23], rel=0.1)


def test_its_changes_grow_on_a_plateau_and_not_on_a_slope():
    rng, level, climbing = np.random.default_rng(0), started(), started()
    first = level.ask().std(axis=0).mean()
    for generation in range(29):
        level.tell(1000 * bool(generation) + rng.normal(0, 5, 32))
        climbing.tell(30 * generation + rng.normal(0, 80, 32))
    assert level.ask().std(axis=0).mean() > 2 * first > 1.8 * climbing.ask().std(axis=0).mean()


@pytest.mark.parametrize("spoiled", [np.nan, -np.inf, -1e308])
@pytest.mark.parametrize("noisy", [False, True])
def test_it_moves_away_from_invalid_genomes(spoiled, noisy):
    search = started(noisy, population=33)
    for _ in range(20):
        genomes = search.ask()
        search.tell(np.where(genomes[:, 0] < 0, spoiled, 1.0))
    assert search.best[0] > 0.1 and np.isfinite(search.best).all()


@pytest.mark.parametrize("noisy", [False, True])
def test_a_warm_start_measures_the_senses_again_and_keeps_its_behaviour(noisy):
    search = started(noisy)
    genome = search.ask()[0].copy()
    search.restart(genome)
    assert search.survey_is_due
    search.observe_senses(np.random.default_rng(0).normal(3, 2, (50, 3)))
    assert search.state["senses"][0] == pytest.approx(3, abs=1)
    assert search.ask().mean(axis=0) == pytest.approx(genome, abs=1e-4)


def test_a_given_limit_on_weights_holds_whatever_the_senses():
    search = started(brain=evo.MLP(weight_limit=2))
    search.observe_senses(np.random.default_rng(0).normal(0, 1e-4, (50, 3)))
    assert abs(search.ask()).max() == 2


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (300, 5000), (1e-5, 0)])
def test_a_world_learns_whatever_the_units_of_its_senses(aim, scale, offset):
    run = evo.train(aim, settings={"world.scale": scale, "world.offset": offset}, generations=600)
    assert run.metrics["fitness"].mean > -0.06
    assert run.champion.act([offset + scale / 2]) == pytest.approx(0.5, abs=0.12)


@pytest.mark.parametrize("search", [evo.ES(population=32, half_life=100), evo.CMA()], ids=["es", "cma"])
def test_other_searches_scale_the_senses_too_and_resume_exactly(aim, search):
    settings = {"world.scale": 300, "world.offset": 5000, "scoring.episodes": 8}
    settings |= {"curriculum.patience": 60, "curriculum.least_gain": 0.9, "curriculum.comeback": 2}
    whole = evo.train(aim, search=search, settings=settings, generations=300)
    assert whole.metrics["fitness"].mean > -0.06
    assert whole.champion.act([5150]) == pytest.approx(0.5, abs=0.12)
    assert whole.snapshot.state.restarts.restarts >= 2, "it should also have gone on from its best"

    part = evo.train(aim, search=search, settings=settings, generations=37)
    for generations in (190, 300):
        part = evo.resume(part.path, world=aim, generations=generations)
    assert outcome(part) == outcome(whole)
    unscaled = search.model_copy(update={"scale_senses": "never"})
    assert evo.train(aim, search=unscaled, settings=settings, generations=300).metrics["fitness"].mean < -0.3


def test_each_pair_has_an_episode_of_its_own(aim):
    steps = []
    evo.train(aim, search=evo.Adaptive(population=7, sigma=1e-6), generations=1, callback=steps.append)
    scores = steps[0].scores
    assert scores[0:6:2] == pytest.approx(scores[1::2], abs=1e-4) and len({*scores.round(3)}) == 4


def test_restarts_and_growth_resume_exactly_and_are_marked(aim):
    whole = evo.train(aim, search=evo.Adaptive(population=8), generations=900, workers=1)
    part = evo.train(aim, search=evo.Adaptive(population=8), generations=1, workers=2)
    for generations in (77, 430, 900):
        part = evo.resume(part.path, world=aim, generations=generations)
    assert outcome(part) == outcome(whole)
    restarts = turning_points(whole.history)
    assert len(restarts) == whole.snapshot.state.restarts.restarts >= 2
    assert {word for _, word in restarts} == {"restart"}
    with (whole.path / "history.csv").open(encoding="utf-8") as file:
        assert [*csv.DictReader(file)][restarts[0][0] - 1]["attempt"] == "2"
    assert "restart" in [text.get_text() for text in evo.plot(whole).axes[0].texts]
    counts = Counts(*whole.snapshot.search_state["counts"])
    assert counts.cold_starts >= 2 and counts.warm_starts >= 1, "it starts afresh, and also goes on from the best"


def test_a_new_stage_is_marked():
    run = evo.train("snake", settings={"curriculum.pass_mark": 0.0, "scoring.validation_episodes": 8}, generations=50)
    assert turning_points(run.history) == [(21, "stage 2"), (41, "stage 3")]


def test_two_poles_are_balanced_without_their_speeds():
    genomes = []
    run = evo.train(ROOT / "benchmarks/problems/two_poles.py", callback=lambda step: genomes.append(len(step.scores)))
    assert run.metrics["fitness"].mean == 1000 and sum(genomes) < 40_000


@pytest.mark.parametrize(("preset", "generations"), [("default", 3), ("default", 300), ("classic", 2), ("classic", 60)])
def test_validating_and_choosing_take_under_15_percent_of_the_steps(monkeypatch, preset, generations):
    play, validating = CpuEngine.play, []

    def counted(engine, batch):
        scores = play(engine, batch)
        validating.append(scores.steps * batch.validating)
        return scores

    monkeypatch.setattr(CpuEngine, "play", counted)
    run = evo.train("snake", preset=preset, generations=generations)
    assert 0 < sum(validating) < 0.15 * run.steps


def test_finalists_play_more_than_the_test_where_episodes_are_short(aim, monkeypatch):
    play, episodes = CpuEngine.play, []

    def counted(engine, batch):
        episodes.append(len(batch.trials) * batch.validating)
        return play(engine, batch)

    monkeypatch.setattr(CpuEngine, "play", counted)
    evo.train(aim, settings={"scoring.test_episodes": 20, "scoring.validation_episodes": 20}, steps=200_000)
    assert max(episodes) > 200


def test_a_setting_of_another_search_chooses_that_search(aim):
    for setting, search in {"learning_rate": evo.ES, "tournament": evo.GA, "population": evo.Adaptive}.items():
        assert type(evo.train(aim, settings={f"search.{setting}": 4}, generations=1).config.search) is search
    with pytest.raises(evo.InputError, match="needs an mlp or recurrent brain"):
        evo.maximize(sum, evo.Reals(2, 0, 1), search=evo.Adaptive())


def test_the_progress_line_is_of_one_genome_whatever_its_metrics_are_called(aim):
    Path(aim).write_text(AIM + "    result.stage = state.miss\nMETRICS = ('stage',)\n", "utf-8")
    fitness, miss = cli_here("train", aim, "--generations=1").stderr.split("has fitness ")[1].split(", stage ")
    assert float(fitness) == -float(miss)
