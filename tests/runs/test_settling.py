"""How many attempts a run makes in vain before it has settled."""

import itertools

import numpy as np
import pytest

from evolarium.runs.settling import Settling
from evolarium.runs.state import RunState


@pytest.mark.parametrize(
    ("leader", "luckiest", "attempts"),
    [
        pytest.param(0.95, 1.0, 1, id="it nearly always wins"),
        pytest.param(10.0, 14.0, 5, id="it flies well"),
        pytest.param(0.3, 2.5, 25, id="it only dives at the first waypoint"),
    ],
)
def test_a_run_tries_for_longer_the_more_its_luckiest_episode_promises(leader, luckiest, attempts):
    state = RunState()
    settling = Settling(state, has_luck=True)
    settling.note_a_generation(np.array([0.0, 0.0, luckiest]))
    settling.note_a_new_leader(leader)
    for state.restarts.restarts in itertools.count():
        if settling.gains_nothing:
            break
    assert state.restarts.restarts == attempts
