"""Adds the genes of a world's `DESIGN` to those of a brain.

After a network's weights, the genome has a coordinate for each gene of the design, so any search of real numbers can
evolve the two together. With no brain, the genome is the design itself.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from evolarium.brains.base import Brain, Design, Policy
from evolarium.brains.mlp import MLP
from evolarium.brains.none import NoBrain
from evolarium.core.prior import Prior, joined
from evolarium.core.settings import SettingError
from evolarium.core.spaces import Space
from evolarium.core.types import Array
from evolarium.core.variables import Variables
from evolarium.search.relaxation import Relaxation

# In coordinates, which run from -1 to 1 over a gene's range.
_FIRST_SPREAD = 0.6
_STEP = 0.15  # at a fifth of this, the walker's number of nodes never changed after the first generation
_MUTATION = 0.2
_LEAST_STEP = 0.3  # of the distance between two values of a whole gene, or it would hardly ever change


def evolving(policy: Policy, brain: Brain, space: Variables | None) -> Policy:
    """The policy whose genomes hold a design from `space` too."""
    if space is None:
        return policy
    if isinstance(brain, NoBrain):
        return policy._replace(space=space, design=Design(space, np.asarray))
    if not isinstance(brain, MLP):
        raise SettingError("name", "should be 'mlp' or 'recurrent' in a world with a DESIGN.")
    weights = policy.space.genes
    first = policy.space.length
    radius = min(1.0, brain.weight_limit or 1.0)  # a limit on weights holds for the whole genome
    relaxation = Relaxation(space)
    least_steps = _LEAST_STEP * 2 * space.genes.whole / (space.genes.high - space.genes.low + 1)

    def extended(values: Array, added: Array | float) -> Array:
        return np.append(values, np.broadcast_to(added * radius, space.length))

    def prior(brains_own: Callable[[], Prior]) -> Prior:
        own = brains_own()
        ones = np.full(space.length, radius)
        both = joined([own, Prior(0 * ones, _FIRST_SPREAD * ones, np.maximum(_STEP, least_steps) * ones)])
        return own._replace(mean=both.mean, spread=both.spread, step=both.step, has_a_design=True)

    whole = Space(
        first + space.length,
        extended(weights.low, -1),
        extended(weights.high, 1),
        first=(extended(weights.first_low, -1), extended(weights.first_high, 1)),
        step=extended(weights.step, np.maximum(_MUTATION, least_steps)),
        dtype=policy.space.dtype,
    )
    design = Design(space, lambda genomes: relaxation.at(np.asarray(genomes)[:, first:] / radius))
    return policy._replace(space=whole, design=design, prior=policy.prior and partial(prior, policy.prior))


def drawn_from_seeds(space: Variables | None) -> Design | None:
    """For the player that acts at random, whose first gene is a seed."""
    if space is None:
        return None
    multipliers = np.random.default_rng(0).bit_generator.random_raw(space.length) | 1
    relaxation = Relaxation(space)
    return Design(space, lambda genomes: relaxation.at(genomes[:, :1].astype(np.uint64) * multipliers / 2**63 - 1))


def in_the_middle(space: Variables | None) -> Design | None:
    """For a script, which has no design of its own."""
    if space is None:
        return None
    relaxation = Relaxation(space)
    return Design(space, lambda genomes: relaxation.at(np.zeros((len(genomes), space.length))))
