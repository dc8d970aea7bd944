"""Finds all that keeps a world from compiling. The compiler stops at the first, so that is cut out, and so on."""

import re
from functools import partial
from typing import Any

from evolarium.api.check.fields import about_objects, fixed_kind, spelt
from evolarium.api.check.pruning import Obstacle, Pruner
from evolarium.api.check.tracing import Line, Trace
from evolarium.engine.stepper import Stepper
from evolarium.jit.checked import source
from evolarium.worlds.user.file import FileWorld
from evolarium.worlds.user.loading import with_state

MOST_OBSTACLES = 20
_TRACED_EPISODES = 4
_TRACED_TICKS = 50


def obstacles(world: FileWorld) -> list[str]:
    """A message for each, the dearest first."""
    states: list[dict[str, Any]] = []
    trace = Trace(partial(_play, Stepper(world), states))
    pruner = Pruner(trace)
    compiled = world.declared.state_type().names or ()
    declared = {name: kind for name, kind in world.declared.STATE.items() if name in compiled}
    seen = {name: [state[name] for state in states if name in state] for each in states for name in each}
    kinds = {name: fixed_kind(values) for name, values in seen.items() if name not in compiled}
    pruner.attributes = {name: Obstacle(about_objects(name, seen[name])) for name in kinds if not kinds[name]}
    lacking = {name: kind for name, kind in kinds.items() if kind}
    found = [*pruner.attributes.values(), *_refusals(world, declared | lacking, pruner)]
    found.sort(key=lambda obstacle: -trace.share(obstacle.lines))
    messages = [_with_its_cost(obstacle, trace) for obstacle in found]
    if lacking:
        fields = ", ".join(f'"{name}": {spelt(kind)}' for name, kind in lacking.items())
        messages.append(f"Add {fields} to STATE." if world.declared.STATE else f"Add STATE = {{{fields}}}.")
    return messages or [world.why_uncompiled or "Add a STATE."]


def _with_its_cost(obstacle: Obstacle, trace: Trace) -> str:
    cost = f"{trace.share(obstacle.lines):.0%} of the rules' time: "
    return cost + obstacle.message if obstacle.lines else obstacle.message


def _play(stepper: Stepper, states: list[dict[str, Any]]) -> None:
    for episode in range(_TRACED_EPISODES):
        for _ in stepper.play_at_random(episode, _TRACED_TICKS):
            own = vars(stepper.states[0].own)
            states.append({name: value.copy() if type(value) is list else value for name, value in own.items()})


def _refusals(world: FileWorld, state: dict[str, Any], pruner: Pruner) -> list[Obstacle]:
    found: list[Obstacle] = []
    while len(found) < MOST_OBSTACLES:
        cut_results = len(pruner.functions)
        with source.edited_by(pruner.prune):
            refusal = _refusal(with_state(world, state or {"spare": int}))
        if refusal and len(pruner.functions) > cut_results:
            continue  # the callers of those have yet to be pruned
        place = re.match(r"(.+?), line (\d+): ", refusal)
        line = Line(place[1], int(place[2])) if place else Line("", 0)
        if not refusal or line in pruner.refused:
            break
        pruner.refused[line] = Obstacle(refusal)
        found.append(pruner.refused[line])
    return found


def _refusal(world: FileWorld) -> str:
    Stepper(world).compile_scripts(world)
    return world.why_uncompiled
