import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evolarium as evo
from evolarium.engine.base import Batch
from evolarium.engine.cpu import CpuEngine
from evolarium.engine.player import Player
from evolarium.jit import Kernel
from evolarium.jit.random import stream
from evolarium.search.operators.sampling import Sampler
from evolarium.worlds.arena import Arena, neighbours
from evolarium.worlds.arena.chaser import chase
from helpers import blank
from reference import arena as reference

POLICY = evo.Reflex().policy(Arena().body())
STILL, FORWARD, SWING = [0, 0, 0], [0, 1, 0], [0, 0, 1]


class Scene:
    """Fighters at the given (place, facing), as complex numbers."""

    def __init__(self, *poses, teams=False):
        world = Arena(fighters=len(poses))
        self.rules, self.level, self.state = world.rules(), world.level()._replace(teams=teams), blank(world)
        self.rules.reset(self.state, self.level, stream(0))
        for agent, (place, facing) in enumerate(poses):
            self.state.bodies.x[agent], self.state.bodies.y[agent] = place.real, place.imag
            self.state.fighters[agent].east, self.state.fighters[agent].south = facing.real, facing.imag
        neighbours.relist(self.state, self.level)

    def distances(self):
        self.rules.sense(self.state, self.level, 0, senses := np.ones(15, np.float32))
        return 6 * (1 - senses.reshape(5, 3).T)

    def step(self, *actions, ticks=1):
        for _ in range(ticks):
            self.rules.step(self.state, self.level, np.array(actions), stream(0))
        return self.state.fighters


def test_whisker_distances():
    assert Scene((0, 1), (3, 1)).distances()[0] == pytest.approx([6, 6, 2.5, 6, 6])
    assert Scene((0, 1), (3 + 0.3j, 1)).distances()[0] == pytest.approx([6, 6, 2.6, 6, 6])
    assert Scene((0, 1j), (3 + 3j, 1)).distances()[0] == pytest.approx([math.sqrt(18) - 0.5, 6, 6, 6, 6])
    assert (Scene((0, 1), (-1, 1)).distances() == 6).all()


def test_whiskers_feel_the_nearer_wall():
    slant = 2 / math.cos(math.pi / 8)
    assert Scene((12 - 13j, 1), (0, 1)).distances()[2] == pytest.approx([math.sqrt(2), slant, 2, slant, math.sqrt(8)])


def test_a_blade_is_felt_only_in_mid_swing_and_never_by_its_owner():
    scene = Scene((0, 1), (5, -1))
    scene.step(SWING, SWING, ticks=8)
    assert scene.distances()[1] == pytest.approx([6, 6, 5 - 1.2 - 0.5, 6, 6])
    scene.step(STILL, STILL, ticks=8)
    assert (scene.distances()[1] == 6).all()


def test_a_swing_takes_15_ticks_and_then_60_to_recover():
    scene = Scene((0, 1), (9, 1))
    assert [bool(scene.step(SWING, STILL)[0].swinging) for _ in range(77)] == [True] * 15 + [False] * 60 + [True] * 2


def test_two_fighters_can_kill_each_other():
    fighters = Scene((0, 1), (2, -1)).step(SWING, SWING, ticks=15)
    assert (fighters["alive"].tolist(), fighters["kills"].tolist()) == ([False, False], [1, 1])


@pytest.mark.parametrize(("teams", "kills"), [(False, 2), (True, 1)])
def test_anyone_can_be_killed_but_in_a_match_only_the_other_side_counts(teams, kills):
    scene = Scene((0, 1), (1 - 1.2j, 1), (1 + 1.2j, 1), (2.3, 1), teams=teams)
    fighters = scene.step(SWING, STILL, STILL, STILL, ticks=15)
    assert (fighters["alive"].tolist(), fighters[0].kills) == ([True, False, False, True], kills)


def test_walls_stop_fighters_and_overlaps_are_shared_out():
    scene = Scene((13.4, 1), (0, 1), (0.6, 1), (-9, 1))
    scene.step(FORWARD, STILL, STILL, [0, -1, 0], ticks=3)
    assert scene.state.bodies.x[:4] == pytest.approx([13.5, -0.2, 0.8, -9.18])


def test_fighters_start_on_evenly_shuffled_points_of_the_grid():
    world, firsts = Arena(), []
    reset = Kernel(world.rules().reset, "a test")
    for seed in range(300):
        reset(state := blank(world), world.level(), stream(seed))
        places = list(zip(state.bodies.x[:30], state.bodies.y[:30], strict=True))
        assert len(set(places)) == 30
        firsts.append(places[0])
    assert set(firsts) == {(x, y) for x in range(-10, 11, 4) for y in range(-10, 11, 4)}


def lively_genomes(count):
    space = evo.Reflex(first_instincts=0.15).policy(Arena().body()).space
    genomes = Sampler(space).draw(np.uint64(3), range(count))
    genomes[:, 20] = 1  # forward when the first whisker feels nothing
    return genomes


@pytest.mark.parametrize(("teams", "round_"), [(False, 0), (False, 1), (True, 2)])
def test_a_compiled_round_follows_the_reference_in_every_tick(teams, round_):
    genomes, engine, level = lively_genomes(30), CpuEngine(Arena(), [POLICY]), Arena().level()._replace(teams=teams)
    fighters = []
    for lane in engine.replay(
        Batch(level, [genomes], np.arange(30)[None, None], np.uint64(1), range(round_, round_ + 1))
    ):
        state = lane["state"]
        places = (state["bodies"]["x"] + 1j * state["bodies"]["y"])[:30].tolist()
        facings = (state["fighters"]["east"] + 1j * state["fighters"]["south"]).tolist()
        fighters = fighters or [*map(reference.Fighter, places, facings)]
        assert state["fighters"]["alive"].tolist() == [me.alive for me in fighters]
        assert places + facings == pytest.approx(
            [me.place for me in fighters] + [me.facing for me in fighters], abs=1e-5
        )
        if not lane["playing"]:
            break
        for agent, me in enumerate(fighters):
            me.place, me.facing = places[agent], facings[agent]  # so that rounding cannot build up
        for agent, me in enumerate(fighters):
            if me.alive and (agent + state["tick"]) % 3 == 0:
                felt = list(reference.distances(me, fighters))
                assert lane["senses"][agent] == pytest.approx(np.maximum(1 - np.ravel(felt) / 6, 0), abs=1e-5)
                assert lane["actions"][agent].tolist() == reference.reflex(genomes[agent], felt)
        reference.tick(fighters, lane["actions"].tolist(), teams)
    results = engine.play(
        Batch(level, [genomes], np.arange(30)[None, None], np.uint64(1), range(round_, round_ + 1))
    ).values
    assert results[0, 0].tolist() == [[me.kills if teams else me.score, me.kills, me.alive] for me in fighters]
    assert (state["tick"], sum(me.kills for me in fighters) >= 3) == (360, True)


def test_the_chaser_is_what_its_whisker_genes_would_be():
    genome = []
    for whisker in range(5):
        enemy = [whisker < 2, whisker > 2, 1, 0, whisker == 2]
        genome += [0, 1, 0.7, *enemy, 0, 0, 1, 0, 0, 1, 0, 1, 0, 0, 0, 0, 1, 0, 0, 2.4 if whisker == 2 else 6]
    twin, dice, actions = (
        Player(np.array(genome, float), POLICY, Arena().body()),
        np.random.default_rng(0),
        np.zeros((1, 3)),
    )
    for senses in np.maximum(dice.uniform(-1, 1, (300, 15)), 0).astype(np.float32):
        chase(None, None, 0, senses, None, actions, None)
        assert actions[0].tolist() == twin.act(senses).tolist()


def test_a_random_whisker_genome_is_as_the_textbook_says():
    genes = Sampler(POLICY.space).draw(np.uint64(0), range(500)).reshape(-1, 24)
    ranges = [(part.min(), part.max()) for part in (genes[:, :3], genes[:, 23])]
    assert np.array(ranges) == pytest.approx(np.array([(0.1, 0.9), (2, 6)]), abs=0.01)
    assert genes[:, 3:23].mean() == pytest.approx(0.04, abs=0.004)


@pytest.mark.parametrize(("population", "stay"), [(1, 1), (7, 4), (30, 15), (61, 30)])
def test_classic_keeps_the_better_half_of_any_population(population, stay):
    run = evo.train("arena", preset="classic", settings={"search.population": population}, generations=2)
    assert run.config.search.elite_count == stay


def test_classic_improves_against_fixed_opponents():
    runs = (evo.train("arena", preset="classic", generations=200, seed=seed) for seed in range(4))
    lead = np.mean([run.history["lead_against_random"] for run in runs], axis=0)
    assert lead[-50:].mean() > lead[0] + 3


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"world.fighters": 0}, "fighters should be greater than or equal to 2"),
        ({"world.fighters": 31}, "should be even"),
        ({"world.fighters": 300}, "more than the 36 starting points. Set world.size to 76"),
        ({"world.size": -28}, "size should be greater than 0"),
        ({"world.spacing": 0.1}, "at least a fighter's width"),
        ({"brain.name": "route"}, "^brain.name cannot be .route. here: it takes one action"),
    ],
)
def test_what_cannot_work_is_refused(settings, cause):
    with pytest.raises(evo.InputError, match=cause):
        evo.train("arena", settings=settings)


@given(
    st.sampled_from([0, 4, 25, 180]),
    st.sampled_from([0, 45, 90]),
    st.sampled_from([0, 0.02, 0.09, 1]),
    st.integers(0, 99),
)
def test_the_lists_of_neighbours_miss_nobody(turn, fan, stride, round_):
    world = Arena(turn=turn, fan=fan, forward=stride, backward=stride / 2, ticks=120)
    engine, level = CpuEngine(world, [POLICY]), world.level()
    everyone = level._replace(feeling_range=np.float32(99), touching_range=np.float32(99))
    games = Batch(level, [lively_genomes(30)], np.arange(30)[None, None], np.uint64(1), range(round_, round_ + 1))
    listed, all_seen = (
        [lane["senses"].copy() for lane in engine.replay(games._replace(level=each))] for each in (level, everyone)
    )
    np.testing.assert_allclose(listed, all_seen, atol=1e-5)
