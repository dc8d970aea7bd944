"""Dealing, team matches and the hall of fame."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evolarium as evo
from evolarium.core.scores import Columns, Metric, Scores
from evolarium.jit.random import stream
from evolarium.runs.matchmaking.shared import deal
from evolarium.runs.matchmaking.sides import verdicts
from helpers import cli_here, outcome

QUICK = {"scoring.validation_share": 1} | {
    "scoring.validate_every": 2,
    "scoring.validation_episodes": 4,
    "scoring.test_episodes": 8,
    "scoring.hall_of_fame": 3,
}
MLP = {"brain.name": "mlp", "search.name": "es", "search.population": 60}


@given(st.integers(1, 70), st.integers(1, 31), st.integers(0, 3), st.integers(0, 40), st.integers(1, 4))
def test_every_genome_gets_one_scored_seat_in_each_round(population, seats, guests, guest_seats, rounds):
    lineups, scored = deal(seats, population, guests, guest_seats, rounds, stream(population))
    assert (lineups.ravel()[scored] == np.arange(population)[:, None]).all()
    tables, in_round, _ = np.unravel_index(scored, lineups.shape)
    assert (in_round == np.arange(rounds)).all()
    assert np.ptp(np.bincount(tables[:, 0])) <= 1
    assert 0 <= lineups.min() <= lineups.max() < population + guests
    assert not guests or (lineups >= population).sum(axis=2).min() >= min(guest_seats, seats - 1)


def test_31_genomes_in_pairs_meet_everyone_and_take_either_seat():
    lineups, scored = deal(2, 31, 0, 0, 600, stream(0))
    assert set(lineups.ravel()[scored[0] ^ 1]) >= set(range(1, 31))
    assert (scored % 2).mean(axis=1) == pytest.approx([0.5] * 31, abs=0.08)


def test_the_side_with_more_wins_and_a_tie_counts_half():
    kills = np.array([[3, 0, 1, 1], [1, 1, 2, 0], [0, 0, 0, 2]], float)
    results = np.stack([99 - kills, kills], axis=2)[None]
    scores = Scores(results, Columns({"fitness": Metric()}, {"kills": Metric()}))
    assert verdicts(scores, "kills").values.tolist() == [[[-1, 1.5, 1], [0, 1, 0.5], [2, 0, 0]]]
    results[..., 0] = 0
    assert verdicts(scores, "kills").fitness.tolist() == [[1, 0, -2]]


@pytest.mark.parametrize(
    ("world", "preset", "settings"),
    [
        ("forage", "classic", {"search.population": 11, "scoring.hall_share": 0.25}),
        ("arena", "classic", {"search.population": 31, "scoring.hall_share": 0.2, "scoring.episodes": 2}),
        ("arena", "reflex", {"search.population": 6, "curriculum.patience": 2, "curriculum.comeback": 2}),
        ("arena", "reflex", MLP | {"search.population": 6}),
        ("arena", "default", {"search.population": 30, "search.half_life": 40, "curriculum.least_generations": 5}),
    ],
)
def test_workers_and_resuming_change_nothing_and_the_hall_takes_part(world, preset, settings):
    def train(generations, workers, changes=()):
        return evo.train(
            world, preset=preset, settings=QUICK | settings | dict(changes), generations=generations, workers=workers
        )

    whole, path = train(11, 1), train(3, 2).path
    evo.resume(path, generations=8, workers=8)
    assert outcome(evo.resume(path, generations=11)) == outcome(whole)
    assert whole.snapshot.arrays["hall"].tolist() == [
        whole.best(generation).genome.tolist() for generation in (6, 8, 10)
    ]
    forgetful = train(11, 2, {"scoring.hall_share": 0})
    assert forgetful.history[:2].tolist() == whole.history[:2].tolist()
    assert forgetful.history[2:].tolist() != whole.history[2:].tolist()


def test_a_stage_lasts_its_least_generations_though_its_mark_is_passed():
    stages = {"curriculum.stages": [{"ticks": 5}, {"ticks": 10}], "curriculum.pass_mark": -100}
    run = evo.train("arena", settings=QUICK | MLP | stages | {"curriculum.least_generations": 3}, generations=9)
    assert run.history["stage"].tolist() == [1] * 4 + [2] * 4 + [3]  # it moves on at a validation


@pytest.fixture(scope="module")
def rivals(tmp_path_factory):
    veteran = evo.train("arena", preset="classic", generations=300, out=tmp_path_factory.mktemp("veteran"))
    return veteran, evo.train(
        "arena",
        settings=MLP | QUICK | {"scoring.test_episodes": 100},
        generations=1,
        out=tmp_path_factory.mktemp("novice"),
    )


def test_brains_of_different_kinds_meet_and_neither_side_has_an_advantage(rivals):
    veteran, novice = rivals
    assert veteran.evaluate(against=novice).metrics["won"].low > 0.8
    assert novice.evaluate(against=veteran.path).metrics["won"].high < 0.2
    assert veteran.evaluate(against=veteran, episodes=1000).metrics["won"].mean == pytest.approx(0.5, abs=0.05)
    assert veteran.evaluate(against="random") == veteran.report


def test_eval_plays_against_the_chaser(rivals):
    result = cli_here("eval", rivals[0].path, "--against=chaser", "--episodes=40", "--json")
    scores = json.loads(result.stdout)
    assert (scores["episodes"], list(scores["metrics"])) == (40, ["kills", "survived", "won"])
    assert scores["metrics"]["won"]["mean"] < rivals[0].metrics["won"].mean


def test_the_history_shows_the_chaser_which_changes_nothing_that_evolves():
    shown, unseen = (
        evo.train("arena", settings=QUICK | MLP | changes, generations=4)
        for changes in ({}, {"scoring.yardsticks": "random"})
    )
    assert shown.champion.sha256 == unseen.champion.sha256
    assert {*shown.history.dtype.names} ^ {*unseen.history.dtype.names} == {"won_against_chaser", "lead_against_chaser"}
    assert shown.history[[*unseen.history.dtype.names]].tolist() == unseen.history.tolist()


def test_an_impossible_opponent_is_refused(rivals, finished):
    for run, against, cause in [
        (rivals[0], "chasr", "one of: random, self, chaser"),
        (rivals[0], finished, "other senses or actions"),
        (evo.load(finished), "random", "no other agents"),
    ]:
        with pytest.raises(evo.InputError, match=cause):
            run.evaluate(against=against)
    with pytest.raises(evo.InputError, match="no team matches"):
        evo.train("forage", settings={"scoring.seating": "teams"})
