"""Crossover and mutation as plain Python, on generated genomes and bounds."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evolarium as evo
from evolarium.core.spaces import Space
from evolarium.jit.random import stream
from evolarium.search.operators import crossover, mutation

rngs = st.integers(0, 2**64 - 1).map(stream)


def marks(name, blocks, block, rng):
    swapped = np.zeros(blocks * block, bool)
    crossover.PATTERNS[name](swapped, block, rng)
    assert (swapped.reshape(blocks, block) == swapped[::block, None]).all()
    return "".join("01"[int(mark)] for mark in swapped[::block])


@pytest.mark.parametrize("block", [1, 2, 3])
@pytest.mark.parametrize(
    ("name", "blocks", "expected"),
    [
        ("one_point", 4, {"0111", "0011", "0001"}),
        ("one_point", 1, {"0"}),
        ("two_point", 4, {"0100", "0110", "0010"}),
        ("two_point", 2, {"01"}),
        ("two_point", 1, {"0"}),
        ("even_odd", 5, {"01010"}),
        ("uniform", 3, {f"{number:03b}" for number in range(8)}),
    ],
)
def test_patterns_cut_wherever_they_may_and_only_between_blocks(name, blocks, block, expected):
    rng = stream(1)
    assert {marks(name, blocks, block, rng) for _ in range(200)} == expected


def test_uniform_tosses_a_fair_coin_for_every_gene_of_a_long_genome():
    rng = stream(2)
    tosses = np.array([list(marks("uniform", 200, 1, rng)) for _ in range(400)], int)
    assert abs(tosses.mean(axis=0) - 0.5).max() < 0.1
    assert abs(np.corrcoef(tosses.T) - np.eye(200)).max() < 0.25


def test_order_crossover_refills_in_the_other_parents_order():
    child, swapped = np.zeros(6, int), np.array([0, 1, 1, 0, 1, 0], bool)
    crossover.inherit_order(child, np.arange(6), np.array([4, 0, 2, 5, 1, 3]), swapped, np.zeros(6, bool), None, None)
    assert child.tolist() == [0, 4, 2, 3, 1, 5]


@given(st.sampled_from(list(mutation.ORDER_MUTATIONS)), st.integers(1, 12), rngs)
def test_order_mutations_give_another_permutation(name, length, rng):
    genome = np.arange(length)
    mutation.one_gene(mutation.ORDER_MUTATIONS[name])(genome, 1.0, evo.Permutation(length).genes, rng)
    assert sorted(genome) == list(range(length))
    assert length == 1 or genome.tolist() != list(range(length))


@given(
    name=st.sampled_from(list(mutation.VALUE_MUTATIONS)),
    bounds=st.lists(
        st.tuples(st.integers(-(2**51), 2**51), st.integers(0, 2**51), st.booleans()), min_size=1, max_size=5
    ),
    step=st.floats(0, 1e300),
    rng=rngs,
)
def test_value_mutations_stay_within_bounds(name, bounds, step, rng):
    low, span, whole = np.array(bounds).T
    whole = whole.astype(bool) | (name == "flip")
    genes, genome = Space(len(low), low, low + span, whole=whole, step=step).genes, np.zeros(len(low))
    mutation.random_genes(genome, genes, rng)
    for _ in range(10):
        assert ((low <= genome) & (genome <= low + span)).all()
        assert not (genome[whole] % 1).any()
        mutation.each_gene(mutation.VALUE_MUTATIONS[name])(genome, 1.0, genes, rng)


def mutants(scope, name, rate, space):
    genomes, rng = np.zeros((3000, space.length), space.dtype), stream(7)
    for genome in genomes:
        scope(mutation.VALUE_MUTATIONS[name])(genome, rate, space.genes, rng)
    return genomes


@pytest.mark.parametrize("rate", [0, 1e-300, 0.1, 0.7, 1])
def test_each_gene_mutates_at_the_rate(rate):
    assert mutants(mutation.each_gene, "flip", rate, evo.Bits(6)).mean(axis=0) == pytest.approx([rate] * 6, abs=0.03)


def test_one_gene_mutates_in_a_share_of_the_children():
    flips = mutants(mutation.one_gene, "flip", 0.25, evo.Bits(6)).sum(axis=1)
    assert (flips.max(), flips.mean()) == (1, pytest.approx(0.25, abs=0.03))


def test_each_gene_has_its_own_step():
    space = Space(3, [-9, -9, 0], [9, 9, 1], whole=[0, 0, 1], step=[0.025, 1, 0.2])
    crept = mutants(mutation.each_gene, "creep", 1, space)
    assert abs(crept[:, :2]).max(axis=0) == pytest.approx([0.025, 1], rel=0.01)
    assert crept[:, 2].mean() == pytest.approx(0.2, abs=0.03)
    assert mutants(mutation.each_gene, "gaussian", 1, space)[:, :2].std(axis=0) == pytest.approx([0.025, 1], rel=0.05)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: evo.Bits(0), "from 1 to 10,000,000 genes"),
        (lambda: evo.Bits(10**12), "from 1 to 10,000,000 genes"),
        (lambda: evo.Reals(2, [0, 5], 1), "gene 1 has low 5, high 1"),
        (lambda: evo.Reals(2, 0, np.inf), "high must be finite"),
        (lambda: evo.Reals(2, [0, 0, 0], 1), "low must be one number or 2"),
        (lambda: evo.Integers(2, 0, 1.5), "must be whole numbers"),
    ],
)
def test_an_impossible_space_is_refused(make, cause):
    with pytest.raises(evo.InputError, match=cause):
        make()
