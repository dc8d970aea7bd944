import cmath
import math
from itertools import combinations, pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evolarium as evo
from evolarium.engine.base import Batch
from evolarium.engine.cpu import CpuEngine
from evolarium.jit.random import stream
from evolarium.worlds import nearby
from evolarium.worlds.forage import Forage
from evolarium.worlds.forage.rules import UNITS_OF_LIFE
from evolarium.worlds.forage.senses import distances_and_kinds
from helpers import blank
from reference import forage as reference


def things(state, level):
    places = (state["things"]["x"] + 1j * state["things"]["y"]).tolist()
    return places[: level.first_carrot], places[level.first_carrot : level.first_carrot + level.carrots]


def pose(panda):
    return complex(panda["x"], panda["y"]), complex(panda["east"], panda["south"])


class Scene:
    """One panda at (0, 0) facing east, among the given things."""

    def __init__(self, spikes=(), carrots=(), **settings):
        world = Forage(spikes=len(spikes), carrots=len(carrots), **settings)
        self.rules, self.level, self.state = world.rules(), world.level(), blank(world)
        self.rules.reset(self.state, self.level, stream(0))
        for panda in self.state.pandas:
            panda["x"], panda["y"], panda["east"], panda["south"] = 0, 0, 1, 0
        for index, place in enumerate([*spikes, *carrots], start=len(self.level.ring)):
            self.state.things.x[index], self.state.things.y[index] = place.real, place.imag
            nearby.moved(self.state.things, self.level.mesh, index)
        self.panda = self.state.pandas[0]

    def senses(self):
        self.rules.sense(self.state, self.level, 0, senses := np.zeros(14, np.float32))
        return senses.reshape(7, 2)

    def step(self, turn=0, speed=-1):
        return self.rules.step(self.state, self.level, np.full((len(self.state.pandas), 2), [turn, speed]), stream(1))


@pytest.mark.parametrize(
    ("degrees", "sector"),
    [
        (-90.01, None),
        (-89.99, 0),
        (-64.3, 0),
        (-64.27, 1),
        (-12.87, 2),
        (-12.85, 3),
        (12.85, 3),
        (12.87, 4),
        (89.99, 6),
        (90.01, None),
    ],
)
def test_sector_edges(degrees, sector):
    expected = [[0.4, 1] if index == sector else [1, 0] for index in range(7)]
    assert Scene(carrots=[cmath.rect(20, math.radians(degrees))]).senses() == pytest.approx(np.array(expected))


def test_a_sector_shows_its_nearest_thing_within_50():
    assert Scene(spikes=[10], carrots=[30]).senses()[3] == pytest.approx([0.2, -1])
    assert Scene(spikes=[30], carrots=[10]).senses()[3] == pytest.approx([0.2, 1])
    assert Scene(carrots=[49.9]).senses()[3] == pytest.approx([0.998, 1])
    assert Scene(carrots=[50.1]).senses()[3] == pytest.approx([1, 0])


def test_nearness_is_the_same_sight_in_another_form():
    field = {"spikes": [10, 1 + 40j], "carrots": [30, 1 - 20j]}
    plain, near = Scene(**field), Scene(**field, senses="nearness")
    assert near.senses()[[0, 1, 3, 6]] == pytest.approx(
        np.array([[0.6, 0], [0, 0], [0, 0.8**4], [0, 0.2**4]]), abs=1e-3
    )
    for scene in (plain, near):
        assert np.transpose(distances_and_kinds(scene.level, scene.senses().ravel())) == pytest.approx(plain.senses())


def test_a_panda_that_never_eats_dies_in_frame_500():
    scene = Scene()
    assert [scene.step() for _ in range(500)] == [False] * 499 + [True]


def test_one_carrot_a_frame_gives_30_up_to_the_cap():
    scene = Scene(carrots=[3.1, -1, 3.2j])
    scene.panda["life"] = 50 * UNITS_OF_LIFE
    lives = [(scene.step(), scene.panda["life"] / UNITS_OF_LIFE)[1] for _ in range(3)]
    assert (lives, scene.panda["carrots"]) == (pytest.approx([79.8, 100, 99.8]), 2)


def test_spikes_kill_within_root_20_and_the_ring_holds():
    assert (Scene(spikes=[4.47]).step(), Scene(spikes=[4.48]).step()) == (True, False)
    scene = Scene()
    assert [scene.step(speed=1) for _ in range(39)] == [False] * 38 + [True]  # the spike at (82, 2) from (78, 0)
    assert len(scene.level.ring) == 82


@pytest.mark.parametrize(("aside", "share"), [(20, 1), (8.5, 1), (7.472, 0.75), (5.472, 0.25), (4, 0)])
def test_the_carrots_count_by_the_closest_pass_of_a_spike(aside, share):
    scene = Scene(spikes=[10 + 1j * aside], carrots=[2], margin=4, survival_bonus=0, spread=70)
    for _ in range(10):
        scene.step(speed=1)
    scene.rules.score(scene.state, scene.level, 0, result := SimpleNamespace())
    assert (result.carrots, result.fitness) == pytest.approx((1, share), abs=1e-3)


def test_a_disputed_carrot_goes_to_each_panda_in_turn():
    winners = []
    for frame in range(3):
        scene = Scene(carrots=[1], pandas=3)
        scene.state.frame = frame
        scene.step()
        winners.append(scene.state.pandas["carrots"].tolist())
    assert winners == np.eye(3).tolist()


@given(st.integers(0, 2**64 - 1))
def test_placement_keeps_its_distances(seed):
    world = Forage(pandas=8)
    world.rules().reset(state := blank(world), level := world.level(), stream(seed))
    pandas, (spikes, carrots) = [pose(panda)[0] for panda in state.pandas], things(state, level)
    pairs = [
        *combinations(pandas, 2),
        *((a, b) for a in pandas for b in spikes + carrots),
        *((a, b) for a in carrots for b in spikes),
    ]
    assert min(abs(a - b) for a, b in pairs) >= 10
    assert max(max(abs(place.real), abs(place.imag)) for place in pandas + carrots) <= 32


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return evo.train("forage", preset="classic", generations=500, out=tmp_path_factory.mktemp("classic"))


@pytest.mark.parametrize("round_", range(3))
def test_a_compiled_shared_field_follows_the_reference_in_every_frame(run, round_):
    world, genomes = run.config.world, np.array([run.best(generation).genome for generation in range(143, 151)])
    level, engine = world.level(), CpuEngine(world, [run.config.brain.policy(world.body())])
    lanes = [
        lane.copy()
        for lane in engine.replay(
            Batch(level, [genomes], np.arange(8)[None, None], np.uint64(1), range(round_, round_ + 1))
        )
    ]
    for frame, (lane, following) in enumerate(pairwise(lanes)):
        (spikes, carrots), (_, new_carrots) = things(lane["state"], level), things(following["state"], level)
        for agent in ((frame + turn) % 8 for turn in range(8)):
            before, after = lane["state"]["pandas"][agent], following["state"]["pandas"][agent]
            if not before["alive"]:
                assert after == before
                continue
            if frame % 5 == 0:
                assert lane["senses"][agent] == pytest.approx(
                    reference.sight(*pose(before), *things(lane["state"], level)), abs=1e-6
                )
            place, facing = reference.move(*pose(before), *lane["actions"][agent].tolist())
            eaten = reference.meal(place, carrots)
            life = min(before["life"] / UNITS_OF_LIFE - 0.2 + 30 * (eaten is not None), 100)
            if eaten is not None:
                carrots[eaten] = new_carrots[eaten]
            assert (*pose(after), after["life"] / UNITS_OF_LIFE) == pytest.approx((place, facing, life), abs=1e-5)
            assert after["alive"] == (life > 1e-6 and not reference.spiked(place, spikes))
        assert carrots == new_carrots
    assert lanes[-1]["state"]["pandas"]["carrots"].sum() > 10


@given(st.lists(st.tuples(st.integers(0, 19), st.floats(-70, 70), st.floats(-70, 70)), max_size=30), st.floats(0, 60))
def test_a_search_by_cells_misses_nothing_however_things_move(moves, reach):
    mesh, filed = nearby.Mesh.over(100, 15, 20), np.zeros(1, (np.record, nearby.things_type(20)))[0]
    filed.x[:20], filed.y[:20] = np.random.default_rng(0).uniform(-50, 50, (2, 20))
    nearby.sort(filed, mesh, range(20))
    for thing, x, y in moves:
        filed.x[thing], filed.y[thing] = y, x
        nearby.moved(filed, mesh, thing)
        top, bottom, left, right = nearby.cells_within(mesh, x - reach, y - reach, x + reach, y + reach)
        found = [
            filed.order[slot] for row in range(top, bottom) for slot in nearby.slots(filed, mesh, row, left, right)
        ]
        assert set(np.flatnonzero(np.hypot(filed.x[:20] - x, filed.y[:20] - y) < reach)) <= set(found)
        assert sorted(filed.order[:20]) == list(range(20))


def test_classic_is_the_textbook_network_and_improves(run):
    assert (run.champion.senses, len(run.champion.genome)) == (14, 252)
    assert run.metrics["carrots"].low > 1.5 * run.history["carrots_mean"][0]


def test_default_learns_to_forage():
    assert evo.train("forage", steps=25_000_000).metrics["carrots"].low > 40


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"pandas": 0}, "pandas should be greater than or equal to 1"),
        ({"pandas": 100}, "pandas are more than fit"),
        ({"spikes": 5000}, "spikes are more than fit"),
        ({"size": -1}, "size should be greater than 0"),
        ({"size": 50}, "spread should be from 10"),
        ({"spread": 2}, "spread should be from 10"),
        ({"ring_spacing": 1e-9}, "more than the limit"),
    ],
)
def test_what_cannot_fit_is_refused(settings, cause):
    with pytest.raises(evo.InputError, match=cause):
        Forage(**settings)
