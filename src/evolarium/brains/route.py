"""The route: a list of actions, played blind."""

import numpy as np
from pydantic import Field

from evolarium.brains.base import Brain, Diagram, Policy, as_they_are, shown
from evolarium.core.body import Body
from evolarium.core.settings import SettingError
from evolarium.core.spaces import PADDING, Steps
from evolarium.core.types import Array


class Route(Brain):
    """A list of actions that ignores the senses. The episode ends with the last.

    Each action is a group of bits, the high bit first. A value past the last action wraps around to the first.
    Where an action is not legal, the next that is takes its place.
    """

    moves: int = Field(35, ge=1, le=10_000, description="Actions in a genome.")

    def policy(self, body: Body) -> Policy:
        if not body.discrete:
            raise SettingError("name", "cannot be 'route' here: it takes one action from a list in each step.")
        choices = len(body.actions)
        masked = body.masked
        width = max(1, (choices - 1).bit_length())

        def act(bits: Array, memory: Array, senses: Array, allowed: Array, actions: Array, agent: int) -> bool:
            first = np.uint64(memory[0]) * np.uint64(width)
            action = 0
            for bit in range(width):
                action = 2 * action + bits[first + np.uint64(bit)]
            while masked and not allowed[action % choices]:
                action += 1
            actions[agent] = action % choices
            following = first + np.uint64(width)
            last = following == len(bits) or bits[following] == PADDING
            memory[0] = 0 if last else memory[0] + 1
            return last

        return Policy(Steps(self.moves, width), as_they_are, act, memory=1, blind=True)

    def diagram(self, body: Body, genome: Array, senses: Array, memory: Array, action: Array) -> Diagram:
        chosen = shown(body, action)
        return Diagram(["next in the list"], body.outputs, [np.ones(1), chosen], {(0, 1): chosen[None]})
