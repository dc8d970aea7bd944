"""How runs and results show themselves in a notebook."""

import base64
from collections.abc import Callable, Iterable, Sequence
from html import escape

from evolarium.api.optimize.results import Result
from evolarium.api.optimize.study import Study
from evolarium.api.plot import Plotted, plot
from evolarium.api.solve import Solution
from evolarium.api.sweep.results import Sweep
from evolarium.core.errors import InputError
from evolarium.engine.player import Individual, Player
from evolarium.render import gif
from evolarium.render.answers import as_text
from evolarium.render.subjects import Subject
from evolarium.runs import wording
from evolarium.runs.front import Front, members_from_end_to_end
from evolarium.runs.run import StoredRun

_MOST_MEMBERS = 9
_MOST_LETTERS = 2000
_REPLAY_PIXELS = 320


def as_html(shown: object) -> str | None:
    match shown:
        case StoredRun():
            return _run(shown)
        case Result():
            return _result(shown)
        case Study():
            return _study(shown)
        case Front():
            return _front(shown) + _plot(shown)
        case Sweep():
            heading, *rows = shown.cells()
            return (
                _sentence(f"Means of {shown.seeds} seeds, with 95% intervals:") + _table(rows, heading) + _plot(shown)
            )
        case Solution():
            return _sentence(_verdict(shown)) + _plot(shown)
        case Player(config=config) if config:
            name = "" if config.world.has_only_a_design else _sentence(repr(shown))
            return name + _plot(shown) + _replay(lambda: gif.player_gif(shown, _REPLAY_PIXELS))
        case Individual():
            return _genome(shown.genome)
    return None


def _run(run: StoredRun) -> str:
    config = run.config
    progress = run.snapshot.progress
    why = wording.why_it_ended(config, progress) if run.finished else ""
    parts = [_sentence(f"{run.path}: {wording.totals(config, progress, run.generations)}. {why}")]
    if relation := wording.relation(progress):
        parts.append(_sentence(relation))
    if run.has_a_champion:
        parts += [_sentence(wording.heading(run.report, config)), _table(wording.scores(run.report, config))]
        if config.world.design_space():
            parts += [_sentence("Its design:"), _table(wording.design(run.champion.design))]
    if run.generations:
        parts += [_plot(run), _replay(lambda: gif.replay_gif([Subject(run)], side=_REPLAY_PIXELS))]
    return "".join(parts)


def _result(result: Result) -> str:
    low, high = result.interval
    interval = "" if low is None or high is None or low == high else f" (95% interval {low:.4g} to {high:.4g})"
    effort = f"{wording.counted(result.evaluations, 'evaluations')} in {result.seconds:.2f} s"
    verdict = "The best genome" if result.feasible else "No genome met the constraints. The nearest"
    text = f"{verdict} has fitness {result.fitness:.7g}{interval}, after {effort}. The search was {result.search}."
    return _sentence(text) + _genome(result.best) + (_plot(result) if len(result.history) else "")


def _study(study: Study) -> str:
    waiting = [[str(number), as_text(design)[:_MOST_LETTERS]] for number, design in study.pending.items()]
    parts = [_sentence(f"{study.path}: {wording.counted(len(waiting), 'designs')} waiting for a result.")]
    if waiting:
        parts.append(_table(waiting[:_MOST_MEMBERS], ["trial", "design"]))
    try:
        parts.append(as_html(study.result) or "")
    except InputError as error:  # it has no result yet
        parts.append(_sentence(str(error)))
    return "".join(parts)


def _front(front: Front) -> str:
    members = members_from_end_to_end(front, _MOST_MEMBERS)
    rows = [[str(member), *map(wording.number, front.scores[member])] for member in members]
    heading = ["member", *(f"{name} ({way})" for name, way in front.objectives.items())]
    if front.designs:
        heading += front.designs[0]
        for row, member in zip(rows, members, strict=True):
            row += [value for _, value in wording.design(front.designs[member])]
    return _table(rows, heading)


def _verdict(solution: Solution) -> str:
    if solution.shortest is None:
        return "No route leads to the goal."
    found = f"Solved in {wording.counted(solution.moves or 0, 'moves')}" if solution.solved else "Not solved"
    return f"{found}. The shortest route has {solution.shortest:,}."


def _replay(make: Callable[[], bytes]) -> str:
    try:
        return _image("gif", make())
    except InputError as error:  # as when a run was opened without its world
        return _sentence(f"There is no replay. {error}")


def _plot(shown: Plotted) -> str:
    return _image("png", plot(shown).as_bytes("png"))


def _image(kind: str, content: bytes) -> str:
    source = f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
    return f'<img style="display:inline; max-width:min(100%, 620px); vertical-align:top" src="{source}">'


def _genome(genome: object) -> str:
    text = as_text(genome)
    ellipsis = "..." if len(text) > _MOST_LETTERS else ""
    return f'<pre style="white-space:pre-wrap">{escape(text[:_MOST_LETTERS])}{ellipsis}</pre>'


def _sentence(text: str) -> str:
    return f'<p class="tex2jax_ignore mathjax_ignore">{escape(text)}</p>'


def _table(rows: Iterable[Sequence[str]], heading: Sequence[str] = ()) -> str:
    lines = [
        [f"<th>{escape(cell)}</th>" for cell in heading],
        *([f"<td>{escape(cell)}</td>" for cell in row] for row in rows),
    ]
    return f"<table>{''.join('<tr>' + ''.join(cells) + '</tr>' for cells in lines if cells)}</table>"
