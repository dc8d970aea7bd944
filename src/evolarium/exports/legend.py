"""What an exported brain says of itself: lines of ASCII, in which every name is a quoted string."""

import json
from collections.abc import Iterable

from evolarium.core.body import WAIT, Body


def legend(body: Body) -> list[str]:
    return [*_senses(body), *_actions(body), *(_flags(body) if body.masked else [])]


def _senses(body: Body) -> list[str]:
    if not body.rated:
        return ["Senses, by their index in the observation:", *_numbered(body.senses)]
    return [
        f"The observation is {len(body.actions)} rows of {len(body.senses)} senses. Each row describes one action,",
        "and that of an illegal action is ignored. Senses, by their index in a row:",
        *_numbered(body.senses),
    ]


def _actions(body: Body) -> list[str]:
    if body.discrete:
        return ["Actions, of which it picks one:", *_numbered(body.actions, body.first_action)]
    lines = ["Its choices, by their index in the action:"]
    for index, (branch, span) in enumerate(body.spans()):
        low, high = body.action_bounds[index] if body.action_bounds else (0 if branch.options else -1, 1)
        if branch.options:
            lines.append(f"  {index} {_quoted(branch.name)}, one of:")
            lines += [f"    {line}" for line in _numbered(body.actions[span.start : span.stop], int(low))]
        else:
            lines.append(f"  {index} {_quoted(branch.name)}, a number from {low:g} to {high:g}")
    return lines


def _flags(body: Body) -> list[str]:
    if body.discrete:
        return [
            "`allowed` has a flag for each action, which is set if it is legal.",
            f"With no flag set, the agent waits: the action is {body.waiting.item()}, and any memory stays as it is.",
        ]
    exceptions = [
        f"  For choice {index}, where -1 is an option, it is {value:.0f}."
        for index, value in enumerate(body.waiting)
        if value < WAIT
    ]
    return [
        "`allowed` has these flags, which are set for what is legal:",
        *_numbered(body.actions),
        "A number whose flag is not set is 0, and a choice with no legal option is -1.",
        *exceptions,
        "With no flag set, the agent waits, and any memory stays as it is.",
    ]


def _numbered(names: Iterable[str], first: int = 0) -> list[str]:
    return [f"  {index} {_quoted(name)}" for index, name in enumerate(names, first)]


def _quoted(name: str) -> str:
    return json.dumps(name).replace("</", "<\\/")  # a module may be pasted into a page's script
