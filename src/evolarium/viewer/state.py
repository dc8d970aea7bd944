"""All that the watching page shows follows from one `State`. Controls change it, and never each other."""

from dataclasses import dataclass, field, replace
from enum import Enum
from pathlib import Path
from typing import Any

from evolarium.render.subjects import Show
from evolarium.viewer.following import Followed


class Phase(Enum):
    """How a run stands that this page has started."""

    NONE = ""
    STARTING = "Getting ready"
    EVOLVING = "Evolving"
    PAUSED = "Evolution is paused"
    STOPPED = "Stopped"


@dataclass(frozen=True)
class Selection:
    """Who plays, and in which episode."""

    generation: int | None = None
    """None follows the run: its newest generation, and at the end its champion."""
    member: int | None = None
    show: Show = "best"
    beside: Followed | None = None
    """The same run, or another."""
    beside_generation: int | None = None
    episode: int = 0
    repeats: bool = False
    """The visitor chose this episode, so it does not give way to the next."""


@dataclass
class State:
    followed: Followed | None = None
    selection: Selection = Selection()
    paused: bool = False
    """Whether the replay is paused. Evolution may still go on."""
    launched: Path | None = None
    """The latest run that this page has started."""
    phase: Phase = Phase.NONE
    codes: dict[Path, Any] = field(default_factory=dict)
    """The code that each run was opened with. Code is never loaded because a folder holds it."""

    def load(self, path: Path) -> Followed:
        """Open a run. One of the same world as the run that is shown is given that run's code."""
        followed = Followed(path, self.codes.get(path))
        shown = self.followed
        if shown and shown.code and not followed.code and followed.world_name == shown.world_name:
            return Followed(path, shown.code)
        return followed

    def open(self, path: Path, code: Any = None) -> None:
        """Show a run. Nothing stays of the last one, except whether whole generations are shown."""
        followed = Followed(path, code) if code else self.load(path)
        show = self.selection.show if followed.keeps_samples else "best"
        self.codes[path] = followed.code
        self.followed = followed
        self.selection = Selection(show=show)
        self.paused = False

    def select(self, **changes: Any) -> None:
        self.selection = replace(self.selection, **changes)

    def headline(self, followed: Followed) -> str:
        """A word or two for how that run stands."""
        phase = self.phase if followed.path == self.launched else Phase.NONE
        if followed.glance.report and phase is not Phase.STOPPED:
            return "Finished"
        if phase is Phase.EVOLVING and not followed.glance.generations:
            return Phase.STARTING.value
        if phase is not Phase.NONE:
            return phase.value
        if not (seconds := followed.quiet_for):
            return Phase.EVOLVING.value
        quiet_for = f"{seconds:.0f} s" if seconds < 100 else "a while"
        return f"Not finished, and nothing has been saved for {quiet_for}"
