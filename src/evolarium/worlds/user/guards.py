"""A user's rules as the engine's, wrapped so that none of their mistakes can corrupt or hang a run.

The user's state and level are the fields `own` of ours.
"""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from evolarium.core.body import Body
from evolarium.core.errors import InputError, at_definition
from evolarium.core.types import Array, Record
from evolarium.jit.random import Stream
from evolarium.worlds.base import TERMINATED, TRUNCATED, Rules
from evolarium.worlds.user import branches, designs
from evolarium.worlds.user.declarations import Declarations
from evolarium.worlds.user.functions import Functions
from evolarium.worlds.user.senses import Sensing

ENDLESS = 1_000_000  # steps, after which an episode with no limit is taken never to end
LONGEST_WAIT = 100_000  # steps in which nobody may move, after which a game is taken to be stuck
_NEVER_ENDS = f"An episode has not ended after {ENDLESS:,} steps. Have step return True, or set MAX_STEPS."


def state_type(own: np.dtype, declared: Declarations, defined: Functions) -> np.dtype:
    fields: list[Any] = [("ticks", np.int64), ("own", own)]
    if "legal" in defined:
        fields.append(("last_move", np.int64))
    if declared.design:
        fields += designs.fields(declared.design, declared.AGENTS)
    return np.dtype(fields + branches.fields(declared), align=True)


def guarded(declared: Declarations, defined: Functions, body: Body, new_state: Callable[[], Any] | None) -> Rules:
    """Each episode starts from zeros, or else from a `new_state`, so that nothing is left over from the one before."""
    own_reset, own_score, own_alive, own_niche = map(defined.get, ("reset", "score", "alive", "niche"))
    assert own_reset and own_score
    niches = declared.NICHES
    takes_turns = "legal" in defined
    of_objects = bool(new_state)
    new_object: Any = new_state or False  # a constant that compiled code can capture
    has_design = bool(declared.design)
    give_design: Any = declared.design and designs.giver(declared.design, of_objects=of_objects)

    def reset(state: Record, level: Any, rng: Stream) -> None:
        state.ticks = 0
        if of_objects:
            state.own = new_object()
        else:
            state.own = level.blank[0]
        if takes_turns:
            state.last_move = 0
        if has_design:
            give_design(state)
        own_reset(state.own, level.own, rng)

    def score(state: Record, level: Any, agent: int, result: Record) -> None:
        own_score(state.own, level.own, agent, result)

    sense = Sensing(defined.get("sense", _nothing), declared.SENSES, rated=False, has_design=has_design)
    rules = Rules(reset, sense, _step(declared, defined), score)
    if has_design:
        scores = ("fitness", *declared.METRICS, *declared.TRAITS)
        rules = designs.guarded(rules, None if of_objects else declared.state_type(), scores)
    if own_alive:
        rules = rules._replace(alive=lambda state, agent: bool(own_alive(state.own, agent)))
    if own_niche:

        def niche(state: Record, level: Any) -> int:
            number = int(own_niche(state.own, level.own))
            if not 0 <= number < niches:
                raise InputError("niche should return a number from 0 to NICHES - 1.")
            return number

        rules = rules._replace(niche=niche)
    if "sense_action" in defined:
        sense_action = Sensing(defined["sense_action"], declared.SENSES, rated=True, has_design=has_design)
        rules = rules._replace(sense_action=sense_action, legal=_allow_all)
    return rules._replace(legal=_legal(declared, defined["legal"], len(body.actions))) if takes_turns else rules


def _nothing(state: Record, level: Any, agent: int, senses: Array) -> None:
    pass


def _allow_all(state: Record, level: Any, agent: int, allowed: Array) -> None:
    for action in range(len(allowed)):
        allowed[action] = True


def _legal(declared: Declarations, own_legal: Callable[..., Any], count: int) -> Callable[..., None]:
    flag = branches.flagging(declared, own_legal)

    def legal(state: Record, level: Any, agent: int, allowed: Array) -> None:
        flag(state, level, agent, allowed)
        moves = False
        for action in range(count):
            moves |= allowed[action]
        if moves:
            state.last_move = state.ticks + 1

    return legal


def _step(declared: Declarations, defined: Functions) -> Callable[..., int]:
    own_step = branches.stepping(declared, defined["step"])
    takes_turns = "legal" in defined
    hint = "Set allowed[action] = True for each legal action, and have step return True when the game is over."
    problem = "nobody may move, and the game goes on."
    stuck = str(at_definition(inspect.unwrap(defined["legal"]), problem, hint)) if takes_turns else ""

    def step(state: Record, level: Any, actions: Array, rng: Stream) -> int:
        state.ticks += 1
        ended = own_step(state, level, actions, rng)
        if ended is not None and ended:  # a step that returns nothing goes on
            return TERMINATED
        cut_off = state.ticks == level.own.max_steps
        if takes_turns and (state.ticks - state.last_move == LONGEST_WAIT or (cut_off and not state.last_move)):
            raise InputError(stuck)
        if state.ticks == ENDLESS and not level.own.max_steps:
            raise InputError(_NEVER_ENDS)
        return TRUNCATED if cut_off else 0

    return step
