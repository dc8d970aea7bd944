"""Successive halving: many candidates play a few episodes, and ever fewer of them play ever more."""

import math
from typing import NamedTuple

import numpy as np

from evolarium.core.types import Array
from evolarium.runs.validation import Validator

_MOST_FIRST_EPISODES = 16
_MOST_FINALISTS = 8
# From one round to the next, so that each costs half as much as the last:
_ELIMINATION = 6  # one candidate in so many goes on
_EPISODE_GROWTH = 3
_WORTH_A_PROBE = 4  # episodes that must be affordable, for one to be spent on learning how long they are


class Allowance(NamedTuple):
    final_episodes: int
    """The most that each finalist plays."""
    steps: float
    """For all rounds together."""
    episode_steps: float
    """About what one episode takes."""


def successive_halving(validator: Validator, candidates: Array, opponents: Array, allowance: Allowance) -> Array:
    """The winner on the validation seeds, under the final rules. Where agents compete, they meet the `opponents`.

    The first candidate goes straight to the final. As many others enter as half of the allowance permits.
    """
    last_step = validator.steps + allowance.steps
    episode_steps = allowance.episode_steps
    if episode_steps > 1 and allowance.steps >= _WORTH_A_PROBE * episode_steps:  # training may have had easier rules
        validator.compare(candidates[:1], 1, math.inf, opponents)
        episode_steps = max(episode_steps, validator.episode_steps)
    affordable = max(last_step - validator.steps, 0) / episode_steps
    size = max(1, int(math.sqrt(affordable) / 4))  # a small allowance gives both fewer finalists and fewer episodes
    finalists = min(size, _MOST_FINALISTS)
    episodes = min(size, _MOST_FIRST_EPISODES)
    field = _thinned(candidates[1:], max(finalists, int(affordable / (4 * episodes))))
    while len(field) > finalists and episodes < allowance.final_episodes and 2 * episodes * len(field) <= affordable:
        merits = validator.compare(field, episodes, math.inf, opponents)
        ranked = sorted(range(len(field)), key=merits.__getitem__, reverse=True)
        field = field[ranked[: max(finalists, len(field) // _ELIMINATION)]]
        episodes *= _EPISODE_GROWTH
        affordable = (last_step - validator.steps) / max(episode_steps, validator.episode_steps)
    field = np.concatenate([candidates[:1], field])
    episodes = int(min(allowance.final_episodes, affordable / len(field)))
    if episodes < 1 or len(field) == 1:
        return field[0]
    merits = validator.compare(field, episodes, last_step - validator.steps, opponents)
    return field[merits.index(max(merits))]


def _thinned(genomes: Array, count: int) -> Array:
    """At most so many of them, picked further apart towards the back, where the older ones are."""
    places = np.arange(min(count, len(genomes)))
    return genomes[places + ((len(genomes) - len(places)) * (places / count) ** 3).astype(int)]
