"""Reads what the user's loop has returned, as a row of scores for each player."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from evolarium.core.scores import as_numbers
from evolarium.engine.answers import AnswerError

Columns = tuple[str, ...]
_AS_A_DICT = 'To report more than the score, return a dict, as in {"fitness": frames, "coins": coins}.'


def split_batch(answer: Any, players: Sequence[object]) -> Sequence[Any]:
    """Each player's answer. It may come as a list, as a dict by player, or as a dict of lists."""
    if isinstance(answer, Mapping) and answer.keys() == {*players}:
        return [answer[player] for player in players]
    if isinstance(answer, Mapping) and "fitness" in answer:
        columns = [split_batch(values, players) for values in answer.values()]
        return [dict(zip(answer, row, strict=True)) for row in zip(*columns, strict=True)]
    if np.iterable(answer) and not isinstance(answer, str | Mapping | set):
        answers = [*answer]
        if len(answers) == len(players):
            return answers
        got = f"a list of {len(answers):,}"
    else:
        got = "nothing" if answer is None else f"{answer!r:.80}"
    raise AnswerError(
        f"was given a list of {len(players):,} brains, and should return a score for each, but returned {got}. Keep "
        "the scores in the order of the brains, with those of players who have lost."
    )


def columns_of(answer: Any) -> Columns:
    if not isinstance(answer, Mapping):
        return ("fitness",)
    if "fitness" not in answer or not all(isinstance(name, str) and name.isprintable() for name in answer):
        raise AnswerError(f'returned {answer!r:.200}, but a dict has "fitness" and the names of metrics. {_AS_A_DICT}')
    return ("fitness", *(name for name in answer if name != "fitness"))


def scores_in(answer: Any, columns: Columns) -> list[float]:
    if answer is None:
        raise AnswerError("returned nothing. End it with the score that evolution should raise, as in `return frames`.")
    found = columns_of(answer)
    if {*found} != {*columns}:
        raise AnswerError(
            f"returned {', '.join(found):.200} this time, but {', '.join(columns):.200} at first. Return the same "
            "names from every game, with None for a metric that has no value."
        )
    named = answer if isinstance(answer, Mapping) else {"fitness": answer}
    return [_number(name, named[name]) for name in columns]


def _number(name: str, value: Any) -> float:
    if type(value) in (int, float):  # quicker, for games of only a few steps
        return value
    if (number := as_numbers(value)) is None or number.size != 1:
        hint = f" {_AS_A_DICT}" if name == "fitness" else ""
        raise AnswerError(f"should return one number as its {name}, but returned {value!r:.80}.{hint}")
    return number.item()
