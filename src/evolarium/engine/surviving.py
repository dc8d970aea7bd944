"""Lets an episode end where a design has blown up the physics, though a rule then raises, as `int(nan)` does."""

from typing import Any

from evolarium.core.types import Array, Record
from evolarium.jit.catching import EXCUSED, call_or_excuse
from evolarium.jit.random import Stream
from evolarium.worlds.base import TERMINATED, Rules


def surviving(rules: Rules) -> Rules:
    if not (excuse := rules.excuse):
        return rules
    own_sense = rules.sense
    own_step = rules.step
    own_score = rules.score

    def sense(state: Record, level: Any, agent: int, senses: Array) -> None:
        call_or_excuse(own_sense, (state, level, agent, senses), excuse)

    def step(state: Record, level: Any, actions: Array, rng: Stream) -> int:
        ending = call_or_excuse(own_step, (state, level, actions, rng), excuse)
        return TERMINATED if ending == EXCUSED else ending

    def score(state: Record, level: Any, agent: int, result: Record) -> None:
        if call_or_excuse(own_score, (state, level, agent, result), excuse) == EXCUSED:
            own_score(state, level, agent, result)  # which now gives NaN

    return rules._replace(sense=sense, step=step, score=score)
