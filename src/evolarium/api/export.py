"""Files made from runs: replays, brains and designs."""

from pathlib import Path

import numpy as np

from evolarium.api.load import opened
from evolarium.core.outputs import check_output, write_output
from evolarium.core.settings import choose
from evolarium.render.subjects import Show, Subject
from evolarium.runs.run import StoredRun
from evolarium.viewer.files import SUFFIXES, file_content


def export(
    run: StoredRun | str | Path,
    out: str | Path,
    *,
    to: str | None = None,
    generation: int | None = None,
    member: int | None = None,
    show: Show = "best",
    beside: int | StoredRun | str | Path | None = None,
    episode: int = 0,
    force: bool = False,
) -> None:
    """Write the champion, a generation's best or a member of the front, in the format `to` or that of the name.

    `onnx`, `c`, `csharp` and `javascript` hold its brain and any design, and `json` only its design. `gif` and `html`
    hold a replay of an unseen `episode`.

    Args:
        show: in a replay, `generation` shows a whole generation as suits the world, and `ghosts` or `grid` says how.
            `story` shows the first generation, a few turning points and the champion, one after another.
        beside: a generation of this run, or another run, to play the same episode next to it.
    """
    path = Path(out)
    named = {suffix: name for name, suffixes in SUFFIXES.items() for suffix in suffixes}
    to = str(to or path.suffix[1:]).lower().replace("c#", "csharp")
    to = named.get(f".{to}", to)
    check_output(path, choose(SUFFIXES, to, "The format"), force)
    run = opened(run)
    subjects = [Subject(run, generation, member, show)]
    if isinstance(beside, int | np.integer):
        subjects.append(Subject(run, generation=int(beside), member=None, show=show))
    elif beside is not None:
        subjects.append(Subject(opened(beside), generation=None, member=None, show=show))
    write_output(path, file_content([subject.checked() for subject in subjects], to, path.stem, episode))
