"""Episodes that went badly are played again."""

from collections import Counter

import pytest

import evolarium as evo
from evolarium.search.pairing import Paired
from helpers import outcome


def test_the_worst_pairs_keep_their_episodes_for_a_while_and_the_rest_get_new_ones():
    search = Paired(evo.ES(population=9).start(evo.Reals(2, 0, 1)), retry_share=0.5)
    plays = Counter()
    hopeless = search.pair_episodes[2]
    for _ in range(100):
        numbers = search.pair_episodes
        assert len(set(numbers)) == 5
        plays.update(numbers.tolist())
        search.tell((numbers != hopeless).repeat(2)[:9].astype(float))
    assert (plays.pop(hopeless), set(plays.values())) == (31, {1})


class Lottery:
    """One episode in fifty is lost, whatever the brain does."""

    SENSES, ACTIONS, STATE, METRICS = ("nothing",), ("a", "b"), {"lost": bool}, ("lost",)

    def reset(self, state, level, rng):
        state.lost = evo.below(rng, 50) == 0

    def sense(self, state, level, agent, senses):
        senses[0] = 1

    def step(self, state, level, actions, rng):
        return True

    def score(self, state, level, agent, result):
        result.fitness, result.lost = not state.lost, state.lost


def test_a_rare_failure_becomes_common_in_training_but_not_in_the_test():
    run = evo.train(
        Lottery, search=evo.ES(population=200, retry_share=0.5), settings={"scoring.episodes": 1}, generations=40
    )
    assert run.history["lost_mean"][-10:].mean() > 0.3
    assert run.metrics["lost"].mean == pytest.approx(0.02, abs=0.015)


@pytest.mark.parametrize("search", [evo.ES(population=33, retry_share=0.4), evo.Adaptive()], ids=["es", "adaptive"])
def test_a_run_with_retries_resumes_exactly(search):
    options = {"search": search, "settings": {"scoring.episodes": 2, "world.width": 6, "world.height": 6}}
    stopped = evo.train("snake", generations=9, **options)
    assert len(stopped.snapshot.search_state["retries"])
    assert outcome(evo.resume(stopped.path, generations=15)) == outcome(evo.train("snake", generations=15, **options))
