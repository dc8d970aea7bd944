"""A run's numbers and results in words, the same in a terminal and on a page."""

from evolarium.core.scores import Metric
from evolarium.runs.config.model import Config
from evolarium.runs.state import Progress
from evolarium.runs.statistics import Estimate, Evaluation


def number(value: float) -> str:
    """A score, short enough to read at a glance."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e7 else f"{value:.4g}"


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
        return f"It reached its target of {_score(stop.target, config.reported().ranked[metric])} for {metric}."
    return {
        "generations": f"It reached its limit of {counted(stop.generations or 0, 'generations')}.",
        "steps": f"It reached its limit of {counted(stop.steps or 0, config.world.unit)}.",
        "seconds": f"It reached its limit of {stop.seconds or 0:g} s.",
        "settled": "The search had nothing left to try.",
        "callback": "Its callback ended it.",
    }.get(progress.ended, "")


def heading(evaluation: Evaluation, config: Config, who: str = "The champion") -> str:
    who += f" against {evaluation.against}" * bool(evaluation.against)
    each = ", for each agent" * (config.agents > 1 + bool(config.contest))
    if _is_exact(evaluation):
        return f"{who}{each}:"
    episodes = counted(evaluation.episodes, "unseen episodes" if config.brain else "fresh evaluations")
    return f"{who} on {episodes}{each}, with 95% intervals:"


def scores(evaluation: Evaluation, config: Config) -> list[tuple[str, str, str]]:
    """For each metric: its name, its mean, and any interval or remark."""
    metrics = config.reported().ranked
    return [
        (
            name,
            _score(each.mean, metrics[name]),
            "" if _is_exact(evaluation) else _remark(each, metrics[name], evaluation.episodes),
        )
        for name, each in evaluation.metrics.items()
    ]


def with_interval(estimate: Estimate, seeds: int) -> str:
    mean, low, high = (x is not None and (f"{x:,.0f}" if 100 <= abs(x) < 1e7 else f"{x:.3g}") for x in estimate)
    counted = "" if estimate.samples == seeds else f" from {estimate.samples} seeds"
    return (f"{mean} ({low} to {high})" if low and low != high else f"{mean}") + counted


def _remark(estimate: Estimate, metric: Metric, episodes: int) -> str:
    (_, low, high), samples = estimate, estimate.samples
    interval = "" if low is None or high is None else f"({_score(low, metric)} to {_score(high, metric)})"
    note = (
        "" if samples is None or samples == episodes else f"from {counted(samples, 'episodes')}; it was NaN in the rest"
    )
    return f"{interval}  {note}".strip()


def _score(value: float, metric: Metric) -> str:
    return f"{value:.1%}" if metric.share else number(value)


def _is_exact(evaluation: Evaluation) -> bool:
    return evaluation.episodes == 1 and all(low == high == mean for mean, low, high in evaluation.metrics.values())
