"""The functions that a user's world defines, checked."""

import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from evolarium.core.ownership import adopt, is_users
from evolarium.core.settings import SettingError
from evolarium.jit.checked.scope import is_users_function
from evolarium.worlds.user.declarations import Declarations

SIGNATURES = {
    "reset": "state, level, rng",
    "sense": "state, level, agent, senses",
    "sense_action": "state, level, agent, action, senses",
    "legal": "state, level, agent, allowed",
    "step": "state, level, actions, rng",
    "score": "state, level, agent, result",
    "alive": "state, agent",
    "niche": "state, level",
    "scene": "state, level",
    "draw_action": "state, level, action, picture",
    "load": "settings",
}
DRAWING = ("scene", "draw_action")
MAX_RATED = 4_000_000
OPPONENT = "the opponent "
"""Among the rules, this comes before the name of each."""
_NEEDED = ("reset", "step", "score")
_COMMON_WORDS = ("legal", "load", "draw_action")
_OPPONENT_PARAMETERS = "state, level, agent, rng"

Functions: TypeAlias = dict[str, Callable[..., Any]]


def functions(namespace: Mapping[str, Any], source: str, declared: Declarations) -> Functions:
    """Those of `SIGNATURES` that the world has, and its opponents, as they are written."""
    found = {name: _plain(namespace[name]) for name in SIGNATURES if name in namespace}
    for name in found.keys() - set(_COMMON_WORDS):
        if is_users_function(found[name]):
            adopt(found[name].__code__.co_filename, with_its_package=True)
    found = {name: function for name, function in found.items() if not _is_a_helper(name, function, source)}
    if declared.has_only_a_design and (unused := found.keys() & {"sense", "sense_action", "legal"}):
        raise SettingError(min(unused), "is for a brain, which needs SENSES and ACTIONS.")
    sensing = [] if declared.has_only_a_design else ["sense_action" if "sense_action" in found else "sense"]
    for name in dict.fromkeys((*_NEEDED, *sensing, *found)):
        if not takes(found.get(name), SIGNATURES[name]):
            raise SettingError(name, f"should be a function: def {name}({SIGNATURES[name]}).")
    if "sense_action" in found and "sense" in found:
        raise SettingError("sense_action", "takes the place of sense. Keep one of them.")
    if "sense_action" in found and not declared.body().discrete:
        raise SettingError("sense_action", "needs a list of ACTIONS, of which one is taken.")
    if "sense_action" in found and (size := declared.AGENTS * len(declared.ACTIONS) * len(declared.SENSES)) > MAX_RATED:
        raise SettingError("sense_action", f"fills {size:,} senses in a tick, past the limit of {MAX_RATED:,}.")
    opponents = {name: _bound(_plain(function), namespace) for name, function in declared.OPPONENTS.items()}
    for name, function in opponents.items():
        if not takes(function, _OPPONENT_PARAMETERS):
            form = f"def play({_OPPONENT_PARAMETERS})"
            raise SettingError("OPPONENTS", f"has {name!r}, which should be a function: {form}.")
    return found | {OPPONENT + name: function for name, function in opponents.items()}


def rules_among(defined: Functions) -> Functions:
    return {name: function for name, function in defined.items() if name not in (*DRAWING, "load")}


def takes(function: Any, parameters: str) -> bool:
    try:
        return bool(inspect.signature(function).bind(*parameters.split()))
    except (TypeError, ValueError):
        return False


def _plain(function: Any) -> Any:
    """It may have @njit, or be a static method that was named in the body of its class."""
    return function.__func__ if isinstance(function, staticmethod) else getattr(function, "py_func", function)


def _bound(function: Any, namespace: Mapping[str, Any]) -> Any:
    """In the body of a class, a method's name still stands for a function that takes `self`."""
    methods = (member for member in namespace.values() if inspect.ismethod(member) and member.__func__ is function)
    return function if takes(function, _OPPONENT_PARAMETERS) else next(methods, function)


def _is_a_helper(name: str, value: Any, source: str) -> bool:
    """A world may have its own use for the word, as in `legal(state, column)` or `from json import load`."""
    if name not in _COMMON_WORDS:
        return False
    if not is_users_function(value):
        return True
    if takes(value, SIGNATURES[name]) and SIGNATURES[name].split()[-1] in inspect.signature(value).parameters:
        return False
    is_imported = not (inspect.ismethod(value) or is_users(value.__code__.co_filename))
    return is_imported or bool(re.search(rf"(?<!def )(?<![\w.]){name}\(|self\.{name}\(", source))
