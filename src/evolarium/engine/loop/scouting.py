"""A first look at a loop, in which random players find the settings that were not given."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from evolarium.brains.chance import random_policy
from evolarium.core.body import HOLDS, Body
from evolarium.core.errors import InputError
from evolarium.core.types import Array
from evolarium.engine.acting import NOT_FINITE, Acting
from evolarium.engine.loop.games import Games
from evolarium.engine.player import Player, UnexpectedFlagsError
from evolarium.worlds.problem import Tables
from evolarium.worlds.user.loop import Loop
from evolarium.worlds.user.scales import scales_of, small_brain

_MOST_NUMBERS = 100_000  # that one recording keeps
# The first look needs several games, since many a sense changes only from one to the next, such as the height of a gap.
_FEWEST_GAMES = 5
_MOST_GAMES = 20
_ENOUGH_TICKS = 500  # in all games together
_PLAYERS_IN_A_BATCH = 12

# A batch is often played in a window, where one held-out game of the champion takes as long as a whole generation.
_FOR_A_BATCH = {
    "search.population": 100,
    "scoring.validate_every": 10,
    "scoring.validation_episodes": 5,
    "scoring.test_episodes": 10,
}


class Recording(Acting):
    """Acts as `acting` does, and calls `record` with the number and the senses of each step."""

    def __init__(self, acting: Acting, record: Callable[[int, Array], None]) -> None:
        super().__init__(acting.policy, acting.body)
        self._acting = acting
        self._record = record
        self._steps = itertools.count()

    def bind(self, row: Array, memory: Array, senses: Array, allowed: Array, actions: Array) -> Callable[[], int]:
        think = self._acting.bind(row, memory, senses, allowed, actions)

        def think_and_record() -> int:
            result = think()
            if result != NOT_FINITE:
                self._record(next(self._steps), senses)
            return result

        return think_and_record


def keep(seen: list[Array], stride: int, step: int, senses: Array) -> None:
    """Records the senses of one step in every `stride`."""
    if step % stride == 0 and len(seen) * senses.size < _MOST_NUMBERS:
        seen.append(senses.copy())


class _AtRandom(Acting):
    """It is not compiled, so a mistake in the loop shows at once."""

    def __init__(self, body: Body) -> None:
        super().__init__(random_policy(body), body)

    def bind(self, row: Array, memory: Array, senses: Array, allowed: Array, actions: Array) -> Callable[[], int]:
        act = partial(self.policy.act, row.tolist(), memory, senses, allowed, actions, 0)
        return lambda: act() if np.isfinite(senses).all() else NOT_FINITE


def defaults_for(kind: type[Loop], given: Tables) -> dict[str, Any]:
    """The settings that suit this loop, in view of the config that the user has `given`."""
    loop = kind(**{key: value for key, value in given["world"].items() if key != "name"})
    defaults = small_brain(loop.body(), given) | (_FOR_A_BATCH if loop.batch else {})
    if loop.reports is None or loop.sense_scales is None:
        defaults |= _first_look(loop)
    return defaults


def _first_look(loop: Loop) -> dict[str, Any]:
    """Random players show which scores the loop returns, whether it gives flags, and the sizes of its senses."""
    games = Games(loop)
    try:
        seen = games.watching(partial(_play_at_random, loop, games))
    except InputError as error:
        if isinstance(error.__cause__, UnexpectedFlagsError) and not loop.masked:
            return _first_look(loop.model_copy(update={"masked": True}))
        raise
    assert games.columns
    return {
        "world.reports": games.columns[1:],
        "world.masked": loop.masked,
        "world.sense_scales": scales_of(seen, loop.body().senses),
    }


def _play_at_random(loop: Loop, games: Games) -> Array:
    """The rows of senses that the players met."""
    at_random = _AtRandom(loop.body())
    genomes = (np.array([seed, hold]) for seed, hold in enumerate(itertools.cycle(HOLDS)))
    seen = []
    played = 0
    ticks = 0
    while not ticks or played < (_FEWEST_GAMES if ticks >= _ENOUGH_TICKS else _MOST_GAMES):
        samples: list[list[Array]] = [[] for _ in range(_PLAYERS_IN_A_BATCH if loop.batch else 1)]
        recordings = [Recording(at_random, partial(keep, sample, 1)) for sample in samples]
        players = [Player.of(genome, genome, each) for each, genome in zip(recordings, genomes, strict=False)]
        games.play(players, seed=played)
        seen += [senses for sample in samples for senses in sample]
        played += 1
        ticks += max(player.steps for player in players)
    return np.array(seen, float)
