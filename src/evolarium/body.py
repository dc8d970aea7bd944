"""All that a brain knows of a world, and a world of a brain: what goes in and what comes out."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Body:
    """An agent's senses and actions, by name and in order."""

    senses: tuple[str, ...]
    actions: tuple[str, ...]
    continuous: bool = False
    """False: the agent takes one of the actions, given by its index. True: each action is a number in [-1, 1]."""

    @property
    def action_type(self) -> np.dtype:
        """What one agent does in one step."""
        return np.dtype((np.float32, len(self.actions))) if self.continuous else np.dtype(np.int32)
