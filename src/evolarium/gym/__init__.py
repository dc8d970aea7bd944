"""Worlds as Gymnasium and PettingZoo environments. Importing this registers `evolarium/Snake-v0` and the others.

A reward is the change in the agent's fitness, so an episode's rewards add up to its fitness. `info` has the metrics.
"""

from evolarium.core.errors import require
from evolarium.worlds import WORLDS

require("gym", "gymnasium", "pettingzoo")

import gymnasium  # noqa: E402

from evolarium.gym.multi_agent import AECEnv, ParallelEnv  # noqa: E402
from evolarium.gym.single_agent import Env  # noqa: E402

__all__ = ["AECEnv", "Env", "ParallelEnv"]

for _name, _kind in WORLDS.items():
    if not _kind.contest:  # which always has several agents
        gymnasium.register(f"evolarium/{_name.title()}-v0", "evolarium.gym:Env", kwargs={"world": _name})
