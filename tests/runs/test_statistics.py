import statistics

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evolarium.runs.statistics import estimate, summarise


@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=30))
def test_a_summary_is_mean_median_and_best(values):
    mean, median = statistics.fmean(values), statistics.median(values)
    (summary,) = summarise(np.array([values, values]).T[None], np.array([1, -1]))
    assert summary == pytest.approx([mean, median, max(values), mean, median, min(values)], abs=1e-6)


def test_intervals_match_the_tables():
    assert estimate(np.arange(100) < 90, share=True) == pytest.approx((0.9, 0.8256, 0.9448), abs=1e-4)
    assert estimate(np.ones(10), share=True) == pytest.approx((1, 0.7225, 1), abs=1e-4)
    assert estimate(np.array([1.0, 3.0]), share=False) == pytest.approx((2, 2 - 12.706, 2 + 12.706))
    assert estimate(np.arange(11.0), share=False) == pytest.approx((5, 5 - 2.228, 5 + 2.228), abs=0.004)
    assert estimate(np.array([4.0]), share=False) == (4, None, None)


def test_the_interval_covers_the_true_mean_19_times_in_20():
    intervals = [estimate(sample, share=False) for sample in np.random.default_rng(0).normal(3, 2, (2000, 8))]
    assert np.mean([low < 3 < high for _, low, high in intervals]) == pytest.approx(0.95, abs=0.015)
