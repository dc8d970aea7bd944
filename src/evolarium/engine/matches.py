"""Team matches: copies of one genome in the first half of the seats, against opponents in the second."""

import numpy as np

from evolarium.brains.brain import Policy
from evolarium.kernels.types import Array
from evolarium.spaces import Bits
from evolarium.worlds.world import Script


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


def verdicts(results: Array, deciding: int, caution: float = 1) -> Array:
    """By (genome, round): the team's fitness, its mean of each metric, and 1, 0.5 or 0 for won.

    Fitness is its total in the deciding column less `caution` times the other side's, so at 1 it is the lead.
    """
    ours, theirs = np.split(results, 2, axis=2)
    scored, conceded = (side[..., deciding].sum(axis=2)[..., None] for side in (ours, theirs))
    won = (np.sign(scored - conceded) + 1) / 2
    return np.concatenate([scored - caution * conceded, ours[..., 1:].mean(axis=2), won], axis=2)
