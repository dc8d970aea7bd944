"""What stands in for a brain in a world that evolves only its design."""

import numpy as np

from evolarium.brains.base import Brain, Diagram, Policy, as_they_are
from evolarium.core.body import Body
from evolarium.core.spaces import Reals
from evolarium.core.types import Array


class NoBrain(Brain):
    """It does nothing. The design's space takes the place of its own."""

    def policy(self, body: Body) -> Policy:
        return Policy(Reals(1, 0, 0), as_they_are, _do_nothing, memory=1, blind=True)

    def diagram(self, body: Body, genome: Array, senses: Array, memory: Array, action: Array) -> Diagram:
        return Diagram([], [], [np.zeros(0)], {})


def _do_nothing(row: Array, memory: Array, senses: Array, allowed: Array, actions: Array, agent: int) -> bool:
    return False
