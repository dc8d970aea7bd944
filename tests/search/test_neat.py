"""NEAT and the graph brain."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evolarium as evo
from evolarium.core.body import Body
from evolarium.core.graphs import FIRST_OUTPUT, LINK, links_of
from evolarium.engine.player import Player
from evolarium.jit.random import stream
from evolarium.render.replay import Replayer
from evolarium.runs.config.sources import build_config
from evolarium.search.neat.alignment import cross, distance
from evolarium.viewer import markup
from growing import grown
from helpers import ROOT, SMALL, outcome
from reference import graph

BODY = Body(("a", "b", "c"), ("x", "y"), continuous=True)
SPACE = evo.Graph().policy(BODY).space
BUSY = {"add_unit_rate": 0.6, "add_link_rate": 0.9, "removal_rate": 0.3}


def evolved(search, generations, fitness):
    for _ in range(generations):
        search.tell(fitness(search.ask()))
    return search.ask()


@given(
    brain=st.builds(
        evo.Graph,
        max_hidden=st.sampled_from([0, 1, 5, 32]),
        max_links=st.sampled_from([0, 1, 2, 9, 128]),
        recurrent=st.booleans(),
        weight_limit=st.sampled_from([0.1, 30]),
    ),
    settings=st.builds(
        evo.NEAT,
        population=st.sampled_from([1, 2, 3, 7, 25]),
        species=st.sampled_from([1, 4, 50]),
        stagnation=st.sampled_from([1, 20]),
        elites=st.sampled_from([0, 1, 100]),
        survivors=st.sampled_from([0, 0.5, 1]),
        first_links=st.sampled_from([0, 0.5, 1]),
        mutation_step=st.sampled_from([0, 1, 1e6]),
        **{name: st.just(rate) for name, rate in BUSY.items()},
    ),
    scores=st.lists(st.sampled_from([0, 1, -5, 1e300, np.inf, -np.inf, np.nan]), min_size=1, max_size=4),
)
def test_every_generation_is_of_the_exact_size_and_valid(brain, settings, scores):
    space, dice = brain.policy(BODY).space, np.random.default_rng(0)
    search = settings.start(space, seed=1)
    for _ in range(8):
        genomes = evolved(search, 4, lambda genomes: dice.choice(scores, len(genomes)))
        assert len(genomes) == settings.population
        assert all(map(space.holds, genomes))


@pytest.mark.parametrize("recurrent", [False, True])
def test_the_compiled_network_matches_a_recursive_one(recurrent):
    brain, dice = evo.Graph(recurrent=recurrent), np.random.default_rng(0)
    genomes = grown(brain, BODY)
    assert max(map(len, map(graph.hidden, genomes))) > 8
    assert any(source >= target for genome in genomes for source, target in graph.links(genome)) == recurrent
    for genome in genomes[:6]:
        player, reference = Player(genome, brain.policy(BODY), BODY), graph.Network(genome, 2)
        for senses in dice.uniform(-1, 1, (4, 3)).astype(np.float32):
            assert player.act(senses) == pytest.approx(np.tanh(reference.step(senses)), abs=1e-4)


def test_distance_and_crossover_align_by_innovation():
    genomes = np.vstack([grown(evo.Graph(), BODY, generations=6, seed=seed)[:5] for seed in (0, 1)])
    for first, second in zip(genomes, genomes[::-1], strict=True):
        ours, theirs, child = graph.links(first), graph.links(second), first.copy()
        gaps = [abs(ours[link] - theirs[link]) for link in ours.keys() & theirs.keys()]
        expected = len(ours.keys() ^ theirs.keys()) + 0.5 * np.mean(gaps)
        assert distance(links_of(first), links_of(second), 0.5) == pytest.approx(expected)
        seen = {link: set() for link in ours}
        for seed in range(20):
            child[:] = first
            cross(links_of(child), links_of(second), stream(seed))
            for link, weight in graph.links(child).items():
                seen[link].add(weight)
        assert seen == {link: {weight, theirs.get(link, weight)} for link, weight in ours.items()}


def test_the_same_split_is_the_same_innovation_in_any_genome():
    search = evo.NEAT(add_unit_rate=1, add_link_rate=0, removal_rate=0, elites=0, first_links=1).start(SPACE)
    units = {}
    for genome in evolved(search, 1, lambda genomes: np.zeros(len(genomes))):
        links = graph.links(genome)
        for unit in graph.hidden(genome):
            (source,), (target,) = [a for a, b in links if a and b == unit], [b for a, b in links if a == unit]
            assert (source, target) not in links
            units.setdefault((source, target), set()).add(unit)
    assert len(units) == 6 == len(set.union(*units.values()))
    assert all(len(numbers) == 1 for numbers in units.values())


def test_the_best_survives_and_species_stay_near_their_number():
    search, counts = evo.NEAT(species=8).start(SPACE), []
    for _ in range(80):
        genomes = evolved(search, 1, lambda genomes: np.sin(genomes[:, 2::3]).sum(axis=1))
        assert (genomes == search.best).all(axis=1).any()
        counts.append(search.state["models"].any(axis=1).sum())
    assert 5 <= np.mean(counts[30:]) <= 11


@pytest.mark.parametrize(("stagnation", "lasts"), [(4, False), (100, True)])
def test_a_weak_species_is_sheltered_until_it_stagnates(stagnation, lasts):
    """Three kinds that cannot change, told apart by a weight which is also their fitness."""
    search = evo.NEAT(
        population=60, species=3, stagnation=stagnation, mutation_rate=0, **dict.fromkeys(BUSY, 0), weight_importance=50
    ).start(SPACE)
    search.restart(search.ask()[0])
    search.state["genomes"][:, 2] = np.repeat([10, 20, 30], 20)
    assert set(evolved(search, 3, lambda genomes: genomes[:, 2])[:, 2]) == {10, 20, 30}
    assert set(evolved(search, 9, lambda genomes: genomes[:, 2])[:, 2]) == ({10, 20, 30} if lasts else {20, 30})


@given(st.data())
def test_a_damaged_genome_is_refused_and_could_not_leave_its_memory_anyway(data):
    policy = evo.Graph().policy(BODY)
    genome = grown(evo.Graph(), BODY)[0].copy()
    gene = data.draw(st.sampled_from([gene for gene in range(3 * len(links_of(genome)) + 6) if gene % 3 < 2]))
    genome[gene] = data.draw(st.sampled_from([np.nan, np.inf, -1, 1.5, 4.5, 1e30, FIRST_OUTPUT + 2]))
    assert not policy.space.holds(genome)
    # As plain Python, every index is checked.
    policy.act(policy.rows(genome[None])[0], np.zeros(policy.memory, np.float32), np.ones(3), None, np.zeros((1, 2)), 0)


def test_a_saved_state_with_a_broken_genome_is_refused():
    search = evo.NEAT().start(SPACE)
    state = {name: array.copy() for name, array in search.state.items()}
    state["genomes"].view(LINK)["source"][7, 0] = 99
    with pytest.raises(ValueError, match="does not fit"):
        search.restore(state, search.ask()[0], 1)


def test_resuming_and_workers_change_nothing():
    settings = SMALL | {"search.stagnation": 2, "curriculum.patience": 6, "search.add_unit_rate": 0.5}
    whole = evo.train("snake", preset="neat", settings=settings, generations=24, workers=1)
    half = evo.train("snake", preset="neat", settings=settings, generations=11, workers=2)
    assert outcome(evo.resume(half.path, generations=24)) == outcome(whole)


def test_the_snake_preset_passes_25_apples_and_its_diagram_shows_what_grew():
    run = evo.train("snake", preset="neat", steps=50_000_000, workers=1)
    assert run.metrics["apples"].low > 25
    genome = run.champion.genome
    diagram, reference = Replayer(run.config).replay(genome[None]).diagram(), graph.Network(genome, 3)
    assert np.argmax(reference.step(diagram.activations[0])) == diagram.activations[-1].argmax()
    hidden = np.concatenate(diagram.activations[1:-1])
    assert sorted(hidden) == pytest.approx(sorted(reference.before.values()), abs=1e-4)
    picture = markup.brain(diagram)
    assert picture.count("<circle") == 19 + len(hidden) + 3
    assert picture.count("<path") == sum(bool(source and weight) for (source, _), weight in graph.links(genome).items())


@pytest.mark.parametrize("key", ["search.name=neat", "search.name=NEAT", "brain.name=graph", "brain.name=neat"])
def test_naming_either_half_brings_the_other(key):
    config = build_config("forage", None, dict([key.split("=")]))
    assert (config.brain, config.search) == (evo.Graph(), evo.NEAT())
    config = build_config("snake", "neat", dict([key.split("=")]))
    assert config == build_config("snake", "neat", {})


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"search.name": "neat", "brain.name": "recurrent"}, 'brain.name should be "graph"'),
        ({"search.name": "ga"}, 'search.name should be "neat"'),
        ({"brain.max_hidden": 10**6}, "brain.max_hidden should be less"),
    ],
)
def test_a_mismatch_is_refused(settings, cause):
    with pytest.raises(evo.InputError, match=cause):
        evo.train("snake", preset="neat", settings=settings)


def test_neat_refuses_other_genomes():
    with pytest.raises(evo.InputError, match="only the graph brain"):
        evo.maximize(sum, evo.Reals(3, 0, 1), search=evo.NEAT())


def test_an_evaluator_takes_networks_and_nothing_else():
    evaluator = evo.Evaluator("snake", preset="neat", workers=1)
    genomes = evo.NEAT(population=3).start(build_config("snake", "neat", {}).policy().space).ask()
    assert (evaluator.evaluate(genomes)["steps"] > 0).all()
    with pytest.raises(evo.InputError, match="row 1 is not a network"):
        evaluator([genomes[0], genomes[1, ::-1]])


def test_xor_is_solved_by_growing_a_hidden_unit():
    for seed in range(5):
        run = evo.train(ROOT / "examples" / "xor.py", seed=seed, workers=1)
        assert run.generations < 60
        assert graph.hidden(run.champion.genome)
        assert [run.champion.act([a, b])[0] > 0 for a in (0, 1) for b in (0, 1)] == [False, True, True, False]
