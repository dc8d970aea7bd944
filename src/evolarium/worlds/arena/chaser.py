"""A scripted opponent to measure against. It has no part in training, or in choosing the champion."""

from typing import Any

from evolarium.core.types import Array, Record
from evolarium.jit.random import Stream
from evolarium.worlds.arena.senses import ENEMY, WALL
from evolarium.worlds.base import ONE, single

_MIDDLE_LENGTH = single(0.4)  # of the full reach: 2.4 of 6
_WALL_THRESHOLD = single(0.7)


def chase(state: Record, level: Any, agent: int, senses: Array, allowed: Array, actions: Array, rng: Stream) -> None:
    """Walk forward, turn left from a wall and towards an enemy at the side, and swing at one close ahead."""
    whiskers = len(senses) // 3
    turn = 0
    swing = False
    for whisker in range(whiskers):
        side = int(2 * whisker > whiskers - 1) - int(2 * whisker < whiskers - 1)
        length = ONE if side else _MIDDLE_LENGTH
        enemy = ONE - senses[3 * whisker + ENEMY] < length
        turn += side * enemy - (ONE - (ONE - senses[3 * whisker + WALL]) / length >= _WALL_THRESHOLD)
        swing |= enemy and not side
    actions[agent, 0] = min(max(turn, -1), 1)
    actions[agent, 1] = 1
    actions[agent, 2] = swing
