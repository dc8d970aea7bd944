"""The parts of the portfolio's CMA-ES, against answers worked out directly."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evolarium as evo
from evolarium.search.local import LocalSearch
from evolarium.search.quadratic import Quadratic
from evolarium.search.relaxation import Relaxation

MIXED = evo.Variables(
    {
        "n": evo.Integer(1, 500, log=True),
        "order": evo.Permutation(5),
        "kind": evo.Choice(["a", "b", "c"]),
        "x": evo.Real(-1, 1),
    }
)


@given(st.integers(1, 6), st.integers(0, 999), st.floats(-9, 9))
def test_a_quadratic_is_recovered_at_any_scale(genes, seed, power):
    rng = np.random.default_rng(seed)
    curvature, slope, points = rng.normal(size=(genes, genes)), rng.normal(size=genes), rng.normal(size=(90, genes))
    values = (((points @ curvature) * points).sum(axis=1) + points @ slope)[:, None]
    model = Quadratic((points[:70] + 5) * 10**power, values[:70], rng.uniform(0.1, 1, 70))
    assert model((points[70:] + 5) * 10**power) == pytest.approx(values[70:], abs=1e-5)


@given(st.integers(0, 999), st.integers(0, 30))
def test_local_search_keeps_genomes_valid_and_coordinates_lead_back_to_them(seed, cooling):
    search, relaxation, rng = LocalSearch(MIXED, 8, seed, cooling), Relaxation(MIXED), np.random.default_rng(seed)
    for generation in range(10):
        genomes = search.ask()
        assert MIXED.checked(MIXED.decode_each(genomes), "a child").tolist() == genomes.tolist()
        assert relaxation.genomes(relaxation.coordinates(genomes)).tolist() == genomes.tolist()
        search.tell(rng.normal(size=8) + generation)
