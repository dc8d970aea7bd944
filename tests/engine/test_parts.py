"""How a batch is cut into parts for other processes."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from evolarium.engine.parallel.distributed import _tiles


@given(st.integers(1, 300), st.integers(1, 40), st.integers(1, 64), st.integers(1, 5))
def test_the_parts_hold_each_episode_once_and_in_order(length, width, workers, rounds):
    for count, parts in zip((length, width), _tiles(length, width, workers, rounds), strict=True):
        pieces = [np.arange(count)[part] for part in parts]
        assert all(map(len, pieces)) and np.concatenate(pieces).tolist() == list(range(count))


def test_the_parts_shrink_towards_the_end():
    assert [part.stop - part.start for part in _tiles(64, 1, 2, 4)[0]] == [16, 16, 8, 8, 4, 4, 4, 4]
