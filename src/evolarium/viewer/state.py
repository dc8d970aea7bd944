"""All that the watching page shows follows from one `State`. Controls change it, and never each other."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple

from evolarium.core.errors import InputError
from evolarium.render.subjects import Show
from evolarium.viewer.examples import example_behind
from evolarium.viewer.following import Followed

_ABANDONED_SECONDS = 60  # an unfinished run that has saved nothing for so long is given a champion


class Phase(Enum):
    """How the run stands that this page has last started."""

    OVER = auto()
    EVOLVING = auto()
    PAUSED = auto()


class Halt(NamedTuple):
    """Where this page paused or stopped a run. It holds only until something else evolves that run further."""

    steps: int
    failure: str = ""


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
    phase: Phase = Phase.OVER
    halts: dict[Path, Halt] = field(default_factory=dict)
    story_due: Path | None = None
    """A run that has just ended. Its story plays, unless the visitor has chosen something else."""
    codes: dict[Path, Any] = field(default_factory=dict)
    """The code that each run was opened with. Code is never loaded because a folder holds it."""

    def load(self, path: Path) -> Followed:
        """Open a run. It may be of an unchanged example, or of the same world as the run that is shown."""
        followed = Followed(path, self.codes.get(path))
        if example := example_behind(followed.config.world, followed.world_name):
            with suppress(InputError):  # its settings may name data that is not there
                if not (with_its_world := Followed(path, example)).edits:
                    return with_its_world
        shown = self.followed
        if shown and shown.code and not followed.code and followed.world_name == shown.world_name:
            return Followed(path, shown.code)
        return followed

    def open(self, path: Path, code: Any = None) -> None:
        """Show a run. Nothing stays of the last one, except whether whole generations are shown."""
        followed = Followed(path, code) if code else self.load(path)
        show = self.selection.show if followed.keeps_samples and self.selection.show != "story" else "best"
        self.codes[path] = followed.code
        self.followed = followed
        self.selection = Selection(show=show)
        self.paused = False

    def select(self, **changes: Any) -> None:
        """Choosing who plays ends a story."""
        if self.selection.show == "story" and changes.keys() & {"generation", "member", "beside"}:
            changes = {"show": "best"} | changes
        self.selection = replace(self.selection, **changes)

    def begin_a_story_if_due(self) -> None:
        followed = self.followed
        if followed and followed.path == self.story_due and followed.finished:
            self.story_due = None
            if followed.has_replays and replace(self.selection, episode=0) == Selection():
                self.selection = Selection(show="story")

    def halt_of(self, followed: Followed) -> Halt | None:
        halt = self.halts.get(followed.path)
        return halt if halt and halt.steps >= followed.glance.progress.steps else None

    def phase_of(self, followed: Followed) -> Phase:
        return self.phase if followed.path == self.launched else Phase.OVER

    def is_stopped(self, followed: Followed) -> bool:
        is_idle = self.halt_of(followed) is not None or followed.quiet_for > _ABANDONED_SECONDS
        return is_idle and self.phase_of(followed) is Phase.OVER and not followed.finished

    def headline(self, followed: Followed) -> str:
        """A word or two for how that run stands."""
        if followed.finished:
            return "Finished"
        if self.phase_of(followed) is Phase.EVOLVING:
            return "Evolving" if followed.glance.generations else "Getting ready"
        if self.halt_of(followed):
            return "Evolution is paused" if self.phase_of(followed) is Phase.PAUSED else "Stopped"
        if not (seconds := followed.quiet_for):
            return "Evolving"
        quiet_for = f"{seconds:.0f} s" if seconds < 100 else "a while"
        return f"Not finished, and nothing has been saved for {quiet_for}"
