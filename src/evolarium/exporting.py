"""Files made from runs: plots and replays."""

from collections.abc import Iterable
from pathlib import Path

from evolarium.errors import InputError
from evolarium.outputs import check_output, write_output
from evolarium.runs.run import Run, load
from evolarium.settings import choose


def plot(runs: Run | str | Path | Iterable[Run | str | Path], out: str | Path, *, force: bool = False) -> None:
    """Draw the best, median and mean of fitness and score as PNG, SVG or PDF, as the name ends."""
    check_output(Path(out), (".png", ".svg", ".pdf"), force)
    opened = [_opened(run) for run in ([runs] if isinstance(runs, Run | str | Path) else runs)]
    if not opened:
        raise InputError("There is no run to plot.")
    from evolarium.pictures import curves

    write_output(Path(out), curves.as_bytes(opened, Path(out).suffix[1:].lower()))


def export(
    run: Run | str | Path,
    out: str | Path,
    *,
    to: str | None = None,
    generation: int | None = None,
    episode: int = 0,
    force: bool = False,
) -> None:
    """Write an unseen episode of the champion, or of a generation's best, as `gif` or `html` (as the name ends)."""
    suffixes = choose({"gif": (".gif",), "html": (".html", ".htm")}, to or Path(out).suffix[1:], "The format")
    check_output(Path(out), suffixes, force)
    if ".gif" in suffixes:
        from evolarium.pictures.gif import replay_gif

        write_output(Path(out), replay_gif(_opened(run), generation, episode))
    else:
        from evolarium.viewer.recording import replay_html

        write_output(Path(out), replay_html(_opened(run), generation, episode))


def _opened(run: Run | str | Path) -> Run:
    run = run if isinstance(run, Run) else load(run)
    run.require_a_generation()
    return run
