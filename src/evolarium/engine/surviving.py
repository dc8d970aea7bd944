"""Lets an episode end where a design has blown up the physics, though a rule then raises, as `int(nan)` does."""

from collections.abc import Callable
from typing import Any

from evolarium.core.types import Record
from evolarium.worlds.base import Rules


def surviving(rules: Rules) -> Rules:
    if not (excuse := rules.excuse):
        return rules
    own_step = rules.step
    own_score = rules.score

    def step(state: Record, level: Any, actions: Any, rng: Any) -> int:
        try:
            return own_step(state, level, actions, rng)
        except Exception:
            _raise_again_unless(excuse(state))
        return True

    def score(state: Record, level: Any, agent: int, result: Record) -> None:
        try:
            own_score(state, level, agent, result)
        except Exception:
            _raise_again_unless(excuse(state))
            own_score(state, level, agent, result)  # which now gives NaN

    return rules._replace(step=step, score=score, sense=_sensing(rules.sense, excuse))


def _sensing(own_sense: Callable[..., None], excuse: Callable[[Record], bool]) -> Callable[..., None]:
    def sense(state: Record, level: Any, agent: int, senses: Any) -> None:
        try:
            own_sense(state, level, agent, senses)
        except Exception:
            _raise_again_unless(excuse(state))

    return sense


def _raise_again_unless(excused: bool) -> None:
    """Compiled, it raises another error. The tick is then played again uncompiled, which finds the right one."""
    if not excused:
        raise
