"""The episode loop with several agents, and teams with different brains."""

from typing import ClassVar, NamedTuple

import numpy as np
import pytest

import evolarium as evo
from evolarium.brains.base import Policy, as_they_are
from evolarium.core.body import Body
from evolarium.core.scores import Metric
from evolarium.engine.base import Batch
from evolarium.engine.cpu import CpuEngine
from evolarium.engine.player import Player
from evolarium.jit.device import Device
from evolarium.jit.random import below, derive, stream
from evolarium.jit.threads import Threads
from evolarium.worlds.base import Rules, World
from helpers import SMALL, cli


class Level(NamedTuple):
    longest_life: int


def reset(state, level, rng):
    for agent in range(3):
        state.life[agent] = 1 + below(rng, level.longest_life)
        state.total[agent] = 0


def sense(state, level, agent, senses):
    senses[0] = state.life[agent]


def alive(state, agent):
    return state.life[agent] > 0


def step(state, level, actions, rng):
    left = 0
    for agent in range(len(actions)):
        if alive(state, agent):
            state.total[agent] += actions[agent, 0]
            state.life[agent] -= 1
            left += state.life[agent]
    return left == 0


def score(state, level, agent, result):
    result.fitness = state.total[agent]
    result.seat = agent


class Tally(World):
    """Three agents live for random times, and each adds up its own actions."""

    metrics: ClassVar = {"seat": Metric()}
    agents: ClassVar = 3

    def body(self):
        return Body(("life",), ("amount",), continuous=True)

    def rules(self):
        return Rules(reset, sense, step, score, alive)

    def state_type(self):
        return np.dtype([("life", np.int64, 3), ("total", np.float64, 3)])

    def make_view(self):
        raise NotImplementedError

    def level(self):
        return Level(20)


def count_up(genes, memory, senses, allowed, actions, agent):
    memory[0] += genes[0]
    actions[agent, 0] = memory[0]
    return False


def echo(genes, memory, senses, allowed, actions, agent):
    actions[agent, 0] = -senses[0] * genes[1]
    return False


POLICIES = [Policy(evo.Integers(1, 0, 9), as_they_are, count_up, 1), Policy(evo.Reals(2, 0, 9), as_they_are, echo, 0)]
TEAMS = [np.array([[2], [3]]), np.array([[0, 5.0], [0, 7.0]])]
LIFE = 2000
LINEUPS = np.array([[[0, 1, 2]], [[3, 3, 0]], [[2, 1, 1]]])


@pytest.mark.parametrize(("workers", "trials"), [(1, 700), (2, 700), (8, 700), (2, 1), (4, 3)])
def test_each_seat_plays_its_own_genome_with_fresh_memory(workers, trials):
    """With few trials, the episodes do not divide evenly, and the workers take turns at them."""
    scores = CpuEngine(Tally(), POLICIES, Device(Threads(workers))).play(
        Batch(Level(LIFE), TEAMS, LINEUPS, np.uint64(4), range(trials))
    )
    rngs = [stream(derive(4, number)) for number in range(trials)]
    lives = np.array([[1 + below(rng, LIFE) for _ in range(3)] for rng in rngs])
    factors = np.array([2, 3, -5, -7])[LINEUPS]
    assert (scores["fitness"] == factors * (lives * (lives + 1) // 2)).all()
    assert (scores["seat"] == [0, 1, 2]).all()
    assert scores.steps == 3 * lives.sum()


def test_endless_episodes_can_be_abandoned_and_the_engine_used_again():
    def give_up():
        raise TimeoutError

    engine = CpuEngine(Tally(), POLICIES, Device(Threads(2)))
    before = engine.play(Batch(Level(20), TEAMS, LINEUPS, np.uint64(4), range(5))).values
    with engine.watched_by(give_up), pytest.raises(TimeoutError):
        engine.play(Batch(Level(10**15), TEAMS, LINEUPS, np.uint64(4), range(5000)))
    assert (engine.play(Batch(Level(20), TEAMS, LINEUPS, np.uint64(4), range(5))).values == before).all()


class Solo(Tally):
    """One of Tally's agents alone, so that a worker has many lanes."""

    agents: ClassVar = 1


@pytest.mark.parametrize(
    ("world", "brain"),
    [(Solo(), evo.MLP(hidden=[40, 37, 3])), (Tally(), evo.Recurrent(hidden=[70, 19], cells=3, biases=False))],
)
def test_a_batch_of_agents_acts_exactly_as_each_would_alone(world, brain):
    """Those of one genome share its weights, and with every lane and partner the sums must be the same."""
    policy, dice = brain.policy(world.body()), np.random.default_rng(0)
    genomes = dice.normal(0, 0.2, (5, policy.space.length)).astype(np.float32)
    lineups = dice.integers(5, size=(20, 1, world.agents))
    engine = CpuEngine(world, [policy], Device(Threads(3)))
    totals = engine.play(Batch(Level(20), [genomes], lineups, np.uint64(4), range(7)))["fitness"]
    players = [Player(genome, policy, world.body()) for genome in genomes]
    for (lineup, trial, agent), total in np.ndenumerate(totals):
        player, rng = players[lineups[lineup, 0, agent]].clone(), stream(derive(4, trial))
        life = [1 + below(rng, 20) for _ in range(3)][agent]
        assert total == sum(float(player.act([left])[0]) for left in range(life, 0, -1))


@pytest.mark.parametrize("preset", ["classic", "default"])
def test_a_run_with_the_compiler_off_plays_the_same_games(preset):
    settings = SMALL | {"scoring.test_episodes": 5, "scoring.validation_episodes": 5, "scoring.episodes": 1}
    options = [f"--set={key}={value}" for key, value in settings.items()]
    result = cli(
        "train", "snake", "--preset", preset, *options, "--generations=3", "--out=plain", NUMBA_DISABLE_JIT="1"
    )
    assert result.returncode == 0, result.stderr
    compiled = evo.train("snake", preset=preset, settings=settings, generations=3)
    assert evo.load("plain").history.tolist() == compiled.history.tolist()
