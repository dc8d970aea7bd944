"""`KEYS` and `IDLE`, checked. Only playing reads them, so a mistake here stops nothing else."""

from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any

from evolarium.core.body import Body
from evolarium.core.errors import InputError, suggest
from evolarium.worlds.user.declarations import Declarations
from evolarium.worlds.view import Controls, Key

_ARROWS = ("left", "right", "up", "down")
_NAMED = {"space": "space", " ": "space"} | {f"{start}{x}": f"arrow{x}" for start in ("", "arrow") for x in _ARROWS}
_OFFERED = (*_ARROWS, "space", *"123456789")


def controls(declared: Declarations, name: str, *, by_clicks: bool = False) -> Controls:
    """How a person plays the world called `name`. One that is played `by_clicks` needs no keys."""
    body = declared.body()
    kinds = _kinds(declared)
    try:
        keys = {} if by_clicks and declared.KEYS is None else _keys(declared, body)
        idle = _idle(declared, body)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    used = {key.action for key in keys.values()}
    if not idle and body.discrete and len(body.actions) == 2 and len(used) == 1:  # as with a bird that flaps
        idle = [1 - used.pop()]
    switches = [span.start for branch, span in body.spans() if kinds.get(branch.name) is bool]
    real_time = bool(idle) or float in kinds.values() or len(switches) == len(body.spans())
    if by_clicks and (real_time or not body.discrete):
        raise InputError(f"{name}: draw_action is for a game of turns, with a list of ACTIONS and no IDLE.")
    if declared.AGENT_NAMES is not None and not declared.agent_names:
        raise InputError(f"{name}: AGENT_NAMES should be a list with a name for each of its {declared.AGENTS} agents.")
    return Controls(keys, "", declared.PACE, idle=(*idle, *switches), real_time=real_time, repeats=real_time)


def _kinds(declared: Declarations) -> Mapping[str, Any]:
    """Each choice's kind by name; empty if the agent takes one action."""
    return dict.fromkeys(declared.ACTIONS, float) if declared.CONTINUOUS else declared.branches


def _keys(declared: Declarations, body: Body) -> dict[str, Key]:
    if not (declared.KEYS and isinstance(declared.KEYS, Mapping)):
        problem = "KEYS should be a dict from a key to an action" if declared.KEYS else "To play it, name its keys"
        raise InputError(f"{problem}, as in:\n{_example(declared)}")
    keys: dict[str, Key] = {}
    for given, action in declared.KEYS.items():
        key = _action(declared, body, action, f"KEYS has {given!r}: {action!r:.80}")
        name = _key_name(given)
        if keys.setdefault(name, key) != key:
            raise InputError(f"KEYS has {given!r} twice, under two spellings. Keep one.")
    return keys


def _key_name(given: Any) -> str:
    name = str(given).lower()
    if name in _NAMED or (len(name) == 1 and name.isprintable()):
        return _NAMED.get(name, name)
    if name in ("enter", "return", "escape", "esc"):
        raise InputError(f"KEYS has {given!r}, but Enter sets up a new game and Escape leaves. Choose another key.")
    hint = suggest(name, [*_ARROWS, "space"]).replace("space.", "space, or one letter, digit or punctuation mark.")
    raise InputError(f"KEYS has {given!r}, which is no key. {hint}")


def _idle(declared: Declarations, body: Body) -> list[int]:
    if (given := declared.IDLE) is None:
        return []
    where = f"IDLE is {given!r:.80}"
    actions = given.items() if isinstance(given, Mapping) else [given]
    idle = [_action(declared, body, action, where).action for action in actions]
    if any(_kinds(declared).get(body.actions[action]) is float for action in idle):
        raise InputError(f"{where}, but a number is always 0 when no key is down. Leave it out.")
    return idle


def _action(declared: Declarations, body: Body, given: Any, where: str) -> Key:
    """From an action's name, or a choice's name with a value."""
    if body.discrete:
        index = _index(given, body.actions, f"{where}, which is not one of ACTIONS.")
        return Key(body.actions[index], index)
    name, value = given if isinstance(given, tuple | list) and len(given) == 2 else (given, True)
    spans = body.spans()
    branch, span = spans[_index(name, [x.name for x, _ in spans], f"{where}, but {name!r:.80} is not one of ACTIONS.")]
    kind = _kinds(declared)[branch.name]
    if kind is float:
        if not (isinstance(value, Real) and -1 <= float(value) <= 1):
            raise InputError(f"{where}, but {branch.name} is a number from -1 to 1.")
        return Key(f"{branch.name} {float(value):+g}", span.start, float(value))
    if kind is bool:
        if not (isinstance(value, Integral) and value in (True, False)):
            raise InputError(f"{where}, but {branch.name} is True or False.")
        return Key(branch.name if value else f"no {branch.name}", span[int(value)])
    if value is True:
        raise InputError(f"{where}, which needs an option, as in {(branch.name, kind[0])}.")
    index = span[_index(value, kind, f"{where}, but {value!r:.80} is not an option of {branch.name}.")]
    return Key(body.actions[index], index)


def _index(given: Any, names: Sequence[str], problem: str) -> int:
    """By name or, unless that could be mistaken for a name, by number."""
    if str(given) in names:
        return names.index(str(given))
    if isinstance(given, Integral) and 0 <= int(given) < len(names) and not any(map(str.isdigit, names)):
        return int(given)
    raise InputError(f"{problem} {suggest(str(given), names):.300}")


def _example(declared: Declarations) -> str:
    """Lines that would do for this world."""
    actions: list[Any] = [] if _kinds(declared) else list(declared.ACTIONS)
    for name, kind in _kinds(declared).items():
        actions += [name] if kind is bool else [(name, x) for x in ((-1, 1) if kind is float else kind)]
    spare = [key for key in _OFFERED if key not in actions and (key.isdigit() or _kinds(declared))]
    keys = {action if action in _OFFERED else spare.pop(0): action for action in actions if spare or action in _OFFERED}
    line = f"    KEYS = {keys}"
    if _kinds(declared):
        return line
    return f"{line}\nThe game then waits for each key. For real time, add IDLE, the action taken when no key is down."
