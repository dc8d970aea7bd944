"""A run's numbers and results in words, the same in a terminal and on a page."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from evolarium.runs.config.model import Config
from evolarium.runs.state import Progress
from evolarium.runs.statistics import Estimate, Evaluation

_AS_RIVALS = "If they compete, set COMPETITIVE = True in the world."
_RELATIONS = {
    "rivals": "The agents were found to be rivals, so a genome is judged against others. "
    "If they work together, set COMPETITIVE = False in the world.",
    "partners": f"The agents were found to be partners, so a genome is judged with its own copies. {_AS_RIVALS}",
    "independent": f"The agents were found to be independent, so a genome is judged with its own copies. {_AS_RIVALS}",
    "unknown": "Too few players scored to show whether the agents are rivals or partners, so a genome trains among "
    "others and is judged with its own copies. To settle it, set COMPETITIVE = True or False in the world.",
}
_RIVALS_ONLY_LATER = (
    "The agents were found to be rivals, but only once they had skill. "
    "To train them as rivals from the start, set COMPETITIVE = True in the world."
)
_MOST_DECIMALS = 6
_MOST_VALUES = 40


def number(value: float) -> str:
    """A score, short enough to read at a glance."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e7 else f"{value:.4g}"


def short(value: object) -> str:
    """A gene's value, or an option, in a few letters."""
    return (number(value) if isinstance(value, float) else str(value)).replace("\n", " ")[:14]


def design(values: Mapping[str, Any]) -> list[tuple[str, str]]:
    """For each variable, its name and its value."""

    def in_words(value: Any) -> str:
        if not isinstance(value, np.ndarray):
            return number(value) if isinstance(value, float) else str(value)
        rest = f" and {len(value) - _MOST_VALUES:,} more" * (len(value) > _MOST_VALUES)
        return ", ".join(map(short, value[:_MOST_VALUES].tolist())) + rest

    return [(name, in_words(value)) for name, value in values.items()]


def amount(count: float) -> str:
    for size, word in ((1e9, "billion"), (1e6, "million")):
        if count >= size:
            return f"{count / size:.3g} {word}" if count < 999.5 * size else f"{count / size:,.0f} {word}"
    return f"{count:,.0f}"


def counted(count: int, things: str) -> str:
    """`things` is a plural that ends in s."""
    return f"{amount(count)} {things.removesuffix('s') if count == 1 else things}"


def totals(config: Config, progress: Progress, generations: int) -> str:
    whole = f"{generations:,} generation{'s' * (generations != 1)}"
    steps, seconds = progress.totals
    return f"{whole}, {counted(steps, config.world.unit)}, {seconds:.{1 + (seconds < 1)}f} s"


def why_it_ended(config: Config, progress: Progress) -> str:
    stop = config.stop
    if progress.ended == "target" and stop.target is not None:
        metric = config.scoring.metric
        return f"It reached its target of {_score(stop.target, config.reported().ranked[metric].share)} for {metric}."
    return {
        "generations": f"It reached its limit of {counted(stop.generations or 0, 'generations')}.",
        "steps": f"It reached its limit of {counted(stop.steps or 0, config.world.unit)}.",
        "seconds": f"It reached its limit of {stop.seconds or 0:g} s.",
        "settled": "Nothing more was being gained." if config.search.stalls else "The search had nothing left to try.",
        "callback": "Its callback ended it.",
    }.get(progress.ended, "")


def relation(progress: Progress) -> str:
    """What the run found its agents to be, and how to overrule that. Empty if it had no need to find out."""
    if progress.relation == "rivals" and progress.first_relation in ("partners", "independent"):
        return _RIVALS_ONLY_LATER
    return _RELATIONS.get(progress.relation or progress.first_relation, "")


def heading(evaluation: Evaluation, config: Config, who: str = "The champion") -> str:
    who += f" against {evaluation.against}" * bool(evaluation.against)
    each = ", for each agent" * (config.agents > 1 + bool(config.contest))
    if _is_exact(evaluation):
        return f"{who}{each}:"
    episodes = counted(evaluation.episodes, "unseen episodes" if config.brain else "fresh evaluations")
    return f"{who} on {episodes}{each}, with 95% intervals:"


def scores(evaluation: Evaluation, config: Config) -> list[tuple[str, str, str]]:
    """For each metric: its name, its mean, and any interval or remark. Then the same for each of several roles."""
    metrics = config.reported().ranked
    rows = []
    for name, each in evaluation.metrics.items():
        share = each.share or metrics[name].share  # a report stored by 0.2 or earlier does not say
        remark = "" if _is_exact(evaluation) else _remark(each, share, evaluation.episodes)
        rows.append((name, _score(each.mean, share), remark))
    for seats, role in evaluation.roles:
        rows += [(name, mean, f"{remark}  as {_agents(seats)}".strip()) for name, mean, remark in scores(role, config)]
    return rows


def with_interval(estimate: Estimate, seeds: int) -> str:
    def rounded(value: float) -> str:
        if estimate.share:
            return _score(value, share=True)
        return f"{value:,.0f}" if 100 <= abs(value) < 1e7 else f"{value:.3g}"

    mean, low, high = ("" if value is None else rounded(value) for value in estimate)
    interval = f" ({low} to {high})" if low != high else ""
    return mean + interval + ("" if estimate.samples == seeds else f" from {estimate.samples} seeds")


def _agents(seats: list[int]) -> str:
    if len(seats) > 2 and seats[-1] - seats[0] == len(seats) - 1:
        return f"agents {seats[0]} to {seats[-1]}"
    return f"agent{'s' * (len(seats) > 1)} {', '.join(map(str, seats))}"


def _remark(estimate: Estimate, share: bool, episodes: int) -> str:
    _, low, high = estimate
    if low is None or high is None:
        interval = ""
    elif low == high:
        interval = "(the same each time)"
    else:
        interval = f"({_score(low, share)} to {_score(high, share)})"
    if estimate.samples in (None, episodes):
        return interval
    return f"{interval}  from {counted(estimate.samples or 0, 'episodes')}; it was NaN in the rest".strip()


def _score(value: float, share: bool) -> str:
    """A share is never rounded to all or nothing."""
    if not share:
        return number(value)
    enough = (places for places in range(1, _MOST_DECIMALS) if 0 < round(100 * value, places) < 100)
    return f"{value:.{next(enough, 1)}%}"


def _is_exact(evaluation: Evaluation) -> bool:
    return evaluation.episodes == 1 and all(low == high == mean for mean, low, high in evaluation.metrics.values())
