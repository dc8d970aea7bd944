"""Players that note what they sense, and a first look at a loop, which finds the settings that were not given."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evolarium.brains.chance import random_policy
from evolarium.core.body import HOLDS, Body
from evolarium.core.types import Array
from evolarium.engine.acting import NOT_FINITE, Acting
from evolarium.engine.loop.games import Games
from evolarium.engine.player import Player
from evolarium.search.base import MAX_POPULATION
from evolarium.worlds.problem import Tables
from evolarium.worlds.user.loop import Loop
from evolarium.worlds.user.scales import scales_of, small_brain

_MOST_NUMBERS = 100_000  # that one scout keeps
# The first look ends after so many steps or players.
_ENOUGH_STEPS = 1000
_ENOUGH_PLAYERS = 20

_FLOCK = 100
# A batch is often played in a window, where a lone player's game takes as long as a generation.
_FOR_A_BATCH = {
    "search.population": _FLOCK,
    "scoring.validate_every": 10,
    "scoring.validation_episodes": 3,
    "scoring.test_episodes": 10,
}


class Scout(Player):
    """It keeps the senses of one step in every `stride`."""

    stride = 1

    def _start(self, *arguments: Any, **named: Any) -> None:
        super()._start(*arguments, **named)
        self.seen: list[Array] = []
        self.was_given_flags = False

    def act(self, observation: Any, allowed: ArrayLike | None = None) -> Any:
        self.was_given_flags |= allowed is not None
        is_due = self.steps % self.stride == 0 and len(self.seen) * self.senses < _MOST_NUMBERS
        action = super().act(observation, allowed)
        if is_due:
            self.seen.append(self._idle[-1].senses.copy())
        return action


class _AtRandom(Acting):
    """It is not compiled, so a mistake in the loop shows at once."""

    def __init__(self, body: Body) -> None:
        super().__init__(random_policy(body), body)

    def bind(self, row: Array, memory: Array, senses: Array, allowed: Array, actions: Array) -> Any:
        act = partial(self.policy.act, row.tolist(), memory, senses, allowed, actions, 0)
        return lambda: act() if np.isfinite(senses).all() else NOT_FINITE


def defaults_for(kind: type[Loop], given: Tables) -> dict[str, Any]:
    """The settings that suit this loop, in view of the config that the user has `given`."""
    loop = kind(**{key: value for key, value in given["world"].items() if key != "name"})
    defaults = small_brain(loop.body(), given) | (_FOR_A_BATCH if loop.batch else {})
    if loop.reports is None or loop.sense_scales is None:
        population = given.get("search", {}).get("population")
        flock = population if population in range(1, MAX_POPULATION + 1) else _FLOCK
        defaults |= _first_look(loop, int(flock) if loop.batch else 1)
    return defaults


def _first_look(loop: Loop, together: int) -> dict[str, Any]:
    """Random players show which scores the loop returns, whether it gives flags, and the sizes of its senses."""
    body = loop.body()
    acting = _AtRandom(body)
    games = Games(loop)
    scouts: list[Scout] = []

    def play() -> None:
        while not games.steps or (games.steps < _ENOUGH_STEPS and len(scouts) < _ENOUGH_PLAYERS):
            seed = len(scouts)
            genomes = np.array([(number, HOLDS[number % len(HOLDS)]) for number in range(seed, seed + together)])
            scouts.extend(Scout.of(genome, genome, acting) for genome in genomes)
            games.play(scouts[seed:], seed)

    try:
        games.watching(play)
    except ValueError:
        if loop.masked or not any(scout.was_given_flags for scout in scouts):
            raise
        return _first_look(loop.model_copy(update={"masked": True}), together)
    seen = np.array([senses for scout in scouts for senses in scout.seen], float)
    assert games.columns
    return {
        "world.reports": games.columns[1:],
        "world.masked": loop.masked,
        "world.sense_scales": scales_of(seen, body.senses),
    }
