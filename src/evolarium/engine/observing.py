"""What an agent is told at the start of a tick: whether it acts, what it may do, and what it senses."""

from collections.abc import Callable
from typing import Any

from evolarium.core.body import WAIT, Body
from evolarium.core.types import Array, Record
from evolarium.worlds.base import Rules


def observer(rules: Rules, body: Body, *, sighted: bool) -> Callable[[Record, Any, int, Array, Array, Array], bool]:
    """`observe(state, level, agent, senses, allowed, actions)` fills the agent's rows, and says whether it acts."""
    sense = rules.sense
    alive = rules.alive
    count = len(body.actions)

    def observe(state: Record, level: Any, agent: int, senses: Array, allowed: Array, actions: Array) -> bool:
        acts = alive(state, agent)
        if sighted and acts:
            sense(state, level, agent, senses[agent])
        return acts

    if not (legal := rules.legal):
        return observe
    look = _looking(rules, count)
    wait = _waiting(body)

    def observe_legal(state: Record, level: Any, agent: int, senses: Array, allowed: Array, actions: Array) -> bool:
        flags = allowed[agent]
        acts = False
        for action in range(count):
            flags[action] = False
        if alive(state, agent):
            legal(state, level, agent, flags)
        for action in range(count):
            acts |= flags[action]
        if not acts:
            wait(actions, agent)
        elif sighted:
            look(state, level, agent, senses[agent], flags)
        return acts

    return observe_legal


def _looking(rules: Rules, count: int) -> Callable[[Record, Any, int, Array, Array], None]:
    sense = rules.sense
    sense_action = rules.sense_action

    def around(state: Record, level: Any, agent: int, senses: Array, flags: Array) -> None:
        sense(state, level, agent, senses)

    if not sense_action:
        return around

    def at_each_action(state: Record, level: Any, agent: int, senses: Array, flags: Array) -> None:
        action = _next_legal(flags, 0)
        while action < count:  # LLVM would unroll a `for`, with a copy of the rule for each action
            sense_action(state, level, agent, action, senses[action])
            action = _next_legal(flags, action + 1)

    return at_each_action


def _next_legal(flags: Array, action: int) -> int:
    while action < len(flags) and not flags[action]:
        action += 1
    return action


def _waiting(body: Body) -> Callable[[Array, int], None]:
    row = body.waiting

    def index(actions: Array, agent: int) -> None:
        actions[agent] = WAIT

    def numbers(actions: Array, agent: int) -> None:
        for branch in range(len(row)):
            actions[agent, branch] = row[branch]

    return index if body.discrete else numbers
