"""Team matches: copies of one genome in the first half of the seats, against opponents in the second."""

import numpy as np

from evolarium.brains.base import Policy
from evolarium.core.spaces import Bits
from evolarium.core.types import Array
from evolarium.worlds.problem import Script


def scripted(script: Script) -> Policy:
    """A script as a brain, whose one gene means nothing."""

    def act(row: Array, memory: Array, senses: Array, actions: Array, agent: int) -> bool:
        script(senses, actions, agent)
        return False

    return Policy(Bits(1), np.array, act, memory=0)


def lineups(players: int, opponents: Array) -> Array:
    """Each of the first `players` genomes as a team, against `opponents` by (round, seat)."""
    ours = np.broadcast_to(np.arange(players)[:, None, None], (players, *opponents.shape))
    return np.ascontiguousarray(np.concatenate([ours, np.broadcast_to(opponents, ours.shape)], axis=2))


def verdicts(results: Array, deciding: int) -> Array:
    """By (genome, round): the team's lead in the deciding column, its mean of each metric, and 1, 0.5 or 0 for won."""
    ours, theirs = np.split(results, 2, axis=2)
    lead = (ours[..., deciding].sum(axis=2) - theirs[..., deciding].sum(axis=2))[..., None]
    return np.concatenate([lead, ours[..., 1:].mean(axis=2), (np.sign(lead) + 1) / 2], axis=2)
