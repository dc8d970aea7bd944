"""Playing a world as plain Python: to debug it, to find the line at which compiled code failed, and to compare."""

import contextlib
import difflib
import io
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from evolarium.brains.chance import act_at_random, random_action
from evolarium.core.body import Body
from evolarium.core.errors import InputError, at_line, blame
from evolarium.core.tracing import last_change
from evolarium.core.types import Array
from evolarium.engine.rollout import Job
from evolarium.jit.checked import loops

Advance = Callable[[Array, Job, int], bool]
"""`advance(workspaces, job, ticks)` is the episode loop in the first of them."""

_COMPARED_TICKS = 200
_COMPARED_SECONDS = 0.1
_ROUNDING = 1e-5  # a sum of float32 may be taken in another order
_NEAR_MISS = 0.75
_WHERE_NAMES_COME_FROM = {
    "State": "Give it a value in reset.",
    "Level": "A name after `level.` comes from SETTINGS, or from what `load` returns.",
    "record": "Declare a name after `state.` in STATE, and after `result.` in METRICS or TRAITS.",
    "can": "`level` is constant. Keep what changes in `state`.",  # "can't set attribute"
}
_MIXED_TYPES = "A variable or result that is sometimes a float is always one when compiled. Keep each to one type."


def uncompiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, wrapped so that its errors name the user's line."""

    def run(*arguments: Any) -> Any:
        try:
            with np.errstate(all="ignore"):
                return function(*arguments)
        except InputError:
            raise
        except SystemExit as error:
            raise InputError(f"{blame(error)}\nTo end an episode, have step return True.") from error
        except AttributeError as error:
            raise InputError(f"{blame(error)}\n{_about_a_missing_name(error)}".strip()) from error
        except Exception as error:
            raise blame(error) from error

    return run


def _about_a_missing_name(error: AttributeError) -> str:
    names = [name for name in dir(error.obj) if not name.startswith("_")]
    if meant := difflib.get_close_matches(error.name or "", names, n=1, cutoff=_NEAR_MISS):
        return f"Did you mean {meant[0]}?"
    owner = re.match(r"'?(\w*)", str(error))
    return _WHERE_NAMES_COME_FROM.get(owner[1] if owner else "", "")


def traced(error: Exception, again: Callable[[], object]) -> InputError:
    """Compiled code knows no line numbers. So `again` plays the tick that raised `error`, `uncompiled`."""
    try:
        again()
    except loops.EndlessLoopError as slow:
        return InputError(slow.loop.message(f"or what follows it raised {type(error).__name__}"))
    except InputError as found:
        return found
    return blame(error)


def compare(compiled: Advance, plain: Advance, workspaces: Array, job: Job, body: Body) -> None:
    """Play some ticks both ways, each from the same state, and raise if they differ."""
    random = random_action(body)
    lanes = workspaces["lanes"][0]
    with loops.at_most(_COMPARED_SECONDS) as heartbeat, contextlib.redirect_stdout(io.StringIO()):
        for tick in range(_COMPARED_TICKS):
            for index, lane in enumerate(lanes):
                act_at_random(random, tick * len(lanes) + index, lane.acting, lane.allowed, lane.actions)
            before = copied(workspaces, job)
            try:
                more = compiled(workspaces, job, 1)
            except Exception:
                return  # it is reported if the run itself meets it
            ours = copied(*before)
            plain(*ours, 1)
            for (name, fast), (_, slow) in zip(_values(workspaces, job), _values(*ours), strict=True):
                exact = fast.dtype.kind in "biu"
                same = fast == slow if exact else np.isclose(fast, slow, rtol=_ROUNDING, atol=_ROUNDING, equal_nan=True)
                if not same.all():
                    where = np.unravel_index(same.argmin(), same.shape)
                    problem = f"{name} is {fast[where]} compiled, but {slow[where]} in Python."
                    raise at_line(*_line_of(plain, copied(*before), name, where), problem, _MIXED_TYPES)
            if not more:
                return
            heartbeat()


def copied(workspaces: Array, job: Job) -> tuple[Array, Job]:
    """Copies of all that a tick changes."""
    return workspaces.copy(), job._replace(results=job.results.copy(), unclaimed=job.unclaimed.copy())


def _values(workspaces: Array, job: Job) -> Iterator[tuple[str, Array]]:
    """All that a user's rules write."""
    lanes = workspaces["lanes"][0]
    yield from _fields("state", lanes["state"]["own"])
    yield from _fields("result", job.results)
    yield from (("a sense", lanes["senses"]), ("a flag of allowed", lanes["allowed"]), ("rng", lanes["rng"]))


def _fields(name: str, values: Array) -> Iterator[tuple[str, Array]]:
    """The arrays of numbers in records, at any depth."""
    if values.dtype.names is None:
        yield name, values
    for field in values.dtype.names or ():
        yield from _fields(f"{name}.{field}", values[field])


def _line_of(plain: Advance, arguments: tuple[Array, Job], name: str, where: Any) -> tuple[str, int]:
    values = dict(_values(*arguments))[name]
    return last_change(partial(plain, *arguments, 1), lambda: values[where].tobytes())
